package overlay

import (
	"github.com/sbstore/sbstore/internal/ir"
	"github.com/sbstore/sbstore/internal/ir/opcodes"
	"github.com/sbstore/sbstore/internal/ir/opinfo"
)

// Successors returns the blocks that a terminator can go to, in LLVM's order: first
// the true block of a br, the default of a switch, or where a catchswitch unwinds to.
func (i *Instruction) Successors() []*Block {
	return convert(i.layout().Successors(&i.n), func(at int) *Block { return asBlock(i.n.Operand(at)) })
}

// NumSuccessors returns how many there are.
func (i *Instruction) NumSuccessors() int {
	if i.form() == opcodes.Switch {
		return 1 + i.NumCases()
	}
	return len(i.layout().Successors(&i.n))
}

// successorHole returns the hole of the k'th successor, or NoHole. It does not list those of a switch, which can be many.
func (i *Instruction) successorHole(k int) int {
	switch {
	case k < 0 || k >= i.NumSuccessors():
		return opinfo.NoHole
	case i.form() == opcodes.Switch:
		return 2*k + 1
	}
	return i.layout().Successors(&i.n)[k]
}

// Successor returns the k'th, or nil.
func (i *Instruction) Successor(k int) *Block {
	if at := i.successorHole(k); at != opinfo.NoHole {
		return asBlock(i.n.Operand(at))
	}
	return nil
}

// SetSuccessor sets it. It leaves the phis of both blocks to the caller.
func (i *Instruction) SetSuccessor(k int, b *Block) error {
	if err := i.require(i.NumSuccessors() > 0, "successors"); err != nil {
		return err
	}
	at := i.successorHole(k)
	if at == opinfo.NoHole {
		return outOfRange("successor", k, &i.n)
	}
	return i.SetOperand(i.layout().OperandAt(at), b)
}

// successorIf and setSuccessorIf are for a successor that has a name in some classes.

func (i *Instruction) successorIf(has bool, k int) *Block {
	if !has {
		return nil
	}
	return i.Successor(k)
}

func (i *Instruction) setSuccessorIf(has bool, what string, k int, b *Block) error {
	if err := i.require(has, what); err != nil {
		return err
	}
	return i.SetSuccessor(k, b)
}

// IsConditional reports whether it is a br with a condition.
func (i *Instruction) IsConditional() bool { return i.form() == opcodes.Br && i.NumOperands() == 3 }

func (i *Instruction) hasCondition() bool {
	return i.IsConditional() || i.form() == opcodes.Switch || i.form() == opcodes.Select
}

// Condition returns that of a conditional br, a switch or a select.
func (i *Instruction) Condition() Value {
	if !i.hasCondition() {
		return nil
	}
	return i.Operand(0)
}

// SetCondition sets it.
func (i *Instruction) SetCondition(v Value) error {
	if err := i.require(i.hasCondition(), "condition"); err != nil {
		return err
	}
	return i.SetOperand(0, v)
}

// SwapSuccessors exchanges the blocks of a conditional br. It leaves the condition and any branch weights.
func (i *Instruction) SwapSuccessors() error {
	if err := i.require(i.IsConditional(), "true and false blocks"); err != nil {
		return err
	}
	return i.swap(1, 2, nil)
}

func (i *Instruction) hasDefault() bool { return i.form() == opcodes.Switch || i.Opcode() == OpCallBr }

// DefaultDest returns that of a switch or a callbr.
func (i *Instruction) DefaultDest() *Block { return i.successorIf(i.hasDefault(), 0) }

// SetDefaultDest sets it.
func (i *Instruction) SetDefaultDest(b *Block) error {
	return i.setSuccessorIf(i.hasDefault(), "default destination", 0, b)
}

// IndirectDests returns the other destinations of a callbr.
func (i *Instruction) IndirectDests() []*Block {
	if i.Opcode() != OpCallBr {
		return nil
	}
	return i.Successors()[1:]
}

