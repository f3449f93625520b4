// Package constant takes apart and builds the constants that package ir holds
// as text, and gives equal ones one spelling.
package constant

import (
	"sort"
	"strings"

	"github.com/sbstore/sbstore/events"
	"github.com/sbstore/sbstore/internal/ir"
	"github.com/sbstore/sbstore/internal/ir/asm"
	"github.com/sbstore/sbstore/internal/ir/types"
)

// Table holds what is known of one module's constants.
type Table struct {
	types     *types.Table
	module    *ir.Module
	parts     map[*ir.Shape][]part
	data      map[*ir.Shape]bool
	canonical []*ir.Node // by serial: that of the first constant seen with the shape
}

// NewTable returns an empty table.
func NewTable(t *types.Table) *Table {
	return &Table{types: t, module: t.Module, parts: map[*ir.Shape][]part{}, data: map[*ir.Shape]bool{}}
}

// part is a constant within another, or a global or a block that another names.
type part struct {
	typ        *types.Type
	start, end int // in the text
	hole       int // the first of those in it, or the next one
}

func (t *Table) typeOf(c *ir.Node) *types.Type { return t.types.Parse(c.Shape().Type()) }

func (t *Table) partsOf(c *ir.Node) []part {
	parts, ok := t.parts[c.Shape()]
	if !ok {
		parts = t.split(c.Shape().Text())
		t.parts[c.Shape()] = parts
	}
	return parts
}

// split finds each "type value" that is directly inside a constant, and each bare hole.
func (t *Table) split(text string) (parts []part) {
	l, holes := asm.NewLexer(text), 0
	l.Next()
	if strings.HasPrefix(text, "<{") {
		l.Next()
	}
	for l.Kind != asm.End {
		var typ *types.Type
		if types.Starts(&l) {
			typ = t.types.Read(&l)
		} else if l.Text != ir.Hole {
			l.Next()
			continue
		}
		start := l.Start
		if end := skipValue(&l); end > start {
			parts = append(parts, part{typ, start, end, holes})
			holes += strings.Count(text[start:end], ir.Hole)
		}
	}
	return parts
}

// skipValue reads to the comma, bracket or "to" after a value, and returns where the value ends.
func skipValue(l *asm.Lexer) (end int) {
	for depth := 0; l.Kind != asm.End; l.Next() {
		switch l.Kind {
		case '(', '[', '{', '<':
			depth++
		case ')', ']', '}', '>':
			depth--
		}
		if depth < 0 || depth == 0 && (l.Kind == ',' || l.Text == "to") {
			break
		}
		end = l.Start + len(l.Text)
	}
	return end
}

// NumParts returns how many values are written directly inside c.
func (t *Table) NumParts(c *ir.Node) int { return len(t.partsOf(c)) }

// Part returns the i'th value written directly inside c.
func (t *Table) Part(c *ir.Node, i int) *ir.Node {
	p := t.partsOf(c)[i]
	text := c.Shape().Text()[p.start:p.end]
	if text == ir.Hole {
		return c.Operand(p.hole)
	}
	return t.Canonical(t.Inline(p.typ.String(), text, c, p.hole))
}

func (t *Table) allParts(c *ir.Node) []*ir.Node {
	parts := make([]*ir.Node, t.NumParts(c))
	for i := range parts {
		parts[i] = t.Part(c, i)
	}
	return parts
}

// Inline makes a constant of a piece of n's text, whose holes are n's from firstHole on.
func (t *Table) Inline(typ, text string, n *ir.Node, firstHole int) *ir.Node {
	var operands []*ir.Node
	pieces := strings.Split(text, ir.Hole)
	for i := range len(pieces) - 1 {
		var spelling string
		spelling, operands = Spell(n.Operand(firstHole+i), operands)
		pieces[i] += spelling
	}
	return t.module.Constant(typ, strings.Join(pieces, ""), operands...)
}

// PartAt returns which part of c holds a hole, and which of that part's own holes it is.
func (t *Table) PartAt(c *ir.Node, hole int) (index, innerHole int, ok bool) {
	parts := t.partsOf(c)
	index = sort.Search(len(parts), func(i int) bool { return parts[i].hole > hole }) - 1
	if index < 0 {
		return 0, 0, false
	}
	return index, hole - parts[index].hole, true
}

