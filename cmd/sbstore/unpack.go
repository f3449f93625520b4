package main

import (
	"cmp"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"github.com/sbstore/sbstore/internal/base/phrase"
	"github.com/sbstore/sbstore/internal/history"
	"github.com/sbstore/sbstore/internal/history/build"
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
		Short: "Restore a store or a build from an archive that pack wrote",
		Long: `Unpack restores the same steps, IDs, branches, tags and digests. It replays each
step to check it, and runs nothing that the pack holds.

The pack of a folder gives a folder: the one that -s names, or else one of the
pack's name. Other files in it stay as they are.`,
		Example: "  sbstore -s theirs.db unpack miscompile.sbpack\n  sbstore unpack stores.sbpack",
		Args:    cobra.ExactArgs(1),
		RunE: func(_ *cobra.Command, args []string) error {
			target := app.storePath()
			if app.chosenPath() == "" && pack.HoldsFolder(args[0]) {
				target = folderNamedAfter(args[0])
			}
			if err := checkApart(args[0], target); err != nil {
				return err
			}
			advance, finish := stepProgress("unpacking", -1)
			paths, err := pack.Unpack(args[0], target, app.force, advance)
			if finish(); err != nil {
				return err
			}
			for answer := range build.Each(paths, describeUnpacked) {
				switch row := answer.Result; {
				case answer.Err != nil:
					return answer.Err
				case app.json:
					err = cmp.Or(err, app.out.JSON(row))
				case row.Store == target:
					app.out.Printf("%s: %s\ndigest %s\n", row.Store, phrase.Count(row.Steps, "step"), row.Digest)
				default:
					app.out.Printf("%s: %s\n", row.Store, phrase.Count(row.Steps, "step"))
				}
			}
			return err
		},
	}
	app.addForceFlag(cmd, "each store")
	app.addJSONFlag(cmd)
	return cmd
}

// folderNamedAfter is never the pack itself, nor a folder outside the current one.
func folderNamedAfter(pack string) string {
	name := strings.TrimSuffix(filepath.Base(pack), filepath.Ext(pack))
	if filepath.Ext(pack) == "" || strings.Trim(name, ".") == "" {
		return unnamedBuild
	}
	return name
}

func describeUnpacked(h *history.History) (unpackRow, error) {
	head, err := h.Step(h.Head().Step)
	return unpackRow{h.Path(), h.NumSteps(), head.Digest.String()}, err
}
