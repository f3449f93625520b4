package main

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/sbstore/sbstore/events"
	"github.com/sbstore/sbstore/internal/analysis/audit"
	"github.com/sbstore/sbstore/internal/base/phrase"
	"github.com/sbstore/sbstore/internal/history"
	"github.com/sbstore/sbstore/internal/ui/term"
)

type statsRow struct {
	By          string         `json:"by"`
	Pass        *string        `json:"pass,omitempty"`
	Function    *string        `json:"function,omitempty"`
	Runs        int            `json:"runs"`
	Changed     int            `json:"changed"`
	Reverted    int            `json:"reverted"`
	Events      int            `json:"events"`
	Kinds       map[string]int `json:"kinds"`
	Gained      int            `json:"gained"`
	Lost        int            `json:"lost"`
	Nanoseconds int64          `json:"duration_ns"`
	origin
}

type misreportRow struct {
	By string `json:"by"`
	audit.Stamp
	Function     string `json:"function"`
	Events       int    `json:"events"`
	PreservedAll bool   `json:"preserved_all"`
	origin
}

const debugLossSection = "debug-loss"

var (
	workSections  = []string{"pass", "function", "misreport"}
	statsSections = append(workSections, debugLossSection)
	eventKinds    = []events.Kind{events.Create, events.Erase, events.Move, events.UseSet, events.Reshape, events.Rename, events.Attach}
	tallyOrders   = map[string]func(*audit.Tally) int64{
		"time":   func(t *audit.Tally) int64 { return int64(t.Duration) },
		"runs":   func(t *audit.Tally) int64 { return int64(t.Runs) },
		"events": func(t *audit.Tally) int64 { return int64(t.NumEvents()) },
		"growth": func(t *audit.Tally) int64 { return int64(t.Gained - t.Lost) },
		"name":   func(*audit.Tally) int64 { return 0 },
	}
)

// statsWriter prints JSON as it comes, and holds text back to sort it over all stores.
type statsWriter struct {
	app      *app
	sections []string
	order    string
	top      int
	short    shortNames

	several, started  bool
	passes, functions []placed[audit.Tally]
	misreports        []placed[audit.Misreport]
	losses            []placed[audit.DebugLoss]
}

// counts is what one store gave.
type counts struct {
	audit.Stats
	losses []audit.DebugLoss
}

// placed is a row with the store that it is from.
type placed[Row any] struct {
	from origin
	row  Row
}

func newStatsCommand(app *app) *cobra.Command {
	w := statsWriter{app: app, short: shortNames{}}
	s := survey[*counts]{app: app, query: w.count, write: w.take}
	cmd := &cobra.Command{
		Use:   "stats [FOLDER]",
		Short: "Count the work and the growth, by pass and by function",
		Long: `Count, by pass and by function: the runs, those that changed something, their events
by kind, the instructions gained and lost, and the time in the pass without the cost of
recording. Then list the misreports: runs that changed the IR while reporting that they
preserved everything.

--by debug-loss counts, by pass, the variables that lost their last location, the
instructions that lost their source line, and the new ones that were given none.

Given a folder, here or with -s, it counts each store in it.`,
		Example: "  sbstore stats\n  sbstore stats --by pass --func main\n  sbstore stats --by function --sort growth -n 10 build/stores",
		Args:    cobra.MaximumNArgs(1),
		RunE: func(_ *cobra.Command, args []string) error {
			if err := w.checkFlags(); err != nil {
				return err
			}
			err := s.run(args)
			err = errors.Join(w.writeTables(), err)
			if err == nil && !w.started && !app.json && slices.Contains(w.sections, debugLossSection) {
				app.notef("no pass lost a variable or a source line; there are some to lose only in a module that was compiled with -g")
			}
			return err
		},
	}
	cmd.Flags().StringSliceVar(&w.sections, "by", workSections, "the `TABLES` to print: pass, function, misreport, debug-loss")
	cmd.Flags().StringVar(&w.order, "sort", "time", "sort by `KEY`: time, runs, events, growth or name")
	cmd.Flags().IntVarP(&w.top, "max-count", "n", 0, "only the first `N` rows of each table")
	s.addFlags(cmd)
	return cmd
}

func (w *statsWriter) count(h *history.History, filter audit.Filter, emit func(*counts) error) (err error) {
	var c counts
	if slices.ContainsFunc(w.sections, func(section string) bool { return section != debugLossSection }) {
		stats, err := audit.Count(h, filter)
		if err != nil {
			return err
		}
		c.Stats = *stats
	}
	if slices.Contains(w.sections, debugLossSection) {
		if c.losses, err = audit.CountDebugLoss(h, filter); err != nil {
			return err
		}
	}
	return emit(&c)
}

func (w *statsWriter) checkFlags() error {
	for _, section := range w.sections {
		if !slices.Contains(statsSections, section) {
			return usagef("--by takes %s, not %q", strings.Join(statsSections, ", "), section)
		}
	}
	if tallyOrders[w.order] == nil {
		return usagef("--sort takes %s, not %q", strings.Join(slices.Sorted(maps.Keys(tallyOrders)), ", "), w.order)
	}
	return nil
}

func place[Row any](list []placed[Row], from origin, rows []Row, wanted bool) []placed[Row] {
	for i := 0; wanted && i < len(rows); i++ {
		list = append(list, placed[Row]{from, rows[i]})
	}
	return list
}

