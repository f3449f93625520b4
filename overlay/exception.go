package overlay

import (
	"github.com/sbstore/sbstore/internal/ir"
	"github.com/sbstore/sbstore/internal/ir/opcodes"
	"github.com/sbstore/sbstore/internal/ir/opinfo"
)

// NormalDest returns where an invoke goes on return.
func (i *Instruction) NormalDest() *Block { return i.successorIf(i.Opcode() == OpInvoke, 0) }

// SetNormalDest sets it.
func (i *Instruction) SetNormalDest(b *Block) error {
	return i.setSuccessorIf(i.Opcode() == OpInvoke, "normal destination", 0, b)
}

func (i *Instruction) mayUnwindToCaller() bool {
	return i.Opcode() == OpCleanupRet || i.Opcode() == OpCatchSwitch
}

// UnwindDest returns where an invoke, a cleanupret or a catchswitch unwinds to. It is nil for the caller.
func (i *Instruction) UnwindDest() *Block {
	if i.Opcode() == OpInvoke {
		return i.Successor(1)
	}
	return i.successorIf(i.mayUnwindToCaller() && i.layout().Field(opinfo.Optional) != "to caller", 0)
}

// SetUnwindDest sets it. For a cleanupret or a catchswitch, nil means the caller.
func (i *Instruction) SetUnwindDest(b *Block) error {
	if !i.mayUnwindToCaller() {
		return i.setSuccessorIf(i.Opcode() == OpInvoke, "unwind destination", 1, b)
	}
	text, holes := i.layout().With(opinfo.Optional, " "+spellUnwind(b)), i.n.NumOperands()
	switch had := i.UnwindDest() != nil; {
	case had && b != nil:
		return i.SetSuccessor(0, b)
	case had:
		return i.reshape(text, holes-1, 1)
	case b == nil:
		return i.context().checkLive(&i.n)
	}
	if err := firstError(i.context().checkLive(&i.n), i.context().checkOperand(b.node(), i.n.Function())); err != nil {
		return err
	}
	return i.reshape(text, holes, 0, b.node())
}

func spellUnwind(b *Block) string {
	if b == nil {
		return "to caller"
	}
	return label
}

// LandingPad returns the landingpad that an invoke unwinds to, or nil.
func (i *Instruction) LandingPad() *Instruction {
	dest := i.successorIf(i.Opcode() == OpInvoke, 1)
	if dest == nil {
		return nil
	}
	pad := dest.First()
	for pad != nil && pad.form() == opcodes.Phi {
		pad = pad.Next()
	}
	if pad == nil || pad.form() != opcodes.LandingPad {
		return nil
	}
	return pad
}

// IsCleanup reports whether a landingpad is a cleanup.
func (i *Instruction) IsCleanup() bool { return i.layout().Field(opinfo.Cleanup) != "" }

// SetCleanup sets it.
func (i *Instruction) SetCleanup(on bool) error {
	return i.changeField(i.form() == opcodes.LandingPad, "cleanup mark", opinfo.Cleanup, when(on, continued+"cleanup"))
}

// Clauses returns those of a landingpad.
func (i *Instruction) Clauses() []Value { return i.operands(0, len(i.layout().Filters)) }

// IsFilter reports whether a landingpad's k'th clause is a filter.
func (i *Instruction) IsFilter(k int) bool { return at(i.layout().Filters, k) }

// IsCatch reports whether a landingpad's k'th clause is a catch.
func (i *Instruction) IsCatch(k int) bool {
	return k >= 0 && k < len(i.layout().Filters) && !i.IsFilter(k)
}

func (i *Instruction) padRole() role {
	return role{"pad", map[opcodes.Form]int{opcodes.FuncletPad: i.NumArgs(), opcodes.CatchSwitch: 0, opcodes.PadReturn: 0}}
}

// ParentPad returns the pad that a catchpad, a cleanuppad or a catchswitch is
// within, which may be the token none, or that a catchret or a cleanupret leaves.
func (i *Instruction) ParentPad() Value { return i.get(i.padRole()) }

// SetParentPad sets it.
func (i *Instruction) SetParentPad(pad Value) error {
	role := i.padRole()
	if index, ok := role.at[i.form()]; ok && i.checkSet(index, nodeOf(pad)) == nil {
		if err := i.checkChange(i.n.Shape().Text(), 0, 1, pad.node()); err != nil {
			return err
		}
	}
	return i.set(role, pad)
}

// Handlers returns those of a catchswitch.
func (i *Instruction) Handlers() []*Block {
	if i.form() != opcodes.CatchSwitch {
		return nil
	} else if i.UnwindDest() != nil {
		return i.Successors()[1:]
	}
	return i.Successors()
}

// AddHandler adds a last handler to a catchswitch.
func (i *Instruction) AddHandler(b *Block) error {
	if err := firstError(i.require(i.form() == opcodes.CatchSwitch, "handlers"), i.context().checkOperand(b.node(), i.n.Function())); err != nil {
		return err
	}
	count := len(i.Handlers())
	return i.reshape(i.layout().With(opinfo.Handlers, when(count > 0, ", ")+label), 1+count, 0, b.node())
}

// The pieces of shapes, as package asm reads them.
const (
	result    = ir.OwnName + " = "
	label     = "label " + ir.Hole
	continued = "\n          "
)
