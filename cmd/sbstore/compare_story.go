package main

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/sbstore/sbstore/events"
	"github.com/sbstore/sbstore/internal/analysis/compare"
	"github.com/sbstore/sbstore/internal/analysis/diff"
	"github.com/sbstore/sbstore/internal/base/phrase"
	"github.com/sbstore/sbstore/internal/llvm/demangle"
	"github.com/sbstore/sbstore/internal/ui/term"
)

// How much of each list a story shows without --all, so that it fits a screen.
const (
	storyRows     = 10
	storySpelling = 2
	storyRemarks  = 2
	storyOthers   = 3
	storyWidth    = 160
)

func (c *comparer) writeStory(comparison *compare.Comparison, sides [2]compareSide, f *compare.Function) error {
	c.writeSides(comparison, sides)
	c.out.Printf("\n")
	c.out.Paint(term.Heading, "%s", term.Cell(demangle.Demangle(f.Name())))
	verdict := "ends differently"
	if f.Same {
		verdict = "ends the same"
	} else if f.SameCode {
		verdict = "ends with other flags, attributes or order"
	}
	c.out.Printf(" %s: %s, %s.\n", verdict, endOf(f, compare.A), endOf(f, compare.B))
	if f.Same {
		return nil
	}
	c.writeCause(f)
	cause := f.Cause
	if cause.Input || cause.SameBefore && cause.Evidence != nil && (cause.Evidence.Follows == compare.FollowsInput || cause.Evidence.Follows == compare.FollowsBoth) {
		if err := c.writeSpelling(comparison, cause); err != nil {
			return err
		}
	}
	if cause.Function != "" {
		views, err := comparison.Views(&cause.Run)
		if err != nil {
			return err
		}
		for side := range views {
			c.writeView(side, &cause.Run, &views[side])
		}
	}
	if err := c.writeEvidence(cause); err != nil {
		return err
	}
	c.writeNextCommands(comparison, sides, f)
	return nil
}

func endOf(f *compare.Function, side int) string {
	name := compare.SideName(side)
	switch f.Fates[side] {
	case compare.Inlined:
		return name + " inlined and removed it"
	case compare.Removed:
		return name + " removed it"
	case compare.Absent:
		return name + " never had it"
	}
	return phrase.Count(f.Sizes[side], "instruction") + " in " + name
}

// runText names a run and its steps: "LICMPass (A step 12, B no change)".
func runText(run *compare.Run) string {
	if run.Pass == compare.InputPass {
		return "the input"
	}
	return fmt.Sprintf("%s (A %s, B %s)", term.Cell(run.Pass), stepText(run, compare.A), stepText(run, compare.B))
}

func stepText(run *compare.Run, side int) string {
	switch {
	case run.Pass == compare.InputPass:
		return "in the input"
	case run.Lacking[side]:
		return "lacks this run"
	case run.Steps[side] == 0:
		return "no change"
	}
	return "step " + strconv.Itoa(run.Steps[side])
}

func (c *comparer) writeCause(f *compare.Function) {
	cause, label := f.Cause, "Likely cause"
	if cause.Sure() {
		label = "Cause"
	}
	c.out.Printf("%s: ", label)
	c.out.Paint(term.Revision, "%s", runText(&cause.Run))
	switch {
	case cause.Input && cause.Pass != compare.InputPass:
		c.out.Printf(", the first pass to act on a difference in the input")
	case cause.Function != f.Name() && cause.Function != "":
		c.out.Printf(", on %s", term.Cell(demangle.Short(cause.Function)))
	}
	if len(cause.Through) > 0 {
		c.out.Printf("; it came here by inlining")
	}
	c.out.Printf(".\n")
	if f.First.Steps != cause.Steps && !cause.Input {
		c.out.Printf("They first differ after %s.\n", runText(f.First))
	}
	var others []string
	for i := range cause.Others[:c.shown(len(cause.Others), storyOthers)] {
		others = append(others, runText(&cause.Others[i]))
	}
	if len(others) > 0 {
		c.out.Printf("Other differences start in %s.\n", strings.Join(others, ", "))
	}
}

func (c *comparer) shown(count, most int) int {
	if c.all {
		return count
	}
	return min(count, most)
}

func (c *comparer) writeLeftOut(count int, noun string) {
	if count > 0 {
		c.out.Paint(term.Faint, "    ... and %s; --all shows them\n", phrase.Count(count, "more "+noun))
	}
}

