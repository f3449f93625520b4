package main

import (
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/sbstore/sbstore/internal/base/phrase"
	"github.com/sbstore/sbstore/internal/llvm/demangle"
	"github.com/sbstore/sbstore/internal/record"
	"github.com/sbstore/sbstore/internal/ui/term"
	"github.com/sbstore/sbstore/store"
)

func newRecordCommand(app *app) *cobra.Command {
	var o record.Options
	cmd := &cobra.Command{
		Use:   "record [flags] -- COMMAND...",
		Short: "Run a compiler or a whole build, and keep what each pass does",
		Long: `Run a compiler or a whole build, and keep what each pass does.

COMMAND is a call of opt, llc, clang, flang, lld, rustc, ldc or zig. With --dir it
may be any command, such as make, ninja or cargo: each compile and each link-time
optimization that it starts is recorded.

The command's files, streams and exit status are what they would have been. The
first run with a release of LLVM builds a pass plugin for it, which takes its
headers and a C++ compiler; without them the tool's dumps are read instead.`,
		Example: `  sbstore record -- clang-22 -O2 -c foo.c
  sbstore record --remarks -- opt-22 -O2 foo.ll -disable-output
  sbstore record --from licm#1~1 --branch no-licm -- opt-22 -passes=gvn {} -disable-output
  sbstore record --timeout 30s -- clang-22 -O2 -c hangs.c
  sbstore record --dir stores -- make -j8
  sbstore record --dir stores -- cargo build --release`,
		RunE: func(cmd *cobra.Command, args []string) error {
			o.Command, o.Store, o.Force = args, app.storePath(), app.force
			if err := checkRecordUsage(&o); err != nil {
				return err
			}
			return runRecord(cmd, app, o)
		},
	}
	flags := cmd.Flags()
	flags.SetInterspersed(false)
	flags.BoolVar(&o.Remarks, "remarks", false, "keep the optimizer's remarks too")
	flags.StringVar(&o.Dir, "dir", "", "write a store for each module into `DIR`, and never fail the build")
	flags.BoolVar(&o.Codegen, "codegen", false, "record code generation too")
	flags.DurationVar(&o.Timeout, "timeout", 0, "stop a compiler that runs longer than `TIME`, as 30s, and keep its history")
	flags.StringVar(&o.From, "from", "", "carry on from revision `REV`, whose IR takes the place of {}")
	flags.StringVar(&o.Branch, "branch", "", "with --from, the `NAME` of the branch")
	flags.StringVar((*string)(&o.Via), "via", "", "record by this `ROUTE` alone: plugin or dump")
	flags.BoolVar(&o.Exhaustive, "exhaustive", false, "compare the whole module after every pass (slow)")
	flags.BoolVar(&o.Partial, "partial", false, "through dumps, take functions and not whole modules (faster)")
	app.addForceFlag(cmd, "the store")
	return cmd
}

func checkRecordUsage(o *record.Options) error {
	hasPlaceholder := slices.ContainsFunc(o.Command, func(word string) bool { return strings.Contains(word, record.Placeholder) })
	switch {
	case len(o.Command) == 0:
		return usagef("name the tool to record, as in: sbstore record -- clang -O2 -c foo.c")
	case o.Via != record.Any && o.Via != record.Plugin && o.Via != record.Dump:
		return usagef("--via is plugin or dump, not %q", o.Via)
	case o.Via == record.Dump && (o.Remarks || o.Exhaustive || o.Codegen):
		return usagef("--codegen, --remarks and --exhaustive need the plugin, so they do not go with --via dump")
	case o.Timeout < 0:
		return usagef("--timeout must not be negative")
	case o.From == "" && o.Branch != "":
		return usagef("--branch goes with --from")
	case o.From != "" && o.Dir != "":
		return usagef("--from carries on one store, so it does not go with --dir")
	case o.From != "" && !hasPlaceholder:
		return usagef("with --from, write {} where the tool takes its input")
	}
	return nil
}

