// Package cfg finds a function's control flow, dominator tree and loops, as of one moment.
package cfg

import (
	"slices"

	"github.com/sbstore/sbstore/events"
	"github.com/sbstore/sbstore/internal/ir"
	"github.com/sbstore/sbstore/internal/ir/opinfo"
)

// Graph is a function's control flow, with its dominator tree.
type Graph struct {
	// Blocks is in the order of the text, and ReversePostorder has those that the entry reaches.
	Blocks, ReversePostorder []*Block

	byNode     map[*ir.Node]*Block
	loopsFound bool
	outermost  []*Loop
}

// Block is a basic block in a [Graph].
type Block struct {
	Node *ir.Node
	// Preds and Succs have an entry for each edge.
	Preds, Succs []*Block
	// IDom is nil for the entry, and for a block that is not reachable.
	IDom *Block
	// Children are the blocks whose IDom it is, in reverse postorder.
	Children []*Block

	postorder    int // from 1; zero if unreachable
	enter, leave int // the range of numbers of the blocks that it dominates
	loop         *Loop
}

// New returns the graph of a function. A block that does not end in a terminator has no successors.
func New(layouts *opinfo.Table, function *ir.Node) *Graph {
	g := &Graph{byNode: map[*ir.Node]*Block{}}
	for n := range function.Children() {
		if n.Class() == events.Block {
			b := &Block{Node: n}
			g.byNode[n], g.Blocks = b, append(g.Blocks, b)
		}
	}
	for _, from := range g.Blocks {
		last := from.Node.Last()
		for last != nil && last.Class() != events.Instruction {
			last = last.Prev()
		}
		if last == nil {
			continue
		}
		for _, at := range layouts.Of(last).Successors(last) {
			if to := g.byNode[last.Operand(at)]; to != nil {
				from.Succs, to.Preds = append(from.Succs, to), append(to.Preds, from)
			}
		}
	}
	if len(g.Blocks) > 0 {
		g.visit(g.Blocks[0])
		slices.Reverse(g.ReversePostorder)
		g.findDominators()
	}
	return g
}

// Find returns the block of a node, or nil if the function has no such block.
func (g *Graph) Find(block *ir.Node) *Block { return g.byNode[block] }

func (g *Graph) visit(b *Block) {
	b.postorder = -1
	for _, next := range b.Succs {
		if next.postorder == 0 {
			g.visit(next)
		}
	}
	g.ReversePostorder = append(g.ReversePostorder, b)
	b.postorder = len(g.ReversePostorder)
}

// findDominators iterates to a fixed point in reverse postorder, after Cooper, Harvey and Kennedy.
func (g *Graph) findDominators() {
	entry, rest := g.ReversePostorder[0], g.ReversePostorder[1:]
	entry.IDom = entry
	for changed := true; changed; {
		changed = false
		for _, b := range rest {
			if idom := commonDominator(b.Preds); idom != b.IDom {
				b.IDom, changed = idom, true
			}
		}
	}
	entry.IDom = nil

	descendants := make([]int, len(rest)+2) // by postorder
	for _, b := range slices.Backward(rest) {
		descendants[b.IDom.postorder] += descendants[b.postorder] + 1
	}
	entry.leave = 1
	for _, b := range rest {
		b.enter, b.leave = b.IDom.leave, b.IDom.leave+1
		b.IDom.leave += descendants[b.postorder] + 1
		b.IDom.Children = append(b.IDom.Children, b)
	}
}

// commonDominator leaves out the blocks that have no dominator yet.
func commonDominator(blocks []*Block) (common *Block) {
	for _, b := range blocks {
		if common == nil && b.IDom != nil {
			common = b
		}
		for b.IDom != nil && b != common {
			if b.postorder < common.postorder {
				b = b.IDom
			} else {
				common = common.IDom
			}
		}
	}
	return common
}

// IsReachable reports whether a path leads from the entry to b.
func (b *Block) IsReachable() bool { return b.postorder != 0 }

// Dominates reports whether b is on every path from the entry to other. As in LLVM, that holds if there is none.
func (b *Block) Dominates(other *Block) bool {
	return !other.IsReachable() || b.IsReachable() && b.enter <= other.enter && other.enter < b.leave
}

// Reaches reports whether an instruction has run by the end of b. The value of an invoke exists only past its normal edge.
func (g *Graph) Reaches(def *ir.Node, b *Block) bool {
	home := g.byNode[def.Parent()]
	if def.Shape().Opcode() != "invoke" || !b.IsReachable() || len(home.Succs) == 0 {
		return home.Dominates(b)
	}
	normal := home.Succs[0]
	return normal.Dominates(b) && !slices.ContainsFunc(normal.Preds, func(p *Block) bool { return p != home && !normal.Dominates(p) })
}

// ReachesEdge is [Graph.Reaches] for the edge that an entry of a phi stands for.
func (g *Graph) ReachesEdge(def *ir.Node, from, to *Block) bool {
	return def == from.Node.Last() && len(from.Succs) > 0 && from.Succs[0] == to || g.Reaches(def, from)
}
