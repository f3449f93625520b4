package verifier

import (
	"slices"

	"github.com/sbstore/sbstore/events"
	"github.com/sbstore/sbstore/internal/ir"
	"github.com/sbstore/sbstore/internal/ir/opcodes"
	"github.com/sbstore/sbstore/internal/ir/opinfo"
	"github.com/sbstore/sbstore/internal/ir/types"
)

// graph is a function's control flow, with its dominator tree.
type graph struct {
	Verifier
	blocks  []*vertex // in the order of the text
	byBlock map[*ir.Node]*vertex
}

type vertex struct {
	block        *ir.Node
	preds, succs []*vertex // one for each edge
	postorder    int       // from 1; zero if unreachable
	idom         *vertex
	enter, leave int // the range of numbers of the blocks that it dominates
}

func (v Verifier) newGraph(function *ir.Node) *graph {
	g := &graph{Verifier: v, byBlock: map[*ir.Node]*vertex{}}
	for n := range function.Children() {
		if n.Class() == events.Block {
			g.byBlock[n] = &vertex{block: n}
			g.blocks = append(g.blocks, g.byBlock[n])
		}
	}
	for _, from := range g.blocks {
		last := from.block.Last()
		for _, at := range v.Of(last).Successors(last) {
			if to := g.byBlock[last.Operand(at)]; to != nil {
				from.succs, to.preds = append(from.succs, to), append(to.preds, from)
			}
		}
	}
	return g
}

// findDominators iterates to a fixed point in reverse postorder, after Cooper, Harvey and Kennedy.
func (g *graph) findDominators() {
	var order []*vertex
	var visit func(*vertex)
	visit = func(b *vertex) {
		b.postorder = -1
		for _, next := range b.succs {
			if next.postorder == 0 {
				visit(next)
			}
		}
		order = append(order, b)
		b.postorder = len(order)
	}
	entry := g.blocks[0]
	visit(entry)
	slices.Reverse(order)
	entry.idom = entry
	for changed := true; changed; {
		changed = false
		for _, b := range order[1:] {
			if idom := commonDominator(b.preds); idom != b.idom {
				b.idom, changed = idom, true
			}
		}
	}
	numberTree(order)
}

func commonDominator(blocks []*vertex) (common *vertex) {
	for _, b := range blocks {
		if common == nil && b.idom != nil {
			common = b
		}
		for b.idom != nil && b != common {
			if b.postorder < common.postorder {
				b = b.idom
			} else {
				common = common.idom
			}
		}
	}
	return common
}

// numberTree takes the blocks in an order that has each after its dominator.
func numberTree(order []*vertex) {
	size := make([]int, len(order)+1)
	for _, b := range slices.Backward(order[1:]) {
		size[b.idom.postorder] += size[b.postorder] + 1
	}
	order[0].leave = 1
	for _, b := range order[1:] {
		b.enter, b.leave = b.idom.leave, b.idom.leave+1
		b.idom.leave += size[b.postorder] + 1
	}
}

// dominates holds for any unreachable b, as in LLVM.
func (a *vertex) dominates(b *vertex) bool {
	return b.postorder == 0 || a.postorder != 0 && a.enter <= b.enter && b.enter < a.leave
}

func (g *graph) check() *Problem {
	if entry := g.blocks[0]; len(entry.preds) > 0 {
		return problem(entry.preds[0].block.Last(), "it branches to the entry block")
	}
	g.findDominators()
	for _, b := range g.blocks {
		if p := g.checkEdges(b); p != nil {
			return p
		}
		earlier := map[*ir.Node]bool{}
		for n := range b.block.Children() {
			if p := g.checkUses(b, n, earlier); p != nil {
				return p
			}
			earlier[n] = true
		}
	}
	return nil
}

