package asm

import (
	"slices"
	"strings"

	"github.com/sbstore/sbstore/events"
	"github.com/sbstore/sbstore/internal/ir"
)

// Templates remembers how lines of function bodies were read. Most lines differ
// from an earlier one only in the names that they refer to, and need no parsing.
// One set serves a module and its scratch modules. The zero value is empty.
type Templates struct {
	byOutline map[string]*template
	reads     int // counts the texts that were read with it

	locals scope // kept for its memory

	// The line being read: its text without its references, and those.
	outline []byte
	gaps    []gap
}

// gap is where a line has a reference.
type gap struct {
	start, end int
	numbered   bool
}

// template is a statement with nil for each operand or attachment that a gap gives.
type template struct {
	statement
	shape       *ir.Shape
	gaps        int
	operands    []*ir.Node
	attachments []ir.Attachment
	// read is the last text in which its named types were checked, or zero if it has none.
	read int
}

const (
	maxTemplates = 1 << 15
	maxOutline   = 1 << 10
)

var endsRun = func() (ends [256]bool) {
	for _, c := range "%@!#\";/\n\r" {
		ends[c] = true
	}
	return ends
}()

// plainRun returns how many bytes come before the first that an outline has to look at.
func plainRun(s string) int {
	for i := range len(s) {
		if endsRun[s[i]] {
			return i
		}
	}
	return len(s)
}

// looksLikeType need not be right: a line becomes a template only if its gaps prove to be its references.
func looksLikeType(name string) bool {
	return strings.HasPrefix(name, "struct.") || strings.HasPrefix(name, "class.") || strings.HasPrefix(name, "union.")
}

// scan outlines the line at an offset and returns where it ends; or, if it cannot, where s does.
func (t *Templates) scan(s string, at int) int {
	outline, gaps, from := t.outline[:0], t.gaps[:0], at
line:
	for limit := min(len(s), at+maxOutline); at < limit; {
		at += plainRun(s[at:limit])
		if at == limit {
			break
		}
		c := s[at]
		at++
		start := at
		switch {
		case c == '"':
			at += strings.IndexByte(s[at:limit], '"') + 1
			continue
		case c == '/': // a comment that may hide the line's end
			return len(s)
		case c == ';' || c < ' ':
			at--
			break line
		case byteClass[byteAt(s, at)]&isDigit != 0:
			at = skip(s, at, isDigit)
			gaps = append(gaps, gap{start - 1, at, true})
		case c == '@' && byteAt(s, at) == '"':
			at += strings.IndexByte(s[at+1:], '"') + 2
			if at == start+1 {
				continue
			}
			gaps = append(gaps, gap{start - 1, at, false})
		case c == '%' || c == '@':
			at = skip(s, at, isNameByte)
			if at == start || c == '%' && looksLikeType(s[start:at]) {
				continue
			}
			gaps = append(gaps, gap{start - 1, at, false})
		default:
			continue
		}
		outline, from = append(append(outline, s[from:start]...), 0), at
	}
	t.outline, t.gaps = append(outline, s[from:at]...), gaps
	return at
}

func (p *parser) symbolAt(g gap) Symbol {
	if name := p.source[g.start+1 : g.end]; name[0] != '"' {
		return Symbol{p.source[g.start], name, g.numbered}
	}
	return symbolOf('@', p.source[g.start+1:g.end])
}

// atStatement reports whether the token can only start a new line of a body, whatever came before.
func (p *parser) atStatement() bool {
	if !p.StartsLine {
		return false
	}
	switch p.Kind {
	case Local, Label, '}', RecordName:
		return true
	}
	return p.Text == "store" || p.Text == "br" || p.Text == "call" || p.Kind == Word && startsInstruction(p.Text)
}

// bodyStatement is [parser.statement] by way of the templates. It also returns the shape.
func (p *parser) bodyStatement() (statement, *ir.Shape) {
	t, start := p.options.Templates, p.Lexer
	end := t.scan(p.source, p.Start)
	known := t.byOutline[string(t.outline)]
	p.at = end
	p.Next()
	if !p.atStatement() {
		end = -1
	} else if known != nil && len(t.gaps) == known.gaps && (known.read == 0 || known.read == t.reads || p.options.Partial) {
		return p.fill(known), known.shape
	}
	next := p.Start
	p.Lexer, p.trace = start, trace{references: p.trace.references[:0], on: true}
	s := p.statement()
	p.trace.on = false
	shape := p.module.ShapeBytes(p.out)
	if end >= 0 && p.Start == next {
		p.learn(s, shape, start.Start)
	}
	return s, shape
}

func (p *parser) fill(known *template) statement {
	s, gaps := known.statement, p.options.Templates.gaps
	if s.result.Sigil != 0 {
		s.result, gaps = p.symbolAt(gaps[0]), gaps[1:]
	}
	p.operands, p.attachments = p.operands[:0], p.attachments[:0]
	for _, operand := range known.operands {
		if operand == nil {
			operand, gaps = p.resolveAt(p.symbolAt(gaps[0]), gaps[0].start), gaps[1:]
		}
		p.operands = append(p.operands, operand)
	}
	for _, a := range known.attachments {
		if a.Node == nil {
			a.Node, gaps = p.resolveAt(p.symbolAt(gaps[0]), gaps[0].start), gaps[1:]
		}
		p.attachments = append(p.attachments, a)
	}
	return s
}

// trace is what the parser met in one statement.
type trace struct {
	on         bool
	references []int // their offsets
	namesTypes bool
	// irregular is set when the reading hung on more than the line's own text, or its attachments are not last.
	irregular bool
}

// learn makes a template of the statement just read, if its references are just its gaps.
func (p *parser) learn(s statement, shape *ir.Shape, start int) {
	t := p.options.Templates
	known := &template{statement: s, shape: shape, gaps: len(t.gaps)}
	gaps := t.gaps
	if s.result.Sigil != 0 {
		if len(gaps) == 0 || gaps[0].start != start {
			return
		}
		known.result, gaps = Symbol{Sigil: '%'}, gaps[1:]
	}
	if p.trace.irregular || !slices.EqualFunc(gaps, p.trace.references, func(g gap, offset int) bool { return g.start == offset }) {
		return
	}
	open := 0
	blank := func(n *ir.Node) *ir.Node {
		if n.Class() == events.Constant {
			return n
		}
		open++
		return nil
	}
	for _, operand := range p.operands {
		known.operands = append(known.operands, blank(operand))
	}
	for _, a := range p.attachments {
		known.attachments = append(known.attachments, ir.Attachment{Kind: a.Kind, Node: blank(a.Node)})
	}
	if open != len(gaps) { // a constant holds one
		return
	}
	if p.trace.namesTypes {
		known.read = t.reads
	}
	if t.byOutline == nil || len(t.byOutline) >= maxTemplates {
		t.byOutline = map[string]*template{}
	}
	t.byOutline[string(t.outline)] = known
}
