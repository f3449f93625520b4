package main

import (
	"math/bits"

	"github.com/sbstore/sbstore/overlay"
)

// A rule builds a value that can replace an instruction, or returns nil if it
// does not apply. Whether that pays is for the optimizer to find out.
type rule struct {
	name  string
	build func(*overlay.Instruction) (overlay.Value, error)
}

var rules = []rule{
	{"forward-store", forwardStore},
	{"reassociate", reassociate},
	{"multiply-by-shifts", multiplyByShifts},
	{"divide-by-shift", divideByShift},
}

// forwardStore turns a load into the value that was just stored there.
func forwardStore(load *overlay.Instruction) (overlay.Value, error) {
	if load.Opcode() != overlay.OpLoad || !load.IsSimple() {
		return nil, nil
	}
	store := load.Prev()
	for store != nil && !store.MayWriteToMemory() {
		store = store.Prev()
	}
	if store == nil || store.Opcode() != overlay.OpStore || !store.IsSimple() ||
		store.PointerOperand() != load.PointerOperand() || store.AccessType() != load.Type() {
		return nil, nil
	}
	return store.ValueOperand(), nil
}

// reassociate turns (x op a) op b into x op (a op b), which pays if x op a dies.
func reassociate(outer *overlay.Instruction) (overlay.Value, error) {
	left, _, ok := withConstant(outer)
	inner, _ := left.(*overlay.Instruction)
	if !ok || inner == nil || inner.Opcode() != outer.Opcode() || !outer.IsAssociative() {
		return nil, nil
	}
	x, _, ok := withConstant(inner)
	if !ok {
		return nil, nil
	}
	folded, err := overlay.Before(outer).CreateBinary(outer.Opcode(), inner.Operand(1), outer.Operand(1))
	if err != nil {
		return nil, err
	}
	return overlay.Before(outer).CreateBinary(outer.Opcode(), x, folded)
}

// multiplyByShifts turns x * 10 into (x << 1) + (x << 3), which pays if few bits are set.
func multiplyByShifts(mul *overlay.Instruction) (sum overlay.Value, err error) {
	x, factor, ok := withConstant(mul)
	if !ok || mul.Opcode() != overlay.OpMul {
		return nil, nil
	}
	for ; factor != 0 && err == nil; factor &= factor - 1 {
		term := x
		if shift := bits.TrailingZeros64(factor); shift > 0 {
			term, err = apply(mul, overlay.OpShl, x, int64(shift))
		}
		if sum != nil && err == nil {
			term, err = overlay.Before(mul).CreateBinary(overlay.OpAdd, sum, term)
		}
		sum = term
	}
	return sum, err
}

// divideByShift turns x / 8 into x >> 3, and x % 8 into x & 7.
func divideByShift(div *overlay.Instruction) (overlay.Value, error) {
	x, divisor, ok := withConstant(div)
	switch {
	case !ok || bits.OnesCount64(divisor) != 1:
	case div.Opcode() == overlay.OpUDiv:
		return apply(div, overlay.OpLShr, x, int64(bits.TrailingZeros64(divisor)))
	case div.Opcode() == overlay.OpURem:
		return apply(div, overlay.OpAnd, x, int64(divisor-1))
	}
	return nil, nil
}

// withConstant matches a binary operator whose second operand is an integer.
func withConstant(i *overlay.Instruction) (x overlay.Value, constant uint64, ok bool) {
	c, isConstant := i.Operand(1).(*overlay.Constant)
	if !isConstant || !i.IsBinaryOp() {
		return nil, 0, false
	}
	constant, ok = c.Uint64()
	return i.Operand(0), constant, ok
}

// apply creates x op constant before an instruction.
func apply(before *overlay.Instruction, op overlay.Opcode, x overlay.Value, constant int64) (overlay.Value, error) {
	return overlay.Before(before).CreateBinary(op, x, x.Context().ConstInt(x.Type(), constant))
}
