package main

import (
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/sbstore/sbstore/internal/analysis/diff"
	"github.com/sbstore/sbstore/internal/base/gctune"
	"github.com/sbstore/sbstore/internal/history"
	"github.com/sbstore/sbstore/internal/ir/debuginfo"
	"github.com/sbstore/sbstore/internal/llvm/demangle"
	"github.com/sbstore/sbstore/internal/ui/term"
)

// defaultContext is how many unchanged lines a diff shows around a change.
const defaultContext = 3

type diffRow struct {
	Section string `json:"section"`
	Change  string `json:"change"`
	Value   string `json:"value,omitempty"`
	Before  string `json:"before,omitempty"`
	After   string `json:"after,omitempty"`
	debuginfo.Fields
}

func newDiffCommand(app *app) *cobra.Command {
	var options diff.Options
	var context int
	cmd := &cobra.Command{
		Use:   "diff [REV [REV]]",
		Short: "Show what one step changed, or how two states differ",
		Long: `Show what one step or event changed, or how two states differ, as a unified diff.
For a reverted step it shows what was tried.

Lines are aligned by identity, so the renumbering of unnamed values is no change.
All lines number them as the later state does. An erased value keeps its number, as
%old.7 if that has passed to a value that was there before.

Attachments such as !dbg and !tbaa show only where they changed, and a changed
attribute group shows as its attributes. With -g each changed line names its source.
--json gives the exact text.`,
		Example:           "  sbstore diff 37\n  sbstore diff base head --func main\n  sbstore diff main no-licm",
		Args:              cobra.MaximumNArgs(2),
		ValidArgsFunction: app.completeRevision,
		RunE: func(_ *cobra.Command, args []string) (err error) {
			gctune.ForQuery()
			if context < 0 {
				return usagef("--unified cannot be negative")
			}
			var h *history.History
			if h, options.Function, err = app.openWithin(); err != nil {
				return err
			}
			return runDiff(app, h, args, options, context)
		},
	}
	cmd.Flags().IntVarP(&context, "unified", "U", defaultContext, "show `N` lines of context")
	cmd.Flags().BoolVar(&options.IDs, "ids", false, "spell unnamed values by their stable IDs")
	cmd.Flags().BoolVar(&options.Metadata, "metadata", false, "show all attachments, such as !dbg, and the metadata that is new")
	app.addFuncFlag(cmd)
	app.addJSONFlag(cmd)
	return cmd
}

func runDiff(app *app, h *history.History, args []string, options diff.Options, context int) error {
	if len(args) == 2 || len(args) == 1 && strings.Contains(args[0], "..") {
		span, _, err := h.ResolveSpan(strings.Join(args, ".."), options.Function)
		if err != nil {
			return err
		}
		return writeDiff(app, h, span, options, context)
	}
	point, err := revisionArg(h, args, 0, options.Function)
	if err != nil {
		return err
	}
	if point.Step == 0 {
		return fmt.Errorf("the base is no change; compare it with a later state, as in 'sbstore diff base head'")
	}
	var span history.Span
	if span.From, span.To, err = h.Change(point); err == nil && !app.json {
		err = writeStepHeading(app.out, h, point)
	}
	if err != nil {
		return err
	}
	return writeDiff(app, h, span, options, context)
}

func writeStepHeading(out *term.Output, h *history.History, point history.Point) error {
	step, err := h.Step(point.Step)
	if err != nil {
		return err
	}
	heading := fmt.Sprintf("step %s: %s", point, step.Pass)
	if step.Function != "" {
		heading += " on " + demangle.Demangle(step.Function)
	}
	if step.Reverted {
		heading += " (reverted; this is what it tried)"
	}
	out.Paint(term.Revision, "%s", term.Cell(heading))
	out.Printf("\n")
	return newReasons(h).write(out, &step, "# ")
}

func writeDiff(app *app, h *history.History, span history.Span, options diff.Options, context int) error {
	options.Renumber, options.Exact, options.Sources = !app.json, app.json, true
	sections, err := diff.Compare(h, span.From, span.To, options)
	if err != nil {
		return err
	}
	if !app.json {
		writeUnified(app.out, sections, span.From.String(), span.To.String(), context)
		return nil
	}
	for _, section := range sections {
		for _, row := range section.Rows {
			if row.Op == diff.Same || row.Op == diff.MovedFrom {
				continue
			}
			if err := app.out.JSON(describeRow(section.Name, row)); err != nil {
				return err
			}
		}
	}
	return nil
}

func describeRow(section string, row diff.Row) diffRow {
	described := diffRow{Section: section, Change: strings.TrimSuffix(row.Op.String(), "-to")}
	line := row.Old
	if row.Old != nil {
		described.Before = strings.TrimSpace(row.Old.Text)
	}
	if row.New != nil {
		described.After, line = strings.TrimSpace(row.New.Text), row.New
	}
	described.Fields = line.Source.Fields()
	if line.Node != 0 {
		described.Value = line.Node.String()
	}
	return described
}
