package overlay

import (
	"iter"
	"slices"

	"github.com/sbstore/sbstore/internal/ir"
	"github.com/sbstore/sbstore/internal/ir/opcodes"
)

// NumIncoming returns how many entries a phi has. Entry k's value is operand k.
func (i *Instruction) NumIncoming() int {
	if i.form() != opcodes.Phi {
		return 0
	}
	return i.NumOperands()
}

func (i *Instruction) hasEntry(k int) bool { return k >= 0 && k < i.NumIncoming() }

func (i *Instruction) checkEntry(k int) error {
	if err := i.require(i.form() == opcodes.Phi, "incoming values"); err != nil || i.hasEntry(k) {
		return err
	}
	return outOfRange("entry", k, &i.n)
}

// Incoming yields the value and the block of each entry of a phi.
func (i *Instruction) Incoming() iter.Seq2[Value, *Block] {
	return func(yield func(Value, *Block) bool) {
		for k := 0; i.hasEntry(k) && yield(i.IncomingValue(k), i.IncomingBlock(k)); k++ {
		}
	}
}

// IncomingValue returns the value of the k'th entry, or nil.
func (i *Instruction) IncomingValue(k int) Value {
	if !i.hasEntry(k) {
		return nil
	}
	return i.Operand(k)
}

// SetIncomingValue sets it. It runs no callback.
func (i *Instruction) SetIncomingValue(k int, v Value) error {
	if err := i.checkEntry(k); err != nil {
		return err
	}
	return i.setOperand(k, v, withoutCallbacks)
}

// IncomingBlock returns the block of the k'th entry, or nil.
func (i *Instruction) IncomingBlock(k int) *Block {
	if !i.hasEntry(k) {
		return nil
	}
	return asBlock(i.n.Operand(2*k + 1))
}

// SetIncomingBlock sets it.
func (i *Instruction) SetIncomingBlock(k int, b *Block) error {
	c := i.context()
	if err := firstError(i.checkEntry(k), c.checkOperand(b.node(), i.n.Function())); err != nil {
		return err
	}
	return c.edit(func() { c.module.SetOperand(&i.n, 2*k+1, b.node()) })
}

// ReplaceIncomingBlock makes each entry for one block be for another.
func (i *Instruction) ReplaceIncomingBlock(old, replacement *Block) error {
	c := i.context()
	if err := firstError(i.require(i.form() == opcodes.Phi, "incoming blocks"),
		c.checkLive(old.node()), c.checkOperand(replacement.node(), i.n.Function())); err != nil {
		return err
	}
	return c.edit(func() {
		for k := range i.NumIncoming() {
			if i.IncomingBlock(k) == old {
				c.module.SetOperand(&i.n, 2*k+1, replacement.node())
			}
		}
	})
}

// IncomingIndex returns the number of the first entry for a block, or -1.
func (i *Instruction) IncomingIndex(b *Block) int {
	for k := range i.NumIncoming() {
		if i.IncomingBlock(k) == b {
			return k
		}
	}
	return -1
}

// IncomingValueFor returns the value that comes from a block, or nil.
func (i *Instruction) IncomingValueFor(b *Block) Value { return i.IncomingValue(i.IncomingIndex(b)) }

// AddIncoming adds a last entry.
func (i *Instruction) AddIncoming(v Value, b *Block) error {
	c, n, function := i.context(), nodeOf(v), i.n.Function()
	if err := firstError(i.require(i.form() == opcodes.Phi, "incoming values"),
		c.checkOperand(n, function), c.checkOperand(b.node(), function)); err != nil {
		return err
	}
	if err := c.checkHole(hole{&i.n, 0}, n); err != nil {
		return err
	}
	return c.edit(func() { c.module.Reshape(&i.n, i.n.Shape(), i.n.NumOperands(), 0, []*ir.Node{n, b.node()}) })
}

// RemoveIncoming removes the k'th entry. As in LLVM, the last takes its place, and an emptied phi stays.
func (i *Instruction) RemoveIncoming(k int) error {
	if err := i.checkEntry(k); err != nil {
		return err
	}
	return i.context().edit(func() { i.context().removePair(&i.n, 2*k) })
}

// RemoveIncomingBlock removes the first entry for a block.
func (i *Instruction) RemoveIncomingBlock(b *Block) error {
	if err := firstError(i.require(i.form() == opcodes.Phi, "incoming blocks"), i.context().checkLive(b.node())); err != nil {
		return err
	}
	if k := i.IncomingIndex(b); k >= 0 {
		return i.RemoveIncoming(k)
	}
	return misuse(ErrArgument, "%s has no entry for %s", &i.n, b.node())
}

// RemoveIncomingIf removes the entries for which should returns true. It is
// asked about each before any is removed, and may not edit.
func (i *Instruction) RemoveIncomingIf(should func(k int) bool) error {
	if should == nil {
		return errNilFunc
	}
	c := i.context()
	if err := i.require(i.form() == opcodes.Phi, "incoming values"); err != nil {
		return err
	}
	var chosen []int
	for k := range i.NumIncoming() {
		if c.callbacks.ask(func() bool { return should(k) }) {
			chosen = append(chosen, k)
		}
	}
	return c.edit(func() {
		for _, k := range slices.Backward(chosen) {
			c.removePair(&i.n, 2*k)
		}
	})
}

// SingleValue returns the one value that all of a phi's entries have, apart
// from the phi itself, or nil. If there is only the phi itself, it is poison.
func (i *Instruction) SingleValue() Value {
	value, single := i.soleValue(false)
	if single && value == nil && i.NumIncoming() > 0 {
		return wrap(i.context().ConstPoison(i.Type()).node())
	}
	return value
}

// HasSingleValueOrUndef reports whether a phi has at most one value apart from itself, undef and poison.
func (i *Instruction) HasSingleValueOrUndef() bool {
	_, single := i.soleValue(true)
	return single && i.form() == opcodes.Phi
}

func (i *Instruction) soleValue(skipUndef bool) (sole Value, ok bool) {
	for value := range i.Incoming() {
		constant, isConstant := value.(*Constant)
		if value == Value(i) || value == sole || skipUndef && isConstant && constant.IsUndef() {
			continue
		}
		if sole != nil {
			return nil, false
		}
		sole = value
	}
	return sole, true
}

// IsComplete reports whether a phi has an entry for each predecessor of its block.
func (i *Instruction) IsComplete() bool {
	return i.form() == opcodes.Phi && i.Parent() != nil &&
		!slices.ContainsFunc(i.Parent().Predecessors(), func(b *Block) bool { return i.IncomingIndex(b) < 0 })
}
