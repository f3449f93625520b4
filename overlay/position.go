package overlay

import (
	"github.com/sbstore/sbstore/events"
	"github.com/sbstore/sbstore/internal/ir"
	"github.com/sbstore/sbstore/internal/ir/opcodes"
)

// Position is a place in a block: before an instruction, or at the end. Its
// Create methods are the builder. What is put there lands before that
// instruction, so a series of calls gives instructions in the order of the calls.
// A created instruction is unnamed, unless [Position.Named] says otherwise, and has the source location of that instruction.
type Position struct {
	block  *ir.Node // matters only if before is nil
	before *ir.Node // an instruction or a debug record
	name   string
}

// Named returns the same position, at which each created value gets a name. A name that is taken gets a number.
func (p Position) Named(name string) Position {
	p.name = name
	return p
}

// Before returns the position just before an instruction, wherever that moves.
func Before(i *Instruction) Position { return Position{before: i.node()} }

// After returns the position before what follows an instruction now.
func After(i *Instruction) Position {
	if i == nil || !isBlock(i.n.Parent()) || i.n.Erased() {
		return Before(i) // also invalid, and its error names i
	}
	return Position{block: i.n.Parent(), before: i.n.Next()}
}

// AtEnd returns the position after all that is in a block, its terminator included.
func AtEnd(b *Block) Position { return Position{block: b.node()} }

// AtStart returns the position before what is first in a block now, which is where a phi can go.
func AtStart(b *Block) Position {
	if b == nil {
		return Position{}
	}
	return Position{block: b.node(), before: b.n.First()}
}

// AfterPhis returns the first position in a block that is after its phis and its exception pad.
func AfterPhis(b *Block) Position {
	p := AtStart(b)
	for i := p.Instruction(); i != nil && leadsBlock(i.layout().Op); i = i.Next() {
		p = After(i)
	}
	return p
}

func leadsBlock(op *opcodes.Op) bool { return op.Form == opcodes.Phi || op.Is(opcodes.EHPad) }

// Block returns the block that the position is in, or nil.
func (p Position) Block() *Block {
	if p.before != nil {
		return asBlock(p.before.Parent())
	}
	return asBlock(p.block)
}

// Instruction returns the instruction that the position is before, or nil at the end of a block.
func (p Position) Instruction() *Instruction { return asInstruction(instructionFrom(p.before)) }

// resolve checks the position, and returns its block.
func (p Position) resolve() (*Context, *ir.Node, error) {
	anchor := p.before
	if anchor == nil {
		anchor = p.block
	}
	if anchor == nil {
		return nil, nil, misuse(ErrArgument, "the position is of a nil instruction or block")
	}
	c, block := contextOf(anchor), p.Block().node()
	if anchor.Erased() {
		return nil, nil, c.checkLive(anchor)
	}
	if block == nil {
		return nil, nil, misuse(ErrArgument, "%s is in no block, so nothing can go beside it", anchor)
	}
	return c, block, nil
}

// amongRecords returns the node that an instruction goes before. LLVM allows
// no debug record before a phi, or after a terminator.
func (p Position) amongRecords(block *ir.Node, op *opcodes.Op) *ir.Node {
	switch {
	case leadsBlock(op):
		return firstRecordBefore(block, p.before)
	case op.Is(opcodes.Terminator):
		return instructionFrom(p.before)
	}
	return p.before
}

// firstRecordBefore returns the first of the debug records just before n, or n. A nil n is the end of the block.
func firstRecordBefore(block, n *ir.Node) *ir.Node {
	previous := block.Last()
	if n != nil {
		previous = n.Prev()
	}
	for ; previous != nil && previous.Class() == events.DebugRecord; previous = previous.Prev() {
		n = previous
	}
	return n
}

// insert creates an instruction. It is part of an edit.
func (c *Context) insert(block, before *ir.Node, content ir.Content) *ir.Node {
	var n *ir.Node
	if len(content.Operands) == 2 {
		n = c.module.ReservePair()
	} else {
		n = c.module.Reserve(events.Values)
	}
	c.module.Create(n, events.Instruction, block, before, content)
	c.callbacks.created(n)
	return n
}
