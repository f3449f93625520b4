package asm

import "github.com/sbstore/sbstore/internal/ir"

func (p *parser) typedValue() span {
	typ := p.typ()
	p.write(" ")
	p.value(typ)
	return typ
}

// value reads an operand of a type that has been written, and writes its hole.
func (p *parser) value(typ span) {
	if p.spells(typ, "metadata") {
		p.metadataOperand()
	} else {
		p.valueOf(p.out[typ.start:typ.end])
	}
}

// valueOf is value for a type that the text does not spell. If it is nil, the value is a pointer.
func (p *parser) valueOf(typ []byte) {
	if p.Kind == Local || p.Kind == Global {
		p.hole(p.reference())
	} else {
		p.hole(p.intern(typ, p.constant))
	}
}

// intern makes a constant of what read writes, and takes that text back.
func (p *parser) intern(typ []byte, read func()) *ir.Node {
	text, operands := len(p.out), len(p.operands)
	p.castType = span{}
	read()
	if typ == nil {
		typ = []byte("ptr")
		if p.castType.end == len(p.out)-1 {
			typ = p.out[p.castType.start:p.castType.end]
		}
	}
	c := p.module.ConstantBytes(typ, p.out[text:], p.operands[operands:])
	p.out, p.operands = p.out[:text], p.operands[:operands]
	return c
}

// constant writes a constant as text, with holes for the globals and blocks in it.
func (p *parser) constant() {
	switch p.Kind {
	case Number:
		p.write(p.Text)
		p.Next()
	case Global:
		p.hole(p.reference())
	case '[':
		p.list('[', ']', "", p.typedConstant)
	case '{':
		p.list('{', '}', " ", p.typedConstant)
	case '<':
		if p.peek().Kind == '{' {
			p.list('<', '>', "", p.constant)
		} else {
			p.list('<', '>', "", p.typedConstant)
		}
	case Word:
		p.wordConstant()
	default:
		p.expected("a value")
	}
}

func (p *parser) typedConstant() {
	p.typ()
	p.write(" ")
	p.constant()
}

func (p *parser) wordConstant() {
	word := p.Text
	if !startsConstant(word) && p.peek().Kind != '(' {
		p.expected("a value")
	}
	p.copy()
	switch {
	case isLiteralWord(word):
	case word == "c":
		p.copyKind(String, "a string")
	case word == "asm":
		for p.write(" "); p.Kind == Word; p.write(" ") {
			p.copy()
		}
		p.copyKind(String, "the assembly, in quotes")
		p.comma()
		p.copyKind(String, "the constraints, in quotes")
	case word == "blockaddress":
		p.expect('(', "(")
		p.functionAndBlock()
		p.expect(')', ")")
	case word == "dso_local_equivalent" || word == "no_cfi":
		p.write(" ")
		p.hole(p.globalReference())
	default:
		for p.write(" "); p.Kind == Word; p.write(" ") {
			if p.isWord("inrange") {
				p.attribute()
			} else {
				p.copy()
			}
		}
		p.list('(', ')', "", p.expressionPart)
	}
}

func (p *parser) expressionPart() {
	if p.Kind == Number {
		p.copy()
		return
	}
	if p.isWord("inrange") {
		p.keyword("inrange ")
	}
	p.typ()
	if p.Kind == ',' || p.Kind == ')' {
		return
	}
	p.write(" ")
	p.constant()
	if p.isWord("to") {
		p.keyword(" to ")
		p.castType = p.typ()
	}
}

func (p *parser) globalReference() *ir.Node {
	if p.Kind != Global {
		p.expected("a global such as @f")
	}
	return p.reference()
}

func (p *parser) functionAndBlock() {
	function := p.globalReference()
	p.hole(function)
	p.comma()
	if p.Kind != Local {
		p.expected("a block such as %entry")
	}
	p.hole(p.blockReference(function))
}
