package asm

import (
	"github.com/sbstore/sbstore/events"
	"github.com/sbstore/sbstore/internal/ir"
)

// entity is a top-level node that has been read; of a function, the header.
type entity struct {
	class      events.Class
	symbol     Symbol
	hasBody    bool
	alias      alias // of a type
	parameters []parameter
}

type parameter struct {
	symbol Symbol
	typ    *ir.Shape
	offset int
}

// name returns the node's name. That of a type, a comdat or named metadata keeps
// its quotes and escapes, since other shapes hold it as text.
func (e *entity) name() string {
	switch e.class {
	case events.TypeDef, events.Comdat:
		return e.symbol.String()[1:]
	case events.NamedMetadata, events.Function, events.Variable, events.Alias, events.IFunc:
		return e.symbol.valueName()
	}
	return ""
}

func (p *parser) entity() entity {
	p.begin()
	switch p.Kind {
	case Word:
		return p.keywordEntity()
	case Summary:
		p.summaryEntry()
		return entity{class: events.Directive}
	case Global, Local, ComdatName, MetaName, MetaNumber:
	default:
		p.expected("a top-level entity of LLVM IR")
	}
	e, kind := entity{symbol: p.symbol()}, p.Kind
	p.Next()
	p.expect('=', resultPrefix)
	switch kind {
	case Global:
		e.class = p.global()
	case Local:
		e.class = events.TypeDef
		p.keyword("type ")
		if p.isWord("opaque") {
			p.copy()
		} else {
			e.alias = p.aliasedType()
		}
	case ComdatName:
		e.class = events.Comdat
		p.keyword("comdat ")
		p.copyKind(Word, "a selection kind such as any")
	case MetaName:
		e.class = events.NamedMetadata
		p.expect('!', "!")
		p.list('{', '}', "", func() { p.hole(p.metadataNode()) })
	case MetaNumber:
		e.class = events.Metadata
		if p.isWord("distinct") {
			p.keyword("distinct ")
		}
		p.metadataLiteral()
	}
	return e
}

func (p *parser) keywordEntity() entity {
	switch word := p.Text; word {
	case "define", "declare":
		return p.functionHeader()
	case "attributes":
		return p.attributeGroup()
	case "uselistorder", "uselistorder_bb":
		p.useListOrder()
		return entity{class: events.Directive}
	case "module":
		p.moduleAssembly()
		return entity{class: events.Header}
	case "target":
		p.keyword("target ")
		p.copyKind(Word, "triple or datalayout")
		p.expect('=', " = ")
	case "source_filename":
		p.copy()
		p.expect('=', " = ")
	default:
		p.expected("a top-level entity of LLVM IR")
	}
	p.copyKind(String, "a string")
	return entity{class: events.Header}
}

// moduleAssembly reads "module asm". From LLVM 23 on it may have properties, and several strings.
func (p *parser) moduleAssembly() {
	p.copy()
	p.keyword(" asm")
	separator := " "
	if p.Kind == '(' || p.peek().Kind == String {
		separator = "\n    "
	}
	if p.Kind == '(' {
		p.arguments()
	}
	for more := true; more; more = p.Kind == String {
		p.write(separator)
		p.copyKind(String, "a string")
	}
}

func (p *parser) attributeGroup() entity {
	p.keyword("attributes ")
	if p.Kind != AttrNumber {
		p.expected("a group such as #0")
	}
	e := entity{class: events.Attributes, symbol: p.symbol()}
	p.Next()
	p.expect('=', resultPrefix)
	for p.expect('{', "{ "); p.Kind == Word || p.Kind == String; p.write(" ") {
		p.attribute()
	}
	p.expect('}', "}")
	return e
}

func (p *parser) global() events.Class {
	declared := false
	for p.Kind == Word && !p.isWord("global") && !p.isWord("constant") && !p.isWord("alias") && !p.isWord("ifunc") && !p.startsType() {
		declared = declared || p.isWord("external") || p.isWord("extern_weak")
		p.attribute()
		p.write(" ")
	}
	class := events.Variable
	switch {
	case p.isWord("alias"):
		class = events.Alias
	case p.isWord("ifunc"):
		class = events.IFunc
	case !p.isWord("global") && !p.isWord("constant"):
		p.expected("global, constant, alias or ifunc")
	}
	p.copy()
	p.write(" ")
	switch {
	case class != events.Variable:
		p.typ()
		p.comma()
		if p.startsType() {
			p.typedValue()
		} else {
			p.valueOf(nil)
		}
	case declared:
		p.typ()
	default:
		p.typedValue()
	}
	for p.accept(',') {
		if p.Kind == MetaName {
			p.attachment()
			continue
		} else if p.Kind != Word {
			p.expected("an option such as align")
		}
		p.write(", ")
		p.attribute()
	}
	p.write(ir.AttachmentsHere)
	p.trailingAttributes()
	return class
}

func (p *parser) functionHeader() entity {
	e := entity{class: events.Function, hasBody: p.Text == "define"}
	p.copy()
	if !e.hasBody {
		for p.write(ir.AttachmentsHere); p.Kind == MetaName; {
			p.attachment()
		}
	}
	p.flags()
	p.typ()
	if p.Kind != Global {
		p.expected("the function's name")
	}
	e.symbol = p.symbol()
	p.Next()
	p.write(" " + ir.OwnName)
	p.list('(', ')', "", func() {
		if p.Kind == Ellipsis {
			p.copy()
			return
		}
		typ := p.typ()
		p.parameterAttributes()
		param := parameter{symbol: Symbol{Sigil: '%'}, offset: p.Start}
		if p.Kind == Local {
			param.symbol = p.symbol()
			p.Next()
		}
		if e.hasBody {
			param.typ = p.module.ShapeBytes(p.out[typ.start:typ.end])
			e.parameters = append(e.parameters, param)
			p.write(ir.ArgumentName)
		}
	})
	for p.trailingAttributes(); e.hasBody && p.Kind == MetaName; {
		p.attachment()
	}
	return e
}

func (p *parser) useListOrder() {
	ofBlock := p.Text == "uselistorder_bb"
	p.copy()
	p.write(" ")
	if ofBlock {
		p.functionAndBlock()
	} else {
		p.typedValue()
	}
	p.comma()
	p.list('{', '}', " ", func() { p.copyKind(Number, "an index") })
}

func (p *parser) summaryEntry() {
	p.copy()
	p.expect('=', " = ")
	if p.Kind == Word {
		p.copy()
		p.expect(':', ":")
	} else {
		p.copyKind(Label, "the kind of a summary entry")
	}
	p.write(" ")
	if p.Kind == Number {
		p.copy()
	} else {
		p.arguments()
	}
}
