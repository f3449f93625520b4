package diff

import (
	"iter"
	"strconv"

	"github.com/sbstore/sbstore/events"
	"github.com/sbstore/sbstore/internal/ir"
)

// Nodes that only one state has are paired by likeness. That keeps a function
// that was remade under its old name in one section, and two branches that made
// the same instruction from differing in it.

func (c *comparison) matchTopLevel() {
	c.match(c.old.state.Module.Root().Children(), c.new.state.Module.Root().Children(), func(s *side, n *ir.Node) string {
		if n.Name() != "" {
			return n.Class().String() + " " + n.Name()
		}
		return s.likeness(n)
	})
}

func (c *comparison) matchBodies(pair functionPair) {
	if pair.old != nil && pair.new != nil {
		c.match(pair.old.Descendants(), pair.new.Descendants(), (*side).likeness)
	}
}

func (c *comparison) match(old, new iter.Seq[*ir.Node], likeness func(*side, *ir.Node) string) {
	waiting := map[string][]*ir.Node{}
	for n := range old {
		if c.old.counterpart(n) == nil {
			key := likeness(&c.old, n)
			waiting[key] = append(waiting[key], n)
		}
	}
	for n := range new {
		if len(waiting) == 0 || c.new.counterpart(n) != nil {
			continue
		}
		key := likeness(&c.new, n)
		if list := waiting[key]; len(list) > 0 {
			c.old.twins[list[0]], c.new.twins[n], waiting[key] = n, list[0], list[1:]
		}
	}
}

// likeness is a node's name, shape and operands, with those that only one state has left blank.
func (s *side) likeness(n *ir.Node) string {
	key := append(append(append(s.buffer[:0], byte(n.Class())), n.Name()...), n.Shape().Text()...)
	for i := range n.NumOperands() {
		switch operand := n.Operand(i); {
		case operand.Class() == events.Constant:
			key = append(key, operand.Shape().Text()...)
		case s.other.Lookup(operand.ID()) != nil && operand.ID().Space() == events.Values:
			key = strconv.AppendUint(key, uint64(operand.ID()), 10)
		}
		key = append(key, 0)
	}
	s.buffer = key
	return string(key)
}
