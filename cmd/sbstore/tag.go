package main

import (
	"github.com/spf13/cobra"

	"github.com/sbstore/sbstore/internal/history"
	"github.com/sbstore/sbstore/store"
)

type tagRow struct {
	Name     string `json:"name"`
	Revision string `json:"revision"`
	Step     int    `json:"step"`
	Event    int    `json:"event,omitempty"`
}

func newTagCommand(app *app) *cobra.Command {
	var remove bool
	cmd := &cobra.Command{
		Use:               "tag [NAME [REV]]",
		Short:             "Name a checkpoint, or list the names",
		Example:           "  sbstore tag suspect 'licm#2' --func main\n  sbstore diff suspect head\n  sbstore tag -d suspect",
		Args:              cobra.MaximumNArgs(2),
		ValidArgsFunction: app.completeRevision,
		RunE: func(_ *cobra.Command, args []string) error {
			if remove && len(args) != 1 {
				return usagef("--delete takes the name of one tag")
			}
			h, f, err := app.openWithin()
			switch {
			case err != nil:
				return err
			case remove:
				return h.DeleteTag(args[0])
			case len(args) == 0:
				return listTags(app, h)
			}
			point, err := revisionArg(h, args, 1, f)
			if err != nil {
				return err
			}
			return h.SetTag(store.Tag{Name: args[0], Step: point.Step, Event: point.Event}, app.force)
		},
	}
	cmd.Flags().BoolVarP(&remove, "delete", "d", false, "delete the tag")
	app.addForceFlag(cmd, "the tag")
	app.addFuncFlag(cmd)
	app.addJSONFlag(cmd)
	return cmd
}

func listTags(app *app, h *history.History) error {
	table := app.out.Table()
	for _, tag := range h.Tags() {
		revision := history.Point{Step: tag.Step, Event: tag.Event}.String()
		if !app.json {
			table.Row(tag.Name, revision)
		} else if err := app.out.JSON(tagRow{tag.Name, revision, tag.Step, tag.Event}); err != nil {
			return err
		}
	}
	return table.Flush()
}
