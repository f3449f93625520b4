package reduce

import (
	"cmp"
	"errors"
	"slices"
	"strings"

	"github.com/sbstore/sbstore/overlay"
)

// isPlain reports whether another value of its type may stand for v, and v for another.
// LLVM has rules of its own for tokens, target types and the slots of some calling conventions.
func isPlain(v overlay.Value) bool {
	switch v := v.(type) {
	case *overlay.Argument:
		if attributes := v.Parent().ParamAttributes(v.Index()); attributes.Has("swifterror") || attributes.Has("inalloca") {
			return false
		}
	case *overlay.Instruction:
		if v.Opcode() == overlay.OpAlloca && (v.IsUsedWithInAlloca() || v.IsSwiftError()) {
			return false
		}
	}
	t := v.Type().Scalar()
	return t.IsVoid() || t.IsInteger() || t.IsFloatingPoint() || t.IsPointer() || t.IsAggregate()
}

func isErasable(i *overlay.Instruction) bool {
	return !i.IsTerminator() && !i.IsEHPad() && (isPlain(i) || i.HasNUses(0))
}

// replaceUses is ReplaceAllUsesWith, but erases the calls of intrinsics that are given a pointer: many take only some kinds.
func replaceUses(old, replacement overlay.Value) error {
	for user := range old.Users() {
		call, ok := user.(*overlay.Instruction)
		if ok && old.Type().IsPointer() && !call.IsErased() && call.Intrinsic() != "" && !strings.HasPrefix(call.Intrinsic(), "llvm.mem") {
			if !isErasable(call) {
				return overlay.ErrInUse
			}
			if err := replace(call, old.Context().ConstZero(call.Type())); err != nil {
				return err
			}
		}
	}
	return old.ReplaceAllUsesWith(replacement)
}

// replace erases an instruction. Its users, if it has any, get the replacement.
func replace(i *overlay.Instruction, replacement overlay.Value) error {
	if i.HasNUsesOrMore(1) {
		if err := replaceUses(i, replacement); err != nil {
			return err
		}
	}
	return i.EraseFromParent()
}

// replaceAndSweep is replace, and then erases what only served the instruction.
func replaceAndSweep(i *overlay.Instruction, replacement overlay.Value) error {
	operands := operandInstructions(i)
	err := replace(i, replacement)
	for _, operand := range operands {
		if err == nil && !operand.IsErased() && operand.HasNUses(0) && isErasable(operand) && !operand.MayHaveSideEffects() {
			err = replaceAndSweep(operand, nil)
		}
	}
	return err
}

// instructionTargets spares in the first round what the suspect touched, so that it does not make large chunks fail.
func (m *module) instructionTargets() []target {
	first := m.round == 0
	fits := func(i *overlay.Instruction) bool { return isErasable(i) && (!first || !m.isTouched(i)) }
	return m.eachInstruction(fits, func(i *overlay.Instruction) error {
		if first {
			return replaceAndSweep(i, m.ConstZero(i.Type()))
		}
		return replace(i, m.ConstZero(i.Type()))
	})
}

// shortcutTargets replaces instructions with the k'th of the values of their own type that they are computed from.
func shortcutTargets(k int) func(*module) []target {
	return func(m *module) []target {
		fits := func(i *overlay.Instruction) bool { return len(sources(i)) > k }
		return m.eachInstruction(fits, func(i *overlay.Instruction) error { return replaceAndSweep(i, sources(i)[k]) })
	}
}

// sources returns the operands that could stand for an instruction, and then the operands of its other operands.
func sources(i *overlay.Instruction) (list []overlay.Value) {
	if i.HasNUses(0) || !isErasable(i) {
		return nil
	}
	for _, from := range append([]*overlay.Instruction{i}, operandInstructions(i)...) {
		for _, v := range from.Operands() {
			if v != nil && (from == i || from.Type() != i.Type()) && v.Kind() != overlay.KindFunction && !slices.Contains(list, v) && canStandFor(v, i) {
				list = append(list, v)
			}
		}
	}
	return list
}

