package main

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/sbstore/sbstore/internal/analysis/bisect"
	"github.com/sbstore/sbstore/internal/analysis/repro"
	"github.com/sbstore/sbstore/internal/base/phrase"
	"github.com/sbstore/sbstore/internal/history"
	"github.com/sbstore/sbstore/internal/ui/term"
)

// maxGlobalsShown is how many differing globals a reproducer's report names.
const maxGlobalsShown = 5

// quietTime is how long repro tries a pass before it says what it is waiting for.
const quietTime = 3 * time.Second

type reproRow struct {
	Step       *int       `json:"step"`
	Pass       string     `json:"pass"`
	Function   string     `json:"function"`
	Files      []string   `json:"files"`
	Command    []string   `json:"command"`
	Outcome    string     `json:"outcome"`
	Reproduced bool       `json:"reproduced"`
	Differing  []string   `json:"differing,omitempty"`
	Cause      string     `json:"cause,omitempty"`
	TestBefore string     `json:"test_before,omitempty"`
	TestAfter  string     `json:"test_after,omitempty"`
	Reduced    *reduceRow `json:"reduced,omitempty"`
}

func newReproCommand(app *app) *cobra.Command {
	var options repro.Options
	var reduction reproReduction
	cmd := &cobra.Command{
		Use:   "repro REV -o DIR [--reduce] [-- CMD [ARG...] {}]",
		Short: "Write a step as before.ll, after.ll and a script that runs its pass",
		Long: `Write a step's input and result, and a run.sh that runs its one pass with its
parameters. Try the script, and say whether the pass alone gives the same result.

At a machine step, write before.mir and the llc line that runs the pass on it;
for instruction selection, the IR and its llc line.

Given a test command, as for bisect, also write interesting.sh, with which --reduce
or llvm-reduce shrinks the input.
For a step that 'check' found wrong, also write the counterexample and the function's two sides.
If the compiler died or was stopped, 'repro head' gives the input of the pass that was running.`,
		Example:           "  sbstore repro 37 -o bug\n  sbstore repro 37 -o bug --reduce -- lli-19 {}\n  sbstore repro head -o crash",
		ValidArgsFunction: app.completeRevision,
		RunE: func(cmd *cobra.Command, args []string) error {
			if dash := cmd.ArgsLenAtDash(); dash >= 0 {
				args, options.Test.Command = args[:dash], args[dash:]
				if err := checkTestCommand(options.Test.Command); err != nil {
					return err
				}
			}
			if len(args) != 1 || options.Folder == "" {
				return usagef("give one revision, and a folder with -o")
			}
			_, f, err := app.openWithin()
			if err == nil {
				err = chooseRun(app, args[0], f, &options)
			}
			if err != nil {
				return err
			}
			options.Force = app.force
			return runRepro(app, options, reduction)
		},
	}
	cmd.Flags().StringVarP(&options.Folder, "output", "o", "", "write the files in `DIR`")
	cmd.Flags().StringVar(&options.Opt, "opt", "", "run the pass with `PROGRAM` (default: the opt of the recorded LLVM release)")
	reduction.addFlags(cmd)
	addTestFlags(cmd, &options.Test)
	app.addForceFlag(cmd, "a reproducer")
	app.addFuncFlag(cmd)
	app.addJSONFlag(cmd)
	return cmd
}

// chooseRun takes the head of a branch whose tool died, named as such, for the pass in flight.
func chooseRun(app *app, revision string, within *history.Function, options *repro.Options) error {
	h := app.history
	point, err := h.Resolve(revision, within)
	if err != nil {
		return err
	}
	if options.Step = point.Step; point.Event != 0 {
		return fmt.Errorf("%s is within a step, and a pass runs whole; name the step, %d", revision, point.Step)
	}
	if strings.EqualFold(revision, "head") {
		revision = h.Current().Name
	}
	for _, branch := range h.Branches() {
		switch outcome := branch.Outcome; {
		case branch.Name != revision:
		case outcome.FailedIn.Pass != "":
			options.Died = &branch
		case outcome.Interrupted:
		case outcome.ExitCode != 0 || outcome.Signal != "":
			app.notef("the tool failed, but in no pass that was recorded; this is its last finished step, and %s the last state that it left", repro.After)
		}
	}
	return nil
}

