package main

import (
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"github.com/sbstore/sbstore/internal/base/phrase"
	"github.com/sbstore/sbstore/internal/history/pack"
)

type packRow struct {
	Pack  string `json:"pack"`
	Steps int    `json:"steps"`
	Bytes int64  `json:"bytes"`
}

func newPackCommand(app *app) *cobra.Command {
	var output string
	cmd := &cobra.Command{
		Use:   "pack [-o FILE]",
		Short: "Write a store as one small archive, for a bug report",
		Long: `Pack writes every branch, tag, remark and verdict of a store to a zstd archive.
It holds the module's IR and the recorded command line, so share it as you would
the source.`,
		Example: "  sbstore pack -o miscompile.sbpack",
		Args:    cobra.NoArgs,
		RunE: func(*cobra.Command, []string) error {
			h, err := app.open()
			if err != nil {
				return err
			}
			if output == "" {
				output = strings.TrimSuffix(h.Path(), filepath.Ext(h.Path())) + ".sbpack"
			}
			if err := checkApart(h.Path(), output); err != nil {
				return err
			}
			advance, finish := stepProgress("packing", h.NumSteps()+1)
			size, err := pack.Write(h.Store, output, app.force, advance)
			finish()
			switch {
			case err != nil:
				return err
			case app.json:
				return app.out.JSON(packRow{output, h.NumSteps(), size})
			}
			app.out.Printf("%s: %s in %d bytes\n", output, phrase.Count(h.NumSteps(), "step"), size)
			return nil
		},
	}
	cmd.Flags().StringVarP(&output, "output", "o", "", "the `FILE` to write (default the store's name, ending in .sbpack)")
	app.addForceFlag(cmd, "the pack")
	app.addJSONFlag(cmd)
	return cmd
}
