package main

import (
	"io"
	"strings"

	"github.com/spf13/cobra"

	"github.com/sbstore/sbstore/internal/base/gctune"
	"github.com/sbstore/sbstore/internal/history"
)

type showRow struct {
	Revision string `json:"revision"`
	Function string `json:"function,omitempty"`
	Text     string `json:"text"`
}

func newShowCommand(app *app) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "show [REV]",
		Short: "Print the IR at a revision",
		Long: `Print the IR at a revision, or at the head. Without --func it is a whole module
that opt, llc and lli accept. See 'sbstore help revisions'.`,
		Example:           "  sbstore show 37 > then.ll\n  sbstore show 'licm#2' --func main",
		Args:              cobra.MaximumNArgs(1),
		ValidArgsFunction: app.completeRevision,
		RunE: func(_ *cobra.Command, args []string) error {
			gctune.ForQuery()
			h, f, err := app.openWithin()
			if err != nil {
				return err
			}
			point, err := revisionArg(h, args, 0, f)
			if err != nil {
				return err
			}
			if !app.json {
				return writeIR(app.out, h, point, f)
			}
			var text strings.Builder
			if err := writeIR(&text, h, point, f); err != nil {
				return err
			}
			row := showRow{Revision: point.String(), Text: text.String()}
			if f != nil {
				row.Function = f.Name
			}
			return app.out.JSON(row)
		},
	}
	app.addFuncFlag(cmd)
	app.addJSONFlag(cmd)
	return cmd
}

func writeIR(w io.Writer, h *history.History, point history.Point, f *history.Function) error {
	state, err := h.At(point)
	if err != nil {
		return err
	}
	if f == nil {
		return state.WriteModule(w)
	}
	function, err := state.Function(f)
	if err != nil {
		return err
	}
	return state.WriteFunction(w, function)
}
