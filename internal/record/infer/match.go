package infer

import (
	"github.com/sbstore/sbstore/events"
	"github.com/sbstore/sbstore/internal/llvm/passes"
)

// matcher pairs the items of two versions of a function, from strong evidence to
// weak. Each round makes some pairs, and propagates them to operands and
// neighbouring lines for as long as the two sides agree.
type matcher struct {
	old, new         side
	signatures       signatures
	traits           passTraits
	worklist         []int32 // new items that are paired and not yet propagated from
	unpaired         int     // on the side that has fewer
	table            []bucket
	scores           []int32
	rows, columns    []int32  // the items being aligned
	columnSignatures []uint64 // the signature of each column
	pairLater        [][2]int32
}

func (m *matcher) match() {
	m.unpaired = min(len(m.old.items), len(m.new.items))
	m.pairHeaders()
	m.pairUniqueKeys(byName)
	m.pairUniqueKeys(byExpression)
	m.propagate()
	if m.traits.Has(passes.RotatesLoops) {
		m.markLoops()
	}
	for _, round := range [...]func(){
		m.pairBlocks,
		m.pairTerminators,
		func() { m.alignGaps(sure) },
		func() { m.pairUniqueKeys(byOperands) },
		m.pairBlocks,
		m.pairTerminators,
		func() { m.alignGaps(likely) },
		m.alignRest,
		func() { m.pairUniqueKeys(byOperands) },
		m.pairOperandsOfPairs,
		m.pairBlocks,
	} {
		if m.unpaired > 0 {
			round()
			m.propagate()
		}
	}
}

func (m *matcher) pair(old, now int32) {
	m.old.items[old].partner, m.new.items[now].partner = now, old
	m.worklist = append(m.worklist, now)
	m.unpaired--
}

// canPair reports whether both items exist, are unpaired, and could be one.
func (m *matcher) canPair(old, now int32) bool {
	if uint(old) >= uint(len(m.old.items)) || uint(now) >= uint(len(m.new.items)) {
		return false
	}
	a, b := &m.old.items[old], &m.new.items[now]
	return a.partner == none && b.partner == none && a.signature == b.signature && a.node.Class() == b.node.Class() &&
		(a.name == b.name || m.couldRename(a, b))
}

// pairHeaders pairs the arguments by position, if they are as many.
func (m *matcher) pairHeaders() {
	count := func(s *side) (n int32) {
		for int(n) < len(s.items) && s.items[n].node.Class() == events.Argument {
			n++
		}
		return n
	}
	if arguments := count(&m.old); arguments == count(&m.new) {
		for i := range arguments {
			if m.canPair(i, i) {
				m.pair(i, i)
			}
		}
	}
}

// propagate pairs the neighbours of new pairs, and then their operands. Operands
// come last because CSE points a user at an equal value from elsewhere.
func (m *matcher) propagate() {
	for below, above, operands := 0, 0, 0; operands < len(m.worklist) && m.unpaired > 0; {
		switch {
		case below < len(m.worklist):
			m.pairNeighbour(m.worklist[below], 1)
			below++
		case above < len(m.worklist):
			m.pairNeighbour(m.worklist[above], -1)
			above++
		default:
			m.pairOperands(m.worklist[operands], m.agreeInside)
			operands++
		}
	}
	m.worklist = m.worklist[:0]
}

func (m *matcher) pairNeighbour(now, step int32) {
	old := m.new.items[now].partner + step
	// A terminator belongs to the block above it, so the label below it is no evidence.
	if step < 0 && m.new.items[now].block == now {
		return
	}
	now += step
	if m.agree(old, now) {
		m.pair(old, now)
	}
}

func (m *matcher) pairOperands(now int32, accept func(old, now int32) bool) {
	had, has := m.old.operandsOf(m.new.items[now].partner), m.new.operandsOf(now)
	if len(had) != len(has) {
		return
	}
	for i, o := range has {
		if o.isLocal() && had[i].isLocal() && m.new.items[o].partner == none && accept(int32(had[i]), int32(o)) {
			m.pair(int32(had[i]), int32(o))
		}
	}
}

// agree reports whether two free items read the same, as far as is known.
func (m *matcher) agree(old, now int32) bool {
	if !m.canPair(old, now) {
		return false
	}
	a, b := &m.old.items[old], &m.new.items[now]
	had, has := m.old.operandsOf(old), m.new.operandsOf(now)
	if a.shape != b.shape || a.name != b.name || len(had) != len(has) {
		return false
	}
	if b.node.Class() == events.Block {
		return int(now)+1 < len(m.new.items) && m.new.items[now+1].partner == old+1 || m.agreeInside(old+1, now+1)
	}
	for i, o := range has {
		if m.compare(had[i], o) < possible {
			return false
		}
	}
	return true
}

// agreeInside is agree for all but blocks.
func (m *matcher) agreeInside(old, now int32) bool {
	return m.canPair(old, now) && m.new.items[now].node.Class() != events.Block && m.agree(old, now)
}

// relation is how an operand of a new item stands to that of an old one.
type relation uint8

const (
	different relation = iota // the old operand still exists, and is not this
	replaced                  // the old operand is unpaired, and cannot be this
	possible                  // both are unpaired, and could be one
	same
)

func (m *matcher) compare(had, has operand) relation {
	switch {
	case !had.isLocal() && had == has:
		return same
	case !had.isLocal():
		return different
	case m.old.items[had].partner != none:
		if operand(m.old.items[had].partner) == has {
			return same
		}
		return different
	case has.isLocal() && m.canPair(int32(had), int32(has)):
		return possible
	}
	return replaced
}

// pairOperandsOfPairs pairs instructions that both changed and moved, by a user that is paired.
func (m *matcher) pairOperandsOfPairs() {
	for now := int32(len(m.new.items)) - 1; now >= 0; now-- {
		if m.new.items[now].partner != none {
			m.pairOperands(now, func(old, now int32) bool { return m.similarity(old, now) >= sure })
		}
	}
}

// pairTerminators pairs a block's terminator with that of the old block that its last paired line came from.
func (m *matcher) pairTerminators() {
	last := int32(none)
	for i, it := range m.new.items {
		switch now := int32(i); {
		case it.partner != none:
			last = now
		case m.new.endsBlock(i) && last != none && last >= it.block:
			old := m.new.items[last].partner
			for !m.old.endsBlock(int(old)) {
				old++
			}
			if m.similarity(old, now) > 0 {
				m.pair(old, now)
			}
		}
	}
}

// pairBlocks pairs each block with the free one that its first paired line came
// from; or, failing that, with the one that a paired branch went to.
func (m *matcher) pairBlocks() {
	for _, it := range m.new.items {
		if it.partner != none && it.block != none {
			if old := m.old.items[it.partner].block; m.canPair(old, it.block) {
				m.pair(old, it.block)
			}
		}
	}
	for i, it := range m.new.items {
		if it.partner != none && m.new.endsBlock(i) {
			m.pairOperands(int32(i), func(old, now int32) bool {
				return m.new.items[now].block == now && m.canPair(old, now) && m.old.items[old].name == m.new.items[now].name
			})
		}
	}
}