// exceptions checks that the entry is no pad, and that landingpads and resumes agree on one type.
func (v Verifier) exceptions(g *graph) *Problem {
	if first := v.firstNonPhi(g.blocks[0].block); v.Of(first).Op.Is(opcodes.EHPad) {
		return problem(first, "an exception pad cannot be in the entry block")
	}
	var agreed *types.Type
	for _, b := range g.blocks {
		for _, n := range [...]*ir.Node{v.firstNonPhi(b.block), b.block.Last()} {
			l := v.Of(n)
			typ := l.Result
			if l.Op.Form == opcodes.Resume {
				typ = l.TypeAt(0)
			} else if l.Op.Form != opcodes.LandingPad {
				continue
			}
			if agreed != nil && typ != agreed {
				return problem(n, "the function's other exceptions are %s", agreed)
			}
			agreed = typ
		}
	}
	return nil
}

// checkEdges checks that each edge from b leads to an exception pad if, and only if, it is meant to.
func (g *graph) checkEdges(b *vertex) *Problem {
	last := b.block.Last()
	l := g.Of(last)
	for k, next := range b.succs {
		first := g.firstNonPhi(next.block)
		pad, fits := g.Of(first).Op, l.Op.Form == opcodes.Unknown
		switch {
		case l.Op.Name == "invoke" && k == 1:
			fits = pad.Is(opcodes.EHPad) && pad.Name != "catchpad"
		case l.Op.Name == "cleanupret", l.Op.Name == "catchswitch" && k == 0 && l.Field(opinfo.Optional) != "to caller":
			fits = pad.Name == "cleanuppad" || pad.Name == "catchswitch"
		case l.Op.Name == "catchswitch":
			fits = pad.Name == "catchpad" && first.Operand(0) == last
		case !pad.Is(opcodes.EHPad):
			fits = true
		}
		if !fits {
			return problem(last, "successor %d cannot be %s, which starts with a %s", k, next.block, first.Shape().Opcode())
		}
	}
	return nil
}

func (g *graph) checkUses(b *vertex, n *ir.Node, earlier map[*ir.Node]bool) *Problem {
	l := g.Of(n)
	if l.Op.Form == opcodes.Phi {
		return g.checkPhi(b, n)
	}
	for i := range n.NumOperands() {
		def := n.Operand(i)
		if def.Class() != events.Instruction || l.OperandAt(i) == opinfo.NoOperand || b.postorder == 0 {
			continue
		}
		if def.Parent() == b.block && !earlier[def] || !g.reaches(def, b) {
			return problem(n, "%s does not dominate this use", def)
		}
	}
	return nil
}

// reaches reports whether def has run by the end of b. The value of an invoke exists only past its normal edge.
func (g *graph) reaches(def *ir.Node, b *vertex) bool {
	home := g.byBlock[def.Parent()]
	if g.Of(def).Op.Name != "invoke" || b.postorder == 0 || len(home.succs) == 0 {
		return home.dominates(b)
	}
	normal := home.succs[0]
	return normal.dominates(b) && !slices.ContainsFunc(normal.preds, func(p *vertex) bool { return p != home && !normal.dominates(p) })
}

func (g *graph) checkPhi(b *vertex, phi *ir.Node) *Problem {
	edges, values := map[*ir.Node]int{}, map[*ir.Node]*ir.Node{}
	for _, pred := range b.preds {
		edges[pred.block]++
	}
	for i := 0; i < phi.NumOperands(); i += 2 {
		value, from := phi.Operand(i), phi.Operand(i+1)
		edges[from]--
		if edges[from] < 0 {
			return problem(phi, "it has an entry for %s, which no edge is left to match", from)
		}
		if other := values[from]; other != nil && g.constants.Canonical(other) != g.constants.Canonical(value) {
			return problem(phi, "it has two different values for %s", from)
		}
		values[from] = value
		pred := g.byBlock[from]
		onNormalEdge := value == from.Last() && pred.succs[0] == b
		if value.Class() == events.Instruction && !onNormalEdge && !g.reaches(value, pred) {
			return problem(phi, "%s does not dominate the end of %s", value, from)
		}
	}
	for _, pred := range b.preds {
		if edges[pred.block] > 0 {
			return problem(phi, "it lacks an entry for the predecessor %s", pred.block)
		}
	}
	return nil
}
