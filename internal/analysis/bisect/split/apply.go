package split

import (
	"cmp"
	"slices"

	"github.com/sbstore/sbstore/events"
	"github.com/sbstore/sbstore/internal/ir"
	"github.com/sbstore/sbstore/internal/ir/asm"
	"github.com/sbstore/sbstore/internal/ir/reconcile"
)

// childList is the children of a parent whose list the step changes.
type childList struct {
	parent *ir.Node
	// places has those before the step and those after it, in an order that agrees with both.
	places []place
	// oldEntry and newEntry are a function's first blocks.
	oldEntry, newEntry *ir.Node
}

// place is where a node is before the step, after it, or both.
type place struct {
	node     *ir.Node
	old, new bool
}

func (c *change) changesPlace() bool {
	return (c.old == nil) != (c.new == nil) || slices.ContainsFunc(c.events, func(e event) bool { return e.kind == events.Move })
}

func (s *Step) readLists(after *ir.Module) {
	seen := map[*ir.Node]bool{nil: true}
	for _, c := range s.changes {
		for _, v := range [...]*version{c.old, c.new} {
			if v == nil || seen[v.parent] || !c.changesPlace() {
				continue
			}
			seen[v.parent] = true
			var new []*ir.Node
			if parent := after.Lookup(v.parent.ID()); parent != nil {
				new = s.adoptAll(slices.Collect(parent.Children()))
			}
			s.lists = append(s.lists, s.merge(v.parent, slices.Collect(v.parent.Children()), new))
		}
	}
}

func (s *Step) merge(parent *ir.Node, old, new []*ir.Node) childList {
	list := childList{parent: parent, oldEntry: s.firstBlock(old), newEntry: s.firstBlock(new)}
	for len(old)+len(new) > 0 {
		switch {
		case len(new) > 0 && (len(old) == 0 || s.at(new[0]).changesPlace()):
			list.places, new = append(list.places, place{node: new[0], new: true}), new[1:]
		case len(new) == 0 || s.at(old[0]).changesPlace():
			list.places, old = append(list.places, place{node: old[0], old: true}), old[1:]
		default:
			list.places, old, new = append(list.places, place{old[0], true, true}), old[1:], new[1:]
		}
	}
	return list
}

func (s *Step) firstBlock(children []*ir.Node) *ir.Node {
	for _, n := range children {
		if cmp.Or(n.Class(), s.at(n).class) == events.Block {
			return n
		}
	}
	return nil
}

// placer returns the atom that puts a node in its new place or takes it from its old one, or nil.
func (c *change) placer() *atom { return cmp.Or(c.create, c.erase, c.move) }

// apply makes the module what a choice gives, until the mark is reverted to.
// With asGiven it leaves a phi or a terminator where the step has it, however wrong.
func (s *Step) apply(set Set, asGiven bool) ir.Mark {
	mark := s.module.Save()
	for i := range s.lists {
		s.arrange(&s.lists[i], set, asGiven)
	}
	for _, c := range s.changes {
		if c.rest != nil || len(c.slots) > 0 {
			reconcile.Update(c.node, c.content(set))
		}
	}
	for _, c := range s.changes {
		if c.node.Live() && (set.has(c.erase) || c.create != nil && !set.has(c.create)) {
			s.module.Erase(c.node, nil)
		}
	}
	return mark
}

func (c *change) content(set Set) ir.Content {
	content := c.old.Content
	if set.has(c.rest) {
		content = c.new.Content
	}
	content.Operands = slices.Clone(content.Operands)
	for i, slot := range c.slots {
		content.Operands[i] = c.old.Operands[i]
		if set.has(slot) {
			content.Operands[i] = c.new.Operands[i]
		}
	}
	return content
}

func (s *Step) arrange(list *childList, set Set, asGiven bool) {
	var children []*ir.Node
	allOld, allNew := true, true
	for _, p := range list.places {
		applied := set.has(s.at(p.node).placer())
		present := applied && p.new || !applied && p.old
		allOld, allNew = allOld && present == p.old, allNew && present == p.new
		if present {
			children = append(children, p.node)
		}
	}
	if !asGiven && !allOld && !allNew {
		rank := func(n *ir.Node) int { return list.rank(n, set.has(s.at(n).placer())) }
		slices.SortStableFunc(children, func(a, b *ir.Node) int { return rank(a) - rank(b) })
	}
	var next *ir.Node
	for _, n := range slices.Backward(children) {
		s.module.Move(n, list.parent, next)
		next = n
	}
}

// rank orders old and new children where neither list does, as LLVM requires.
func (l *childList) rank(n *ir.Node, placed bool) int {
	opcode := n.Shape().Opcode()
	switch class := n.Class(); {
	case class == events.Argument || class == events.Instruction && opcode == "phi":
		return -3
	case n == l.newEntry && placed || class == events.Instruction && isPad(opcode):
		return -2
	case n == l.oldEntry && !placed:
		return -1
	case class == events.Instruction && asm.IsTerminator(opcode):
		return 1
	}
	return 0
}

func isPad(opcode string) bool {
	return opcode == "landingpad" || opcode == "catchpad" || opcode == "cleanuppad"
}
