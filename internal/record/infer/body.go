package infer

import (
	"github.com/sbstore/sbstore/events"
	"github.com/sbstore/sbstore/internal/ir"
)

// side is one version of a function, flat and in text order.
type side struct {
	items    []item
	operands []operand
}

// item is an argument, a block, an instruction or a debug record.
type item struct {
	node *ir.Node
	// signature hashes the opcode and types; shape also covers flags and attributes.
	signature, shape uint64
	name             uint64
	key              uint64 // scratch for the round in progress
	partner          int32  // its index on the other side, or none
	block            int32
	loops            bool  // of a block; see markLoops
	start, end       int32 // its operands
}

const none = -1

// operand is the index of an item; or, if negative, a hash of something outside the function.
type operand int64

func (o operand) isLocal() bool { return o >= 0 }

func (s *side) operandsOf(i int32) []operand { return s.operands[s.items[i].start:s.items[i].end] }

// flatten fills s from a function. Outside gives the hash of a global.
func (u *Update) flatten(s *side, function *ir.Node, outside func(*ir.Node) events.ID) {
	s.items, s.operands = s.items[:0], s.operands[:0]
	block := int32(none)
	for n := range function.Descendants() {
		if n.Class() == events.Directive {
			continue
		}
		n.Slot = int32(len(s.items))
		if n.Class() == events.Block {
			block = n.Slot
		}
		s.items = append(s.items, item{
			node: n, partner: none, block: block, name: hashString(n.Name()),
			signature: u.matcher.signatures.of(n), shape: uint64(n.Shape().Serial())<<8 | uint64(n.Class()),
		})
	}
	for i := range s.items {
		it := &s.items[i]
		it.start = int32(len(s.operands))
		for j := range it.node.NumOperands() {
			n := it.node.Operand(j)
			if at := n.Slot; n.Class() <= events.Argument && uint(at) < uint(len(s.items)) && s.items[at].node == n {
				s.operands = append(s.operands, operand(at))
			} else {
				s.operands = append(s.operands, operand(u.hashOutside(n, outside)|1<<63))
			}
		}
		it.end = int32(len(s.operands))
	}
}

func (u *Update) hashOutside(n *ir.Node, outside func(*ir.Node) events.ID) uint64 {
	switch {
	case n.Class() == events.Constant:
		hash := uint64(n.Shape().Serial())
		for i := range n.NumOperands() {
			hash = mix(hash, u.hashOutside(n.Operand(i), outside))
		}
		return hash
	case n.IsGlobal():
		return mix(uint64(outside(n)), 0)
	case n.Class() == events.Metadata && !u.sawPartial:
		return uint64(n.Shape().Serial())
	}
	return 0
}

// matchBody finds a target for each argument, block and instruction of a parsed function.
func (u *Update) matchBody(function *ir.Node) {
	m := &u.matcher
	if u.target(function) == u.flattened {
		m.old, m.new = m.new, m.old
	} else {
		u.flatten(&m.old, u.target(function), (*ir.Node).ID)
	}
	u.flatten(&m.new, function, func(n *ir.Node) events.ID { return u.target(n).ID() })
	m.match()
	for _, it := range m.new.items {
		if it.partner == none {
			u.pair(it.node, nil)
		} else {
			u.pair(it.node, m.old.items[it.partner].node)
		}
	}
	replacements := m.replacements()
	for i, it := range m.old.items {
		if it.partner == none && it.node.Class() == events.Instruction {
			u.erased = append(u.erased, erasure{it.node, replacements[int32(i)]})
		}
	}
	if u.Partial { // the next text is likely of this function again
		u.flattened = u.target(function)
		for i := range m.new.items {
			it := &m.new.items[i]
			it.node, it.partner = u.target(it.node), none
		}
	}
}

// replacements maps each erased instruction to the parsed node that replaced it:
// the one that all its surviving users now use, or else the one that took its name.
func (m *matcher) replacements() map[int32]*ir.Node {
	found := map[int32]*ir.Node{}
	var newNames map[uint64]*ir.Node
	for i, it := range m.new.items {
		if it.partner == none {
			if it.name != 0 && it.node.Class() == events.Instruction {
				if newNames == nil {
					newNames = map[uint64]*ir.Node{}
				}
				newNames[it.name] = it.node
			}
			continue
		}
		had := m.old.operandsOf(it.partner)
		if len(had) != len(m.new.operandsOf(int32(i))) || it.node.Class() != events.Instruction {
			continue
		}
		for j, o := range had {
			if o.isLocal() && m.old.items[o].partner == none {
				now := it.node.Operand(j)
				if earlier, seen := found[int32(o)]; seen && earlier != now {
					now = nil
				}
				found[int32(o)] = now
			}
		}
	}
	for i, it := range m.old.items {
		if it.partner == none && found[int32(i)] == nil && newNames[it.name] != nil {
			found[int32(i)] = newNames[it.name]
		}
	}
	return found
}
