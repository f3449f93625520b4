package opinfo

import (
	"strings"

	"github.com/sbstore/sbstore/events"
	"github.com/sbstore/sbstore/internal/ir"
	"github.com/sbstore/sbstore/internal/ir/asm"
	"github.com/sbstore/sbstore/internal/ir/types"
)

// param is where a function's parameter or a call's argument is in the text.
type param struct {
	start, end int
	attributes span
}

// AttributeList picks one of the lists of attributes of a function or a call: a parameter's, by its index, or one of the two constants.
type AttributeList int

// The lists that are not a parameter's.
const (
	OfFunction AttributeList = -1
	OfResult   AttributeList = -2
)

// NumParams counts the parameters of a function or the arguments of a call.
func (l *Layout) NumParams() int { return len(l.params) }

func (l *Layout) attributeSpan(list AttributeList) span {
	switch list {
	case OfFunction:
		return l.spans[Attributes]
	case OfResult:
		return l.spans[ReturnAttributes]
	}
	return l.params[list].attributes
}

// HolesIn returns the first hole of a field, and how many it has.
func (l *Layout) HolesIn(f Field) (first, count int) { return l.holesIn(l.spans[f]) }

func (l *Layout) holesIn(s span) (first, count int) {
	return strings.Count(l.text[:s.start], ir.Hole), strings.Count(l.text[s.start:s.end], ir.Hole)
}

// OwnAttributes returns a list of attributes as the text has it, with a hole for a group.
func (l *Layout) OwnAttributes(list AttributeList) []string {
	s := l.attributeSpan(list)
	return splitAttributes(l.text[s.start:s.end])
}

// AttributesOf returns a list of n's attributes, those of its groups included, each as it is spelled outside a group.
func (t *Table) AttributesOf(n *ir.Node, list AttributeList) (attributes []string) {
	l := t.Of(n)
	hole, _ := l.holesIn(l.attributeSpan(list))
	for _, text := range l.OwnAttributes(list) {
		if text != ir.Hole {
			attributes = append(attributes, text)
			continue
		}
		if group := n.Operand(hole); group.Class() == events.Attributes {
			attributes = append(attributes, GroupAttributes(group.Shape())...)
		}
		hole++
	}
	return attributes
}

// GroupAttributes returns the attributes of a group, each as it is spelled outside one.
func GroupAttributes(group *ir.Shape) []string {
	_, body, _ := strings.Cut(strings.TrimSuffix(group.Text(), "}"), "{")
	list := splitAttributes(body)
	for i, text := range list {
		if bytes, ok := strings.CutPrefix(text, "alignstack="); ok {
			list[i] = "alignstack(" + bytes + ")"
		} else if bytes, ok := strings.CutPrefix(text, "align="); ok {
			list[i] = "align " + bytes
		}
	}
	return list
}

// splitAttributes returns each attribute of a list, with its argument.
func splitAttributes(text string) (list []string) {
	for r := (reader{Lexer: asm.NewLexer(text), Layout: &Layout{text: text}}); r.more(); {
		start := r.Start
		r.attribute()
		list = append(list, text[start:r.here()])
	}
	return list
}

// WithAttributes returns the shape's text with one list of attributes written out in place, and the holes of the groups that it then lacks.
func (l *Layout) WithAttributes(list AttributeList, attributes []string) (text string, firstHole, holes int) {
	s := l.attributeSpan(list)
	firstHole, holes = l.holesIn(s)
	return strings.Join(append([]string{l.text[:s.start]}, attributes...), " ") + l.text[s.end:], firstHole, holes
}

// WithLastParam returns the text of a function's shape with one more parameter.
func (l *Layout) WithLastParam(text string) string {
	if len(l.params) > 0 {
		end := l.params[len(l.params)-1].end
		return l.text[:end] + ", " + text + l.text[end:]
	}
	if l.Type != nil && l.Type.Variadic {
		text += ", "
	}
	return strings.Replace(l.text, ir.OwnName+"(", ir.OwnName+"("+text, 1)
}

// WithoutParam returns the shape's text without a parameter or an argument, and the holes that it then lacks.
func (l *Layout) WithoutParam(k int) (text string, firstHole, holes int) {
	s := span{l.params[k].start, l.params[k].end}
	firstHole, holes = l.holesIn(s)
	before, after := l.text[:s.start], l.text[s.end:]
	if rest, ok := strings.CutPrefix(after, ", "); ok {
		return before + rest, firstHole, holes
	}
	return strings.TrimSuffix(before, ", ") + after, firstHole, holes
}

// Attribute finds a function attribute of a call or a function, in its own text
// or its groups. The argument keeps its parentheses.
func (t *Table) Attribute(n *ir.Node, name string) (argument string, ok bool) {
	texts := []string{t.Of(n).Field(Attributes)}
	for i := range n.NumOperands() {
		if group := n.Operand(i); group.Class() == events.Attributes {
			texts = append(texts, group.Shape().Text())
		}
	}
	for _, text := range texts {
		for l := asm.NewLexer(text); l.Kind != asm.End; {
			word := l.Text
			l.Next()
			if argument := types.Parenthesised(&l); word == name {
				return argument, true
			}
		}
	}
	return "", false
}
