package main

import (
	"github.com/spf13/cobra"

	"github.com/sbstore/sbstore/internal/base/phrase"
	"github.com/sbstore/sbstore/internal/history/pack"
)

type unpackRow struct {
	Store  string `json:"store"`
	Steps  int    `json:"steps"`
	Digest string `json:"digest"`
}

func newUnpackCommand(app *app) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "unpack FILE",
		Short: "Restore a store from an archive that pack wrote",
		Long: `Unpack restores the same steps, IDs, branches, tags and digests. It replays each
step to check it, and runs nothing that the pack holds.`,
		Example: "  sbstore -s theirs.db unpack miscompile.sbpack",
		Args:    cobra.ExactArgs(1),
		RunE: func(_ *cobra.Command, args []string) error {
			if err := checkApart(args[0], app.storePath()); err != nil {
				return err
			}
			advance, finish := stepProgress("unpacking", -1)
			err := pack.Unpack(args[0], app.storePath(), app.force, advance)
			if finish(); err != nil {
				return err
			}
			h, err := app.open()
			if err != nil {
				return err
			}
			head, err := h.Step(h.Head().Step)
			switch {
			case err != nil:
				return err
			case app.json:
				return app.out.JSON(unpackRow{h.Path(), h.NumSteps(), head.Digest.String()})
			}
			app.out.Printf("%s: %s\ndigest %s\n", h.Path(), phrase.Count(h.NumSteps(), "step"), head.Digest)
			return nil
		},
	}
	app.addForceFlag(cmd, "the store")
	app.addJSONFlag(cmd)
	return cmd
}
