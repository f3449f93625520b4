package main

import (
	"cmp"
	"errors"
	"fmt"
	"iter"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/sbstore/sbstore/internal/analysis/check"
	"github.com/sbstore/sbstore/internal/base/phrase"
	"github.com/sbstore/sbstore/internal/history"
	"github.com/sbstore/sbstore/internal/history/build"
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
	Stage        string            `json:"stage"`
	// Wrong has the reasons of the checkers that found the step wrong.
	Wrong []string `json:"wrong,omitempty"`
	// Module and Store are set when the log is of a folder.
	Module string `json:"module,omitempty"`
	Store  string `json:"store,omitempty"`
}

// logOptions are log's own flags.
type logOptions struct {
	verbose bool
	last    int
	stage   string
}

func newLogCommand(app *app) *cobra.Command {
	var options logOptions
	cmd := &cobra.Command{
		Use:   "log [REV | REV..REV]",
		Short: "List the steps, oldest first",
		Long: `List the steps that lead to a revision, or to the head, oldest first. A step is one
pass run that changed something, or one transaction. A..B lists those that lead to B
and not to A. Each line ends with the instructions gained and lost.

Of a folder of stores it lists each in turn, or with --func those that have the function.`,
		Example:           "  sbstore log --func main\n  sbstore log --pass licm -v\n  sbstore log 100..120",
		Args:              cobra.MaximumNArgs(1),
		ValidArgsFunction: app.completeRevision,
		RunE: func(_ *cobra.Command, args []string) error {
			if _, err := history.ParseStage(options.stage); err != nil && options.stage != "" {
				return usageError{err}
			}
			if build.IsFolder(app.storePath()) && len(args) == 0 {
				return logBuild(app, options)
			}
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
			if options.stage != "" && !options.covers(h) {
				return fmt.Errorf("the stage %s was not recorded in this store; 'sbstore info' says which were", options.stage)
			}
			return writeLog(app, h, h.Select(span, f, app.pass), options, false)
		},
	}
	cmd.Flags().BoolVarP(&options.verbose, "verbose", "v", false, "show each step's reasons, notes and remarks")
	cmd.Flags().IntVarP(&options.last, "max-count", "n", 0, "only the last `N` steps")
	cmd.Flags().StringVar(&options.stage, "stage", "", "only the steps of `STAGE`: optimize, link or codegen")
	_ = cmd.RegisterFlagCompletionFunc("stage", cobra.FixedCompletions([]string{"optimize", "link", "codegen"}, cobra.ShellCompDirectiveNoFileComp))
	app.addFuncFlag(cmd)
	app.addPassFlag(cmd)
	app.addJSONFlag(cmd)
	return cmd
}

// covers reports whether a store has the stage that was asked for.
func (o logOptions) covers(h *history.History) bool {
	stage, err := history.ParseStage(o.stage)
	return err != nil || history.HasStage(h.Info(), stage)
}

// logBuild lists the stores of a folder stage by stage. A function or a pass need only be in one.
func logBuild(app *app, options logOptions) error {
	if app.function != "" {
		b, err := build.Open(app.storePath())
		if err == nil {
			app.function, err = b.MatchFunction(app.function)
		}
		if err != nil {
			return err
		}
	}
	unanswered := fmt.Errorf("no store in %s has such steps; 'sbstore info' lists the stages of each", app.storePath())
	err := app.eachStore(func(h *history.History) (err error) {
		var f *history.Function
		if app.function != "" {
			f, _ = h.FindFunction(app.function) // the build has it, so a failure means that this store does not
		}
		if !options.covers(h) || app.function != "" && (f == nil || f.Name != app.function) {
			return nil
		}
		err = writeLog(app, h, h.Select(history.Span{To: h.Head()}, f, app.pass), options, true)
		if _, lacksPass := errors.AsType[*demangle.NotFound](err); !lacksPass {
			unanswered = nil
			return err
		} else if unanswered != nil {
			unanswered = err
		}
		return nil
	})
	return cmp.Or(err, unanswered)
}

// keep leaves the steps of the stage, and of those the last few.
func (o logOptions) keep(steps iter.Seq2[store.Step, error]) iter.Seq2[store.Step, error] {
	return func(yield func(store.Step, error) bool) {
		var held []store.Step
		for step, err := range steps {
			switch {
			case err == nil && o.stage != "" && step.Stage.String() != o.stage:
			case err == nil && o.last > 0:
				held = append(held[max(0, len(held)+1-o.last):], step)
			case !yield(step, err) || err != nil:
				return
			}
		}
		for _, step := range held {
			if !yield(step, nil) {
				return
			}
		}
	}
}

// writeLog names the store too if it is one of several.
func writeLog(app *app, h *history.History, steps iter.Seq2[store.Step, error], options logOptions, several bool) error {
	refs, reasons, heading := refsByStep(h), newReasons(h), ""
	wrong, err := check.WrongSteps(h)
	if err != nil {
		return err
	}
	for step, err := range options.keep(steps) {
		if err != nil {
			return err
		}
		if app.json {
			row := describeStep(&step, refs[step.Number])
			for _, v := range wrong[step.Number] {
				row.Wrong = append(row.Wrong, v.Detail)
			}
			if several {
				row.Module, row.Store = build.ModuleName(h), h.Path()
			}
			if err := app.out.JSON(row); err != nil {
				return err
			}
			continue
		}
		if next := logHeading(h, &step, several); next != heading {
			heading = next
			app.out.Paint(term.Heading, "%s\n", term.Cell(heading))
		}
		writeStepLine(app.out, &step, refs[step.Number])
		for _, v := range wrong[step.Number] {
			reason, _, _ := strings.Cut(v.Detail, "\n")
			app.out.Paint(term.Removed, "        wrong: %s\n", term.Cell(reason))
		}
		if options.verbose {
			if err := reasons.write(app.out, &step, "        "); err != nil {
				return err
			}
		}
	}
	return nil
}

// logHeading is empty for a lone store of one stage.
func logHeading(h *history.History, step *store.Step, several bool) string {
	if several {
		return fmt.Sprintf("%s: %s, stage %s", h.Path(), build.ModuleName(h), step.Stage)
	} else if len(h.Info().Stages) > 1 {
		return "stage " + step.Stage.String()
	}
	return ""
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
		Stage: s.Stage.String(),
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
	passWidth := 30
	if s.Stage == store.Codegen { // whose passes are named in words
		passWidth = 48
	}
	out.Printf("  %-*s %-28s %11s  %s", passWidth, term.Cell(s.Pass), term.Cell(subject), phrase.Count(s.Events, "event"), fmt.Sprintf("+%d -%d", s.Gained, s.Lost))
	if s.Reverted {
		out.Paint(term.Removed, "  reverted")
	}
	if at := slices.IndexFunc(s.Notes, func(n store.Note) bool { return n.Key == history.MixedNote }); at >= 0 {
		out.Paint(term.Removed, "  %s %s", history.MixedNote, term.Cell(s.Notes[at].Value))
	}
	if len(refs) > 0 {
		out.Paint(term.Hunk, "  (%s)", term.Cell(strings.Join(refs, ", ")))
	}
	out.Printf("\n")
}