func (c *comparer) writeSpelling(comparison *compare.Comparison, cause *compare.Cause) error {
	pairs, err := comparison.Spelling(cause)
	if err != nil || len(pairs) == 0 {
		return err
	}
	heading := "Before the run they are the same code, spelled differently:"
	if cause.Input {
		heading = "In the input:"
	}
	c.out.Paint(term.Heading, "\n%s\n", heading)
	shown := c.shown(len(pairs), storySpelling)
	for _, pair := range pairs[:shown] {
		for side, line := range pair {
			c.out.Printf("  %s  %s\n", compare.SideName(side), c.fit(line))
		}
	}
	c.writeLeftOut(len(pairs)-shown, "pair")
	return nil
}

func (c *comparer) fit(line string) string {
	if c.all {
		return term.Cell(line)
	}
	return clip(term.Cell(line), storyWidth)
}

func (c *comparer) writeView(side int, run *compare.Run, view *compare.View) {
	c.out.Paint(term.Heading, "\n%s, %s:\n", compare.SideName(side), stepText(run, side))
	var gone, come []diff.Row // so that a cut keeps some of both
	var rows []diff.Row
	for _, row := range view.Rows {
		if row.Matters && (row.InNew() && row.New.Class != events.DebugRecord || !row.InNew() && row.Old.Class != events.DebugRecord) {
			rows = append(rows, row.Row)
			if row.InNew() {
				come = append(come, row.Row)
			} else {
				gone = append(gone, row.Row)
			}
		}
	}
	total := len(rows)
	if shown := c.shown(total, storyRows); shown < total {
		keptGone := min(len(gone), max(shown/2, shown-len(come)))
		kept := slices.Concat(gone[:keptGone], come[:shown-keptGone])
		rows = slices.DeleteFunc(rows, func(row diff.Row) bool { return !slices.Contains(kept, row) })
	}
	for _, row := range rows {
		if row.ReadsSame() {
			c.out.Printf(" %s\n", c.fit(row.New.Text))
		} else {
			writeChangedRows(c.out, []diff.Row{row})
		}
	}
	if total == 0 {
		c.out.Paint(term.Faint, "   (no line here corresponds)\n")
	}
	c.writeLeftOut(total-len(rows), "line")
	var remarks []string
	for _, remark := range view.Remarks {
		remarks = append(remarks, remark.Kind.String()+": "+remark.Message)
	}
	remarks = withCounts(remarks)
	shown := c.shown(len(remarks), storyRemarks)
	for _, remark := range remarks[:shown] {
		c.out.Printf("  # %s\n", c.fit(remark))
	}
	c.writeLeftOut(len(remarks)-shown, "remark")
}

func (c *comparer) writeEvidence(cause *compare.Cause) error {
	e := cause.Evidence
	if e == nil {
		return nil
	}
	c.out.Printf("\n%s\n", term.Cell(e.Meaning()))
	if e.Follows == compare.FollowsUnknown {
		return nil
	}
	table := c.out.Table()
	for pass, command := range e.Commands {
		if command != nil {
			table.Row(fmt.Sprintf("  %s's pass (%s)", compare.SideName(pass), command[0]),
				"on A's state: "+e.Trials[pass][compare.A].String(), "on B's state: "+e.Trials[pass][compare.B].String())
		}
	}
	return table.Flush()
}

func (c *comparer) writeNextCommands(comparison *compare.Comparison, sides [2]compareSide, f *compare.Function) {
	cause := f.Cause
	var lines []string
	for side, named := range sides {
		words := []string{"sbstore", "show", strconv.Itoa(cause.Before[side]), "-s", named.store}
		if step := cause.Steps[side]; step != 0 {
			words[1], words[2] = "diff", strconv.Itoa(step)
		}
		if name := comparison.Names(cause.Function)[side]; name != "" {
			lines = append(lines, phrase.ShellLine(append(words, "--func", name)...))
		} else if cause.Steps[side] != 0 {
			lines = append(lines, phrase.ShellLine(words...))
		}
	}
	if c.folder == "" && cause.Evidence != nil && cause.Evidence.Follows != compare.FollowsUnknown {
		lines = append(lines, compareLine("compare", sides, "--func", f.Name(), "-o", "report"))
	}
	lines = append(lines, compareLine("serve", sides))
	c.out.Printf("\nTo look further:\n")
	for _, line := range lines {
		c.out.Printf("  %s\n", term.Cell(line))
	}
	if !comparison.History(compare.A).Info().Remarks && !comparison.History(compare.B).Info().Remarks {
		c.out.Paint(term.Faint, "Record with --remarks to see the pass's own reasons here.\n")
	}
}
