package diff

import (
	"slices"
	"strings"

	"github.com/sbstore/sbstore/events"
	"github.com/sbstore/sbstore/internal/ir"
)

// Printing a large function twice costs far more than finding what changed in it. So under
// [Options.Context] a line that is plainly the same gets its text only if it is near a change.

// shortFunction is the most rows that are kept whole.
const shortFunction = 48

// isPlainlySame reports, without printing it, whether n is one line that reads the same in the other state.
func (s *side) isPlainlySame(n *ir.Node) bool {
	other := s.other.Lookup(n.ID())
	if other == nil || other.Name() != n.Name() || other.Shape().Text() != n.Shape().Text() || other.NumOperands() != n.NumOperands() ||
		strings.Contains(n.Shape().Text(), "\n") {
		return false
	}
	for i := range n.NumOperands() {
		if !isSameOperand(n.Operand(i), other.Operand(i)) {
			return false
		}
	}
	return slices.EqualFunc(n.Attachments(), other.Attachments(), func(a, b ir.Attachment) bool { return a.Kind == b.Kind && isSameOperand(a.Node, b.Node) })
}

func isSameOperand(a, b *ir.Node) bool {
	if a.Class() != events.Constant || b.Class() != events.Constant {
		return a.Class() != events.Constant && b.Class() != events.Constant && a.ID() == b.ID()
	}
	return a.NumOperands() == 0 && b.NumOperands() == 0 && a.Shape().Text() == b.Shape().Text()
}

// fold chooses the rows that are near a change, and spells those that still lack their text.
func (c *comparison) fold(section *Section) {
	context, rows := c.options.Context, section.Rows
	section.Near = []Span{{0, 1}}
	for i, row := range rows {
		if row.Op == Same {
			continue
		}
		// A gap that is shorter than the context saves nothing.
		if last := &section.Near[len(section.Near)-1]; i-context < last.End+context {
			last.End = min(len(rows), i+1+context)
		} else {
			section.Near = append(section.Near, Span{i - context, min(len(rows), i+1+context)})
		}
	}
	if len(rows) <= shortFunction || !section.Differs() {
		section.Near = []Span{{0, len(rows)}}
	}
	for _, near := range section.Near {
		for _, row := range rows[near.Start:near.End] {
			c.old.fillIn(row.Old)
			c.new.fillIn(row.New)
		}
	}
}

func (s *side) fillIn(line *Line) {
	if line != nil && line.Text == "" && line.Node != 0 && !line.Continues {
		line.Text = s.spell(s.printer, s.state.Module.Lookup(line.Node), "")
	}
}
