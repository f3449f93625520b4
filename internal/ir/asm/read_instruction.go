package asm

import (
	"slices"

	"github.com/sbstore/sbstore/events"
	"github.com/sbstore/sbstore/internal/ir"
	"github.com/sbstore/sbstore/internal/ir/opcodes"
)

const (
	resultPrefix = ir.OwnName + " = "
	// wrapped starts the later lines of an invoke or a landingpad.
	wrapped = "\n          "
)

// statement is an instruction or a debug record that has been read.
type statement struct {
	class      events.Class
	result     Symbol // zero if the text names none
	hasResult  bool
	terminator bool
}

func (p *parser) statement() statement {
	p.begin()
	if p.Kind == RecordName {
		p.copy()
		p.list('(', ')', "", p.metadataOperand)
		return statement{class: events.DebugRecord}
	}
	s, start := statement{class: events.Instruction}, p.Start
	if p.Kind == Local {
		s.result, s.hasResult = p.symbol(), true
		p.Next()
		p.expect('=', "")
	}
	if p.Kind != Word {
		p.expected("an instruction")
	}
	name := p.Text
	opcode := opcodeAt(name)
	op := syntaxes[opcode.Form]
	if op.form == formUnknown {
		op.void = !s.hasResult
	}
	if !op.void {
		p.write(resultPrefix)
	}
	if op.form == formCall {
		op.void = p.call()
		if op.void {
			p.out = slices.Delete(p.out, 0, len(resultPrefix))
		}
	} else {
		p.instructionBody(op.form)
	}
	p.instructionTail(op.form)
	if len(p.operands) < op.operands {
		p.expected("another operand of " + name)
	}
	if op.void && s.result.Name != "" {
		p.failAt(start, "this %s has no value, so it cannot be named %s", name, s.result)
	}
	s.hasResult, s.terminator = !op.void, opcode.Is(opcodes.Terminator)
	return s
}

func (p *parser) instructionBody(form form) {
	if form == formUnknown {
		p.unknownInstruction()
		return
	}
	p.write(p.Text)
	p.Next()
	switch form {
	case formPair:
		p.flags()
		typ := p.typedValue()
		p.comma()
		p.value(typ)
	case formValues:
		p.flags()
		p.typedValue()
	case formTypeFirst:
		p.flags()
		p.typ()
	case formCast:
		p.flags()
		p.typedValue()
		p.keyword(" to ")
		p.typ()
	case formVAArg:
		p.flags()
		p.typedValue()
		p.comma()
		p.typ()
	case formReturn:
		p.flags()
		if typ := p.typ(); !p.spells(typ, "void") {
			p.write(" ")
			p.value(typ)
		}
	case formPhi:
		p.phi()
	case formSwitch:
		p.switchCases()
	case formIndirectBranch:
		p.flags()
		p.typedValue()
		p.comma()
		p.labels()
	default:
		p.exceptionHandling(form)
	}
}

// instructionTail reads further operands, indices, options and attachments.
func (p *parser) instructionTail(form form) {
	for {
		if p.atTrailingWord() {
			p.write(" ")
			p.attribute()
			continue
		}
		if !p.accept(',') {
			return
		}
		if p.Kind == MetaName {
			p.attachment()
			continue
		}
		p.write(", ")
		switch {
		case form != formValues && form != formTypeFirst && (p.Kind != Word || p.startsType()):
			p.expected("an attachment such as !dbg")
		case p.startsType():
			p.typedValue()
		case p.Kind == Number:
			p.copy()
		case p.Kind == Word:
			p.attribute()
		default:
			p.expected("an operand with its type")
		}
	}
}

func (p *parser) phi() {
	p.flags()
	typ := p.typ()
	end := len(p.out)
	for more := p.Kind == '['; more; {
		p.expect('[', "")
		p.valueOf(p.out[typ.start:typ.end])
		p.comma()
		p.block()
		p.expect(']', "")
		p.out = p.out[:end]
		more = p.Kind == ',' && p.peek().Kind == '['
		if more {
			p.Next()
		}
	}
	p.write(" " + ir.GroupStart + "[ " + ir.Hole + ", " + ir.Hole + " ]" + ir.GroupSeparator + ", " + ir.GroupEnd)
}

func (p *parser) switchCases() {
	p.flags()
	typ := p.typedValue()
	p.comma()
	p.label()
	p.expect('[', " ["+ir.GroupStart+"\n    ")
	end := len(p.out)
	for !p.accept(']') {
		start := p.Start
		if caseType := p.typ(); !p.spells(caseType, string(p.out[typ.start:typ.end])) {
			p.failAt(start, "a case must have the type of the condition")
		}
		p.valueOf(p.out[typ.start:typ.end])
		p.comma()
		p.label()
		p.out = p.out[:end]
	}
	p.out = append(p.out, p.out[typ.start:typ.end]...)
	p.write(" " + ir.Hole + ", label " + ir.Hole + ir.GroupEnd + "\n  ]")
}

func (p *parser) block() {
	if p.Kind != Local {
		p.expected("a block such as %entry")
	}
	p.hole(p.reference())
}

func (p *parser) label() {
	if p.Kind == Local && p.alias().word == "label" {
		p.typ()
		p.write(" ")
	} else {
		p.keyword("label ")
	}
	p.block()
}

func (p *parser) labels() { p.list('[', ']', "", p.label) }

// call reads a call, an invoke or a callbr, and reports whether it has no value.
func (p *parser) call() (void bool) {
	name := p.Text
	p.copy()
	if name != "call" && name != "invoke" && name != "callbr" {
		p.keyword(" call")
	}
	p.flags()
	void = p.typeWithNoResult()
	p.write(" ")
	p.valueOf(nil)
	p.list('(', ')', "", p.argument)
	p.trailingAttributes()
	if p.Kind == '[' {
		p.write(" ")
		p.list('[', ']', " ", func() {
			p.copyKind(String, "a bundle's tag, in quotes")
			p.list('(', ')', "", p.argument)
		})
	}
	switch name {
	case "invoke":
		p.keyword(wrapped + "to ")
		p.label()
		p.keyword(" unwind ")
		p.label()
	case "callbr":
		p.keyword(wrapped + "to ")
		p.label()
		p.write(" ")
		p.labels()
	}
	return void
}

func (p *parser) argument() {
	if p.Kind == Ellipsis {
		p.copy()
		return
	}
	typ := p.typ()
	if !p.spells(typ, "metadata") {
		p.parameterAttributes()
	}
	p.write(" ")
	p.value(typ)
}

var tokenType = []byte("token")

func (p *parser) exceptionHandling(form form) {
	switch form {
	case formLandingPad:
		p.flags()
		p.typ()
		if p.isWord("cleanup") {
			p.keyword(wrapped + "cleanup")
		}
		for p.isWord("catch") || p.isWord("filter") {
			p.keyword(wrapped + p.Text + " ")
			p.typedValue()
		}
	case formPad:
		p.keyword(" within ")
		p.valueOf(tokenType)
		p.write(" ")
		p.list('[', ']', "", p.argument)
	case formCatchSwitch:
		p.keyword(" within ")
		p.valueOf(tokenType)
		p.write(" ")
		p.labels()
		p.unwindDestination()
	case formPadReturn:
		p.keyword(" from ")
		p.valueOf(tokenType)
		if p.isWord("to") {
			p.keyword(" to ")
			p.label()
		} else {
			p.unwindDestination()
		}
	}
}

func (p *parser) unwindDestination() {
	p.keyword(" unwind ")
	if p.isWord("to") {
		p.keyword("to ")
		p.keyword("caller")
	} else {
		p.label()
	}
}
