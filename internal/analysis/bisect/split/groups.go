package split

import (
	"slices"

	"github.com/sbstore/sbstore/events"
)

// Grouping is one way to divide a step into groups. They are numbered from zero,
// each after those that it needs. What only serves others is in no group of its
// own: a new value comes with its first use, and an old one goes with its last.
type Grouping struct {
	step *Step
	// parts are the atoms that all lead to one another, each after those that it leads to.
	parts  []part
	partOf []int // by atom
	groups []int // the parts that are groups
}

type part struct {
	atoms []*atom
	links []int // other parts
	// leftover is set for erasures of values that are dead once the links are applied.
	leftover bool
}

// Fine groups only what is invalid apart.
func (s *Step) Fine() *Grouping { return s.group(func(a *atom) []*atom { return a.needs }) }

// Coarse also keeps together what seems to be one rewrite.
func (s *Step) Coarse() *Grouping {
	return s.group(func(a *atom) []*atom { return slices.Concat(a.needs, a.wants) })
}

func (s *Step) group(links func(*atom) []*atom) *Grouping {
	g := &Grouping{step: s}
	g.findParts(links)
	used := make([]bool, len(g.parts))
	for i := range g.parts {
		p := &g.parts[i]
		for _, a := range p.atoms {
			for _, other := range links(a) {
				if j := g.partOf[other.index]; j != i {
					p.links, used[j] = append(p.links, j), true
				}
			}
		}
		p.leftover = len(p.links) > 0 && p.all(func(a *atom) bool {
			return a.kind == events.Erase && a.of.class == events.Instruction && a.of.old.Shape.HasResult()
		})
	}
	for i, p := range g.parts {
		supplies := used[i] && p.all(func(a *atom) bool { return a.kind == events.Create })
		if !supplies && !p.leftover {
			g.groups = append(g.groups, i)
		}
	}
	return g
}

func (p *part) all(test func(*atom) bool) bool {
	return !slices.ContainsFunc(p.atoms, func(a *atom) bool { return !test(a) })
}

// findParts is Tarjan's search for strongly connected components.
func (g *Grouping) findParts(links func(*atom) []*atom) {
	atoms := g.step.atoms
	g.partOf = slices.Repeat([]int{-1}, len(atoms))
	low := make([]int, len(atoms)) // the least depth on the stack that an atom leads to, from 1
	var stack []*atom
	var visit func(a *atom)
	visit = func(a *atom) {
		stack = append(stack, a)
		depth := len(stack)
		low[a.index] = depth
		for _, other := range links(a) {
			if low[other.index] == 0 {
				visit(other)
			}
			if g.partOf[other.index] < 0 {
				low[a.index] = min(low[a.index], low[other.index])
			}
		}
		if low[a.index] == depth {
			for _, member := range stack[depth-1:] {
				g.partOf[member.index] = len(g.parts)
			}
			g.parts, stack = append(g.parts, part{atoms: slices.Clone(stack[depth-1:])}), stack[:depth-1]
		}
	}
	for _, a := range atoms {
		if low[a.index] == 0 {
			visit(a)
		}
	}
}

// Within returns the groups that a set has.
func (g *Grouping) Within(set Set) (groups []int) {
	for group, i := range g.groups {
		if set.has(g.parts[i].atoms[0]) {
			groups = append(groups, group)
		}
	}
	return groups
}

// unlinked returns the groups, but for the dropped ones and those that link to them.
func (g *Grouping) unlinked(groups, dropped []int) []int {
	lost := make([]bool, len(g.parts))
	for _, group := range dropped {
		lost[g.groups[group]] = true
	}
	for i, p := range g.parts {
		lost[i] = lost[i] || slices.ContainsFunc(p.links, func(j int) bool { return lost[j] })
	}
	return slices.DeleteFunc(slices.Clone(groups), func(group int) bool { return lost[g.groups[group]] })
}

// Closure returns the groups with what they need by the rules alone, which may not be valid.
func (g *Grouping) Closure(groups []int) Set {
	var atoms []*atom
	for _, group := range groups {
		atoms = append(atoms, g.parts[g.groups[group]].atoms[0])
	}
	return g.extend(g.step.None(), atoms...)
}

// extend returns a set with more atoms, all that those link to, and the erasure of what is left dead.
func (g *Grouping) extend(set Set, atoms ...*atom) Set {
	set = slices.Clone(set)
	has := func(i int) bool { return set.has(g.parts[i].atoms[0]) }
	var add func(i int)
	add = func(i int) {
		if has(i) {
			return
		}
		for _, a := range g.parts[i].atoms {
			set[a.index] = true
		}
		for _, j := range g.parts[i].links {
			add(j)
		}
	}
	for _, a := range atoms {
		add(g.partOf[a.index])
	}
	for i, p := range g.parts {
		if p.leftover && !slices.ContainsFunc(p.links, func(j int) bool { return !has(j) }) {
			add(i)
		}
	}
	return set
}
