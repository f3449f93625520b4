package split

import (
	"context"
	"errors"
	"slices"
	"sort"

	"github.com/sbstore/sbstore/events"
	"github.com/sbstore/sbstore/internal/ir"
	"github.com/sbstore/sbstore/internal/ir/asm"
	"github.com/sbstore/sbstore/internal/ir/verifier"
)

// Fault is what the verifier finds wrong with a choice.
type Fault struct {
	error
	// node is where it is, in the global owner. Near are the node's operands and its parent.
	node, owner *ir.Node
	near        []*ir.Node
}

// Faults verifies the whole module before the step and after it. Either may be nil.
func (s *Step) Faults() (before, after *Fault) {
	globals := slices.DeleteFunc(slices.Collect(s.module.Root().Children()), func(n *ir.Node) bool { return !n.IsGlobal() })
	return s.verify(s.None(), globals, true), s.verify(s.All(), globals, true)
}

// ChangesAreValid is the part of [Step.Faults] that [Grouping.Valid] relies on: it verifies only what the step changes.
func (s *Step) ChangesAreValid() bool {
	globals := s.changedBy(s.All())
	return s.verify(s.None(), globals, true) == nil && s.verify(s.All(), globals, true) == nil
}

// Shows reports whether a choice has one of the step's own [Step.Faults].
func (s *Step) Shows(set Set, fault *Fault) bool { return s.persists(set, fault, true) }

func (s *Step) persists(set Set, fault *Fault, asGiven bool) bool {
	found := s.verify(set, []*ir.Node{fault.owner}, asGiven)
	return found != nil && found.node == fault.node
}

func (s *Step) verify(set Set, globals []*ir.Node, asGiven bool) *Fault {
	defer s.module.Revert(s.apply(set, asGiven))
	v := verifier.New(s.module)
	for _, global := range globals {
		if !global.Live() || global.Shape().Text() == "" {
			continue
		}
		if problem, ok := errors.AsType[*verifier.Problem](v.Global(global)); ok {
			return &Fault{problem, problem.Node, global, append(problem.Node.AppendOperands(nil), problem.Node.Parent())}
		}
	}
	return nil
}

// owners returns the globals that a node is, or is in, on either side of the step.
func (c *change) owners() (globals []*ir.Node) {
	for _, v := range [...]*version{c.old, c.new} {
		if v != nil && v.function != nil {
			globals = append(globals, v.function)
		} else if v != nil && c.node.IsGlobal() {
			globals = append(globals, c.node)
		}
	}
	return globals
}

// changedBy returns the globals that a choice changes, and those with a changed global as an operand.
func (s *Step) changedBy(set Set) (globals []*ir.Node) {
	seen := map[*ir.Node]bool{}
	for _, c := range s.changes {
		usesChanged := func(n *ir.Node) bool { return n.IsGlobal() && set.has(s.at(n).rest) }
		if !slices.ContainsFunc(c.atoms, set.has) && (c.old == nil || !slices.ContainsFunc(c.old.Operands, usesChanged)) {
			continue
		}
		for _, global := range c.owners() {
			if !seen[global] {
				globals, seen[global] = append(globals, global), true
			}
		}
	}
	return globals
}

// Valid returns the groups with what they need, and whatever more it takes to
// pass the verifier. The step must have no [Step.Faults], so that all of it will do.
// That is also what it returns once ctx has ended.
func (g *Grouping) Valid(ctx context.Context, groups []int) Set {
	set := g.Closure(groups)
	for slices.Contains(set, false) {
		if ctx.Err() != nil {
			return g.step.All()
		}
		fault := g.step.verify(set, g.step.changedBy(set), false)
		if fault == nil {
			break
		}
		set = g.repair(set, fault)
	}
	return set
}

// Without returns the groups, but for the dropped ones and those that are not valid without them.
func (g *Grouping) Without(ctx context.Context, groups, dropped []int) []int {
	bringBack := func(groups ...int) bool {
		set := g.Valid(ctx, groups)
		return slices.ContainsFunc(dropped, func(group int) bool { return set.has(g.parts[g.groups[group]].atoms[0]) })
	}
	for groups = g.unlinked(groups, dropped); bringBack(groups...) && ctx.Err() == nil; {
		first := sort.Search(len(groups)-1, func(last int) bool { return bringBack(groups[:last+1]...) })
		groups = g.unlinked(groups, groups[first:first+1])
	}
	return groups
}

// repair adds an atom that takes a fault away, or helps to. It looks near the fault first.
func (g *Grouping) repair(set Set, fault *Fault) Set {
	inOwner := func(c *change) bool { return slices.Contains(c.owners(), fault.owner) }
	for _, isSuspect := range [...]func(*change) bool{
		func(c *change) bool { return c.node == fault.node || slices.Contains(fault.near, c.node) },
		func(c *change) bool {
			return inOwner(c) && (c.move != nil || c.class == events.Block || asm.IsTerminator(c.opcode()))
		},
		inOwner,
		func(*change) bool { return true },
	} {
		suspects := slices.DeleteFunc(slices.Clone(g.step.atoms), func(a *atom) bool { return set.has(a) || !isSuspect(a.of) })
		cures := func(last int) bool { return !g.step.persists(g.extend(set, suspects[:last+1]...), fault, false) }
		if len(suspects) > 0 && cures(len(suspects)-1) {
			return g.extend(set, suspects[sort.Search(len(suspects)-1, cures)])
		}
	}
	return g.step.All()
}
