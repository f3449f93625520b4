// Package asm reads and prints LLVM's textual IR, from release 14 on, without
// loss: LLVM reads what it prints as the module that it was given. Comments and
// layout are not kept.
//
// The reader checks syntax and that every name is defined. It does not check
// types, so it reads the broken IR that a bad pass leaves behind.
package asm

import (
	"bufio"
	"fmt"
	"io"
	"iter"
	"os"
	"slices"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/sbstore/sbstore/events"
	"github.com/sbstore/sbstore/internal/ir"
)

// MaxSize is the most text, in bytes, that one module may have.
const MaxSize = 1 << 30

// Options say how to read text that is not a whole file.
type Options struct {
	// Partial allows uses of what the text does not define, as in the dump of
	// one function. Such a global becomes a node with an empty shape, which
	// holds any of its blocks whose address is taken. Such metadata stays a stub.
	Partial bool
	// FirstLine is the line of the file at which the text starts, if not the first.
	FirstLine int
	// Templates, if set, carries what was learnt of lines from one text to the next.
	Templates *Templates
	// BorrowNames lets the names of m's local values be parts of the text, not copies.
	BorrowNames bool
	// SkipBody, if set, is offered each definition, with all the text from its
	// "define" on. If it returns a length, that much is passed over and the function
	// gets no arguments or blocks. Resolve takes globals, metadata and attribute groups.
	SkipBody func(function *ir.Node, rest string, resolve Resolver) (length int)
	// BodyRead, if set, is told the text of each definition that was not skipped.
	BodyRead func(function *ir.Node, source string)
	// AttributeComment, if set, is told what follows "; Function Attrs:" above a function.
	AttributeComment func(function *ir.Node, words string)
}

// Decoded returns r as UTF-8, going by its byte-order mark if it has one. It reads r in large pieces.
func Decoded(r io.Reader) io.Reader {
	return transform.NewReader(bufio.NewReaderSize(r, 64<<10), unicode.BOMOverride(transform.Nop))
}

// ReadFile reads a .ll file into m, which must be empty.
func ReadFile(m *ir.Module, path string) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return err
	}
	return read(m, path, file, info.Size())
}

// ReadFrom is [ReadFile] for a stream. Errors call it name.
func ReadFrom(m *ir.Module, name string, r io.Reader) error { return read(m, name, r, 0) }

func read(m *ir.Module, name string, r io.Reader, size int64) error {
	text, err := ReadText(name, Decoded(r), size)
	if err != nil {
		return err
	}
	return Read(m, name, text, Options{})
}

// ReadText returns all of r, unless that or the expected size is past [MaxSize].
func ReadText(name string, r io.Reader, size int64) (string, error) {
	if size > MaxSize {
		return "", tooLarge(name)
	}
	text := Buffer{last: make([]byte, 0, size)}
	if _, err := io.Copy(&text, io.LimitReader(r, MaxSize+1)); err != nil {
		return "", fmt.Errorf("reading %s: %w", name, err)
	} else if text.Len() > MaxSize {
		return "", tooLarge(name)
	}
	return text.View(), nil
}

// StartsModule reports whether the text at a lexer begins as a top-level entity does.
func StartsModule(l Lexer) bool {
	switch l.Kind {
	case Word:
		return startsTopLevel(l.Text)
	case Global, Local, ComdatName, MetaName, MetaNumber, Summary:
		l.Next()
		return l.Kind == '='
	}
	return false
}

func tooLarge(name string) error {
	return fmt.Errorf("%s is larger than %d MiB, the limit for one module; split it with llvm-extract", name, MaxSize>>20)
}

// IsBitcode reports whether a file that starts so is LLVM bitcode.
func IsBitcode(start string) bool {
	return strings.HasPrefix(start, "BC\xC0\xDE") || strings.HasPrefix(start, "\xDE\xC0\x17\x0B")
}

// Read reads a module's text into m, which must be empty. Metadata and
// attribute groups keep their numbers. After an error, which for bad text is a
// [*SyntaxError], m is of no use. It keeps no part of text.
func Read(m *ir.Module, name, text string, options Options) error {
	if len(text) > MaxSize {
		return tooLarge(name)
	}
	if IsBitcode(text) {
		return fmt.Errorf("%s is bitcode, not text; convert it with llvm-dis", name)
	}
	return readModule(m, name, options, func(p *parser) {
		m.InBulk(func() { p.entities(text) })
	})
}

// ReadPieces is [Read] for a text that is cut between top-level entities. It holds on to no piece,
// so a caller that erases bodies as they are read needs little memory. The place in an error is unreliable.
func ReadPieces(m *ir.Module, name string, pieces iter.Seq[string], options Options) error {
	return readModule(m, name, options, func(p *parser) {
		for piece := range pieces {
			p.entities(piece)
		}
	})
}

func readModule(m *ir.Module, name string, options Options, read func(*parser)) error {
	if options.Templates == nil {
		options.Templates = new(Templates)
	}
	options.Templates.reads++
	p := newParser(m, name, "")
	p.locals = options.Templates.locals
	defer func() { options.Templates.locals = p.locals }()
	p.firstLine, p.options = max(options.FirstLine, 1), options
	p.addressed, p.renumbered, p.names = map[*ir.Node][]forward{}, map[events.ID]uint64{}, map[Symbol]nameUse{}
	return p.run(func() {
		read(p)
		p.finish(options.Partial)
	})
}

