package overlay

import (
	"iter"
	"slices"

	"github.com/sbstore/sbstore/events"
	"github.com/sbstore/sbstore/internal/ir"
	"github.com/sbstore/sbstore/internal/ir/opcodes"
)

// Block is a basic block. Its uses are those by terminators and blockaddress
// constants; a phi's mention of it is not one.
type Block struct{ value }

// Parent returns the block's function, or nil once it is erased.
func (b *Block) Parent() *Function { return asFunction(b.n.Parent()) }

// Next returns the block after b in its function, or nil.
func (b *Block) Next() *Block { return asBlock(seek(b.n.Next(), events.Block, (*ir.Node).Next)) }

// Prev returns the block before b in its function, or nil.
func (b *Block) Prev() *Block { return asBlock(seek(b.n.Prev(), events.Block, (*ir.Node).Prev)) }

// First returns the first instruction, or nil.
func (b *Block) First() *Instruction { return asInstruction(instructionFrom(b.n.First())) }

// Last returns the last instruction, or nil.
func (b *Block) Last() *Instruction { return asInstruction(instructionUpTo(b.n.Last())) }

// Debug records lie between the instructions of a block. They are not values, so the API skips them.

func instructionFrom(n *ir.Node) *ir.Node { return seek(n, events.Instruction, (*ir.Node).Next) }
func instructionUpTo(n *ir.Node) *ir.Node { return seek(n, events.Instruction, (*ir.Node).Prev) }

// Terminator returns the last instruction if it is a terminator, or else nil.
func (b *Block) Terminator() *Instruction {
	if last := b.Last(); last != nil && last.IsTerminator() {
		return last
	}
	return nil
}

// Instructions yields the instructions that the block has when the loop starts,
// except those that have left it by their turn. So the loop may erase, move or
// create any instruction, and does not visit those that it creates.
func (b *Block) Instructions() iter.Seq[*Instruction] {
	return members(&b.n, asInstruction, false, events.Instruction)
}

// Backward is [Block.Instructions] from last to first.
func (b *Block) Backward() iter.Seq[*Instruction] {
	return members(&b.n, asInstruction, true, events.Instruction)
}

// Phis returns the phis at the start of the block.
func (b *Block) Phis() []*Instruction {
	var phis []*Instruction
	for i := b.First(); i != nil && i.form() == opcodes.Phi; i = i.Next() {
		phis = append(phis, i)
	}
	return phis
}

// Successors returns those of the terminator.
func (b *Block) Successors() []*Block {
	if terminator := b.Terminator(); terminator != nil {
		return terminator.Successors()
	}
	return nil
}

// Predecessors returns the blocks that branch to b, once for each edge, in the order of its uses.
func (b *Block) Predecessors() []*Block {
	var list []*Block
	for user := range b.Users() {
		if i, ok := user.(*Instruction); ok && i.IsTerminator() && i.Parent() != nil {
			list = append(list, i.Parent())
		}
	}
	return list
}

// SetName names the block, or makes it unnamed. A name that is taken gets a number.
func (b *Block) SetName(name string) error { return b.rename(name) }

// MoveBefore puts b just before another block of its function.
func (b *Block) MoveBefore(other *Block) error {
	return b.moveBeside(other, func(n *ir.Node) *ir.Node { return n })
}

// MoveAfter puts b just after another block of its function.
func (b *Block) MoveAfter(other *Block) error { return b.moveBeside(other, (*ir.Node).Next) }

func (b *Block) moveBeside(other *Block, before func(*ir.Node) *ir.Node) error {
	c, function := b.context(), b.n.Parent()
	if err := firstError(c.checkLive(&b.n), c.checkOperand(other.node(), function)); err != nil {
		return err
	}
	return c.edit(func() { c.module.Move(&b.n, function, before(other.node())) })
}

// SplitBefore moves an instruction of b, and all after it, to a new block that
// follows b. B gets a branch to that block, and the phis of the successors name it.
// As in LLVM, the debug records just before the instruction stay in b.
func (b *Block) SplitBefore(first *Instruction, name string) (*Block, error) {
	c := b.context()
	if err := firstError(c.checkLive(&b.n), c.checkLive(first.node()), checkName(name)); err != nil {
		return nil, err
	}
	if first.Parent() != b {
		return nil, misuse(ErrArgument, "%s is not in %s", first.node(), &b.n)
	}
	if leadsBlock(first.layout().Op) {
		return nil, misuse(ErrArgument, "%s must stay at the start of its block; split after it", first.node())
	}
	var tail *ir.Node
	err := c.edit(func() {
		successors := map[*ir.Node]bool{}
		for _, successor := range b.Successors() {
			successors[successor.node()] = true
		}
		tail = c.createBlock(b.n.Parent(), b.n.Next(), name)
		c.moveRest(first.node(), tail)
		for _, h := range c.phiMentions(&b.n) {
			if successors[h.user.Parent()] {
				c.module.SetOperand(h.user, h.index, tail)
			}
		}
		branch := ir.Content{Shape: c.module.Shape("br " + label), Operands: []*ir.Node{tail}, Attachments: Before(first).location(tail)}
		c.insert(&b.n, nil, branch)
	})
	if err != nil {
		return nil, err
	}
	return asBlock(tail), nil
}

