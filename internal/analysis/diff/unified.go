package diff

import (
	"github.com/sbstore/sbstore/events"
	"github.com/sbstore/sbstore/internal/ui/term"
)

// WriteUnified prints sections as a unified diff with that many lines of
// context. From and to name the two states. Context is spelled as in the new one.
func WriteUnified(out *term.Output, sections []Section, from, to string, context int) {
	for _, section := range sections {
		if !section.Differs() {
			continue
		}
		out.Paint(term.Heading, "--- %s\t%s", section.Name, from)
		out.Printf("\n")
		out.Paint(term.Heading, "+++ %s\t%s", section.Name, to)
		out.Printf("\n")
		var at position
		done := 0
		for _, hunk := range hunks(section.Rows, context) {
			at.pass(section.Rows[done:hunk.Start])
			writeHunk(out, section.Rows[hunk.Start:hunk.End], &at)
			done = hunk.End
		}
	}
}

// hunks returns the runs of rows that are within context of a difference.
func hunks(rows []Row, context int) (spans []Span) {
	context = min(context, len(rows))
	for i, row := range rows {
		if row.Op == Same {
			continue
		}
		hunk := Span{max(0, i-context), min(len(rows), i+1+context)}
		if last := len(spans) - 1; last >= 0 && hunk.Start <= spans[last].End {
			spans[last].End = hunk.End
		} else {
			spans = append(spans, hunk)
		}
	}
	return spans
}

// InOld reports whether the row stands for a line at this place in the old state.
func (r Row) InOld() bool { return r.Op != Added && r.Op != MovedTo }

// InNew reports whether the row stands for a line at this place in the new state.
func (r Row) InNew() bool { return r.Op != Removed && r.Op != MovedFrom }

// position counts the lines of each state that have gone by.
type position struct {
	old, new int
	label    string
}

func (p *position) pass(rows []Row) {
	for _, row := range rows {
		if row.InOld() {
			p.old++
		}
		if row.InNew() {
			if p.new++; row.New.Class == events.Block {
				p.label = " " + row.New.Text
			}
		}
	}
}

func writeHunk(out *term.Output, rows []Row, at *position) {
	start := *at
	at.pass(rows)
	oldCount, newCount := at.old-start.old, at.new-start.new
	out.Paint(term.Hunk, "@@ -%d,%d +%d,%d @@", start.old+min(1, oldCount), oldCount, start.new+min(1, newCount), newCount)
	out.Printf("%s\n", start.label)
	for len(rows) > 0 {
		if rows[0].Op == Same {
			out.Printf(" %s\n", rows[0].New.Text)
			rows = rows[1:]
			continue
		}
		end := 0
		for end < len(rows) && rows[end].Op != Same {
			end++
		}
		writeChange(out, rows[:end])
		rows = rows[end:]
	}
}

func writeChange(out *term.Output, rows []Row) {
	for _, row := range rows {
		if row.Op == MovedFrom {
			writeLine(out, term.MovedFrom, '-', row.Old)
		} else if row.InOld() {
			writeLine(out, term.Removed, '-', row.Old)
		}
	}
	for _, row := range rows {
		if row.Op == MovedTo {
			writeLine(out, term.MovedTo, '+', row.New)
		} else if row.InNew() {
			writeLine(out, term.Added, '+', row.New)
		}
	}
}

func writeLine(out *term.Output, style term.Style, sign rune, line *Line) {
	out.Paint(style, "%c", sign)
	at := 0
	for _, mark := range line.Marks {
		out.Paint(style, "%s", line.Text[at:mark.Start])
		out.Paint(style.Marked(), "%s", line.Text[mark.Start:mark.End])
		at = mark.End
	}
	if out.Paint(style, "%s", line.Text[at:]); line.Comment != "" {
		out.Paint(term.Faint, "  ; %s", line.Comment)
	}
	out.Printf("\n")
}
