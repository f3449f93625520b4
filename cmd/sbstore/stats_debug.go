package main

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/sbstore/sbstore/internal/analysis/audit"
	"github.com/sbstore/sbstore/internal/ir/debuginfo"
)

type debugLossRow struct {
	By        string            `json:"by"`
	Pass      string            `json:"pass"`
	Variables int               `json:"variables"`
	Locations int               `json:"locations"`
	Unlocated int               `json:"unlocated"`
	Lost      []lostVariableRow `json:"lost_variables"`
	origin
}

type lostVariableRow struct {
	Step     int    `json:"step"`
	Variable string `json:"variable"`
	Function string `json:"function"`
	debuginfo.Fields
}

func (w *statsWriter) writeDebugLoss() (err error) {
	slices.SortStableFunc(w.losses, func(a, b placed[audit.DebugLoss]) int {
		if w.order == "name" {
			return 0
		}
		return cmp.Or(cmp.Compare(len(b.row.Variables), len(a.row.Variables)), cmp.Compare(b.row.Locations, a.row.Locations))
	})
	shown := firstRows(w.losses, w.top)
	if w.app.json || len(shown) == 0 {
		for i := 0; i < len(shown) && err == nil; i++ {
			loss := &shown[i].row
			row := debugLossRow{debugLossSection, loss.Pass, len(loss.Variables), loss.Locations, loss.Unlocated, []lostVariableRow{}, shown[i].from}
			for _, v := range loss.Variables {
				row.Lost = append(row.Lost, lostVariableRow{v.Step, v.Name, v.Function, v.Source.Fields()})
			}
			err = w.app.out.JSON(row)
		}
		return err
	}
	table := w.table("")
	w.row(table, "MODULE", "PASS", "VARIABLES", "LOCATIONS", "UNLOCATED", "SUCH AS")
	for _, p := range shown {
		example := ""
		if lost := p.row.Variables; len(lost) > 0 {
			// A variable of the function itself means more to its author than one of a library's.
			v := lost[max(0, slices.IndexFunc(lost, func(v audit.LostVariable) bool { return len(v.Source) == 1 && v.Name != "" }))]
			example = fmt.Sprintf("%s (%s) in %s, step %d", cmp.Or(v.Name, "unnamed"), v.Source[:1].Short(), w.short.of(v.Function), v.Step)
		}
		w.row(table, p.from.name(), w.label("pass", p.row.Pass), len(p.row.Variables), p.row.Locations, p.row.Unlocated, example)
	}
	return table.Flush()
}