func runRepro(app *app, options repro.Options, reduction reproReduction) error {
	ctx, stop := untilInterrupted()
	var slow *time.Timer
	options.Trying = func(command []string, limit time.Duration) {
		if slow == nil {
			slow = time.AfterFunc(quietTime, func() { app.notef("trying %s, for up to %s", phrase.ShellLine(command...), limit.Round(time.Second)) })
		}
	}
	r, err := repro.Write(ctx, app.history, options)
	stop()
	if slow != nil {
		slow.Stop()
	}
	if errors.Is(err, context.Canceled) {
		return interrupted
	} else if err != nil {
		return err
	}
	if r.Guessed {
		app.notef("the pass's parameters were not recorded, so %s uses its defaults", repro.Script)
	}
	if r.Machine && len(options.Test.Command) > 0 {
		app.notef("the test was not run, since machine code is not a module that it can take")
	}
	if len(r.Dropped) > 0 {
		app.notef("%s leaves out recorded options that name files, or may; add those that you trust: %s", repro.Script, phrase.ShellLine(r.Dropped...))
	}
	if !app.json {
		writeRepro(app.out, r, &options)
	}
	reduced, err := reduction.run(app, r, &options)
	if err != nil || !app.json {
		return err
	}
	row := reproRow{&options.Step, r.Run.Pass, r.Run.Function, r.Files, r.Command, string(r.Outcome), r.Reproduced, r.Differing, r.Why, string(r.Input.Result), string(r.Output.Result), reduced}
	if options.Died != nil {
		row.Step = nil
	}
	return app.out.JSON(row)
}

func writeRepro(out *term.Output, r *repro.Report, o *repro.Options) {
	subject := fmt.Sprintf("Step %d:", o.Step)
	if r.Hung {
		subject = "The tool was stopped in"
		if r.Run.Duration > 0 {
			subject = fmt.Sprintf("The tool was stopped after %s in", r.Run.Duration.Round(time.Millisecond))
		}
	} else if o.Died != nil {
		subject = "The tool died in"
	}
	out.Paint(term.Heading, "%s %s", subject, term.Cell(bisect.RunName(r.Run.Pass, r.Run.Function)))
	out.Printf("\nWrote %s in %s.\n", strings.Join(r.Files, ", "), o.Folder)
	if r.Command != nil {
		out.Printf("%s runs: %s\n", repro.Script, term.Cell(phrase.ShellLine(r.Command...)))
	}
	out.Printf("%s\n", reproOutcome(r, o.Died != nil))
	writeStderr(out, r.Ending.Stderr)
	if r.Input.Result != "" {
		out.Printf("The test finds its input %s (%s) and its output %s (%s).\n", r.Input.Result, r.Input.Detail, r.Output.Result, r.Output.Detail)
	}
}

func reproOutcome(r *repro.Report, died bool) string {
	globals := strings.Join(r.Differing[:min(len(r.Differing), maxGlobalsShown)], ", ")
	if more := len(r.Differing) - maxGlobalsShown; more > 0 {
		globals += fmt.Sprintf(" and %d more", more)
	}
	switch {
	case r.Outcome == repro.NotRun:
		return "The script was not tried: " + r.Why + "."
	case r.Outcome == repro.Same && r.Machine && r.InputFile == repro.Before:
		if slices.Contains(r.Files, repro.BeforeMIR) {
			return "From the IR, llc gives the same result. On " + repro.BeforeMIR + " the pass alone does not, as it needs more than that file keeps."
		}
		return "From the IR, llc gives the same result."
	case r.Outcome == repro.Same:
		return "The pass alone gives the same result."
	case r.Outcome == repro.SameFunctions:
		return "The pass alone gives the same result for all that the step changed. As opt runs it on the whole module, it also changes " + globals + "."
	case r.Reproduced && r.Hung:
		return fmt.Sprintf("The pass alone is slow too: it was still running after %s.", r.Ending.TimedOut)
	case r.Reproduced && r.Machine && r.InputFile == repro.Before:
		return fmt.Sprintf("From the IR, llc dies too (%s).", r.Ending)
	case r.Reproduced:
		return fmt.Sprintf("The pass alone dies too (%s).", r.Ending)
	}
	what := "The pass alone gives a different result for " + globals
	switch {
	case r.Outcome == repro.Failed:
		what = fmt.Sprintf("The script fails (%s)", r.Ending)
	case r.Hung:
		return "The pass alone finishes. It may just have been running when the tool was stopped; if not, " + r.Why + "."
	case died:
		what = "The pass alone does not die"
	}
	return what + ".\nThe likely cause: " + r.Why + "."
}
