package asm

import (
	"strings"

	"github.com/sbstore/sbstore/internal/ir"
)

// MaxNesting is how deep types, constants and metadata may nest in one another.
const MaxNesting = 2000

// parser reads one node at a time, writing its shape in the layout that LLVM
// prints, so that equal nodes get equal shapes however they were laid out.
type parser struct {
	Lexer
	module    *ir.Module
	file      string
	firstLine int
	options   Options

	// The node being read.
	out         []byte
	operands    []*ir.Node
	attachments []ir.Attachment
	trace       trace

	spare []ir.Attachment // room for the lists of nodes to come

	depth    int
	castType span     // the target of the last constant cast
	resolve  Resolver // for a fragment; nil for a module
	symbols
}

// span is a part of parser.out.
type span struct{ start, end int }

func newParser(m *ir.Module, file, source string) *parser {
	return &parser{Lexer: NewLexer(source), module: m, file: file, firstLine: 1}
}

func (p *parser) begin() {
	p.out, p.operands, p.attachments = p.out[:0], p.operands[:0], p.attachments[:0]
}

// content returns the node that was read. Its operands are good until the next begin.
func (p *parser) content(name string) ir.Content {
	return p.contentOf(name, p.module.ShapeBytes(p.out))
}

func (p *parser) contentOf(name string, shape *ir.Shape) ir.Content {
	c := ir.Content{Name: name, Shape: shape, Operands: p.operands}
	if count := len(p.attachments); count > 0 {
		if count > len(p.spare) {
			p.spare = make([]ir.Attachment, count+min((len(p.source)-p.Start)/200, 256))
		}
		c.Attachments, p.spare = p.spare[:count:count], p.spare[count:]
		copy(c.Attachments, p.attachments)
	}
	return c
}

func (p *parser) localName(s Symbol) string {
	if p.options.BorrowNames && !s.Numbered {
		return s.Name
	}
	return s.valueName()
}

func (p *parser) write(text string) { p.out = append(p.out, text...) }

func (p *parser) hole(operand *ir.Node) {
	p.out = append(p.out, ir.Hole[0])
	p.operands = append(p.operands, operand)
	p.trace.irregular = p.trace.irregular || len(p.attachments) > 0
}

// copy writes the token and moves on.
func (p *parser) copy() {
	switch p.Kind {
	case String:
		p.out = AppendString(p.out, Unquote(p.Text))
	case Local, ComdatName:
		p.out = p.symbol().appendTo(p.out)
	case RecordName:
		p.out = append(append(p.out, '#'), p.Text[skipBlanks(p.Text, 1):]...)
	case Label:
		if p.Text[0] == '"' {
			p.out = append(AppendString(p.out, Unquote(p.Text[:len(p.Text)-1])), ':')
			break
		}
		fallthrough
	default:
		p.write(p.Text)
	}
	p.Next()
}

func (p *parser) copyKind(kind Kind, what string) {
	if p.Kind != kind {
		p.expected(what)
	}
	p.copy()
}

func (p *parser) symbol() Symbol { return symbolOf(p.Text[0], p.Text[skipBlanks(p.Text, 1):]) }

func (p *parser) peek() Token {
	ahead := p.Lexer
	ahead.Next()
	return ahead.Token
}

func (p *parser) isWord(word string) bool { return p.Kind == Word && p.Text == word }

func (p *parser) accept(kind Kind) bool {
	if p.Kind != kind {
		return false
	}
	p.Next()
	return true
}

// expect reads punctuation and writes text in its place.
func (p *parser) expect(punctuation Kind, text string) {
	if !p.accept(punctuation) {
		p.expected(`"` + string(rune(punctuation)) + `"`)
	}
	p.write(text)
}

// keyword reads the one word in text, and writes text with its spacing.
func (p *parser) keyword(text string) {
	if word := strings.TrimSpace(text); !p.isWord(word) {
		p.expected(`"` + word + `"`)
	}
	p.write(text)
	p.Next()
}

func (p *parser) comma() { p.expect(',', ", ") }

// list reads items between brackets, separated by commas. Padding goes inside
// the brackets when there are items.
func (p *parser) list(open, closing Kind, padding string, item func()) {
	p.depth++
	if p.depth > MaxNesting {
		p.failAt(p.Start, "brackets nest more than %d deep, which is the limit", MaxNesting)
	}
	p.expect(open, "")
	p.out = append(p.out, byte(open))
	if p.Kind != closing {
		p.write(padding)
		for item(); p.Kind == ','; item() {
			p.comma()
		}
		p.write(padding)
	}
	p.expect(closing, "")
	p.out = append(p.out, byte(closing))
	p.depth--
}
