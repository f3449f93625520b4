package main

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/sbstore/sbstore/internal/analysis/audit"
	"github.com/sbstore/sbstore/internal/base/gctune"
	"github.com/sbstore/sbstore/internal/history"
	"github.com/sbstore/sbstore/internal/ir/debuginfo"
	"github.com/sbstore/sbstore/internal/ui/term"
	"github.com/sbstore/sbstore/store"
)

type historyRow struct {
	audit.Stamp
	Kind      audit.Kind `json:"kind"`
	Text      string     `json:"text"`
	Value     string     `json:"value,omitempty"`
	Role      audit.Role `json:"role"`
	Depth     int        `json:"depth"`
	Function  string     `json:"function"`
	Block     string     `json:"block,omitempty"`
	Was       string     `json:"was,omitempty"`
	Link      string     `json:"link,omitempty"`
	Of        string     `json:"of,omitempty"`
	Basis     string     `json:"basis,omitempty"`
	Source    string     `json:"source,omitempty"`
	InlinedAt []string   `json:"inlined_at,omitempty"`
	Tried     audit.Kind `json:"tried,omitempty"`
	Reason    string     `json:"reason,omitempty"`
}

type historyFlags struct {
	at, branch, line string
	audit.HistoryOptions
}

func newHistoryCommand(app *app) *cobra.Command {
	var flags historyFlags
	cmd := &cobra.Command{
		Use:   "history {VALUE --func NAME | --line FILE:N}",
		Short: "Show the life of an instruction or of a source line",
		Long: `Show each step that made, changed, moved or erased a value, with what it was made
from and what became of it. A link is observed if LLVM or the overlay reported it.
Otherwise it is inferred, and may be wrong.

VALUE is an ID from blame, such as v12; or %name or %7, as 'show' prints the function
at --at or at the head. A name that is gone by then means the last value to have had it.

--line follows all instructions of a source line, wherever they are inlined, and those
that are inlined at it. It needs debug info.`,
		Example:           "  sbstore history v812 --func main\n  sbstore history %7 --func main --at 37\n  sbstore history --line main.c:12",
		Args:              cobra.MaximumNArgs(1),
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE: func(_ *cobra.Command, args []string) error {
			entries, err := flags.ask(app, args)
			if err != nil {
				return err
			}
			if !app.json {
				writeHistory(app.out, entries)
			}
			for i := 0; app.json && i < len(entries) && err == nil; i++ {
				err = app.out.JSON(describeEntry(&entries[i]))
			}
			return err
		},
	}
	cmd.Flags().StringVar(&flags.at, "at", "", "read VALUE as it is spelled at `REV`, and follow a branch that has REV")
	cmd.Flags().StringVar(&flags.branch, "branch", "", "follow the branch `NAME`")
	cmd.Flags().StringVar(&flags.line, "line", "", "follow the source line `FILE:N`")
	cmd.Flags().BoolVar(&flags.Full, "full", false, "show the changes of each ancestor and successor too")
	cmd.Flags().BoolVar(&flags.Callers, "callers", false, "look for inlined copies even if the function lives on (slower)")
	_ = cmd.RegisterFlagCompletionFunc("at", app.completeRevision)
	app.addFuncFlag(cmd)
	app.addJSONFlag(cmd)
	return cmd
}

func (flags *historyFlags) ask(app *app, args []string) ([]audit.Entry, error) {
	if (len(args) == 0) == (flags.line == "") {
		return nil, usagef("give either a value or --line FILE:N")
	}
	line, err := debuginfo.ParseLine(flags.line)
	if flags.line != "" && err != nil {
		return nil, usageError{err}
	}
	gctune.ForQuery()
	h, f, err := app.openWithin()
	if err != nil {
		return nil, err
	}
	at, err := flags.resolve(h, f)
	if err != nil {
		return nil, err
	}
	if flags.line != "" {
		return audit.LineHistory(h, f, line, flags.End)
	}
	value, err := audit.FindValue(h, f, args[0], at)
	if err != nil {
		return nil, err
	}
	return audit.History(h, f, value, flags.HistoryOptions)
}