func (w *statsWriter) take(from origin, stats *counts) error {
	w.several = from.several
	if run := stats.Unfinished; run != nil && !w.app.json {
		w.app.notef("%s: the counts include a run of %s on %s that never finished", from.Module, run.Pass, w.short.of(run.Function))
	}
	w.losses = place(w.losses, from, stats.losses, true)
	w.passes = place(w.passes, from, stats.Passes, slices.Contains(w.sections, "pass"))
	w.functions = place(w.functions, from, stats.Functions, slices.Contains(w.sections, "function"))
	w.misreports = place(w.misreports, from, stats.Misreports, slices.Contains(w.sections, "misreport"))
	if w.app.json && w.top == 0 {
		return w.writeTables()
	}
	return nil
}

// writeTables prints the rows that are held, and forgets them.
func (w *statsWriter) writeTables() error {
	defer func() { w.passes, w.functions, w.misreports, w.losses = nil, nil, nil, nil }()
	return errors.Join(w.writeTallies("pass", w.passes), w.writeTallies("function", w.functions), w.writeMisreports(), w.writeDebugLoss())
}

func firstRows[Row any](rows []Row, top int) []Row {
	if top > 0 {
		return rows[:min(top, len(rows))]
	}
	return rows
}

// table starts a table, after an empty line if it is not the first.
func (w *statsWriter) table(title string) *term.Table {
	if w.started {
		w.app.out.Printf("\n")
	}
	w.started = true
	if title != "" {
		w.app.out.Paint(term.Heading, "%s\n", title)
	}
	return w.app.out.Table()
}

func (w *statsWriter) row(table *term.Table, module string, cells ...any) {
	if w.several {
		cells = append([]any{module}, cells...)
	}
	table.Row(cells...)
}

func (w *statsWriter) writeTallies(by string, tallies []placed[audit.Tally]) error {
	key := tallyOrders[w.order]
	slices.SortStableFunc(tallies, func(a, b placed[audit.Tally]) int { return cmp.Compare(key(&b.row), key(&a.row)) })
	if w.app.json || len(tallies) == 0 {
		return w.writeTalliesJSON(by, firstRows(tallies, w.top))
	}
	total := audit.Tally{}
	for i := range tallies {
		total.Add(&tallies[i].row)
	}
	header := []any{strings.ToUpper(by), "RUNS", "CHANGED", "REVERTED", "GAINED", "LOST", "TIME"}
	for _, kind := range eventKinds {
		header = append(header, strings.ToUpper(kind.String()))
	}
	table := w.table("")
	add := func(module string, cells []any) {
		if total.Reverted == 0 {
			cells = slices.Delete(cells, 3, 4)
		}
		w.row(table, module, cells...)
	}
	add("MODULE", header)
	for _, t := range firstRows(tallies, w.top) {
		add(t.from.name(), tallyCells(w.label(by, t.row.Name), &t.row))
	}
	if by == "pass" && len(tallies) > 1 { // a run may count for several functions
		add("(all)", tallyCells("(all)", &total))
	}
	return table.Flush()
}

// label leaves out template arguments, which make one name as wide as the table.
func (w *statsWriter) label(by, name string) string {
	if by == "function" {
		return w.short.of(name)
	}
	if head, _, cut := strings.Cut(name, ", "); cut && strings.Contains(head, "<") {
		return head + ">"
	}
	return name
}

func tallyCells(name string, t *audit.Tally) []any {
	duration := "-"
	if t.Duration > 0 {
		duration = fmt.Sprintf("%.2fms", float64(t.Duration)/float64(time.Millisecond))
	}
	cells := []any{name, t.Runs, t.Changed, t.Reverted, t.Gained, t.Lost, duration}
	for _, kind := range eventKinds {
		cells = append(cells, t.Events[kind])
	}
	return cells
}

func (w *statsWriter) writeTalliesJSON(by string, tallies []placed[audit.Tally]) error {
	for _, p := range tallies {
		t := &p.row
		row := statsRow{
			By: by, Pass: &t.Name, Runs: t.Runs, Changed: t.Changed, Reverted: t.Reverted, Events: t.NumEvents(), Kinds: map[string]int{},
			Gained: t.Gained, Lost: t.Lost, Nanoseconds: t.Duration.Nanoseconds(), origin: p.from,
		}
		if by == "function" {
			row.Pass, row.Function = nil, &t.Name
		}
		for _, kind := range eventKinds {
			row.Kinds[kind.String()] = t.Events[kind]
		}
		if err := w.app.out.JSON(row); err != nil {
			return err
		}
	}
	return nil
}

func (w *statsWriter) writeMisreports() (err error) {
	shown := firstRows(w.misreports, w.top)
	if w.app.json || len(shown) == 0 {
		for i := 0; i < len(shown) && err == nil; i++ {
			m := shown[i].row
			err = w.app.out.JSON(misreportRow{"misreport", m.Stamp, m.Function, m.Events, true, shown[i].from})
		}
		return err
	}
	table := w.table(phrase.Count(len(w.misreports), "run") + " changed the IR and reported all analyses preserved:")
	w.row(table, "MODULE", "STEP", "PASS", "FUNCTION", "EVENTS")
	for _, m := range shown {
		w.row(table, m.from.name(), m.row.Step, m.row.Pass, w.short.of(m.row.Function), m.row.Events)
	}
	return table.Flush()
}
