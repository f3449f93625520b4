package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/spf13/cobra"

	"github.com/sbstore/sbstore/internal/analysis/bisect"
	"github.com/sbstore/sbstore/internal/analysis/oracle"
	"github.com/sbstore/sbstore/internal/base/phrase"
	"github.com/sbstore/sbstore/internal/ui/term"
)

// interrupted is the status that shells give a command that Ctrl-C ended.
const interrupted exitStatus = 130

func newBisectCommand(app *app) *cobra.Command {
	var options bisect.Options
	var good, bad, line string
	cmd := &cobra.Command{
		Use:   "bisect [--good REV] [--bad REV] [--build LINE] [--all] [--edits] -- CMD [ARG...] {}",
		Short: "Find the step, and the edits in it, that broke a test",
		Long: `Find the first step after which a test fails. The states come from the store, so
the compiler is not run again.

CMD is an argument list, not a shell line, and {} stands for a .ll file. Exit status
0 is good and 125 skips the state. Any other status, a signal or a timeout is bad.

With --build, no store is needed and CMD has no {}. LINE is run again and again with
passes skipped, and CMD judges what it builds. The search goes through every compile,
link-time optimization and code generation. If LINE fails, that is the fault looked for.`,
		Example: `  sbstore bisect --edits -- lli-19 {}
  sbstore bisect --all --same-output --timeout 5s -- lli-22 {}
  sbstore bisect -- opt-22 -passes=verify -disable-output {}
  sbstore bisect --good 120 -- sh -c 'clang-22 -O2 -Xclang -disable-llvm-passes "$1" -o "$1.exe" || exit 125; "$1.exe"' sh {}
  sbstore bisect --build 'make clean all' -- ./run-tests`,
		RunE: func(cmd *cobra.Command, args []string) (err error) {
			if cmd.ArgsLenAtDash() > 0 {
				return usagef("unexpected %q before --; name the ends with --good and --bad", args[0])
			}
			options.Test.Command = args
			if cmd.Flags().Changed("build") {
				o, err := buildOptions(app, cmd, line, &options)
				if err != nil {
					return err
				}
				return runBuildBisect(app, o)
			}
			if len(args) == 0 && options.Resume {
				return askForLastTest(app)
			}
			if options.Jobs < 1 {
				return usagef("--jobs must be at least 1")
			}
			if err := checkTestCommand(args); err != nil {
				return err
			}
			h, err := app.open()
			if err != nil {
				return err
			}
			if options.Good, err = h.Resolve(good, nil); err != nil {
				return fmt.Errorf("--good: %w", err)
			}
			if options.Bad, err = h.Resolve(bad, nil); err != nil {
				return fmt.Errorf("--bad: %w", err)
			}
			return runBisect(app, options)
		},
	}
	flags := cmd.Flags()
	flags.StringVar(&good, "good", "base", "a `REV` that passes the test")
	flags.StringVar(&bad, "bad", "head", "a later `REV` that fails it")
	flags.StringVar(&line, "build", "", "search the whole build that the shell `LINE` makes from clean")
	flags.BoolVar(&options.All, "all", false, "test every state, and list every change of verdict")
	flags.BoolVar(&options.Edits, "edits", false, "go on to the smallest failing set of the guilty step's edits")
	flags.BoolVar(&options.Resume, "resume", false, "reuse the verdicts of the last search with this command")
	flags.IntVarP(&options.Jobs, "jobs", "j", 1, "test `N` states at once")
	addTestFlags(cmd, &options.Test)
	app.addJSONFlag(cmd)
	_ = cmd.RegisterFlagCompletionFunc("good", app.completeRevision) // fails only for an unknown flag
	_ = cmd.RegisterFlagCompletionFunc("bad", app.completeRevision)
	return cmd
}

func addTestFlags(cmd *cobra.Command, test *oracle.Test) {
	cmd.Flags().BoolVar(&test.SameOutput, "same-output", false, "a state is good if CMD prints and exits as it does for the good one")
	addTimeoutFlag(cmd, &test.Timeout, "a run of CMD that takes longer than `TIME`, such as 5 or 1m30s, is bad")
}

func addTimeoutFlag(cmd *cobra.Command, timeout *time.Duration, usage string) {
	cmd.Flags().Func("timeout", usage, func(text string) (err error) {
		if _, notNumber := strconv.ParseFloat(text, 64); notNumber == nil {
			text += "s"
		}
		*timeout, err = time.ParseDuration(text)
		if err != nil || *timeout < 0 {
			return errors.New("give seconds, or a time such as 500ms or 1m30s")
		}
		return nil
	})
}

var errShellLine = usagef("the test command is an argument list, not a shell line; drop the quotes, or put sh -c before it")

func checkTestCommand(command []string) error {
	switch {
	case len(command) == 0:
		return usagef("give the test command after --, as in: -- lli {}")
	case !slices.ContainsFunc(command, func(word string) bool { return strings.Contains(word, oracle.Placeholder) }):
		return usagef("the test command has no {}, which stands for the .ll file, as in: -- %s {}", phrase.ShellLine(command...))
	case len(command) == 1 && strings.Contains(command[0], " "):
		return errShellLine
	}
	return nil
}

// askForLastTest shows the saved command and does not run it, since anyone may have written the store.
func askForLastTest(app *app) error {
	h, err := app.open()
	if err != nil {
		return err
	}
	last, err := bisect.LastTest(h)
	if err != nil {
		return err
	} else if last == "" {
		return checkTestCommand(nil)
	}
	return usagef("give the test command again, since one that is read from a store is never run; the last search was:\n  sbstore bisect --resume %s", last)
}

// untilInterrupted returns a context that ends when the user or the system asks us to stop.
func untilInterrupted() (context.Context, context.CancelFunc) {
	return signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP, syscall.SIGQUIT)
}

func runBisect(app *app, options bisect.Options) error {
	ctx, stop := untilInterrupted()
	progress := term.Progress("testing", -1, "runs")
	options.Notef = app.notef
	options.Progress = func(what string, v oracle.Verdict) {
		progress.Describe(fmt.Sprintf("%s: %s", what, v.Result))
		_ = progress.Add(1) // a terminal that cannot be written to stops no search
	}
	report, err := bisect.Run(ctx, app.history, options)
	stop()
	_ = progress.Finish()
	if errors.Is(err, context.Canceled) {
		app.notef("interrupted; give --resume with the same command to carry on")
		return interrupted
	} else if err != nil {
		return err
	}
	if app.json {
		err = app.out.JSON(describeBisection(app.history, report, &options))
	} else {
		err = writeBisection(app, report, &options)
	}
	if err != nil {
		return err
	}
	return flakeError(report.Flake)
}

func flakeError(flake *bisect.Flake) error {
	if flake == nil {
		return nil
	}
	return fmt.Errorf("the test is flaky, so the answer cannot be trusted: %s was %s (%s) and then %s (%s); "+
		"make the test repeat itself until it fails, or raise --timeout",
		flake.State, flake.First.Result, flake.First.Detail, flake.Second.Result, flake.Second.Detail)
}
