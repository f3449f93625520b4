package main

import (
	"os"
	"path/filepath"
	"runtime"
	"runtime/debug"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/sbstore/sbstore/internal/base/phrase"
	"github.com/sbstore/sbstore/internal/llvm/demangle"
	"github.com/sbstore/sbstore/internal/record"
	"github.com/sbstore/sbstore/internal/ui/term"
)

func newRecordCommand(app *app) *cobra.Command {
	var o record.Options
	cmd := &cobra.Command{
		Use:   "record [flags] -- TOOL ARGS...",
		Short: "Run opt, clang or rustc, and keep what each pass does",
		Long: `Run opt, clang or rustc, and keep what each pass does.

The tool's files, streams and exit status are what they would have been. The
first run with a release of LLVM builds a pass plugin for it, which takes its
headers and a C++ compiler; without them the tool's dumps are read instead.`,
		Example: `  sbstore record -- clang-22 -O2 -c foo.c
  sbstore record --remarks -- opt-22 -O2 foo.ll -disable-output
  sbstore record --from licm#1~1 --branch no-licm -- opt-22 -passes=gvn {} -disable-output
  sbstore record --dir stores -- cargo build --release
  make -j CC="sbstore record --dir $PWD/stores -- clang-22"`,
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
	case o.Via == record.Dump && (o.Remarks || o.Exhaustive):
		return usagef("--remarks and --exhaustive need the plugin, so they do not go with --via dump")
	case o.From == "" && o.Branch != "":
		return usagef("--branch goes with --from")
	case o.From != "" && o.Dir != "":
		return usagef("--from carries on one store, so it does not go with --dir")
	case o.From != "" && !hasPlaceholder:
		return usagef("with --from, write {} where the tool takes its input")
	}
	return nil
}

// collectorHeadroom is never touched. It counts as live, so that much more garbage may gather between collections.
const collectorHeadroom = 32 << 20

func runRecord(cmd *cobra.Command, app *app, o record.Options) error {
	// Only a person is told of success: a build's logs stay as they were.
	attended := o.Dir == "" && term.IsTerminal(os.Stderr)
	o.Streams = record.Streams{In: os.Stdin, Out: os.Stdout, Err: os.Stderr}
	o.Warn = func(message string) { app.notef("%s", message) }
	o.Progress = func(message string) {
		if attended {
			o.Warn(message)
		}
	}
	// Leave a core to the tool, or the collector would take it whenever it seems idle.
	runtime.GOMAXPROCS(max(1, runtime.GOMAXPROCS(0)-1))
	debug.SetGCPercent(70) // that core has time to spare, and a parallel build has little memory
	headroom := make([]byte, collectorHeadroom)
	defer runtime.KeepAlive(headroom)
	result, err := record.Record(cmd.Context(), o)
	for _, r := range result.Recorded {
		o.Progress(summary(r, o.From != ""))
	}
	switch {
	case result.Status != 0 && err != nil:
		o.Warn(err.Error())
		fallthrough
	case result.Status != 0:
		return exitStatus(result.Status)
	case err == nil && len(result.Recorded) == 0 && o.Dir == "":
		app.notef("%s ran no optimization pipeline, so nothing was recorded", o.Command[0])
	}
	return err
}

func summary(r record.Recorded, onBranch bool) string {
	text := "recorded " + phrase.Count(r.Steps, "step") + " in " + r.Path
	if onBranch {
		text += ", on branch " + r.Branch
	}
	if run := r.FailedIn; run.Pass != "" {
		if text += "; the tool died in " + run.Pass; run.Function != "" {
			text += " on " + demangle.Demangle(run.Function)
		}
	}
	return text
}

// asRustcWrapper turns cargo's call of its RUSTC_WRAPPER, which can have no options, into a record command.
func asRustcWrapper(args []string) []string {
	dir := os.Getenv(record.DirVariable)
	if dir == "" || len(args) == 0 || !filepath.IsAbs(args[0]) && !strings.HasPrefix(filepath.Base(args[0]), "rustc") {
		return args
	}
	return slices.Concat([]string{"record", "--dir", dir}, strings.Fields(os.Getenv(record.FlagsVariable)), []string{"--"}, args)
}
