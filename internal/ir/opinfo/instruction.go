package opinfo

import (
	"slices"
	"strconv"

	"github.com/sbstore/sbstore/internal/ir"
	"github.com/sbstore/sbstore/internal/ir/asm"
	"github.com/sbstore/sbstore/internal/ir/opcodes"
	"github.com/sbstore/sbstore/internal/ir/types"
)

func (r *reader) instruction(shape *ir.Shape) {
	if r.accept(ir.OwnName) {
		r.Next()
	}
	start := r.Start
	_ = r.accept("tail") || r.accept("musttail") || r.accept("notail")
	r.spans[Tail] = span{start, r.Start}
	r.Op = opcodes.Lookup(r.Text)
	r.Next()
	if r.Op.Form != opcodes.Unknown {
		r.flags()
	}
	r.body()
	r.options()
	if !shape.HasResult() {
		r.Result = r.table.Void
	} else if r.Result == nil {
		r.Result = r.result()
	}
}

// flags reads up to the last known flag before the type.
func (r *reader) flags() {
	start := r.here()
	for ahead := r.Lexer; ahead.Kind == asm.Word && !asm.IsTypeWord(ahead.Text); {
		flag := opcodes.ParseFlag(ahead.Text)
		ahead.Next()
		if flag != 0 {
			r.Flags, r.Lexer = r.Flags|flag, ahead
		}
	}
	r.mark(FlagWords, start)
}

func (r *reader) body() {
	switch r.Op.Form {
	case opcodes.Unknown, opcodes.IndirectBr:
		r.rest()
	case opcodes.Fence, opcodes.Unreachable:
	case opcodes.Call:
		r.call()
	case opcodes.LandingPad, opcodes.FuncletPad, opcodes.CatchSwitch, opcodes.PadReturn:
		r.exceptionHandling()
	default:
		for r.Kind == asm.Word && !r.atType() {
			start := r.here()
			r.attribute()
			r.mark(Operator, start)
		}
		r.typedBody()
	}
}

func (r *reader) typedBody() {
	switch r.Op.Form {
	case opcodes.Binary, opcodes.Compare:
		typ := r.typedOperand()
		r.Next()
		r.operand(typ)
	case opcodes.Cast, opcodes.VAArg:
		r.typedOperand()
		r.Next()
		r.Type = r.typ()
	case opcodes.Load, opcodes.GEP:
		r.Type = r.typ()
		r.Next()
		r.typedOperands()
	case opcodes.Alloca:
		r.alloca()
	case opcodes.ShuffleVector:
		r.shuffle()
	case opcodes.Phi:
		r.Result = r.typ()
		r.group, r.holes = 0, []hole{{r.Result, 0}, {r.table.Label, NoOperand}}
	case opcodes.Switch:
		r.typedOperands()
		r.group, r.holes = len(r.holes), append(r.holes, hole{r.typeOf(0), NoOperand}, hole{r.table.Label, 0})
	case opcodes.Br:
		r.typedOperands()
		if len(r.operands) == 3 {
			r.operands[1], r.operands[2] = r.operands[2], r.operands[1]
		}
	default:
		r.typedOperands()
	}
}

func (r *reader) typeOf(operand int) *types.Type {
	if operand >= len(r.operands) {
		return nil
	}
	return r.operands[operand].Type
}

func (r *reader) alloca() {
	start := r.here()
	r.Type = r.typ()
	r.mark(MainType, start)
	start = r.here()
	if ahead := r.peek(); r.Kind == ',' && types.Starts(&ahead) {
		r.Next()
		r.typedOperand()
	} else {
		r.operands = []Operand{{Hole: NoHole, Type: r.table.Int(32)}}
	}
	r.mark(Optional, start)
}

func (r *reader) shuffle() {
	for range 2 {
		r.typedOperand()
		r.Next()
	}
	start := r.here()
	r.Type = r.typ()
	r.mark(Mask, start)
	r.hole(r.Type)
}

