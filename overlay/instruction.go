package overlay

import (
	"slices"

	"github.com/sbstore/sbstore/events"
	"github.com/sbstore/sbstore/internal/ir"
	"github.com/sbstore/sbstore/internal/ir/opcodes"
	"github.com/sbstore/sbstore/internal/ir/opinfo"
)

// Instruction is an instruction of any class; [Instruction.Opcode] says which.
// It has the accessors of all classes. On another class a getter returns the
// zero value, and a setter [ErrUnsupported].
type Instruction struct{ user }

// Opcode returns the opcode. That of "tail call" is [OpCall].
func (i *Instruction) Opcode() Opcode { return Opcode(i.n.Shape().Opcode()) }

func (i *Instruction) form() opcodes.Form { return i.layout().Op.Form }

// require checks that the instruction is live and has the field that a setter is about to set. What names the field.
func (i *Instruction) require(has bool, what string) error {
	if err := i.context().checkLive(&i.n); err != nil {
		return err
	}
	if !has {
		return misuse(ErrUnsupported, "this %s has no %s", i.Opcode(), what)
	}
	return nil
}

// Parent returns the instruction's block, or nil if it is detached or erased.
func (i *Instruction) Parent() *Block { return asBlock(i.n.Parent()) }

// Function returns the function that the instruction is in or was removed from, or nil once it is erased.
func (i *Instruction) Function() *Function { return asFunction(i.n.Function()) }

// Next returns the instruction after i in its block, or nil.
func (i *Instruction) Next() *Instruction {
	if i.Parent() == nil {
		return nil
	}
	return asInstruction(instructionFrom(i.n.Next()))
}

// Prev returns the instruction before i in its block, or nil.
func (i *Instruction) Prev() *Instruction {
	if i.Parent() == nil {
		return nil
	}
	return asInstruction(instructionUpTo(i.n.Prev()))
}

// ComesBefore reports whether other is later in the same block.
func (i *Instruction) ComesBefore(other *Instruction) bool {
	if other == nil || i.Parent() == nil || i.Parent() != other.Parent() {
		return false
	}
	return i.n.Precedes(other.node())
}

// SetName names the instruction's value, or makes it unnamed. A name that is taken gets a number.
func (i *Instruction) SetName(name string) error { return i.rename(name) }

// IsOpaque reports whether the opcode is from a later LLVM. Such an instruction
// has its operands in the order of the text, and can be moved, erased and rewired.
func (i *Instruction) IsOpaque() bool { return i.form() == opcodes.Unknown }

// IsTerminator reports whether the instruction ends a block. An opaque one does if it names a block.
func (i *Instruction) IsTerminator() bool { return i.context().layouts.IsTerminator(&i.n) }

// IsUnaryOp reports whether it is an fneg.
func (i *Instruction) IsUnaryOp() bool { return i.form() == opcodes.Unary }

// IsBinaryOp reports whether it is one of the 18 binary operators.
func (i *Instruction) IsBinaryOp() bool { return i.form() == opcodes.Binary }

// IsCast reports whether it is a cast.
func (i *Instruction) IsCast() bool { return i.form() == opcodes.Cast }

// IsShift reports whether it is a shl, an lshr or an ashr.
func (i *Instruction) IsShift() bool { return i.layout().Op.Is(opcodes.Shift) }

// IsIntDivRem reports whether it is an integer division or remainder.
func (i *Instruction) IsIntDivRem() bool { return i.layout().Op.Is(opcodes.DivRem) }

// IsFuncletPad reports whether it is a catchpad or a cleanuppad.
func (i *Instruction) IsFuncletPad() bool { return i.form() == opcodes.FuncletPad }

// IsEHPad reports whether it is a funclet pad, a landingpad or a catchswitch.
func (i *Instruction) IsEHPad() bool { return i.layout().Op.Is(opcodes.EHPad) }

// IsIdempotent reports whether x op x is x.
func (i *Instruction) IsIdempotent() bool { return i.layout().Op.Is(opcodes.Idempotent) }

// IsNilpotent reports whether x op x is zero.
func (i *Instruction) IsNilpotent() bool { return i.layout().Op.Is(opcodes.Nilpotent) }

// IsAssociative reports whether a chain of the operation may be regrouped.
func (i *Instruction) IsAssociative() bool {
	if op := i.layout().Op; op.Is(opcodes.Floating) {
		return op.Is(opcodes.Commutative) && i.Flags().Has(AllowReassoc) && (i.Opcode() == OpFMul || i.Flags().Has(NoSignedZeros))
	}
	return i.layout().Op.Is(opcodes.Associative) || i.callsOneOf("smax smin umax umin")
}

// IsCommutative reports whether the first two operands may be exchanged.
func (i *Instruction) IsCommutative() bool {
	if p := i.Predicate(); p != 0 {
		return p == p.Swapped()
	}
	return i.layout().Op.Is(opcodes.Commutative) || i.callsOneOf(`smax smin umax umin maxnum minnum maximum minimum
		maximumnum minimumnum sadd.sat uadd.sat sadd.with.overflow uadd.with.overflow smul.with.overflow
		umul.with.overflow smul.fix umul.fix smul.fix.sat umul.fix.sat fma fmuladd`)
}

// SwapOperands exchanges the operands of a commutative binary operator; those of a
// comparison, with its predicate; or the inputs of a shufflevector, with its mask.
// The result stays the same.
func (i *Instruction) SwapOperands() error {
	switch form := i.form(); {
	case form == opcodes.Compare:
		return i.swap(0, 1, i.reshaper(i.layout().With(opinfo.Operator, " "+i.Predicate().Swapped().String())))
	case form == opcodes.ShuffleVector:
		return i.commute()
	case form == opcodes.Binary && i.IsCommutative():
		return i.swap(0, 1, nil)
	}
	return i.require(false, "operands that commute")
}

// reshaper returns a part of an edit that gives i other text with the same holes.
func (i *Instruction) reshaper(text string) func() {
	m := i.n.Module()
	return func() { m.Reshape(&i.n, m.Shape(text), 0, 0, nil) }
}

// change is reshape, if the instruction stays valid and its users keep their types.
func (i *Instruction) change(text string, at, drop int, insert ...*ir.Node) error {
	if err := i.checkChange(text, at, drop, insert...); err != nil {
		return err
	}
	return i.reshape(text, at, drop, insert...)
}

func (i *Instruction) checkChange(text string, at, drop int, insert ...*ir.Node) error {
	c, function := i.context(), i.n.Function()
	shape, before := c.module.Shape(text), i.n.AppendOperands(nil)
	after := slices.Replace(slices.Clone(before), at, at+drop, insert...)
	if err := c.verifier().Instruction(shape, after, function); err != nil && c.verifier().Instruction(i.n.Shape(), before, function) == nil {
		return misuse(ErrType, "%v", err)
	}
	if result := c.layouts.OfShape(events.Instruction, shape).Result; result != i.layout().Result && i.isMentioned() {
		return misuse(ErrType, "%s is in use as %s, so it cannot become %s", &i.n, i.Type(), result)
	}
	return nil
}

// isMentioned reports whether anything has i as an operand, debug information included.
func (i *Instruction) isMentioned() bool {
	return slices.ContainsFunc(appendHoles(nil, &i.n), func(h hole) bool { return h.user.Class() != events.Constant })
}

// changeField sets a field of the text after the checks of require and change.
func (i *Instruction) changeField(has bool, what string, f opinfo.Field, text string) error {
	if err := i.require(has, what); err != nil {
		return err
	}
	return i.change(i.layout().With(f, text), 0, 0)
}
