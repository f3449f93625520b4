package main

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/sbstore/sbstore/internal/analysis/audit"
	"github.com/sbstore/sbstore/internal/history"
	"github.com/sbstore/sbstore/internal/ir/debuginfo"
	"github.com/sbstore/sbstore/internal/llvm/demangle"
)

type funcsRow struct {
	Function  string `json:"function"`
	Demangled string `json:"demangled"`
	Steps     int    `json:"steps"`
	FirstSize int    `json:"first_size"`
	PeakSize  int    `json:"peak_size"`
	LastSize  int    `json:"last_size"`
	Erased    int    `json:"erased,omitempty"`
	ErasedBy  string `json:"erased_by,omitempty"`
	GrownBy   string `json:"grown_by,omitempty"`
	Grown     int    `json:"grown,omitempty"`
	debuginfo.Fields
	origin
}

// functionOrders sort the largest first. Ties, and "name", go by the demangled name.
var functionOrders = map[string]func(*funcsRow) int{
	"growth": func(r *funcsRow) int { return r.LastSize - r.FirstSize },
	"size":   func(r *funcsRow) int { return r.LastSize },
	"steps":  func(r *funcsRow) int { return r.Steps },
	"name":   func(*funcsRow) int { return 0 },
}

type funcsCommand struct {
	*app
	order string
	top   int
	rows  []funcsRow
}

func newFuncsCommand(app *app) *cobra.Command {
	c := funcsCommand{app: app}
	cmd := &cobra.Command{
		Use:   "funcs [PATTERN]",
		Short: "List the functions, the dead ones too, with their steps and sizes",
		Long: `List each function that has had a body: its steps, its instructions at first, at most and at
the end, the pass that added most of them, and the step that erased it, if one did.
PATTERN is plain text or a regular expression, and is tried on the mangled and the
demangled name.

Given a folder with -s, it lists the functions of each store in it.`,
		Example:           "  sbstore funcs\n  sbstore funcs --sort growth -n 10\n  sbstore funcs 'Parser::' -s build/stores",
		Args:              cobra.MaximumNArgs(1),
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE:              func(_ *cobra.Command, args []string) error { return c.run(strings.Join(args, "")) },
	}
	cmd.Flags().StringVar(&c.order, "sort", "", "sort by `KEY`: growth, size, steps or name (default: the module's order)")
	cmd.Flags().IntVarP(&c.top, "max-count", "n", 0, "only the first `N` functions")
	app.addJSONFlag(cmd)
	return cmd
}

func (c *funcsCommand) run(pattern string) error {
	key := functionOrders[c.order]
	if key == nil && c.order != "" {
		return usagef("--sort takes %s, not %q", strings.Join(slices.Sorted(maps.Keys(functionOrders)), ", "), c.order)
	}
	expression, _ := regexp.Compile(pattern) // operator[] is no regular expression, and is still a name
	matches := func(name string) bool {
		return strings.Contains(name, pattern) || expression != nil && expression.MatchString(name)
	}
	s := survey[audit.FunctionSummary]{app: c.app, write: c.take}
	s.query = func(h *history.History, filter audit.Filter, emit func(audit.FunctionSummary) error) error {
		list, err := audit.Functions(h, filter.Span.To.Step, func(name string) bool { return matches(name) || matches(demangle.Demangle(name)) })
		for i := 0; i < len(list) && err == nil; i++ {
			err = emit(list[i])
		}
		return err
	}
	err := s.run(nil)
	if key != nil {
		slices.SortStableFunc(c.rows, func(a, b funcsRow) int {
			return cmp.Or(cmp.Compare(key(&b), key(&a)), strings.Compare(a.Demangled, b.Demangled))
		})
	}
	if err == nil && len(c.rows) == 0 && !c.json {
		c.notef("no function that has had a body matches")
	}
	return errors.Join(c.write(firstRows(c.rows, c.top)), err)
}

func (c *funcsCommand) take(from origin, f audit.FunctionSummary) error {
	row := funcsRow{
		Function: f.Name, Demangled: demangle.Demangle(f.Name), Steps: f.Steps, FirstSize: f.FirstSize, LastSize: f.LastSize,
		PeakSize: f.PeakSize, GrownBy: f.GrownBy, Grown: f.Grown, Fields: f.Source.Fields(), origin: from,
	}
	if f.Erased != nil {
		row.Erased, row.ErasedBy = f.Erased.Step, f.Erased.Pass
	}
	c.rows = append(c.rows, row)
	return nil
}

func (c *funcsCommand) write(rows []funcsRow) (err error) {
	if c.json || len(rows) == 0 {
		for i := 0; i < len(rows) && err == nil; i++ {
			err = c.out.JSON(rows[i])
		}
		return err
	}
	hasSource := slices.ContainsFunc(rows, func(r funcsRow) bool { return r.Source != "" })
	table := c.out.Table()
	add := func(module, source, name string, cells ...any) { // the name goes last, since it may be very long
		if hasSource {
			cells = append(cells, source)
		}
		if rows[0].several {
			cells = append(cells, module)
		}
		table.Row(append(cells, name)...)
	}
	add("MODULE", "SOURCE", "FUNCTION", "STEPS", "FIRST", "PEAK", "LAST", "GREW MOST IN", "ERASED")
	for _, r := range rows {
		grown, erased, source := "", "", ""
		if r.Grown > 0 {
			grown = fmt.Sprintf("%s +%d", r.GrownBy, r.Grown)
		}
		if r.Erased > 0 {
			erased = fmt.Sprintf("%d %s", r.Erased, r.ErasedBy)
		}
		if r.Source != "" {
			source = filepath.Base(strings.TrimSuffix(r.Source, ":0"))
		}
		add(r.name(), source, r.Demangled, r.Steps, r.FirstSize, r.PeakSize, r.LastSize, grown, erased)
	}
	return table.Flush()
}
