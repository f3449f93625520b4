package asm

import (
	"bytes"
	"strings"
)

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

// alias is what a name for a type other than a struct means to the grammar.
type alias struct {
	// word is the type, if that is one word such as label or i32. It is read in place of the name.
	word string
	// noResult is set for a function type that returns void.
	noResult bool
}

// alias looks up the type that the token names.
func (p *parser) alias() alias {
	if !p.hasAliases {
		return alias{}
	}
	return p.names[p.symbol()].alias
}

// aliasedType reads the type in a definition.
func (p *parser) aliasedType() alias {
	start := len(p.out)
	a := alias{noResult: p.typeWithNoResult()}
	if text := string(p.out[start:]); IsTypeWord(text) {
		a.word = text
	}
	p.hasAliases = p.hasAliases || a != alias{}
	return a
}

// typeWithNoResult reads a type, and reports whether it is void or a function type that returns void.
func (p *parser) typeWithNoResult() bool {
	named := p.Kind == Local && p.alias().noResult
	_, result := p.typeAndResult()
	if named && p.out[len(p.out)-1] != '*' {
		p.trace.irregular = true
		return true
	}
	return p.spells(result, "void")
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
		if digits := strings.TrimLeft(p.Text[1:], "0"); p.Text[1] == '0' && digits != "" {
			p.Text = p.Text[:1] + digits
		}
		p.write(p.Text)
		p.Next()
	case p.Kind == Local:
		p.useName()
		if word := p.alias().word; word != "" {
			p.trace.irregular = true
			p.write(word)
			p.Next()
		} else {
			p.copy()
		}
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
