package main

import (
	"fmt"
	"iter"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/sbstore/sbstore/internal/base/phrase"
	"github.com/sbstore/sbstore/internal/history"
	"github.com/sbstore/sbstore/internal/llvm/demangle"
	"github.com/sbstore/sbstore/internal/ui/term"
	"github.com/sbstore/sbstore/store"
)

type logRow struct {
	Step         int               `json:"step"`
	ID           string            `json:"id"`
	Parent       int               `json:"parent"`
	Time         time.Time         `json:"time"`
	Pass         string            `json:"pass"`
	Function     string            `json:"function"`
	Scope        string            `json:"scope,omitempty"`
	Events       int               `json:"events"`
	Gained       int               `json:"gained"`
	Lost         int               `json:"lost"`
	Outcome      string            `json:"outcome"`
	Pipeline     string            `json:"pipeline,omitempty"`
	BisectLimit  int               `json:"bisect_limit,omitempty"`
	Nanoseconds  int64             `json:"duration_ns,omitempty"`
	PreservedAll bool              `json:"preserved_all,omitempty"`
	Reason       string            `json:"reason,omitempty"`
	Notes        map[string]string `json:"notes,omitempty"`
	Refs         []string          `json:"refs,omitempty"`
}

func newLogCommand(app *app) *cobra.Command {
	var verbose bool
	var last int
	cmd := &cobra.Command{
		Use:   "log [REV | REV..REV]",
		Short: "List the steps, oldest first",
		Long: `List the steps that lead to a revision, or to the head, oldest first. A step is one
pass run that changed something, or one transaction. A..B lists those that lead to B
and not to A. Each line ends with the instructions gained and lost.`,
		Example:           "  sbstore log --func main\n  sbstore log --pass licm -v\n  sbstore log 100..120",
		Args:              cobra.MaximumNArgs(1),
		ValidArgsFunction: app.completeRevision,
		RunE: func(_ *cobra.Command, args []string) error {
			h, f, err := app.openWithin()
			if err != nil {
				return err
			}
			span := history.Span{To: h.Head()}
			if len(args) > 0 {
				if span, _, err = h.ResolveSpan(args[0], f); err != nil {
					return err
				}
			}
			steps := h.Select(span, f, app.pass)
			if last > 0 {
				steps = lastSteps(steps, last)
			}
			return writeLog(app, h, steps, verbose)
		},
	}
	cmd.Flags().BoolVarP(&verbose, "verbose", "v", false, "show each step's reasons, notes and remarks")
	cmd.Flags().IntVarP(&last, "max-count", "n", 0, "only the last `N` steps")
	app.addFuncFlag(cmd)
	app.addPassFlag(cmd)
	app.addJSONFlag(cmd)
	return cmd
}

func lastSteps(steps iter.Seq2[store.Step, error], count int) iter.Seq2[store.Step, error] {
	return func(yield func(store.Step, error) bool) {
		var kept []store.Step
		for step, err := range steps {
			if err != nil {
				yield(step, err)
				return
			}
			kept = append(kept[max(0, len(kept)+1-count):], step)
		}
		for _, step := range kept {
			if !yield(step, nil) {
				return
			}
		}
	}
}

func writeLog(app *app, h *history.History, steps iter.Seq2[store.Step, error], verbose bool) error {
	refs, reasons := refsByStep(h), newReasons(h)
	for step, err := range steps {
		switch {
		case err != nil:
		case app.json:
			err = app.out.JSON(describeStep(&step, refs[step.Number]))
		default:
			if writeStepLine(app.out, &step, refs[step.Number]); verbose {
				err = reasons.write(app.out, &step, "        ")
			}
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// refsByStep lists tags, and branches too once there is more than one.
func refsByStep(h *history.History) map[int][]string {
	refs := map[int][]string{}
	if branches := h.Branches(); len(branches) > 1 {
		for _, b := range branches {
			refs[b.Head] = append(refs[b.Head], b.Name)
		}
	}
	for _, tag := range h.Tags() {
		refs[tag.Step] = append(refs[tag.Step], tag.Name)
	}
	return refs
}

func describeStep(s *store.Step, refs []string) logRow {
	row := logRow{
		Step: s.Number, ID: s.ID.String(), Parent: s.Parent, Time: s.Time().UTC(), Pass: s.Pass, Function: s.Function, Scope: s.Scope,
		Events: s.Events, Gained: s.Gained, Lost: s.Lost, Outcome: "accepted", Pipeline: s.Pipeline, BisectLimit: s.BisectLimit,
		Nanoseconds: s.Duration.Nanoseconds(), PreservedAll: s.PreservedAll, Reason: s.Reason, Notes: noteMap(s.Notes), Refs: slices.Clone(refs),
	}
	if s.Reverted {
		row.Outcome = "reverted"
	}
	return row
}

func writeStepLine(out *term.Output, s *store.Step, refs []string) {
	subject := demangle.Short(s.Function)
	if subject == "" {
		subject = "(module)"
	}
	out.Paint(term.Revision, "%6d", s.Number)
	out.Printf("  %-30s %-28s %11s  %s", term.Cell(s.Pass), term.Cell(subject), phrase.Count(s.Events, "event"), fmt.Sprintf("+%d -%d", s.Gained, s.Lost))
	if s.Reverted {
		out.Paint(term.Removed, "  reverted")
	}
	if len(refs) > 0 {
		out.Paint(term.Hunk, "  (%s)", term.Cell(strings.Join(refs, ", ")))
	}
	out.Printf("\n")
}