// Element returns the i'th member of an array, a vector or a struct, however it is spelled, or nil.
func (t *Table) Element(c *ir.Node, i int) *ir.Node {
	typ := t.typeOf(c).Member(i)
	if typ == nil {
		return nil
	}
	switch text := c.Shape().Text(); {
	case text == "zeroinitializer":
		return t.Zero(typ)
	case text == "undef", text == "poison":
		return t.module.Constant(typ.Text, text)
	case c.Shape().Opcode() == "splat" && t.NumParts(c) == 1:
		return t.Part(c, 0)
	case IsString(c):
		if bytes := Bytes(c); i < len(bytes) {
			return t.Int64(typ, int64(bytes[i]))
		}
	case IsList(c) && i < t.NumParts(c):
		return t.Part(c, i)
	}
	return nil
}

// IsList reports whether c spells its members one by one.
func IsList(c *ir.Node) bool { return strings.IndexAny(c.Shape().Text(), "[{<") == 0 }

// IsString reports whether c is spelled as c"...".
func IsString(c *ir.Node) bool { return strings.HasPrefix(c.Shape().Text(), `c"`) }

// Bytes returns those of a constant for which [IsString] holds.
func Bytes(c *ir.Node) string { return asm.Unquote(c.Shape().Text()[1:]) }

// Spell returns the text of a constant, or a hole for anything else, and appends what fills its holes.
func Spell(n *ir.Node, operands []*ir.Node) (string, []*ir.Node) {
	if n.Class() != events.Constant {
		return ir.Hole, append(operands, n)
	}
	return n.Shape().Text(), n.AppendOperands(operands)
}

// Replace returns c with old replaced, at any depth, in each constant that holds it directly and that within allows.
func (t *Table) Replace(c, old, replacement *ir.Node, within func(*ir.Node) bool) *ir.Node {
	if c.Class() != events.Constant || c.NumOperands() == 0 {
		return c
	}
	parts, changed := t.allParts(c), false
	for i, before := range parts {
		parts[i] = replacement
		if before != old || !within(c) {
			parts[i] = t.Replace(before, old, replacement, within)
		}
		changed = changed || parts[i] != before
	}
	switch {
	case !changed:
		return c
	case IsList(c) && len(parts) == t.typeOf(c).Count():
		return t.Aggregate(t.typeOf(c), parts)
	}
	return t.respell(c, parts)
}

// respell returns c with other parts.
func (t *Table) respell(c *ir.Node, parts []*ir.Node) *ir.Node {
	var text strings.Builder
	var operands []*ir.Node
	end := 0
	for i, p := range t.partsOf(c) {
		var spelling string
		spelling, operands = Spell(parts[i], operands)
		text.WriteString(c.Shape().Text()[end:p.start] + spelling)
		end = p.end
	}
	text.WriteString(c.Shape().Text()[end:])
	return t.module.Constant(c.Shape().Type(), text.String(), operands...)
}

// Fill returns the text of n's shape and its operands with one hole given to a
// constant that is written in place, as constants within metadata are.
func Fill(n *ir.Node, hole int, c *ir.Node) (text string, operands []*ir.Node) {
	pieces, all := strings.SplitN(n.Shape().Text(), ir.Hole, hole+2), n.AppendOperands(nil)
	spelling, operands := Spell(c, all[:hole:hole])
	return strings.Join(pieces[:hole+1], ir.Hole) + spelling + pieces[hole+1], append(operands, all[hole+1:]...)
}

// NamesGlobals reports whether each blockaddress, dso_local_equivalent and
// no_cfi in c has a global as its operand, and a blockaddress its block's function.
func (t *Table) NamesGlobals(c *ir.Node) bool {
	if c.Class() != events.Constant {
		return true
	}
	holes := 0
	for l := asm.NewLexer(c.Shape().Text()); l.Kind != asm.End; {
		word := l.Text
		l.Next()
		if word == "blockaddress" {
			l.Next()
		}
		switch word {
		case ir.Hole:
			holes++
		case "blockaddress", "dso_local_equivalent", "no_cfi":
			if l.Text != ir.Hole || word == "blockaddress" && c.Operand(holes+1).Parent() != c.Operand(holes) {
				return false
			}
		}
	}
	return true
}
