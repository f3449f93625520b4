package diff

import (
	"github.com/sbstore/sbstore/events"
	"github.com/sbstore/sbstore/internal/history"
	"github.com/sbstore/sbstore/internal/ir"
	"github.com/sbstore/sbstore/internal/ir/match"
)

// relation says what lies between two states, which decides how far nodes with different IDs are paired.
type relation uint8

const (
	// oneStep pairs only a function that was remade under its old name, and its arguments. All else is as the events say.
	oneStep relation = iota
	// severalSteps also pairs an instruction that was remade in its block just as it was.
	severalSteps
	// twoBranches pairs all that both branches made, metadata and attribute groups included.
	twoBranches
)

func relationOf(h *history.History, from, to history.Point) relation {
	early, late := min(from.Step, to.Step), max(from.Step, to.Step)
	line := h.Line(late)
	switch {
	case !line.Contains(early):
		return twoBranches
	case line.Index(late)-line.Index(early) > 1:
		return severalSteps
	}
	return oneStep
}

// metadataDepth is how far the metadata that one branch made is followed. It bounds a chain of inlined calls.
const metadataDepth = 32

// newHasher hashes what only this side has by its content. The pages that the two sides differ in must be loaded.
func (s *side) newHasher() *match.Hasher {
	return &match.Hasher{Depth: metadataDepth, Known: func(n *ir.Node) (match.Hash, bool) {
		return match.Hash(s.sharedID(n)), n.Class() == 0 || s.counterpart(n) != nil
	}}
}

func (c *comparison) pair(old, new *ir.Node) { c.old.paired[old], c.new.paired[new] = new, old }

func (c *comparison) pairTopLevel() {
	key := func(s *side, n *ir.Node) (_ match.Hash, ok bool) {
		switch {
		case s.counterpart(n) != nil || n.Class() != events.Function && c.relation == oneStep:
			return 0, false
		case n.Name() != "":
			return match.HashOf(n.Name()).With(match.Hash(n.Class())), true
		}
		return new(match.Hasher).Content(n), c.relation != oneStep
	}
	waiting := map[match.Hash][]*ir.Node{}
	for n := range c.old.state.Module.Root().Children() {
		if k, ok := key(&c.old, n); ok {
			waiting[k] = append(waiting[k], n)
		}
	}
	for n := range c.new.state.Module.Root().Children() {
		if k, ok := key(&c.new, n); ok && len(waiting[k]) > 0 {
			c.pair(waiting[k][0], n)
			waiting[k] = waiting[k][1:]
		}
	}
}

func (c *comparison) pairBodies(f functionPair) {
	if f.old == nil || f.new == nil || f.old.IsMachine() != f.new.IsMachine() || c.relation == oneStep && f.old.ID() == f.new.ID() {
		return
	}
	sameArity := countArguments(f.old) == countArguments(f.new)
	for _, p := range match.Functions(f.old, f.new, match.Options{Known: c.old.counterpart}) {
		if c.old.counterpart(p.A) != nil || c.new.counterpart(p.B) != nil {
			continue
		}
		sure := p.Confidence >= match.Likely
		if c.relation == twoBranches || p.A.Class() == events.Argument && (sure || sameArity) ||
			c.relation == severalSteps && sure && p.A.Class() != events.Block && c.old.counterpart(p.A.Parent()) == p.B.Parent() {
			c.pair(p.A, p.B)
		}
	}
}

func countArguments(function *ir.Node) (count int) {
	for n := range function.Children() {
		if n.Class() == events.Argument {
			count++
		}
	}
	return count
}
