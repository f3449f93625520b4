package main

import (
	"context"
	"errors"
	"os"

	"github.com/spf13/cobra"

	"github.com/sbstore/sbstore/internal/analysis/reduce"
	"github.com/sbstore/sbstore/internal/base/phrase"
	"github.com/sbstore/sbstore/internal/history"
	"github.com/sbstore/sbstore/internal/ui/term"
)

type reduceRow struct {
	Instructions int    `json:"instructions"`
	Tests        int    `json:"tests"`
	Reused       int    `json:"reused"`
	Initial      int    `json:"initial_instructions"`
	Branch       string `json:"branch"`
	File         string `json:"file"`
	Resumed      bool   `json:"resumed"`
}

func newReduceCommand(app *app) *cobra.Command {
	var options reduce.Options
	var output string
	cmd := &cobra.Command{
		Use:   "reduce REV -o FILE [--resume] -- CMD [ARG...] {}",
		Short: "Shrink a state while a test finds it interesting",
		Long: `Shrink a state while CMD exits 0, as llvm-reduce does. CMD is an argument list, not
a shell line, and {} stands for a .ll file. FILE always holds the smallest module so far.

Each attempt is a step of a new branch, kept or reverted, so log and diff show how the
result came about. Give the state just before the guilty step, or just after it: what
that step did not touch goes first.`,
		Example: `  sbstore reduce 36 -o small.ll -- sh -c '! opt-22 -passes=gvn -disable-output "$1"' sh {}
  sbstore reduce 36 -o small.ll --resume --jobs 8 -- bug/interesting.sh {}
  sbstore log reduce`,
		ValidArgsFunction: app.completeRevision,
		RunE: func(cmd *cobra.Command, args []string) error {
			if dash := cmd.ArgsLenAtDash(); dash >= 0 {
				args, options.Test.Command = args[:dash], args[dash:]
			}
			if len(args) != 1 || output == "" {
				return usagef("give one revision, a file with -o, and the test command after --")
			}
			if options.Jobs < 1 {
				return usagef("--jobs must be at least 1")
			}
			if err := checkTestCommand(options.Test.Command); err != nil {
				return err
			}
			h, f, err := app.openWithin()
			if err != nil {
				return err
			}
			start, err := h.Resolve(args[0], f)
			if err != nil {
				return err
			}
			addSuspects(&options, h, start)
			row, err := runReduce(app, start, options, output, "--resume")
			if err != nil {
				return err
			}
			if options.Resume && !row.Resumed {
				app.notef("this command had not begun to reduce revision %s, so it started afresh", start)
			}
			if app.json {
				return app.out.JSON(row)
			}
			writeReduction(app.out, row)
			return nil
		},
	}
	flags := cmd.Flags()
	flags.StringVarP(&output, "output", "o", "", "write the reduced module to `FILE`")
	flags.BoolVar(&options.Resume, "resume", false, "carry on with the last reduction of REV by this command")
	flags.IntVarP(&options.Jobs, "jobs", "j", 1, "run `N` tests at once; the result is the same")
	addTimeoutFlag(cmd, &options.Test.Timeout, "a run of CMD that takes longer than `TIME`, such as 5 or 1m30s, is not interesting")
	app.addFuncFlag(cmd)
	app.addJSONFlag(cmd)
	return cmd
}

// addSuspects names the step after a state and the one that made it, or the function that the compiler died in.
func addSuspects(options *reduce.Options, h *history.History, start history.Point) {
	current := h.Current()
	if line := h.Line(current.Head); start.Event == 0 && line.Contains(start.Step) {
		for next := range line.After(start.Step) {
			options.Suspects = append(options.Suspects, next)
			break
		}
	}
	if start.Step > 0 {
		options.Suspects = append(options.Suspects, start.Step)
	}
	if start.Step == current.Head {
		options.Function = current.Outcome.FailedIn.Function
	}
}

// runReduce keeps output up to date, so that a reduction that is stopped leaves its best.
func runReduce(app *app, start history.Point, options reduce.Options, output, resumeFlag string) (*reduceRow, error) {
	if err := checkApart(app.history.Path(), output); err != nil {
		return nil, err
	}
	ctx, stop := untilInterrupted()
	progress := term.Progress("reducing", -1, "tests")
	options.Store, options.Start = app.history.Path(), start.String()
	options.Save = func(module string) error { return os.WriteFile(output, []byte(module), 0o666) }
	options.Progress = func(r reduce.Report) {
		progress.Describe(phrase.Count(r.Instructions, "instruction"))
		_ = progress.Add(1) // a terminal that cannot be written to stops no reduction
	}
	r, err := reduce.Run(ctx, options)
	stop()
	_ = progress.Finish()
	if errors.Is(err, context.Canceled) {
		app.notef("interrupted; %s holds the smallest module so far; to carry on, give the same command with %s", output, resumeFlag)
		return nil, interrupted
	}
	return &reduceRow{r.Instructions, r.Tests, r.Reused, r.Initial, r.Branch, output, r.Resumed}, err
}

func writeReduction(out *term.Output, r *reduceRow) {
	out.Printf("Reduced %s to %d, with %s and %s reused.\n",
		phrase.Count(r.Initial, "instruction"), r.Instructions, phrase.Count(r.Tests, "test"), phrase.Count(r.Reused, "verdict"))
	out.Printf("Wrote %s. To see how: sbstore log %s\n", r.File, r.Branch)
}
