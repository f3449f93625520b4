package overlay

import (
	"github.com/sbstore/sbstore/events"
	"github.com/sbstore/sbstore/internal/ir"
	"github.com/sbstore/sbstore/internal/ir/cfg"
	"github.com/sbstore/sbstore/internal/ir/opcodes"
)

// maxGraphs bounds the memory that a pass over many functions leaves behind.
const maxGraphs = 64

// graphOf returns a function's control flow as it is now. It is kept until an edit or a revert may have changed it.
func (c *Context) graphOf(function *ir.Node) *cfg.Graph {
	g := c.graphs[function]
	if g == nil {
		if c.graphs == nil || len(c.graphs) >= maxGraphs {
			c.graphs = map[*ir.Node]*cfg.Graph{}
		}
		g = cfg.New(c.layouts, function)
		c.graphs[function] = g
		c.updateObserver()
	}
	return g
}

// dropStaleGraph is called before and after each change, since only one of the two may find the node in its function.
func (c *Context) dropStaleGraph(change ir.Change) {
	n := change.Node
	if len(c.graphs) == 0 || change.Kind == events.Rename || change.Kind == events.Attach {
		return
	}
	switch n.Class() {
	case events.Block, events.Function:
	case events.Instruction:
		if !c.layouts.IsTerminator(n) && instructionFrom(n.Next()) != nil {
			return
		}
	default:
		return
	}
	delete(c.graphs, n.Function())
	if len(c.graphs) == 0 {
		c.updateObserver()
	}
}

// inGraph returns the block in its function's graph. Both are nil once it is erased.
func (b *Block) inGraph() (*cfg.Graph, *cfg.Block) {
	if b == nil || b.n.Erased() {
		return nil, nil
	}
	g := b.context().graphOf(b.n.Parent())
	return g, g.Find(&b.n)
}

func blocksOf(list []*cfg.Block) []*Block {
	return convert(list, func(b *cfg.Block) *Block { return asBlock(b.Node) })
}

// ReversePostorder returns the blocks that the entry reaches, each before its successors except along a back edge.
//
// Like all that is said of dominators and loops, it is about the function as it is now. The
// first question after an edit or a revert of a block or a terminator costs a walk of the blocks.
func (f *Function) ReversePostorder() []*Block {
	if f.n.Erased() {
		return nil
	}
	return blocksOf(f.context().graphOf(&f.n).ReversePostorder)
}

// IsReachable reports whether a path leads from the entry to the block.
func (b *Block) IsReachable() bool {
	_, self := b.inGraph()
	return self != nil && self.IsReachable()
}

// ImmediateDominator returns the block's parent in the dominator tree. It is nil for the entry and for an unreachable block.
func (b *Block) ImmediateDominator() *Block {
	if _, self := b.inGraph(); self != nil && self.IDom != nil {
		return asBlock(self.IDom.Node)
	}
	return nil
}

// DominatorChildren returns the blocks whose immediate dominator is b.
func (b *Block) DominatorChildren() []*Block {
	if _, self := b.inGraph(); self != nil {
		return blocksOf(self.Children)
	}
	return nil
}

// Dominates reports whether b is on every path from the entry to another block
// of its function. As in LLVM, that holds for b itself and for any unreachable block.
func (b *Block) Dominates(other *Block) bool {
	g, self := b.inGraph()
	return self != nil && g.Find(other.node()) != nil && self.Dominates(g.Find(other.node()))
}

// Dominates reports whether the instruction's value may stand in a use. That of
// a phi is at the end of the incoming block, and an invoke has a value only past its normal edge.
func (i *Instruction) Dominates(use Use) bool {
	user, ok := use.User().(*Instruction)
	g, home := i.Parent().inGraph()
	if !ok || home == nil || g.Find(user.n.Parent()) == nil {
		return false
	}
	at := g.Find(user.n.Parent())
	if user.form() == opcodes.Phi {
		from := g.Find(user.IncomingBlock(use.index).node())
		return from != nil && g.ReachesEdge(&i.n, from, at)
	}
	if at == home && at.IsReachable() {
		return i.ComesBefore(user)
	}
	return g.Reaches(&i.n, at)
}
