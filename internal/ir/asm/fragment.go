package asm

import (
	"github.com/sbstore/sbstore/events"
	"github.com/sbstore/sbstore/internal/ir"
)

// Fragment is one node's text, read but not added to the module.
type Fragment struct {
	Class events.Class
	ir.Content
	// Arguments are those of a function's definition.
	Arguments []ir.Content
}

// fragment runs read over all of text. References go to resolve, in text order.
func fragment(m *ir.Module, text string, resolve Resolver, read func(*parser)) error {
	p := newParser(m, "text", text)
	p.resolve = resolve
	if resolve == nil {
		p.resolve = func(Symbol) *ir.Node { return nil }
	}
	return p.run(func() {
		read(p)
		if p.Kind != End {
			p.expected("the end of the text")
		}
	})
}

// ReadInstruction reads one instruction or debug record. The result's name may be left out.
func ReadInstruction(m *ir.Module, text string, resolve Resolver) (f Fragment, err error) {
	err = fragment(m, text, resolve, func(p *parser) {
		s := p.statement()
		f = Fragment{Class: s.class, Content: p.content(s.result.valueName())}
	})
	return f, err
}

// ReadTopLevel reads one top-level entity, such as "!0 = !{}". Of a definition it
// reads the header alone, with or without the opening brace. The name being
// defined does not go to resolve.
func ReadTopLevel(m *ir.Module, text string, resolve Resolver) (f Fragment, err error) {
	err = fragment(m, text, resolve, func(p *parser) {
		e := p.entity()
		f = Fragment{Class: e.class, Content: p.content(e.name())}
		for _, param := range e.parameters {
			f.Arguments = append(f.Arguments, ir.Content{Name: param.symbol.valueName(), Shape: param.typ})
		}
		if e.hasBody {
			p.accept('{')
		}
	})
	return f, err
}

// ReadValue reads a type and a value, such as "i32 7", "ptr @g" or "metadata !DIExpression()".
func ReadValue(m *ir.Module, text string, resolve Resolver) (value *ir.Node, err error) {
	err = fragment(m, text, resolve, func(p *parser) {
		if p.isWord("metadata") {
			p.Next()
			value = p.metadataNode()
			return
		}
		typ := p.typ()
		p.valueOf(p.out[typ.start:typ.end])
		value = p.operands[0]
	})
	return value, err
}

// ReadType returns a type as shapes and constants spell it.
func ReadType(text string) (spelling string, err error) {
	err = fragment(nil, text, nil, func(p *parser) {
		p.typ()
		spelling = string(p.out)
	})
	return spelling, err
}