func runRecord(cmd *cobra.Command, app *app, o record.Options) error {
	o.Streams = record.Streams{In: os.Stdin, Out: os.Stdout, Err: os.Stderr}
	o.Warn = func(message string) { app.notef("%s", message) }
	o.Progress = o.Warn
	if o.Dir == "" {
		defer record.TuneProcess()()
	}
	result, err := record.Record(cmd.Context(), o)
	for _, call := range result.Calls {
		if call.Outcome.TimedOut {
			o.Warn(timeoutLine(call, o.Timeout))
		}
	}
	switch {
	case result.Build != nil && os.Getenv(record.DirVariable) != o.Dir: // not for each call that cargo hands us
		o.Warn(buildLine(result, o.Dir))
	case o.Dir == "":
		reportCall(result, o, err)
	}
	if result.Status == 0 {
		return err
	}
	if err != nil {
		o.Warn(err.Error())
	}
	return exitStatus(result.Status)
}

// reportCall says what one call of a tool left. Only a person is told of success.
func reportCall(result record.Result, o record.Options, err error) {
	if term.IsTerminal(os.Stderr) {
		for _, r := range result.Recorded {
			o.Warn(storeLine(r, o.From != ""))
		}
	}
	if result.Status != 0 || err != nil || len(result.Calls) > 0 && result.Calls[0].Skipped != "" {
		return
	}
	if len(result.Recorded) == 0 {
		o.Warn(o.Command[0] + " ran no optimization pipeline, so nothing was recorded")
	} else if unlinked(result.Recorded) > 0 {
		o.Warn("optimization goes on at link time, which this history lacks; record the link too, or the whole build with --dir")
	}
}

// unlinked counts the modules that go on to link-time optimization, if no link was recorded.
func unlinked(recorded []record.Recorded) (count int) {
	for _, r := range recorded {
		if r.Stage == store.Link {
			return 0
		} else if slices.Contains(r.Unrecorded, store.Link) {
			count++
		}
	}
	return count
}

func storeLine(r record.Recorded, onBranch bool) string {
	text := "recorded " + phrase.Count(r.Steps, "step") + " in " + r.Path
	if onBranch {
		text += ", on branch " + r.Branch
	}
	if r.FailedIn.Pass != "" {
		text += "; the tool ended " + inPass(r.FailedIn)
	}
	return text
}

func inPass(run store.PassRun) string {
	if run.Function == "" {
		return "in " + run.Pass
	}
	return "in " + run.Pass + " on " + demangle.Demangle(run.Function)
}

func timeoutLine(call record.CallResult, timeout time.Duration) string {
	text := fmt.Sprintf("stopped %s after %s", filepath.Base(call.Command[0]), timeout)
	for _, r := range call.Recorded {
		if r.FailedIn.Pass != "" {
			return fmt.Sprintf("%s, %s; the history up to there is in %s", text, inPass(r.FailedIn), r.Path)
		}
	}
	return text + ", outside any recorded pass"
}

// buildLine counts what a build's recording has and lacks.
func buildLine(result record.Result, dir string) string {
	var compiled, linked int
	for _, r := range result.Recorded {
		if r.Stage == store.Link {
			linked++
		} else {
			compiled++
		}
	}
	text := "recorded " + phrase.Count(compiled, "module")
	if linked > 0 {
		text += fmt.Sprintf(", and %d at link time,", linked)
	}
	text += " in " + dir
	missed := result.Build.Missed
	if len(result.Calls) == 0 && len(missed) == 0 {
		text += ": the command compiled nothing with LLVM; is the build up to date?"
	}
	if probes := result.Build.Probes; probes > 0 {
		text += "; left out " + phrase.Count(probes, "configure probe")
	}
	for _, reason := range slices.Sorted(maps.Keys(missed)) {
		text += fmt.Sprintf("; %s not recorded (%s)", phrase.Count(missed[reason], "call"), reason)
	}
	if count := unlinked(result.Recorded); count > 0 {
		text += "; no link-time optimization was recorded, and it awaits " + phrase.Count(count, "module")
	}
	return text
}

// asRustcWrapper turns cargo's call of its RUSTC_WRAPPER, which can have no options, into a record command.
func asRustcWrapper(root *cobra.Command, args []string) []string {
	dir := os.Getenv(record.DirVariable)
	if dir == "" || len(args) == 0 {
		return args
	}
	if _, _, unknown := root.Find(args[:1]); unknown == nil || args[0] == "help" {
		return args
	}
	if _, err := exec.LookPath(args[0]); err != nil {
		return args
	}
	return slices.Concat([]string{"record", "--dir", dir}, strings.Fields(os.Getenv(record.FlagsVariable)), []string{"--"}, args)
}
