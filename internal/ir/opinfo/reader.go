package opinfo

import (
	"strings"

	"github.com/sbstore/sbstore/events"
	"github.com/sbstore/sbstore/internal/ir"
	"github.com/sbstore/sbstore/internal/ir/asm"
	"github.com/sbstore/sbstore/internal/ir/opcodes"
	"github.com/sbstore/sbstore/internal/ir/types"
)

// reader fills in a layout. The syntax has been checked, by package asm.
type reader struct {
	asm.Lexer
	*Layout
	table *Table
}

func (t *Table) read(class events.Class, shape *ir.Shape) *Layout {
	l := &Layout{Op: opcodes.None, text: shape.Text(), group: -1}
	r := &reader{asm.NewLexer(l.text), l, t}
	switch {
	case l.text == "":
	case class == events.Constant:
		r.constant(shape)
	case class == events.Argument:
		l.Result = t.Parse(l.text)
	case class == events.Instruction:
		r.instruction(shape)
	case class == events.DebugRecord:
		r.Next()
		r.Next()
		r.metadata(false)
	case class == events.Function:
		r.function()
	case class == events.Variable, class == events.Alias, class == events.IFunc:
		r.global(class)
	}
	if l.group < 0 {
		l.group = len(l.holes)
	}
	for i, o := range l.operands {
		if o.Hole != NoHole && o.Wrapper == "" {
			l.holes[o.Hole].operand = i
		}
	}
	for l.InOrder < l.group && l.holes[l.InOrder].operand == l.InOrder {
		l.InOrder++
	}
	return l
}

// constant finds the address space of an aliasee, to which the text gives no type.
func (r *reader) constant(shape *ir.Shape) {
	r.Result = r.table.Parse(shape.Type())
	if shape.Type() != "ptr" || !r.accept("getelementptr") {
		return
	}
	for r.more() && r.Kind != '(' {
		if r.accept("inrange") {
			types.Parenthesised(&r.Lexer)
		} else {
			r.Next()
		}
	}
	r.Next()
	r.typ()
	if r.accept(",") {
		if base := r.typ(); base.Is(types.Pointer) && base.AddressSpace != 0 {
			r.Result = base
		}
	}
}

// here returns where the token before this one ends.
func (r *reader) here() int { return len(strings.TrimRight(r.text[:r.Start], " \n")) }

// mark says that a field runs from start to here.
func (r *reader) mark(f Field, start int) { r.spans[f] = span{start, r.here()} }

func (r *reader) accept(text string) bool {
	if r.Text != text {
		return false
	}
	r.Next()
	return true
}

func (r *reader) more() bool { return r.Kind != asm.End }

func (r *reader) atType() bool { return types.Starts(&r.Lexer) }

func (r *reader) typ() *types.Type { return r.table.Read(&r.Lexer) }

func (r *reader) peek() asm.Lexer {
	ahead := r.Lexer
	ahead.Next()
	return ahead
}

// attribute reads a word or a string with its argument, or any other one token.
func (r *reader) attribute() {
	word, kind := r.Text, r.Kind
	r.Next()
	switch {
	case kind != asm.Word && kind != asm.String:
	case r.accept("="):
		r.Next()
	case r.Kind == '(':
		types.Parenthesised(&r.Lexer)
	case word == "align", word == "cc", word == "section", word == "partition", word == "gc", word == "code_model":
		r.Next()
	}
}

// hole reads a hole, if one is next, that is not an operand.
func (r *reader) hole(typ *types.Type) bool {
	found := r.accept(ir.Hole)
	if found {
		r.holes = append(r.holes, hole{typ, NoOperand})
	}
	return found
}

// operand reads a hole, if one is next, as the next operand.
func (r *reader) operand(typ *types.Type) bool {
	found := r.hole(typ)
	if found {
		r.operands = append(r.operands, Operand{Hole: len(r.holes) - 1, Type: typ})
	}
	return found
}

func (r *reader) typedOperand() *types.Type {
	typ := r.typ()
	r.operand(typ)
	return typ
}

// typedOperands reads operands with commas between them.
func (r *reader) typedOperands() {
	for r.typedOperand(); r.Kind == ','; r.typedOperand() {
		if ahead := r.peek(); !types.Starts(&ahead) {
			return
		}
		r.Next()
	}
}

// rest takes each remaining hole as an operand, of the type just before it.
func (r *reader) rest() {
	for r.more() {
		if r.atType() {
			r.typedOperand()
		} else if !r.operand(nil) {
			r.Next()
		}
	}
}

// arguments reads a list in brackets, and returns the types in it.
func (r *reader) arguments(closing string) (list []*types.Type) {
	for r.Next(); r.more() && !r.accept(closing); r.accept(",") {
		if r.accept("...") {
			continue
		}
		p := param{start: r.Start}
		typ := r.typ()
		list = append(list, typ)
		p.attributes = span{r.here(), r.here()}
		if typ.Is(types.Metadata) && r.Text != ir.Hole {
			start, first := r.Start, len(r.holes)
			r.metadata(true)
			r.operands = append(r.operands, Operand{Hole: first, Type: typ, Wrapper: r.text[start:r.here()]})
		} else {
			for r.more() && !r.operand(typ) {
				r.attribute()
				p.attributes.end = r.here()
			}
		}
		p.end = r.here()
		r.params = append(r.params, p)
	}
	return list
}

// metadata reads values that are wrapped as metadata: one argument, or all that is left of a list.
func (r *reader) metadata(one bool) {
	for depth := 0; r.more(); {
		switch {
		case one && depth == 0 && (r.Kind == ',' || r.Kind == ')' || r.Kind == ']'):
			return
		case r.atType():
			r.hole(r.typ())
		case r.hole(nil):
		case r.accept("("):
			depth++
		case r.accept(")"):
			depth--
		default:
			r.Next()
		}
	}
}

func isCallingConv(word string) bool {
	for _, target := range [...]string{"amdgpu_", "spir_", "ptx_", "aarch64_", "riscv_", "cheriot_", "hhvm"} {
		if strings.HasPrefix(word, target) {
			return true
		}
	}
	return strings.HasSuffix(word, "cc") || strings.HasPrefix(word, "cc")
}

// IsCallingConv reports whether text is one calling convention, such as "fastcc" or "cc 10".
func IsCallingConv(text string) bool {
	r := reader{Lexer: asm.NewLexer(text)}
	if r.Kind != asm.Word || !isCallingConv(r.Text) {
		return false
	}
	r.attribute()
	return !r.more()
}
