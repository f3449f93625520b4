package asm

// unknownInstruction reads an opcode from a later LLVM to the end of its line,
// or of its brackets. It keeps the spacing, and makes a hole of each reference
// and of each constant that follows a type.
func (p *parser) unknownInstruction() {
	name, start := p.Text, p.Start
	p.copy()
	p.trace.irregular = true
	typed, open := false, 0
	for p.Kind != End && (open > 0 || !p.StartsLine && p.Kind != '}') {
		if p.Kind == ',' && open == 0 && p.peek().Kind == MetaName {
			break
		}
		if c := p.source[p.Start-1]; c <= ' ' {
			p.write(" ")
		}
		switch {
		case p.atTypeOfUnknown():
			typed = true
			if typ := p.typ(); !p.StartsLine && p.startsValue() {
				p.write(" ")
				p.value(typ)
			}
		case p.Kind == Local, p.Kind == Global, p.Kind == MetaNumber, p.Kind == AttrNumber:
			p.hole(p.reference())
		case p.Kind == Control, p.Kind == Invalid, p.Kind == Unclosed:
			p.expected("an operand")
		default:
			switch p.Kind {
			case '(', '[', '{':
				open++
			case ')', ']', '}':
				open--
			}
			p.copy()
		}
	}
	if !typed && len(p.operands) == 0 {
		p.failAt(start, "expected an instruction, found %.40q", name)
	}
}

func (p *parser) startsValue() bool {
	switch p.Kind {
	case Local, Global, Number, MetaNumber, MetaName, '!', '<', '{':
		return true
	case '[':
		return !p.atBracketedValues()
	}
	return p.Kind == Word && startsConstant(p.Text)
}

// atBracketedValues tells "[ %a, %b ]" from an array constant.
func (p *parser) atBracketedValues() bool {
	ahead := *p
	ahead.Next()
	return ahead.isWord("label") || ahead.Kind == '[' || !ahead.atTypeOfUnknown()
}

// atTypeOfUnknown guesses whether a type starts here, with no grammar to say so.
func (p *parser) atTypeOfUnknown() bool {
	switch p.Kind {
	case Local:
		return p.names[p.symbol()].defined
	case '[':
		ahead := p.Lexer
		ahead.Next()
		ahead.Next()
		return ahead.Text == "x"
	}
	return p.startsType()
}
