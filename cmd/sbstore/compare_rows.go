package main

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/sbstore/sbstore/internal/analysis/compare"
	"github.com/sbstore/sbstore/internal/base/phrase"
	"github.com/sbstore/sbstore/internal/llvm/demangle"
	"github.com/sbstore/sbstore/internal/ui/term"
)

type sidePair[T any] struct {
	A T `json:"a"`
	B T `json:"b"`
}

type compareRow struct {
	Function  string                 `json:"function"`
	Demangled string                 `json:"demangled,omitempty"`
	Module    string                 `json:"module,omitempty"`
	Stores    *sidePair[string]      `json:"store,omitempty"`
	Same      bool                   `json:"same"`
	SameCode  bool                   `json:"same_code,omitempty"`
	Size      sidePair[int]          `json:"size"`
	Fate      sidePair[compare.Fate] `json:"fate"`
	Cause     *causeRow              `json:"cause"`
	First     *alignedRun            `json:"first"`

	sizeDifference int
}

// alignedRun has null for a side that has no step, and 0 for the input.
type alignedRun struct {
	Pass    string `json:"pass"`
	A       *int   `json:"a"`
	B       *int   `json:"b"`
	Stage   string `json:"stage"`
	Lacking string `json:"lacking,omitempty"`
}

type causeRow struct {
	alignedRun
	Function string          `json:"function"`
	Before   sidePair[int]   `json:"before"`
	Input    bool            `json:"input"`
	Sure     bool            `json:"sure"`
	Follows  compare.Follows `json:"follows,omitempty"`
	Why      string          `json:"why,omitempty"`
	Through  []string        `json:"through,omitempty"`
	Others   []alignedRun    `json:"others,omitempty"`
}

func describeAlignedRun(run *compare.Run) alignedRun {
	row := alignedRun{Pass: run.Pass, Stage: run.Stage.String()}
	for side, field := range [...]**int{&row.A, &row.B} {
		if run.Steps[side] != 0 || run.Pass == compare.InputPass {
			*field = new(run.Steps[side])
		}
		if run.Lacking[side] {
			row.Lacking = strings.ToLower(compare.SideName(side))
		}
	}
	return row
}

func describeComparison(f *compare.Function) compareRow {
	row := compareRow{
		Function: f.Name(), Same: f.Same, SameCode: f.SameCode && !f.Same, sizeDifference: f.SizeDifference(),
		Size: sidePair[int]{f.Sizes[compare.A], f.Sizes[compare.B]}, Fate: sidePair[compare.Fate]{f.Fates[compare.A], f.Fates[compare.B]},
	}
	if demangled := demangle.Demangle(row.Function); demangled != row.Function {
		row.Demangled = demangled
	}
	if f.Same {
		return row
	}
	cause := f.Cause
	row.First = new(describeAlignedRun(f.First))
	row.Cause = &causeRow{
		alignedRun: describeAlignedRun(&cause.Run), Function: cause.Function, Input: cause.Input, Sure: cause.Sure(), Through: cause.Through,
		Before: sidePair[int]{cause.Before[compare.A], cause.Before[compare.B]},
	}
	if e := cause.Evidence; e != nil {
		row.Cause.Follows = e.Follows
		if e.Follows == compare.FollowsUnknown {
			row.Cause.Why = e.Why
		}
	}
	for i := range cause.Others {
		row.Cause.Others = append(row.Cause.Others, describeAlignedRun(&cause.Others[i]))
	}
	return row
}

func (c *comparer) writeSides(comparison *compare.Comparison, sides [2]compareSide) {
	for side, named := range sides {
		c.out.Paint(term.Heading, "%s", compare.SideName(side))
		c.out.Printf("  %s  ", term.Cell(named.String()))
		c.out.Paint(term.Faint, "%s", clip(term.Cell(cmp.Or(phrase.ShellLine(comparison.Command(side)...), comparison.History(side).Info().Tool)), 100))
		c.out.Printf("\n")
	}
	if c.function != "" {
		return
	}
	only := [2][]string{comparison.OnlyIn(compare.A), comparison.OnlyIn(compare.B)}
	var moved []string
	for _, name := range slices.Clone(only[compare.A]) {
		if a, b := slices.Index(only[compare.A], name), slices.Index(only[compare.B], name); b >= 0 {
			only, moved = [2][]string{slices.Delete(only[compare.A], a, a+1), slices.Delete(only[compare.B], b, b+1)}, append(moved, name)
		}
	}
	headings := [...]string{"Runs that only A's pipeline has", "Runs that only B's pipeline has", "Runs at different places"}
	for i, names := range append(only[:], moved) {
		if len(names) > 0 {
			c.out.Printf("%s: %s\n", headings[i], term.Cell(strings.Join(withCounts(names), ", ")))
		}
	}
	c.out.Printf("\n")
}

