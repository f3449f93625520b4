package main

import (
	"io"
	"strings"

	"github.com/spf13/cobra"

	"github.com/sbstore/sbstore/internal/base/gctune"
	"github.com/sbstore/sbstore/internal/history"
	"github.com/sbstore/sbstore/internal/ir"
)

type showRow struct {
	Revision string `json:"revision"`
	Function string `json:"function,omitempty"`
	Text     string `json:"text"`
}

func newShowCommand(app *app) *cobra.Command {
	var onlyIR bool
	cmd := &cobra.Command{
		Use:   "show [REV]",
		Short: "Print the IR at a revision",
		Long: `Print the IR at a revision, or at the head. Without --func it is a whole module
that opt, llc and lli accept. See 'sbstore help revisions'.

After instruction selection a function is shown as machine code, and the module
is followed by that of each function. --ir shows the IR alone.`,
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
				return writeState(app.out, h, point, f, onlyIR)
			}
			var text strings.Builder
			if err := writeState(&text, h, point, f, onlyIR); err != nil {
				return err
			}
			row := showRow{Revision: point.String(), Text: text.String()}
			if f != nil {
				row.Function = f.Name
			}
			return app.out.JSON(row)
		},
	}
	cmd.Flags().BoolVar(&onlyIR, "ir", false, "show the IR even where there is machine code")
	app.addFuncFlag(cmd)
	app.addJSONFlag(cmd)
	return cmd
}

func writeState(w io.Writer, h *history.History, point history.Point, f *history.Function, onlyIR bool) error {
	if f == nil {
		state, err := writeModule(w, h, point)
		if err != nil || onlyIR {
			return err
		}
		return state.WriteMachineCode(w)
	}
	state, err := h.At(point)
	if err != nil {
		return err
	}
	function, err := state.Function(f)
	if err != nil {
		return err
	}
	if selectedFrom := function.Attachment(ir.AttachedIR); onlyIR && function.IsMachine() && selectedFrom != nil {
		return state.WriteFunction(w, selectedFrom)
	}
	return state.Printer().Function(w, function)
}

func writeModule(w io.Writer, h *history.History, point history.Point) (*history.State, error) {
	if point.Event == 0 {
		return h.NewModuleText().Write(w, point.Step)
	}
	state, err := h.At(point)
	if err != nil {
		return nil, err
	}
	return state, state.WriteModule(w)
}
