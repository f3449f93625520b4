package asm

import (
	"strings"

	"github.com/sbstore/sbstore/internal/ir"
)

var metadataType = []byte("metadata")

// metadataOperand reads metadata that an instruction or a debug record takes. A
// value that it wraps is an operand like any other.
func (p *parser) metadataOperand() {
	switch {
	case p.Kind == MetaName && p.Text == "!DIArgList":
		p.copy()
		p.list('(', ')', "", p.wrappedValue)
	case p.startsType():
		p.wrappedValue()
	default:
		p.hole(p.metadataNode())
	}
}

func (p *parser) wrappedValue() {
	if p.isWord("metadata") {
		p.expected("a value that is not metadata")
	}
	p.typedValue()
}

// metadataNode reads a reference to a numbered node, or metadata written in place.
func (p *parser) metadataNode() *ir.Node {
	if p.Kind == MetaNumber {
		return p.reference()
	}
	return p.intern(metadataType, p.metadataLiteral)
}

// metadataLiteral writes a string, a tuple or a specialised node as text.
func (p *parser) metadataLiteral() {
	switch p.Kind {
	case MetaName:
		p.copy()
		p.list('(', ')', "", p.metadataField)
	case '!':
		p.copy()
		if p.Kind == String {
			p.copy()
		} else {
			p.list('{', '}', "", p.metadataElement)
		}
	default:
		p.expected("metadata")
	}
}

func (p *parser) metadataField() {
	if p.Kind == Label {
		braces := p.Text == "operands:"
		p.copy()
		p.write(" ")
		if braces {
			p.list('{', '}', "", p.metadataElement)
			return
		}
	}
	for p.metadataElement(); p.Kind == '|'; p.metadataElement() {
		p.expect('|', " | ")
	}
}

func (p *parser) metadataElement() {
	switch {
	case p.Kind == MetaNumber:
		p.hole(p.reference())
	case p.startsType():
		p.typedConstant()
	case p.Kind == Word || p.Kind == Number || p.Kind == String:
		p.copy()
	default:
		p.metadataLiteral()
	}
}

func (p *parser) attachment() {
	kind := p.Text[1:]
	switch kind {
	case "dbg":
		kind = "dbg"
	case "tbaa":
		kind = "tbaa"
	default:
		kind = strings.Clone(kind) // or it would keep the whole source alive
	}
	p.Next()
	p.attachments = append(p.attachments, ir.Attachment{Kind: kind, Node: p.metadataNode()})
}
