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

type packRow struct {
	Pack   string `json:"pack"`
	Steps  int    `json:"steps"`
	Bytes  int64  `json:"bytes"`
	Stores int    `json:"stores,omitempty"` // of a folder
}

func newPackCommand(app *app) *cobra.Command {
	var output string
	cmd := &cobra.Command{
		Use:   "pack [-o FILE]",
		Short: "Write a store or a build as one small archive",
		Long: `Pack writes every branch, tag, remark and verdict of a store to a zstd archive.
It holds the module's IR and the recorded command line, so share it as you would
the source.

Given a folder, it packs all the stores in it and below it as one archive, which
holds once what their modules have in common.`,
		Example: "  sbstore pack -o miscompile.sbpack\n  sbstore -s stores pack",
		Args:    cobra.NoArgs,
		RunE: func(*cobra.Command, []string) error {
			write := app.packStore
			if build.IsFolder(app.storePath()) {
				write = app.packBuild
			}
			row, err := write(output)
			switch {
			case err != nil:
				return err
			case app.json:
				return app.out.JSON(row)
			}
			held := phrase.Count(row.Steps, "step")
			if row.Stores > 0 {
				held = phrase.Count(row.Stores, "store") + " with " + held
			}
			app.out.Printf("%s: %s in %d bytes\n", row.Pack, held, row.Bytes)
			return nil
		},
	}
	cmd.Flags().StringVarP(&output, "output", "o", "", "the `FILE` to write (default the store's or folder's name, ending in .sbpack)")
	app.addForceFlag(cmd, "the pack")
	app.addJSONFlag(cmd)
	return cmd
}

const (
	packSuffix = ".sbpack"
	// unnamedBuild names a folder or its pack where the other gives no name.
	unnamedBuild = "stores"
)

func (a *app) packStore(output string) (row packRow, err error) {
	h, err := a.open()
	if err != nil {
		return row, err
	}
	row = packRow{Pack: cmp.Or(output, strings.TrimSuffix(h.Path(), filepath.Ext(h.Path()))+packSuffix), Steps: h.NumSteps()}
	if err := checkApart(h.Path(), row.Pack); err != nil {
		return row, err
	}
	advance, finish := stepProgress("packing", row.Steps+1)
	defer finish()
	row.Bytes, err = pack.Write(h.Store, row.Pack, a.force, advance)
	return row, err
}

// packBuild skips no store that does not open, since a pack may be kept in the folder's place.
func (a *app) packBuild(output string) (row packRow, err error) {
	folder := filepath.Clean(a.storePath())
	paths, err := build.Find(folder)
	if err != nil {
		return row, err
	}
	name := folder
	if base := filepath.Base(folder); base == "." || base == ".." {
		name = unnamedBuild
	}
	row = packRow{Pack: cmp.Or(output, name+packSuffix), Stores: len(paths)}
	type summary struct {
		steps   int
		warning string
	}
	for answer := range build.Each(paths, func(h *history.History) (summary, error) { return summary{h.NumSteps(), h.Warning()}, nil }) {
		if err := cmp.Or(answer.Err, checkApart(answer.Path, row.Pack)); err != nil {
			return row, err
		}
		row.Steps += answer.Result.steps
		if answer.Result.warning != "" {
			a.notef("warning: %s", answer.Result.warning)
		}
	}
	advance, finish := stepProgress("packing", row.Steps+row.Stores)
	defer finish()
	row.Bytes, err = pack.WriteFolder(folder, paths, row.Pack, a.force, advance)
	return row, err
}
