package overlay

import (
	"slices"

	"github.com/sbstore/sbstore/internal/ir/opcodes"
)

// role is where an operand with a name, such as the condition, is in each form that has it.
type role struct {
	name string
	at   map[opcodes.Form]int
}

func (i *Instruction) get(r role) Value {
	if index, ok := r.at[i.form()]; ok {
		return i.Operand(index)
	}
	return nil
}

func (i *Instruction) set(r role, v Value) error {
	index, ok := r.at[i.form()]
	if err := i.require(ok, r.name); err != nil {
		return err
	}
	return i.SetOperand(index, v)
}

var (
	trueRole      = role{"true value", map[opcodes.Form]int{opcodes.Select: 1}}
	falseRole     = role{"false value", map[opcodes.Form]int{opcodes.Select: 2}}
	aggregateRole = role{at: map[opcodes.Form]int{opcodes.ExtractElement: 0, opcodes.InsertElement: 0, opcodes.ExtractValue: 0, opcodes.InsertValue: 0}}
	valueRole     = role{at: map[opcodes.Form]int{
		opcodes.Store: 0, opcodes.AtomicRMW: 1, opcodes.CmpXchg: 2, opcodes.InsertElement: 1, opcodes.InsertValue: 1,
		opcodes.Freeze: 0, opcodes.Ret: 0, opcodes.Resume: 0,
	}}
)

// TrueValue returns what a select gives when its condition holds.
func (i *Instruction) TrueValue() Value { return i.get(trueRole) }

// SetTrueValue sets it.
func (i *Instruction) SetTrueValue(v Value) error { return i.set(trueRole, v) }

// FalseValue returns what a select gives otherwise.
func (i *Instruction) FalseValue() Value { return i.get(falseRole) }

// SetFalseValue sets it.
func (i *Instruction) SetFalseValue(v Value) error { return i.set(falseRole, v) }

// SwapValues exchanges the two values of a select, and leaves its condition.
func (i *Instruction) SwapValues() error {
	if err := i.require(i.form() == opcodes.Select, "true and false values"); err != nil {
		return err
	}
	return i.swap(1, 2, nil)
}

// ValueOperand returns what is stored, inserted, frozen, returned or resumed,
// the operand of an atomicrmw, or the new value of a cmpxchg.
func (i *Instruction) ValueOperand() Value { return i.get(valueRole) }

// AggregateOperand returns the vector or the aggregate that is extracted from or inserted into.
func (i *Instruction) AggregateOperand() Value { return i.get(aggregateRole) }

// Indices returns the immediate indices of an extractvalue or an insertvalue.
func (i *Instruction) Indices() []int { return slices.Clone(i.layout().Indices) }

// IndexOperands returns the indices of a getelementptr, or the one of an extractelement or an insertelement.
func (i *Instruction) IndexOperands() []Value {
	switch i.form() {
	case opcodes.GEP, opcodes.ExtractElement:
		return i.operands(1, i.NumOperands()-1)
	case opcodes.InsertElement:
		return i.operands(2, 1)
	}
	return nil
}

// SourceType returns the type that a cast is from. [Instruction.Type] is the one that it is to.
func (i *Instruction) SourceType() *Type {
	if !i.IsCast() {
		return nil
	}
	return asType(i.layout().Operand(0).Type)
}