// withCounts folds the repeats in a list.
func withCounts(list []string) (folded []string) {
	counts := map[string]int{}
	for _, item := range list {
		if counts[item] == 0 {
			folded = append(folded, item)
		}
		counts[item]++
	}
	for i, item := range folded {
		if counts[item] > 1 {
			folded[i] += fmt.Sprintf(" (%d times)", counts[item])
		}
	}
	return folded
}

func clip(text string, width int) string {
	if runes := []rune(text); len(runes) > width {
		return string(runes[:width-3]) + "..."
	}
	return text
}

func (c *comparer) writeRows(rows []compareRow, sides [2]compareSide) error {
	total := len(rows)
	differing := slices.DeleteFunc(slices.Clone(rows), func(row compareRow) bool { return row.Same })
	if !c.all {
		rows = differing
	}
	if c.json {
		for _, row := range rows {
			if err := c.out.JSON(row); err != nil {
				return err
			}
		}
		return nil
	}
	if len(rows) > 0 {
		if err := c.writeTable(rows); err != nil {
			return err
		}
		c.out.Printf("\n")
	}
	c.out.Printf("Functions that end differently: %d of %d.\n", len(differing), total)
	if len(differing) > 0 {
		if stores := differing[0].Stores; stores != nil {
			sides = [2]compareSide{{store: stores.A}, {store: stores.B}}
		}
		c.out.Paint(term.Faint, "For the story of one: %s\n", term.Cell(compareLine("compare", sides, "--func", differing[0].Function)))
	}
	return nil
}

// compareLine returns a command line that names both sides.
func compareLine(command string, sides [2]compareSide, more ...string) string {
	words := []string{"sbstore", command, sides[compare.A].String(), sides[compare.B].String()}
	if at := slices.IndexFunc(sides[:], func(s compareSide) bool { return s.revision != "" }); at >= 0 {
		words = append(words, "-s", sides[at].store)
	}
	return phrase.ShellLine(append(words, more...)...)
}

func (c *comparer) writeTable(rows []compareRow) error {
	header := []any{"FUNCTION", "SIZE A", "SIZE B", "CAUSE", "STEP A", "STEP B", "NOTES"}
	if rows[0].Module != "" {
		header = slices.Insert(header, 1, any("MODULE"))
	}
	table := c.out.Table(header...)
	for _, row := range rows {
		cells := []any{clip(demangle.Short(row.Function), 60), sizeCell(row.Size.A, row.Fate.A), sizeCell(row.Size.B, row.Fate.B), "same", "", "", ""}
		if cause := row.Cause; cause != nil {
			cells = append(cells[:3], cause.Pass, stepCell(cause.A), stepCell(cause.B), causeNotes(&row))
		}
		if row.Module != "" {
			cells = slices.Insert(cells, 1, any(row.Module))
		}
		table.Row(cells...)
	}
	return table.Flush()
}

func sizeCell(size int, fate compare.Fate) string {
	if fate != compare.Kept {
		return string(fate)
	}
	return fmt.Sprint(size)
}

func stepCell(step *int) string {
	if step == nil {
		return "-"
	}
	return fmt.Sprint(*step)
}

func causeNotes(row *compareRow) string {
	cause, notes := row.Cause, []string{"likely"}
	if cause.Sure {
		notes[0] = "sure"
	}
	if cause.Input && cause.Pass != compare.InputPass {
		notes = append(notes, "acts on a difference in the input")
	}
	if row.SameCode {
		notes = append(notes, "only flags, attributes or order differ")
	}
	if cause.Lacking != "" {
		notes = append(notes, strings.ToUpper(cause.Lacking)+" lacks this run")
	}
	if cause.Function != row.Function && cause.Function != "" {
		notes = append(notes, "in "+clip(demangle.Short(cause.Function), 40))
	}
	return strings.Join(notes, "; ")
}
