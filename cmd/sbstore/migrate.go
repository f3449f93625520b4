package main

import (
	"github.com/spf13/cobra"

	"github.com/sbstore/sbstore/migrations"
)

type migrateRow struct {
	Store string `json:"store"`
	From  int    `json:"from"`
	To    int    `json:"to"`
}

func newMigrateCommand(app *app) *cobra.Command {
	cmd := &cobra.Command{
		Use:     "migrate",
		Short:   "Upgrade a store to the current format",
		Long:    "Migrate upgrades a copy of the store, and puts that in its place only once it is whole.",
		Example: "  sbstore -s old.db migrate",
		Args:    cobra.NoArgs,
		RunE: func(*cobra.Command, []string) error {
			path := app.storePath()
			from, err := migrations.Upgrade(path)
			switch {
			case err != nil:
				return err
			case app.json:
				return app.out.JSON(migrateRow{path, from, migrations.Current})
			case from == migrations.Current:
				app.out.Printf("%s already has the current format, %d\n", path, from)
			default:
				app.out.Printf("%s: upgraded from format %d to %d\n", path, from, migrations.Current)
			}
			return nil
		},
	}
	app.addJSONFlag(cmd)
	return cmd
}
