package main

import (
	"runtime/debug"

	"github.com/spf13/cobra"

	"github.com/sbstore/sbstore/internal/base/phrase"
	"github.com/sbstore/sbstore/internal/record/dump"
	"github.com/sbstore/sbstore/internal/storage/lockfile"
	"github.com/sbstore/sbstore/internal/ui/term"
	"github.com/sbstore/sbstore/store"
)

func newImportCommand(app *app) *cobra.Command {
	var module string
	var skipDamaged bool
	var blocks []int
	cmd := &cobra.Command{
		Use:   "import FILE...",
		Short: "Make a history from files of IR, or from one of LLVM's dumps",
		Long: `Make a history from text, with no need for LLVM. Which value is which from one
state to the next is inferred.

Of .ll or .bc files, the first is the base and each later one a step. A dump is
what opt, clang or rustc writes under -print-changed, -print-after-all or
-print-before-all: a file, a folder from -ir-dump-directory, or "-" for standard
input. Only a dump made with -print-module-scope gives whole modules.

Text may be as it was pasted: in Markdown, with colours, with a timestamp or
another prefix on each line, or a function without its declarations.`,
		Example: `  sbstore import before.ll after.ll
  opt -O2 foo.ll -disable-output -print-changed -print-module-scope 2>&1 | sbstore import -
  sbstore import bug-report.log
  sbstore import report.md --block 1,2`,
		Args: cobra.MinimumNArgs(1),
		RunE: func(_ *cobra.Command, args []string) error {
			files, size, err := dump.List(args)
			if err != nil {
				return err
			}
			for _, file := range files {
				if err := checkApart(file, app.storePath()); err != nil {
					return err
				}
			}
			debug.SetGCPercent(250) // little of what is read is kept
			progress := term.Progress("importing", size, "")
			options := dump.Options{
				Info:        store.Info{Tool: "import", Command: append([]string{"sbstore", "import"}, args...)},
				SkipDamaged: skipDamaged, Blocks: blocks, Progress: progress,
			}
			result, err := app.importInto(module, options, func(im *dump.Importer) error { return im.ReadFiles(files) })
			_ = progress.Finish() // it only fails to draw
			if err != nil {
				return err
			}
			app.notef("imported %s into %s", phrase.Count(result.Steps, "step"), result.Path)
			if result.Partial {
				app.notef("the input shows single functions, so use --func; a dump of whole modules needs -print-module-scope")
			}
			for _, note := range result.Notes {
				app.notef("%s: %s", note.Key, note.Value)
			}
			return nil
		},
	}
	app.addForceFlag(cmd, "the store")
	cmd.Flags().StringVar(&module, "module", "", "from a dump of several modules, take the one whose ID holds `TEXT` (default the first)")
	cmd.Flags().BoolVar(&skipDamaged, "skip-damaged", false, "skip and count the parts of a dump that cannot be read")
	cmd.Flags().IntSliceVar(&blocks, "block", nil, "from Markdown with several code blocks of IR, take those numbered `N,...`, as states in that order")
	return cmd
}

// importInto makes the user's store from one module of what read gives the importer.
func (a *app) importInto(module string, options dump.Options, read func(*dump.Importer) error) (dump.Result, error) {
	if err := lockfile.CheckAbsent(a.storePath()); err != nil && !a.force {
		return dump.Result{}, err
	}
	options.StoreFor, options.Force = dump.OneStore(a.storePath(), module), a.force
	im := dump.New(options)
	defer im.Abandon()
	if err := read(im); err != nil {
		return dump.Result{}, err
	}
	results, err := im.Close(im.Outcome())
	if err != nil {
		return dump.Result{}, err
	}
	return results[0], nil
}