func (p *parser) entities(text string) {
	for p.Lexer = NewLexer(text); p.Kind != End; {
		p.topLevel()
	}
}

func (p *parser) topLevel() {
	m, start := p.module, p.Start
	e := p.entity()
	content := p.content(e.name())
	switch e.class {
	case events.Metadata, events.Attributes:
		node := p.numberedNode(e.symbol)
		if node.Class() == 0 {
			m.Create(node, e.class, nil, nil, content)
		} else if e.class == events.Attributes { // LLVM takes the last definition of a group
			m.Reshape(node, content.Shape, 0, 0, nil)
		} else {
			p.failAt(start, "%s is defined twice", e.symbol)
		}
	case events.Function, events.Variable, events.Alias, events.IFunc:
		node := m.Create(p.define(&p.globals, e.symbol.detached(), start), e.class, m.Root(), nil, content)
		if e.class == events.Function && p.options.AttributeComment != nil {
			above := strings.TrimRight(p.source[:start], " \t\r\n")
			if words, ok := strings.CutPrefix(above[strings.LastIndexByte(above, '\n')+1:], attributeComment); ok {
				p.options.AttributeComment(node, printable(words))
			}
		}
		if e.hasBody && !p.skipBody(node, start) {
			p.body(node, e.parameters)
			if p.options.BodyRead != nil {
				p.options.BodyRead(node, p.source[start:p.at])
			}
			p.Next()
		}
	case events.TypeDef, events.Comdat:
		if p.names[e.symbol].defined {
			p.failAt(start, "%s is defined twice", e.symbol)
		}
		p.names[e.symbol] = nameUse{defined: true, alias: e.alias}
		fallthrough
	default:
		m.Create(m.Reserve(events.Values), e.class, m.Root(), nil, content)
	}
}

func (p *parser) skipBody(function *ir.Node, start int) bool {
	if p.options.SkipBody == nil {
		return false
	}
	length := p.options.SkipBody(function, p.source[start:], func(symbol Symbol) *ir.Node { return p.resolveAt(symbol, start) })
	if length > 0 {
		p.at = start + length
		p.Next()
	}
	return length > 0
}

func (p *parser) body(function *ir.Node, parameters []parameter) {
	m := p.module
	p.function = function
	p.locals.reset()
	for _, use := range p.addressed[function] {
		p.locals.bind(use.symbol, use.node)
		p.locals.forwards = append(p.locals.forwards, use)
	}
	for _, param := range parameters {
		content := ir.Content{Name: param.symbol.valueName(), Shape: param.typ}
		m.Create(p.define(&p.locals, param.symbol, param.offset), events.Argument, function, nil, content)
	}
	blockShape := m.Shape("")
	var block *ir.Node // nil after a terminator
	for p.expect('{', ""); p.Kind != '}'; {
		switch {
		case p.Kind == End:
			p.expected(`"}" to end the function`)
		case p.isWord("uselistorder"):
			p.begin()
			p.useListOrder()
			m.Create(m.Reserve(events.Values), events.Directive, function, nil, p.content(""))
		case p.Kind == Label || block == nil:
			symbol, start := Symbol{Sigil: '%'}, p.Start
			if p.Kind == Label {
				symbol = symbolOf('%', p.Text[:len(p.Text)-1])
				p.Next()
			}
			content := ir.Content{Name: p.localName(symbol), Shape: blockShape}
			block = m.Create(p.define(&p.locals, symbol, start), events.Block, function, nil, content)
		case p.instruction(block):
			block = nil
		}
	}
	p.failOnUndefined(p.locals.forwards)
	p.function = nil
}

// instruction adds the next statement to block, and reports whether it ends the block.
func (p *parser) instruction(block *ir.Node) (terminator bool) {
	start := p.Start
	s, shape := p.bodyStatement()
	var node *ir.Node
	if s.hasResult {
		s.result.Sigil = '%'
		node = p.define(&p.locals, s.result, start)
	} else {
		node = p.module.Reserve(events.Values)
	}
	p.module.Create(node, s.class, block, nil, p.contentOf(p.localName(s.result), shape))
	return s.terminator
}

// finish deals with all that was used and never defined.
func (p *parser) finish(partial bool) {
	m := p.module
	for _, use := range p.globals.forwards {
		// LLVM declares an intrinsic by itself.
		if use.node.Class() == 0 && (partial || strings.HasPrefix(use.symbol.Name, "llvm.")) {
			use.node.Slot = int32(number(use.symbol))
			m.Create(use.node, events.Function, m.Root(), nil, ir.Content{Name: use.symbol.valueName(), Shape: m.Shape("")})
		}
	}
	var uses []forward
	for function, blocks := range p.addressed {
		for _, use := range blocks {
			if partial && function.Shape().Text() == "" {
				use.node.Slot = int32(number(use.symbol))
				m.Create(use.node, events.Block, function, nil, ir.Content{Name: use.symbol.valueName(), Shape: m.Shape("")})
			}
		}
		uses = append(uses, blocks...)
	}
	if !partial {
		uses = slices.Concat(uses, p.globals.forwards, p.numbered)
	}
	for symbol, use := range p.names {
		if !use.defined {
			uses = append(uses, forward{symbol: symbol, offset: use.firstUse})
		}
	}
	p.failOnUndefined(uses)
}
