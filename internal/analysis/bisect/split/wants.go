package split

import (
	"slices"
	"strings"

	"github.com/sbstore/sbstore/events"
	"github.com/sbstore/sbstore/internal/ir"
)

// maxAddressDepth bounds the walk from an address to its alloca; dead code may have cycles.
const maxAddressDepth = 16

func join(atoms ...*atom) { ring(atoms, (*atom).want) }

// linkMeaning joins atoms that are valid apart but are likely to be parts of one
// rewrite. Half of a correct rewrite fails a test as well as a wrong one does.
func (s *Step) linkMeaning(rerouted map[*ir.Node]*atom) {
	for _, c := range s.changes {
		if c.class != events.Instruction {
			continue
		}
		// A hoisted instruction loses the flags that held only where it was.
		own := s.rewrite(c)
		join(append(own, c.move)...)
		if len(own) > 0 { // as when a sum is regrouped, or a condition inverted
			for _, operand := range slices.Concat(c.old.Operands, c.new.Operands) {
				if other := s.rewrite(s.at(operand)); len(other) > 0 && s.at(operand).changesValue() {
					join(own[0], other[0])
				}
			}
		}
		s.joinToSlot(c)
		s.joinToExit(c, rerouted)
	}
	s.joinPromotions()
	for _, list := range s.lists {
		s.joinEffects(list.places)
	}
}

// rewrite returns the changes to an instruction in place that are more than the replacement of a value.
func (s *Step) rewrite(c *change) (atoms []*atom) {
	if c.class != events.Instruction {
		return nil
	}
	if c.rest != nil {
		atoms = append(atoms, c.rest)
	}
	for i, slot := range c.sortedSlots() {
		if old := c.old.Operands[i]; (c.opcode() != "phi" || old.Class() == events.Constant) && !s.replaces(old, c.new.Operands[i]) {
			atoms = append(atoms, slot)
		}
	}
	return atoms
}

// changesValue reports whether a change in place may give an instruction another value: flags alone do not.
func (c *change) changesValue() bool {
	return !slices.Equal(c.old.Operands, c.new.Operands) || c.reshaped() && strings.HasSuffix(c.opcode(), "cmp")
}

// hasEffect reports whether an instruction matters even if nothing uses it.
func (c *change) hasEffect() bool {
	switch c.opcode() {
	case "":
		return false
	case "call":
		return !slices.ContainsFunc(c.latest().Operands, func(n *ir.Node) bool {
			name := n.Name()
			return n.Class() == events.Function && (strings.HasPrefix(name, "llvm.dbg.") || strings.HasPrefix(name, "llvm.") && c.latest().Shape.HasResult())
		})
	case "load":
		return strings.Contains(c.latest().Shape.Text(), " volatile ")
	case "store", "invoke", "callbr", "fence", "atomicrmw", "cmpxchg", "va_arg":
		return true
	}
	return false
}

// joinEffects joins the effects that come and go between the same two unmoved instructions.
func (s *Step) joinEffects(places []place) {
	var effects []*atom
	for _, p := range places {
		if p.old && p.new {
			join(effects...)
			effects = nil
		} else if c := s.at(p.node); c.hasEffect() {
			effects = append(effects, c.placer())
		}
	}
	join(effects...)
}

// base returns what an address is an offset into.
func base(address *ir.Node) *ir.Node {
	for range maxAddressDepth {
		if address.Class() != events.Instruction || address.Shape().Opcode() != "getelementptr" && address.Shape().Opcode() != "bitcast" {
			break
		}
		address = address.Operand(0)
	}
	return address
}

// joinToSlot joins an access to the making or the erasure of the stack slot that it goes to.
func (s *Step) joinToSlot(c *change) {
	if c.opcode() != "load" && !c.hasEffect() {
		return
	}
	for _, v := range [...]*version{c.old, c.new} {
		for operand, address := range v.references() {
			if slot := s.at(base(address)); slot.opcode() == "alloca" {
				join(c.setter(operand), slot.create, slot.erase)
			}
		}
	}
}

// joinPromotions joins the stores that come or go at an address to the loads from it that go.
func (s *Step) joinPromotions() {
	type memory struct{ function, base *ir.Node }
	loads, stores := map[memory][]*atom{}, map[memory][]*atom{}
	var order []memory
	for _, c := range s.changes {
		if v := c.latest(); c.opcode() == "load" && c.erase != nil && len(v.Operands) == 1 {
			at := memory{v.function, base(v.Operands[0])}
			loads[at] = append(loads[at], c.erase)
			if len(loads[at]) == 1 {
				order = append(order, at)
			}
		} else if c.opcode() == "store" && c.placer() != nil && len(v.Operands) == 2 {
			at := memory{v.function, base(v.Operands[1])}
			stores[at] = append(stores[at], c.placer())
		}
	}
	for _, at := range order {
		if len(stores[at]) > 0 {
			join(append(loads[at], stores[at]...)...)
		}
	}
}

// joinToExit joins a change of the edges out of a block to what it makes true: the
// instructions that move in or out of the block, its effects, and the phis that it feeds.
func (s *Step) joinToExit(c *change, rerouted map[*ir.Node]*atom) {
	for _, v := range [...]*version{c.old, c.new} {
		if v != nil && (c.move != nil || c.hasEffect()) {
			join(c.placer(), rerouted[v.parent])
		}
	}
	for i, slot := range c.sortedSlots() {
		if c.opcode() == "phi" && i+1 < len(c.new.Operands) {
			join(slot, rerouted[c.new.Operands[i+1]])
		}
	}
}