func canStandFor(v overlay.Value, i *overlay.Instruction) bool {
	if v.Type() != i.Type() || v == overlay.Value(i) || v.Kind() == overlay.KindInlineAsm || !isPlain(v) {
		return false
	}
	if constant, ok := v.(*overlay.Constant); ok {
		return i.Opcode() == overlay.OpPhi || i.Opcode() == overlay.OpSelect || constant.NumOperands() > 0
	}
	if def, ok := v.(*overlay.Instruction); ok {
		for use := range i.Uses() {
			if !def.Dominates(use) {
				return false
			}
		}
	}
	return true
}

// leafTargets replaces instructions with an argument of their type, or with one: zero was tried when they were erased.
func (m *module) leafTargets() []target {
	leaf := func(i *overlay.Instruction) overlay.Value {
		if i.HasNUses(0) || !isErasable(i) {
			return nil
		}
		for _, arg := range i.Function().Args() {
			if canStandFor(arg, i) {
				return arg
			}
		}
		if one := cmp.Or(m.ConstInt(i.Type(), 1), m.ConstFloat(i.Type(), 1)); one != nil {
			return one
		}
		return nil
	}
	return m.eachInstruction(func(i *overlay.Instruction) bool { return leaf(i) != nil }, func(i *overlay.Instruction) error { return replaceAndSweep(i, leaf(i)) })
}

// slotTargets promotes stack slots and variables to registers without phis: a load gets the value of
// the nearest store that dominates it, or the initializer. That may change the program, and the test decides.
func (m *module) slotTargets() []target {
	list := m.eachInstruction(func(i *overlay.Instruction) bool { return i.Opcode() == overlay.OpAlloca && isPlain(i) && isSlot(i) }, func(slot *overlay.Instruction) error {
		if err := promote(slot, nil); err != nil || slot.IsErased() {
			return err
		}
		return replace(slot, m.ConstZero(slot.Type()))
	})
	for g := range m.Globals() {
		if g.Initializer() != nil && g.HasNUsesOrMore(1) && isSlot(g) {
			list = append(list, func() error { return promote(g, g.Initializer()) })
		}
	}
	return list
}

// isSlot reports whether an address is only loaded from, stored to, and given to markers such as llvm.lifetime.start.
func isSlot(address overlay.Value) bool {
	for user := range address.Users() {
		i, ok := user.(*overlay.Instruction)
		switch {
		case !ok:
			return false
		case i.Opcode() == overlay.OpLoad, i.Opcode() == overlay.OpStore && i.ValueOperand() != address:
		case i.Opcode() == overlay.OpBitCast && isSlot(i), strings.HasPrefix(i.Intrinsic(), "llvm.lifetime."):
		default:
			return false
		}
	}
	return true
}

func promote(address, initial overlay.Value) error {
	var errs []error
	for user := range address.Users() {
		if load := user.(*overlay.Instruction); load.Opcode() == overlay.OpLoad {
			value := cmp.Or(lastStored(load), initial, overlay.Value(load.Context().ConstZero(load.Type())))
			if value.Type() != load.Type() {
				var err error
				if value, err = overlay.Before(load).CreateCast(overlay.OpBitCast, value, load.Type()); err != nil {
					value = load.Context().ConstZero(load.Type())
				}
			}
			errs = append(errs, replace(load, value))
		}
	}
	for user := range address.Users() {
		i := user.(*overlay.Instruction)
		errs = append(errs, replace(i, i.Context().ConstZero(i.Type())))
	}
	return errors.Join(errs...)
}

// lastStored returns the value of the nearest store that dominates a load and has its address, or nil.
func lastStored(load *overlay.Instruction) overlay.Value {
	var nearest *overlay.Instruction
	for user := range load.PointerOperand().Users() {
		store, ok := user.(*overlay.Instruction)
		if ok && store.Opcode() == overlay.OpStore && store.Dominates(load.OperandUse(0)) && (nearest == nil || nearest.Dominates(store.OperandUse(0))) {
			nearest = store
		}
	}
	if nearest == nil {
		return nil
	}
	return nearest.ValueOperand()
}
