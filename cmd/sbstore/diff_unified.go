package main

import (
	"github.com/sbstore/sbstore/events"
	"github.com/sbstore/sbstore/internal/analysis/diff"
	"github.com/sbstore/sbstore/internal/ui/term"
)

// writeUnified prints sections as a unified diff with that many lines of
// context. From and to name the two states. Context is spelled as in the new one.
func writeUnified(out *term.Output, sections []diff.Section, from, to string, context int) {
	for _, section := range sections {
		hunks := diff.Hunks(section.Rows, context)
		if len(hunks) == 0 {
			continue
		}
		out.Paint(term.Heading, "--- %s\t%s", section.Name, from)
		out.Printf("\n")
		out.Paint(term.Heading, "+++ %s\t%s", section.Name, to)
		out.Printf("\n")
		var at diffPosition
		done := 0
		for _, hunk := range hunks {
			at.pass(section.Rows[done:hunk.Start])
			writeHunk(out, section.Rows[hunk.Start:hunk.End], &at)
			done = hunk.End
		}
	}
}

// diffPosition counts the lines of each state that have gone by.
type diffPosition struct {
	old, new int
	label    string
}

func (p *diffPosition) pass(rows []diff.Row) {
	for _, row := range rows {
		if row.InOld() {
			p.old++
		}
		if row.InNew() {
			p.new++
			if row.New.Class == events.Block && !row.New.Continues {
				p.label = " " + row.New.Text
			}
		}
	}
}

func writeHunk(out *term.Output, rows []diff.Row, at *diffPosition) {
	start := *at
	at.pass(rows)
	oldCount, newCount := at.old-start.old, at.new-start.new
	out.Paint(term.Hunk, "@@ -%d,%d +%d,%d @@", start.old+min(1, oldCount), oldCount, start.new+min(1, newCount), newCount)
	out.Printf("%s\n", start.label)
	for len(rows) > 0 {
		if rows[0].ReadsSame() {
			out.Printf(" %s\n", rows[0].New.Text)
			rows = rows[1:]
			continue
		}
		end := 0
		for end < len(rows) && !rows[end].ReadsSame() {
			end++
		}
		writeChangedRows(out, rows[:end])
		rows = rows[end:]
	}
}

func writeChangedRows(out *term.Output, rows []diff.Row) {
	for _, row := range rows {
		if row.Op == diff.MovedFrom {
			writeDiffLine(out, term.MovedFrom, '-', row.Old)
		} else if row.InOld() {
			writeDiffLine(out, term.Removed, '-', row.Old)
		}
	}
	for _, row := range rows {
		if row.Op == diff.MovedTo {
			writeDiffLine(out, term.MovedTo, '+', row.New)
		} else if row.InNew() {
			writeDiffLine(out, term.Added, '+', row.New)
		}
	}
}

func writeDiffLine(out *term.Output, style term.Style, sign rune, line *diff.Line) {
	out.Paint(style, "%c", sign)
	at := 0
	for _, mark := range line.Marks {
		out.Paint(style, "%s", line.Text[at:mark.Start])
		out.Paint(style.Marked(), "%s", line.Text[mark.Start:mark.End])
		at = mark.End
	}
	out.Paint(style, "%s", line.Text[at:])
	if line.Source.HasLine() && !line.Continues {
		out.Paint(term.Faint, "  ; %s", term.Cell(line.Source.Short()))
	}
	if line.Comment != "" {
		out.Paint(term.Faint, "  ; %s", term.Cell(line.Comment))
	}
	out.Printf("\n")
}
