package asm

import "bytes"

// attribute reads one flag, attribute or option, known or not: a word or a
// string, with its argument if it has one.
func (p *parser) attribute() {
	word, kind, start := p.Text, p.Kind, len(p.out)
	p.copy()
	switch {
	case p.Kind == '=':
		p.copy()
		if p.Kind != String && p.Kind != Number {
			p.expected("the attribute's value")
		}
		p.copy()
	case kind != Word:
	case p.Kind == '(':
		p.arguments()
		if word == "allocsize" || word == "vscale_range" {
			p.out = append(p.out[:start], bytes.ReplaceAll(p.out[start:], []byte(" "), nil)...)
		}
	case word == "align" || word == "cc":
		p.write(" ")
		p.copyKind(Number, "a number")
	case word == "section" || word == "partition" || word == "gc" || word == "code_model":
		p.write(" ")
		p.copyKind(String, "a string")
	}
}

// arguments reads a parenthesised list that holds no value.
func (p *parser) arguments() {
	p.list('(', ')', "", func() {
		for {
			switch {
			case p.Kind == '(':
				p.arguments()
			case p.Kind == '[' && p.startsRange():
				p.list('[', ']', "", func() { p.copyKind(Number, "an offset") })
			case p.startsType():
				p.typ()
			case p.Kind == ComdatName:
				p.useName()
				fallthrough
			case p.Kind == Word, p.Kind == Number, p.Kind == String, p.Kind == Label, p.Kind == Summary, p.Kind == '|':
				p.copy()
			default:
				p.expected("an argument")
			}
			if p.Kind == ':' {
				p.copy()
			}
			if p.Kind == ',' || p.Kind == ')' {
				return
			}
			p.write(" ")
		}
	})
}

// startsRange tells a summary's "[0, 7]" from an array type.
func (p *parser) startsRange() bool {
	ahead := p.Lexer
	ahead.Next()
	ahead.Next()
	return ahead.Kind == ','
}

// flags reads what comes between a keyword and the first type, with a space before each and after the last.
func (p *parser) flags() {
	for p.write(" "); p.Kind == String || p.Kind == Word && !IsTypeWord(p.Text); p.write(" ") {
		p.attribute()
	}
}

// parameterAttributes reads what comes between a type and its value or name.
func (p *parser) parameterAttributes() {
	for p.Kind == String || p.Kind == Word && !startsConstant(p.Text) {
		p.write(" ")
		p.attribute()
	}
}

// atTrailingWord reports whether the token is a word that belongs to what came before it.
func (p *parser) atTrailingWord() bool {
	if p.Kind != Word {
		return false
	}
	if p.StartsLine {
		return wrappable[p.Text]
	}
	return !startsInstruction(p.Text) && !startsTopLevel(p.Text) && p.Text != "to"
}

// trailingAttributes reads the attributes after a call's arguments, a signature or a variable.
func (p *parser) trailingAttributes() {
	for {
		switch {
		case p.Kind == AttrNumber:
			p.write(" ")
			p.hole(p.reference())
		case p.isWord("prefix") || p.isWord("prologue") || p.isWord("personality"):
			p.write(" ")
			p.copy()
			p.write(" ")
			p.typedValue()
		case p.Kind == String || p.atTrailingWord():
			p.write(" ")
			p.attribute()
		default:
			return
		}
	}
}