// SetIndirectDest sets the k'th of them.
func (i *Instruction) SetIndirectDest(k int, b *Block) error {
	if k < 0 {
		return outOfRange("indirect destination", k, &i.n)
	}
	return i.setSuccessorIf(i.Opcode() == OpCallBr, "indirect destinations", k+1, b)
}

// NumCases returns how many cases a switch has, without the default. Case k goes to successor k+1.
func (i *Instruction) NumCases() int {
	if i.form() != opcodes.Switch {
		return 0
	}
	return i.NumOperands() - 2
}

// caseHole returns the hole of a case's value. Its block is in the next.
func caseHole(k int) int { return 2 + 2*k }

// Case returns the value and the destination of the k'th case.
func (i *Instruction) Case(k int) (*Constant, *Block) {
	if k < 0 || k >= i.NumCases() {
		return nil, nil
	}
	value, _ := wrap(i.n.Operand(caseHole(k))).(*Constant)
	return value, asBlock(i.n.Operand(caseHole(k) + 1))
}

// FindCase returns the number of the case with a value, or -1.
func (i *Instruction) FindCase(value *Constant) int {
	constants := i.context().constants
	for k := range i.NumCases() {
		if constants.Canonical(i.n.Operand(caseHole(k))) == value.node() {
			return k
		}
	}
	return -1
}

// FindCaseDest returns the one value that leads to a block. It is nil if there are none or several, or b is the default.
func (i *Instruction) FindCaseDest(b *Block) (value *Constant) {
	for k := range i.NumCases() {
		if each, dest := i.Case(k); dest == b {
			if value != nil || b == i.DefaultDest() {
				return nil
			}
			value = each
		}
	}
	return value
}

// checkCaseValue checks a value for case k.
func (i *Instruction) checkCaseValue(k int, value *Constant) error {
	c := i.context()
	if err := firstError(i.require(i.form() == opcodes.Switch, "cases"), c.checkLive(value.node())); err != nil {
		return err
	}
	if want := i.layout().TypeAt(0); value.Kind() != KindInt || value.Type().inner() != want {
		return misuse(ErrType, "a case needs an integer of type %s, and %s is not one", want, value.node())
	}
	if found := i.FindCase(value); found >= 0 && found != k {
		return misuse(ErrArgument, "%s has a case for %s already", &i.n, value.node())
	}
	return nil
}

// SetCaseValue sets the value of the k'th case, to one that no other has.
func (i *Instruction) SetCaseValue(k int, value *Constant) error {
	if err := i.checkCaseValue(k, value); err != nil {
		return err
	}
	if k < 0 || k >= i.NumCases() {
		return outOfRange("case", k, &i.n)
	}
	return i.context().edit(func() { i.n.Module().SetOperand(&i.n, caseHole(k), value.node()) })
}

// AddCase adds a last case, with a value that no other has. It drops any branch weights, which would no longer fit.
func (i *Instruction) AddCase(value *Constant, dest *Block) error {
	c := i.context()
	if err := firstError(i.checkCaseValue(-1, value), c.checkOperand(dest.node(), i.n.Function())); err != nil {
		return err
	}
	return c.edit(func() {
		c.module.Reshape(&i.n, i.n.Shape(), i.n.NumOperands(), 0, []*ir.Node{value.node(), dest.node()})
		i.dropMetadata("prof")
	})
}

// RemoveCase removes the k'th case. As in LLVM, the last takes its place. It drops any branch weights.
func (i *Instruction) RemoveCase(k int) error {
	if err := i.require(i.form() == opcodes.Switch, "cases"); err != nil {
		return err
	}
	if k < 0 || k >= i.NumCases() {
		return outOfRange("case", k, &i.n)
	}
	return i.context().edit(func() {
		i.context().removePair(&i.n, caseHole(k))
		i.dropMetadata("prof")
	})
}