// options reads what may end an instruction: scope, orderings, indices, alignment and address space.
func (r *reader) options() {
	if r.group >= 0 {
		return
	}
	for _, f := range [...]Field{Scope, Ordering, FailureOrdering} {
		start := r.here()
		if r.Kind == asm.Word && (f != Scope || r.Text == "syncscope") {
			r.attribute()
		}
		r.mark(f, start)
	}
	for r.mark(Align, r.here()); r.more(); {
		start := r.here()
		r.accept(",")
		switch {
		case r.Kind == asm.Number:
			index, _ := strconv.Atoi(r.Text)
			r.Indices = append(r.Indices, index)
			r.Next()
		case r.Text == "align":
			r.attribute()
			r.mark(Align, start)
		case r.Text == "addrspace":
			r.AddressSpace = r.table.ReadAddressSpace(&r.Lexer)
		case !r.hole(nil):
			r.Next()
		}
	}
}

func (r *reader) call() {
	start := r.here()
	if r.Kind == asm.Word && isCallingConv(r.Text) {
		r.attribute()
	}
	r.mark(CallingConv, start)
	for start = r.here(); r.more() && !r.atType() && r.Text != "addrspace"; {
		r.attribute()
	}
	r.mark(ReturnAttributes, start)
	r.AddressSpace = r.table.DataLayout().ProgramSpace()
	if r.Text == "addrspace" {
		r.AddressSpace = r.table.ReadAddressSpace(&r.Lexer)
	}
	start = r.here()
	r.Type = r.typ()
	r.mark(MainType, start)
	if !r.hole(nil) {
		return
	}
	params := r.arguments(")")
	if !r.Type.Is(types.Function) && r.Type != nil && !slices.Contains(params, nil) {
		r.Type = r.table.Function(r.Type, params, false)
	}
	r.Arguments = len(params)
	r.afterArguments()
	r.params = r.params[:r.Arguments] // without the inputs of bundles
	if r.Type.Is(types.Function) {
		r.Result, r.holes[0].typ = r.Type.Elem, r.table.Pointer(r.Type, r.AddressSpace)
	}
	r.operands = append(r.operands, Operand{Hole: 0, Type: r.holes[0].typ})
}

func (r *reader) afterArguments() {
	start := r.here()
	for r.more() && r.Kind != '[' && r.Text != "to" {
		if !r.hole(nil) {
			r.attribute()
		}
	}
	r.mark(Attributes, start)
	for r.HasBundles = r.Kind == '['; r.HasBundles && r.more() && !r.accept("]"); {
		r.Next()
		r.Next()
		r.Bundled += len(r.arguments(")"))
	}
	r.rest()
}

func (r *reader) exceptionHandling() {
	if r.Op.Form == opcodes.LandingPad {
		r.landingPad()
		return
	}
	r.Next()
	r.Result = r.table.Parse("token")
	if !r.operand(r.Result) {
		return
	}
	switch r.Op.Form {
	case opcodes.FuncletPad:
		r.Arguments = len(r.arguments("]"))
		r.operands = append(r.operands[1:], r.operands[0])
		return
	case opcodes.CatchSwitch:
		for r.Next(); r.atType(); r.accept(",") {
			r.typedOperand()
		}
		r.mark(Handlers, r.here())
		r.Next()
	}
	r.Next()
	start, handlers := r.here(), len(r.operands)
	r.rest()
	r.mark(Optional, start)
	r.operands = slices.Concat(r.operands[:1], r.operands[handlers:], r.operands[1:handlers])
}

func (r *reader) landingPad() {
	r.Result = r.typ()
	start := r.here()
	r.accept("cleanup")
	for r.mark(Cleanup, start); r.Text == "catch" || r.Text == "filter"; r.typedOperand() {
		r.Filters = append(r.Filters, r.Text == "filter")
		r.Next()
	}
}