// resolve returns where the value is spelled, and sets where its history ends.
func (flags *historyFlags) resolve(h *history.History, f *history.Function) (history.Point, error) {
	at, err := h.Resolve(cmp.Or(flags.at, flags.branch, "head"), f)
	if err != nil {
		return at, err
	}
	flags.End = audit.EndFor(h, at)
	branches, name := h.Branches(), cmp.Or(flags.branch, flags.at)
	if i := slices.IndexFunc(branches, func(b store.Branch) bool { return b.Name == name }); i >= 0 {
		flags.End = branches[i].Head
	} else if flags.branch != "" {
		return at, fmt.Errorf("there is no branch %s; 'sbstore branch' lists them", flags.branch)
	}
	if !h.Line(flags.End).Contains(at.Step) {
		return at, fmt.Errorf("revision %s is not on the branch %s; leave out --branch", flags.at, flags.branch)
	}
	return at, nil
}

func describeEntry(e *audit.Entry) historyRow {
	row := historyRow{
		Stamp: e.Stamp, Kind: e.Kind, Text: e.Text, Role: e.Role, Depth: e.Depth, Function: e.Function, Block: e.Block, Was: e.Was,
		Tried: e.Tried, Reason: e.Reason,
	}
	if e.Value != 0 {
		row.Value = e.Value.String()
	}
	if e.Link != nil {
		if row.Link, row.Of, row.Basis = "inferred", e.Link.Of.String(), e.Link.Basis; e.Link.Observed {
			row.Link = "observed"
		}
	}
	for i, position := range e.Source {
		if i == 0 {
			row.Source = position.String()
		} else {
			row.InlinedAt = append(row.InlinedAt, position.String())
		}
	}
	return row
}

// writeHistory prints a heading for each step, and under it a sentence for each entry.
func writeHistory(out *term.Output, entries []audit.Entry) {
	short, width := shortNames{}, 0
	for i := range entries {
		width = max(width, len(sentence(describeEntry(&entries[i]))))
	}
	function := ""
	for i := range entries {
		row := describeEntry(&entries[i])
		if i == 0 || row.Step != entries[i-1].Step || workedIn(&entries[i]) != function {
			function = workedIn(&entries[i])
			out.Paint(term.Revision, "%d %s", row.Step, term.Cell(row.Pass))
			if out.Printf(" in %s", short.of(function)); row.Reason != "" {
				out.Printf(": %s", term.Cell(row.Reason))
			}
			out.Printf("\n")
		}
		out.Printf("  %-*s  %s", width, sentence(row), row.Text)
		if notes := asides(row, function, short); len(notes) > 0 {
			out.Paint(term.Faint, "  ; %s", term.Cell(strings.Join(notes, ", ")))
		}
		if out.Printf("\n"); row.Was != "" && !isMove(row) {
			out.Paint(term.Faint, "  %*s  %s\n", width, "was", row.Was)
		}
	}
}

// workedIn returns the function that an entry's step worked in. What it inlined is elsewhere.
func workedIn(e *audit.Entry) string {
	if e.Link != nil {
		return e.Link.In
	}
	return e.Function
}

func isMove(row historyRow) bool { return cmp.Or(row.Tried, row.Kind) == "move" }

// sentence says what happened to which value: "v12 use-set", or "v12 replaced-by v30".
func sentence(row historyRow) string {
	switch {
	case row.Link != "":
		return strings.TrimSpace(row.Of + " " + string(row.Kind) + " " + row.Value)
	case row.Tried != "":
		return row.Value + " " + string(row.Tried) + " (reverted)"
	}
	return row.Value + " " + string(row.Kind)
}

func asides(row historyRow, function string, short shortNames) (notes []string) {
	switch {
	case row.Basis != "":
		notes = append(notes, row.Link+" from "+row.Basis)
	case row.Link != "":
		notes = append(notes, row.Link)
	case isMove(row) && row.Was == row.Block:
		notes = append(notes, "within "+row.Block)
	case isMove(row):
		notes = append(notes, "from "+cmp.Or(row.Was, "no block")+" to "+cmp.Or(row.Block, "no block"))
	}
	if row.Function != function {
		notes = append(notes, "in "+short.of(row.Function))
	}
	if row.Source != "" && (row.Kind == "create" || row.Kind == "attach" || row.Kind == audit.Origin) {
		notes = append(notes, strings.Join(append([]string{row.Source}, row.InlinedAt...), " inlined at "))
	}
	return notes
}