// MergeIntoPredecessor undoes a split. The block's one use must be a br without a
// condition, in another block. Its instructions take the place of that br, each of
// its phis gives way to its one value, and the block is erased.
func (b *Block) MergeIntoPredecessor() error {
	c, block := b.context(), &b.n
	if err := c.checkLive(block); err != nil {
		return err
	}
	from := b.Predecessors()
	if len(from) != 1 || from[0] == b || from[0].Last().Opcode() != OpBr || from[0].Last().IsConditional() ||
		from[0].Last().Successor(0) != b {
		return misuse(ErrArgument, "%s is not reached by one br alone, from another block and without a condition", block)
	}
	for _, h := range appendHoles(nil, block) {
		if isHeldByMetadata(h) {
			return inUse(block, h.user)
		}
	}
	return c.edit(func() {
		for _, phi := range b.Phis() {
			value := nodeOf(phi.IncomingValueFor(from[0]))
			if value == nil || value == phi.node() {
				value = c.poison(phi.Type().inner())
			}
			c.fillAll(appendHoles(nil, phi.node()), value, nil)
			c.erase(phi.node())
		}
		c.erase(from[0].Last().node())
		c.moveRest(block.First(), from[0].node())
		c.fillAll(c.phiMentions(block), from[0].node(), nil)
		c.module.Erase(block, nil)
	})
}

// moveRest moves n and its later siblings to the end of a block.
func (c *Context) moveRest(n, block *ir.Node) {
	for n != nil {
		next := n.Next()
		if n.Class() == events.Instruction {
			c.callbacks.moving(n, Position{block: block})
		}
		c.module.Move(n, block, nil)
		n = next
	}
}

// phiMentions returns the holes of phis that name a block, in the order of uses.
func (c *Context) phiMentions(block *ir.Node) []hole {
	return slices.DeleteFunc(appendHoles(nil, block), func(h hole) bool { return c.layouts.Of(h.user).Op.Form != opcodes.Phi })
}

// EraseFromParent erases the block with its instructions, and takes its entries
// out of phis. Nothing outside the block may use it or its instructions. To
// erase blocks that use each other, first call DropAllReferences on their instructions.
func (b *Block) EraseFromParent() error {
	c, block := b.context(), &b.n
	if err := c.checkLive(block); err != nil {
		return err
	}
	inside := func(user *ir.Node) bool { return user.Parent() == block }
	for _, n := range append(slices.Collect(block.Children()), block) {
		for _, h := range appendHoles(nil, n) {
			leaves := inside(h.user) || c.layouts.Of(h.user).Op.Form == opcodes.Phi && c.incomingBlockAt(h) == block
			if !leaves && (c.isUse(h) || n == block && isHeldByMetadata(h)) {
				return inUse(n, h.user)
			}
		}
	}
	return c.edit(func() {
		for _, h := range c.phiMentions(block) {
			if !inside(h.user) {
				c.removePair(h.user, h.index-1)
			}
		}
		for i := range b.Backward() {
			c.erase(i.node())
		}
		c.module.Erase(block, nil)
	})
}

// isHeldByMetadata reports whether a hole is in metadata that is in use, which can hold a blockaddress.
func isHeldByMetadata(h hole) bool {
	return h.user.Class() == events.Metadata || h.user.Class() == events.Constant && h.user.FirstUse() != nil
}

// incomingBlockAt returns the block of the entry that a phi's hole is part of.
func (c *Context) incomingBlockAt(h hole) *ir.Node { return h.user.Operand(h.index | 1) }

// removePair takes an entry out of a phi or a switch. As in LLVM, the last one fills the gap.
func (c *Context) removePair(n *ir.Node, first int) {
	last := n.NumOperands() - 2
	c.module.SetOperand(n, first, n.Operand(last))
	c.module.SetOperand(n, first+1, n.Operand(last+1))
	c.module.Reshape(n, n.Shape(), last, 2, nil)
}
