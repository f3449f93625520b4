package asm

import "bytes"

func (p *parser) startsType() bool {
	switch p.Kind {
	case Word:
		return IsTypeWord(p.Text)
	case Local, '{', '[', '<':
		return true
	}
	return false
}

func (p *parser) typ() span {
	typ, _ := p.typeAndResult()
	return typ
}

// typeAndResult also returns the result of a function type, or else the type again.
func (p *parser) typeAndResult() (typ, result span) {
	start := len(p.out)
	p.baseType()
	resultEnd := len(p.out)
	for {
		switch {
		case p.Kind == '*':
			p.copy()
			resultEnd = len(p.out)
		case p.isWord("addrspace"):
			p.write(" ")
			p.attribute()
			if bytes.HasSuffix(p.out, []byte(defaultAddressSpace)) {
				p.out = p.out[:len(p.out)-len(defaultAddressSpace)]
			}
			resultEnd = len(p.out)
		case p.Kind == '(':
			resultEnd = len(p.out)
			p.write(" ")
			p.list('(', ')', "", p.parameterType)
		default:
			return span{start, len(p.out)}, span{start, resultEnd}
		}
	}
}

const defaultAddressSpace = " addrspace(0)"

func (p *parser) parameterType() {
	if p.Kind == Ellipsis {
		p.copy()
	} else {
		p.typ()
	}
}

func (p *parser) baseType() {
	switch {
	case p.isWord("target"):
		p.copy()
		p.arguments()
	case p.Kind == Word && IsTypeWord(p.Text):
		p.write(p.Text)
		p.Next()
	case p.Kind == Local:
		p.useName()
		p.copy()
	case p.Kind == '{':
		p.list('{', '}', " ", p.parameterType)
	case p.Kind == '[':
		p.list('[', ']', "", p.countAndElement)
	case p.Kind == '<':
		p.list('<', '>', "", func() {
			if p.Kind == '{' {
				p.baseType()
				return
			}
			if p.isWord("vscale") {
				p.copy()
				p.keyword(" x ")
			}
			p.countAndElement()
		})
	default:
		p.expected("a type")
	}
}

func (p *parser) countAndElement() {
	p.copyKind(Number, "a number of elements")
	p.keyword(" x ")
	p.typ()
}

func (p *parser) spells(s span, text string) bool { return string(p.out[s.start:s.end]) == text }
