package main

import (
	"slices"

	"github.com/spf13/cobra"

	"github.com/sbstore/sbstore/internal/analysis/diff"
	"github.com/sbstore/sbstore/internal/history"
	"github.com/sbstore/sbstore/internal/ir/debuginfo"
	"github.com/sbstore/sbstore/internal/ui/term"
	"github.com/sbstore/sbstore/store"
)

type eventRow struct {
	ID       string `json:"id"`
	Step     int    `json:"step"`
	Event    int    `json:"event"`
	Kind     string `json:"kind"`
	Class    string `json:"class"`
	Function string `json:"function"`
	Value    string `json:"value"`
	Text     string `json:"text"`
	Was      string `json:"was,omitempty"`
	Block    string `json:"block,omitempty"`
	Reverted bool   `json:"reverted,omitempty"`
	debuginfo.Fields
}

func newEventsCommand(app *app) *cobra.Command {
	var metadata bool
	cmd := &cobra.Command{
		Use:   "events [REV | REV..REV]",
		Short: "List the primitive changes of a step or a range",
		Long: `List the events of a step, or of the last one. A..B lists those that lead from the
state A to the state B, so not those of step A itself, as in git. Unnamed values are
spelled by their stable IDs, as %v12. Attachments such as !dbg show only where they
changed. With -g each event names its source.`,
		Example:           "  sbstore events 37\n  sbstore events base..head --func main --json",
		Args:              cobra.MaximumNArgs(1),
		ValidArgsFunction: app.completeRevision,
		RunE: func(_ *cobra.Command, args []string) error {
			h, f, err := app.openWithin()
			if err != nil {
				return err
			}
			span, isRange := history.Span{To: h.Head()}, false
			if len(args) > 0 {
				span, isRange, err = h.ResolveSpan(args[0], f)
			}
			if err == nil && !isRange {
				span.From, _, err = h.Change(span.To)
			}
			if err != nil {
				return err
			}
			return writeEvents(app, h, span, f, metadata)
		},
	}
	cmd.Flags().BoolVar(&metadata, "metadata", false, "show all attachments, such as !dbg")
	app.addFuncFlag(cmd)
	app.addPassFlag(cmd)
	app.addJSONFlag(cmd)
	return cmd
}

func writeEvents(app *app, h *history.History, span history.Span, f *history.Function, metadata bool) error {
	var state *history.State
	for step, err := range h.Select(span, f, app.pass) {
		// A reverted step spoils a state, and a fresh one loads less than a spoilt one reloads.
		if err == nil && (state == nil || state.Point().Event > 0) {
			state, err = h.At(history.Point{Step: step.Parent})
		}
		if err != nil {
			return err
		}
		if !app.json {
			writeStepLine(app.out, &step, nil)
		}
		err = diff.Edits(state, &step, func(edit diff.Edit) error {
			// The first events of a reverted inner transaction only repeat edits that were kept.
			if edit.Number <= history.OuterEvents(&step) || !span.Holds(step.Number, edit.Number) || f != nil && !slices.Contains(f.IDs, edit.Func) {
				return nil
			}
			if !app.json {
				edit.Text, edit.Was = edit.Brief(metadata)
			}
			return writeEvent(app, &step, edit)
		})
		if err != nil {
			return err
		}
	}
	return nil
}

func describeEvent(step *store.Step, edit diff.Edit) eventRow {
	return eventRow{
		ID: step.EventID(edit.Number).String(), Step: step.Number, Event: edit.Number, Kind: edit.Kind.String(), Class: edit.Class.String(),
		Function: edit.Function, Value: edit.Node.String(), Text: edit.Text, Was: edit.Was, Block: edit.Place, Reverted: step.Reverted,
		Fields: edit.Source.Fields(),
	}
}

func writeEvent(app *app, step *store.Step, edit diff.Edit) error {
	if app.json {
		return app.out.JSON(describeEvent(step, edit))
	}
	app.out.Paint(term.Revision, "%6d.%-4d", step.Number, edit.Number)
	app.out.Printf(" %-8s %-8s %s", edit.Kind, edit.Node, edit.Text)
	if edit.Place != "" {
		app.out.Paint(term.Faint, "  ; in %s", edit.Place)
	}
	if edit.Source.HasLine() {
		app.out.Paint(term.Faint, "  ; %s", term.Cell(edit.Source.Short()))
	}
	if edit.Was != "" {
		app.out.Paint(term.Faint, "\n%29s %s", "was", edit.Was)
	}
	app.out.Printf("\n")
	return nil
}
