package main

import (
	"runtime/debug"
	"slices"

	"github.com/spf13/cobra"

	"github.com/sbstore/sbstore/internal/ui/term"
)

// queries are the commands that only read a history, and answer at length.
var queries = []string{"log", "events", "show", "diff", "funcs", "blame", "history", "search", "stats", "remarks", "compare"}

func newRootCommand(app *app) *cobra.Command {
	root := &cobra.Command{
		Use:   "sbstore",
		Short: "Record what an optimizer does to an LLVM module, and travel to any point in it",
		Example: `  sbstore record -- clang-22 -O2 -c foo.c
  sbstore log --func main
  sbstore diff 37
  sbstore show 37 > then.ll`,
		Version:       version(),
		SilenceUsage:  true,
		SilenceErrors: true,
		PersistentPreRun: func(cmd *cobra.Command, _ []string) {
			if slices.Contains(queries, cmd.Name()) && !app.noPager {
				app.page()
			}
		},
		PersistentPostRun: func(cmd *cobra.Command, _ []string) {
			if app.history == nil || !slices.Contains(queries, cmd.Name()) {
				return
			}
			if edge := linkEdge(app.history); edge != "" {
				app.notef("%s", edge)
			}
		},
	}
	root.PersistentFlags().StringVarP(&app.store, "store", "s", "", "the store `FILE`, or a folder of stores (default $SBSTORE, or else sbstore.db)")
	root.PersistentFlags().BoolVar(&app.noPager, "no-pager", false, "print straight to the terminal, not through $SBSTORE_PAGER, $PAGER or less")
	colors := term.ColorMode("auto")
	root.PersistentFlags().VarPF(&colors, "color", "", "use colour: auto, always or never").NoOptDefVal = "always"
	cobra.EnableCommandSorting = false
	addGroup(root, "Make a history:",
		newRecordCommand(app),
		newImportCommand(app),
		newDemoCommand(app),
	)
	addGroup(root, "Travel in it:",
		newInfoCommand(app),
		newFuncsCommand(app),
		newLogCommand(app),
		newEventsCommand(app),
		newShowCommand(app),
		newDiffCommand(app),
		newTagCommand(app),
		newBranchCommand(app),
		newServeCommand(app),
	)
	addGroup(root, "Audit the optimizer:",
		newBlameCommand(app),
		newHistoryCommand(app),
		newSearchCommand(app),
		newStatsCommand(app),
		newRemarksCommand(app),
		newCompareCommand(app),
	)
	addGroup(root, "Find a bad transform:",
		newBisectCommand(app),
		newCheckCommand(app),
		newReproCommand(app),
		newReduceCommand(app),
	)
	addGroup(root, "Look after a store:",
		newVerifyCommand(app),
		newMigrateCommand(app),
		newPackCommand(app),
		newUnpackCommand(app),
	)
	root.AddCommand(revisionsTopic)
	return root
}

func addGroup(root *cobra.Command, title string, commands ...*cobra.Command) {
	root.AddGroup(&cobra.Group{ID: title, Title: title})
	for _, cmd := range commands {
		cmd.GroupID = title
		root.AddCommand(cmd)
	}
}

// version is the module's, as the Go toolchain stamped it.
func version() string {
	if build, ok := debug.ReadBuildInfo(); ok && build.Main.Version != "" {
		return build.Main.Version
	}
	return "(devel)"
}

var revisionsTopic = &cobra.Command{
	Use:   "revisions",
	Short: "How to name a point in a history",
	Long: `A revision (REV) names one state of the module.

  base, 0                the input module
  head                   the last state of the current branch
  37                     after step 37
  37.5                   after the fifth event of step 37
  a ULID                 after that step or event
  a tag or a branch      what it names
  licm#2                 after the second LICM run that changed something
                         (within --func, if given)
  2026-03-01T09:30:00Z   the last state at that time
  REV~N                  N steps before REV

The state after a reverted step is the one before it; its events lead to what it
tried. A state within a step is seldom valid IR.`,
}
