package infer

import (
	"slices"
	"strings"

	"github.com/sbstore/sbstore/events"
	"github.com/sbstore/sbstore/internal/ir/asm"
	"github.com/sbstore/sbstore/internal/llvm/passes"
)

// passTraits says how a pass usually edits. Two texts cannot tell an edit in
// place from a similar new instruction, so these break the tie. If the pass is
// unknown, the fewest edits win.
type passTraits struct {
	knownPass bool
	passes.Pass
}

func traitsOf(pass string) passTraits { return passTraits{pass != "", passes.Lookup(pass)} }

// couldRename reports whether LLVM could have renamed a to b. It seldom renames an
// instruction, except to add ".not" or ".old".
func (m *matcher) couldRename(a, b *item) bool {
	if !m.traits.knownPass || b.node.Class() != events.Instruction {
		return true
	}
	suffix, ok := strings.CutPrefix(b.node.Name(), a.node.Name())
	return ok && strings.HasPrefix(suffix, ".not") || strings.HasPrefix(b.node.Name(), ".old")
}

// wouldEdit reports whether the pass would turn one instruction into the other in place.
func (m *matcher) wouldEdit(old, now int32) bool {
	if !m.traits.knownPass {
		return true
	}
	a, b := &m.old.items[old], &m.new.items[now]
	had, has := m.old.operandsOf(old), m.new.operandsOf(now)
	opcode := a.node.Shape().Opcode()
	switch {
	case len(had) == 0 || len(has) == 0:
		return true
	case m.traits.Has(passes.RotatesLoops) && a.block != none && m.old.items[a.block].loops && b.block != none && !m.new.items[b.block].loops:
		return false
	case opcode == "call" || opcode == "invoke":
		return had[0].isLocal() || had[0] == has[0]
	case len(had) != len(has):
		return true
	case opcode == "br" && len(has) == 1:
		return !m.traits.Has(passes.RotatesLoops) || !had[0].isLocal() || !m.old.items[had[0]].loops || m.compare(had[0], has[0]) == same
	case opcode == "br":
		return !m.traits.Has(passes.ClonesBlocks) || m.compare(had[0], has[0]) >= possible
	case !m.traits.Has(passes.Rebuilds) || asm.IsTerminator(opcode) || opcode == "phi" || opcode == "store" || opcode == "load":
		return true
	case opcode == "icmp" && !predicateReachable(a.node.Shape().Text(), b.node.Shape().Text(), m.compare(had[0], has[0]) < possible):
		return false
	}
	return m.permutes(had, has) || m.onlyRewired(a, b, had, has)
}

// onlyRewired reports whether the operand changes look like side effects of
// simplifying or narrowing other values, which leave this instruction in place.
func (m *matcher) onlyRewired(a, b *item, had, has []operand) bool {
	opcode := a.node.Shape().Opcode()
	narrows := opcode == "and" || opcode == "or" || opcode == "xor" || opcode == "shufflevector"
	for i, o := range had {
		switch {
		case m.compare(o, has[i]) == same:
		case !o.isLocal():
			if !narrows && a.node.Operand(i).Shape() != nil && b.node.Operand(i).Shape() != nil &&
				a.node.Operand(i).Shape().Text() != b.node.Operand(i).Shape().Text() {
				return false
			}
		case !narrows && m.looksThrough(o, has[i]):
			return false
		case opcode == "getelementptr" && m.compare(o, has[i]) < possible && m.old.items[o].node.Shape().Opcode() == "add":
			return false
		}
	}
	return true
}

// predicateReachable reports whether a comparison can get from one predicate to
// another in place: by a swap of its operands, an inversion, or a loss of sign.
func predicateReachable(had, has string, swapped bool) bool {
	relation := func(shape string) int {
		for word := range strings.FieldsSeq(shape) {
			if at := slices.Index(relations, strings.TrimLeft(word, "us")); at >= 0 {
				return at
			}
		}
		return 0
	}
	from, to := relation(had), relation(has)
	return from/2 == to/2 || swapped && from >= 2 && to >= 2
}

// relations are in pairs of inverses.
var relations = []string{"eq", "ne", "lt", "ge", "gt", "le"}

// markLoops marks the loop headers of the old side, and the latches of the new side.
func (m *matcher) markLoops() {
	for _, s := range [...]*side{&m.old, &m.new} {
		for i := range s.items {
			s.items[i].loops = false
		}
		for i, it := range s.items {
			if it.block == none || !s.endsBlock(i) {
				continue
			}
			for _, o := range s.operandsOf(int32(i)) {
				if back := o.isLocal() && s.items[o].block == int32(o) && int32(o) <= it.block; back && s == &m.old {
					s.items[o].loops = true
				} else if back {
					s.items[it.block].loops = true
				}
			}
		}
	}
}

// permutes reports whether the operands are the same two, in either order.
func (m *matcher) permutes(had, has []operand) bool {
	return len(had) == 2 && m.compare(had[0], has[1]) >= possible && m.compare(had[1], has[0]) >= possible
}

// looksThrough reports whether a new operand is one that the old operand was computed from.
func (m *matcher) looksThrough(had, has operand) bool {
	if !had.isLocal() || !has.isLocal() || m.compare(had, has) == same || m.old.items[had].node.Shape().Opcode() == "phi" {
		return false
	}
	for _, o := range m.old.operandsOf(int32(had)) {
		if o.isLocal() && m.compare(o, has) == same {
			return true
		}
	}
	return false
}
