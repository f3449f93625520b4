package main

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/sbstore/sbstore/internal/base/phrase"
	"github.com/sbstore/sbstore/internal/history"
)

type branchRow struct {
	Name    string   `json:"name"`
	Head    int      `json:"head"`
	Current bool     `json:"current"`
	Outcome string   `json:"outcome"`
	Command []string `json:"command,omitempty"`
}

func newBranchCommand(app *app) *cobra.Command {
	var switchTo bool
	cmd := &cobra.Command{
		Use:   "branch [NAME [REV]]",
		Short: "Fork the history at a checkpoint, or list the branches",
		Long: `Fork the history at a checkpoint, or list the branches. "head" and the commands
that follow a line of steps use the current branch: the one that was last written
to, or chosen with --switch.`,
		Example:           "  sbstore branch no-licm 'licm#1~1'\n  sbstore branch --switch main",
		Args:              cobra.MaximumNArgs(2),
		ValidArgsFunction: app.completeRevision,
		RunE: func(_ *cobra.Command, args []string) error {
			if switchTo && len(args) == 0 {
				return usagef("--switch takes the name of a branch")
			}
			h, f, err := app.openWithin()
			if err != nil {
				return err
			}
			if len(args) == 0 {
				return listBranches(app, h)
			}
			if !switchTo || len(args) == 2 {
				err = addBranch(h, args, f)
			}
			if err == nil && switchTo {
				err = h.SwitchBranch(args[0])
			}
			return err
		},
	}
	cmd.Flags().BoolVar(&switchTo, "switch", false, "make NAME the current branch; with REV, make it first")
	app.addFuncFlag(cmd)
	app.addJSONFlag(cmd)
	return cmd
}

func addBranch(h *history.History, args []string, within *history.Function) error {
	point, err := revisionArg(h, args, 1, within)
	if err != nil {
		return err
	}
	if point.Event == 0 {
		return h.AddBranch(args[0], point.Step)
	}
	return h.BranchWithin(args[0], point)
}

func listBranches(app *app, h *history.History) error {
	table := app.out.Table()
	for _, b := range h.Branches() {
		row := branchRow{b.Name, b.Head, b.Name == h.Current().Name, history.OutcomeWord(b), b.Command}
		if app.json {
			if err := app.out.JSON(row); err != nil {
				return err
			}
			continue
		}
		mark := "  "
		if row.Current {
			mark = "* "
		}
		table.Row(mark+b.Name, fmt.Sprint("step ", b.Head), row.Outcome, phrase.ShellLine(b.Command...))
	}
	return table.Flush()
}
