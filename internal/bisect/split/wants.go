package split

import (
	"maps"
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
func (s *Step) linkMeaning() {
	for _, c := range s.changes {
		if c.class != events.Instruction {
			continue
		}
		// A hoisted instruction loses the flags that held only where it was.
		own := s.rewrite(c)
		if join(append(own, c.move)...); len(own) > 0 { // as when a sum is regrouped, or a condition inverted
			for _, operand := range slices.Concat(c.old.Operands, c.new.Operands) {
				if other := s.rewrite(s.at(operand)); len(other) > 0 && s.at(operand).changesValue() {
					join(own[0], other[0])
				}
			}
		}
		s.joinToSlot(c)
	}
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
	for _, i := range slices.Sorted(maps.Keys(c.slots)) {
		if c.opcode() != "phi" && !s.replaces(c.old.Operands[i], c.new.Operands[i]) {
			atoms = append(atoms, c.slots[i])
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

// joinToSlot joins an access to the making or the erasure of the stack slot that it goes to.
func (s *Step) joinToSlot(c *change) {
	if c.opcode() != "load" && !c.hasEffect() {
		return
	}
	for _, v := range [...]*version{c.old, c.new} {
		for operand, address := range v.references() {
			for range maxAddressDepth {
				if address.Class() != events.Instruction || address.Shape().Opcode() != "getelementptr" && address.Shape().Opcode() != "bitcast" {
					break
				}
				address = address.Operand(0)
			}
			if slot := s.at(address); slot.opcode() == "alloca" {
				join(c.setter(operand), slot.create, slot.erase)
			}
		}
	}
}
