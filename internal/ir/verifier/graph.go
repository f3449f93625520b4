package verifier

import (
	"github.com/sbstore/sbstore/events"
	"github.com/sbstore/sbstore/internal/ir"
	"github.com/sbstore/sbstore/internal/ir/cfg"
	"github.com/sbstore/sbstore/internal/ir/opcodes"
	"github.com/sbstore/sbstore/internal/ir/opinfo"
	"github.com/sbstore/sbstore/internal/ir/types"
)

// graph is the control flow of the function that is being checked.
type graph struct {
	Verifier
	*cfg.Graph
}

func (g *graph) check() *Problem {
	if entry := g.Blocks[0]; len(entry.Preds) > 0 {
		return problem(entry.Preds[0].Node.Last(), "it branches to the entry block")
	}
	for _, b := range g.Blocks {
		if p := g.checkEdges(b); p != nil {
			return p
		}
		earlier := map[*ir.Node]bool{}
		for n := range b.Node.Children() {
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
	if first := v.firstNonPhi(g.Blocks[0].Node); v.Of(first).Op.Is(opcodes.EHPad) {
		return problem(first, "an exception pad cannot be in the entry block")
	}
	var agreed *types.Type
	for _, b := range g.Blocks {
		for _, n := range [...]*ir.Node{v.firstNonPhi(b.Node), b.Node.Last()} {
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
func (g *graph) checkEdges(b *cfg.Block) *Problem {
	last := b.Node.Last()
	l := g.Of(last)
	for k, next := range b.Succs {
		first := g.firstNonPhi(next.Node)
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
			return problem(last, "successor %d cannot be %s, which starts with a %s", k, next.Node, first.Shape().Opcode())
		}
	}
	return nil
}

func (g *graph) checkUses(b *cfg.Block, n *ir.Node, earlier map[*ir.Node]bool) *Problem {
	l := g.Of(n)
	if l.Op.Form == opcodes.Phi {
		return g.checkPhi(b, n)
	}
	for i := range n.NumOperands() {
		def := n.Operand(i)
		if def.Class() != events.Instruction || l.OperandAt(i) == opinfo.NoOperand || !b.IsReachable() {
			continue
		}
		if def.Parent() == b.Node && !earlier[def] || !g.Reaches(def, b) {
			return problem(n, "%s does not dominate this use", def)
		}
	}
	return nil
}

func (g *graph) checkPhi(b *cfg.Block, phi *ir.Node) *Problem {
	edges, values := map[*ir.Node]int{}, map[*ir.Node]*ir.Node{}
	for _, pred := range b.Preds {
		edges[pred.Node]++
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
		if value.Class() == events.Instruction && !g.ReachesEdge(value, g.Find(from), b) {
			return problem(phi, "%s does not dominate the end of %s", value, from)
		}
	}
	for _, pred := range b.Preds {
		if edges[pred.Node] > 0 {
			return problem(phi, "it lacks an entry for the predecessor %s", pred.Node)
		}
	}
	return nil
}
