package main

import (
	"os"
	"strings"

	"github.com/spf13/cobra"

	"github.com/sbstore/sbstore/internal/base/phrase"
	"github.com/sbstore/sbstore/internal/history"
	"github.com/sbstore/sbstore/internal/history/fsck"
	"github.com/sbstore/sbstore/internal/ui/term"
)

type verifyRow struct {
	Store     string `json:"store"`
	Steps     int    `json:"steps"`
	Events    int    `json:"events"`
	Snapshots int    `json:"snapshots"`
	Digest    string `json:"digest"`
}

type salvageRow struct {
	Store string   `json:"store"`
	Steps int      `json:"steps"`
	Lost  []string `json:"lost"`
}

func newVerifyCommand(app *app) *cobra.Command {
	var salvage string
	cmd := &cobra.Command{
		Use:   "verify",
		Short: "Check all of a store, or save what is intact of a damaged one",
		Long: `Verify reads every page and record, recomputes every digest, replays every step
of every branch, and holds the snapshots and the index against that replay. It
exits with 1 if anything is wrong. Of a folder, it checks each store.

With --salvage it instead copies the base, and the steps before the first damaged
one, to a new store, and says what was lost. The damaged store is not changed.`,
		Example: "  sbstore verify\n  sbstore -s broken.db verify --salvage saved.db",
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if cmd.Flags().Changed("salvage") {
				return salvageStore(app, salvage)
			}
			return app.eachStore(func(h *history.History) error { return verifyStore(app, h) })
		},
	}
	cmd.Flags().StringVar(&salvage, "salvage", "", "copy what is intact to a new store, `FILE`")
	app.addForceFlag(cmd, "the file of --salvage")
	app.addJSONFlag(cmd)
	return cmd
}

func verifyStore(app *app, h *history.History) error {
	advance, finish := stepProgress("verifying", h.NumSteps()+1)
	report, err := fsck.History(h, advance)
	finish()
	switch {
	case err != nil:
		return err
	case app.json:
		return app.out.JSON(verifyRow{h.Path(), report.Steps, report.Events, report.Snapshots, report.Digest.String()})
	}
	app.out.Printf("%s: ok: %s, %s, %s\ndigest %s\n", h.Path(),
		phrase.Count(report.Steps, "step"), phrase.Count(report.Events, "event"), phrase.Count(report.Snapshots, "snapshot"), report.Digest)
	return nil
}

func salvageStore(app *app, target string) error {
	if err := checkApart(app.storePath(), target); err != nil {
		return err
	}
	advance, finish := stepProgress("salvaging", -1)
	result, err := fsck.Salvage(app.storePath(), target, app.force, advance)
	finish()
	switch losses := result.Losses(); {
	case err != nil:
		return err
	case app.json:
		return app.out.JSON(salvageRow{target, result.Kept, append([]string{}, losses...)})
	case len(losses) == 0:
		app.out.Printf("%s: saved the base and %s; nothing was lost\n", target, phrase.Count(result.Kept, "step"))
	default:
		app.out.Printf("%s: saved the base and %s\nlost: %s\n", target, phrase.Count(result.Kept, "step"), strings.Join(losses, "\nlost: "))
	}
	return nil
}

// checkApart refuses to write over what is being read, even with --force.
func checkApart(source, target string) error {
	if target == "" {
		return usagef("the name of the file to write is empty")
	}
	from, fromErr := os.Stat(source)
	if to, err := os.Stat(target); err == nil && fromErr == nil && os.SameFile(from, to) {
		return usagef("%s is the file that is being read; name another to write", target)
	}
	return nil
}

func stepProgress(doing string, total int) (advance, finish func()) {
	bar := term.Progress(doing, int64(total), "steps")
	return func() { _ = bar.Add(1) }, func() { _ = bar.Finish() }
}
