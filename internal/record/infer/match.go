package infer

import (
	"github.com/sbstore/sbstore/events"
)

// matcher pairs the items of two versions of a function. It goes from sure
// evidence to weak: each round plants pairs, and then grows them along operands
// and into neighbouring lines for as long as the two sides agree.
type matcher struct {
	old, new      side
	essences      essences
	habits        habits
	fresh         []int32 // new items that are paired and not yet grown from
	unpaired      int     // on the side that has fewer
	table         []bucket
	scores        []int32
	rows, columns []int32  // the items being aligned
	kinds         []uint64 // the essence of each column
	pairLater     [][2]int32
}

func (m *matcher) match() {
	m.unpaired = min(len(m.old.items), len(m.new.items))
	m.pairHeaders()
	m.plant(byName)
	m.plant(byAncestry)
	m.grow()
	if m.habits.rotates {
		m.markLoops()
	}
	for _, round := range [...]func(){
		m.pairBlocks,
		m.pairTerminators,
		func() { m.alignGaps(sure) },
		func() { m.plant(byOperands) },
		m.pairBlocks,
		m.pairTerminators,
		func() { m.alignGaps(likely) },
		m.alignRest,
		func() { m.plant(byOperands) },
		m.pairOperandsOfPairs,
		m.pairBlocks,
	} {
		if m.unpaired > 0 {
			round()
			m.grow()
		}
	}
}

func (m *matcher) pair(old, now int32) {
	m.old.items[old].mate, m.new.items[now].mate = now, old
	m.fresh = append(m.fresh, now)
	m.unpaired--
}

// free reports whether both items exist, are unpaired, and could be one.
func (m *matcher) free(old, now int32) bool {
	if uint(old) >= uint(len(m.old.items)) || uint(now) >= uint(len(m.new.items)) {
		return false
	}
	a, b := &m.old.items[old], &m.new.items[now]
	return a.mate == none && b.mate == none && a.essence == b.essence && a.node.Class() == b.node.Class() &&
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
			if m.free(i, i) {
				m.pair(i, i)
			}
		}
	}
}

// grow pairs the neighbours of pairs, and then their operands. In that order,
// since a user of a redundant value is given an equal one from elsewhere.
func (m *matcher) grow() {
	for below, above, operands := 0, 0, 0; operands < len(m.fresh) && m.unpaired > 0; {
		switch {
		case below < len(m.fresh):
			m.growNeighbour(m.fresh[below], 1)
			below++
		case above < len(m.fresh):
			m.growNeighbour(m.fresh[above], -1)
			above++
		default:
			m.growOperands(m.fresh[operands], m.agreeInside)
			operands++
		}
	}
	m.fresh = m.fresh[:0]
}

func (m *matcher) growNeighbour(now, step int32) {
	old := m.new.items[now].mate + step
	// A branch is known by what it ends, and not by the label that happens to follow it.
	if step < 0 && m.new.items[now].block == now {
		return
	}
	if now += step; m.agree(old, now) {
		m.pair(old, now)
	}
}

func (m *matcher) growOperands(now int32, accept func(old, now int32) bool) {
	had, has := m.old.operandsOf(m.new.items[now].mate), m.new.operandsOf(now)
	if len(had) != len(has) {
		return
	}
	for i, o := range has {
		if o.isLocal() && had[i].isLocal() && m.new.items[o].mate == none && accept(int32(had[i]), int32(o)) {
			m.pair(int32(had[i]), int32(o))
		}
	}
}

// agree reports whether two free items read the same, as far as is known.
func (m *matcher) agree(old, now int32) bool {
	if !m.free(old, now) {
		return false
	}
	a, b := &m.old.items[old], &m.new.items[now]
	had, has := m.old.operandsOf(old), m.new.operandsOf(now)
	if a.form != b.form || a.name != b.name || len(had) != len(has) {
		return false
	}
	if b.node.Class() == events.Block {
		return int(now)+1 < len(m.new.items) && m.new.items[now+1].mate == old+1 || m.agreeInside(old+1, now+1)
	}
	for i, o := range has {
		if m.compare(had[i], o) < open {
			return false
		}
	}
	return true
}

// agreeInside is agree for all but blocks.
func (m *matcher) agreeInside(old, now int32) bool {
	return m.free(old, now) && m.new.items[now].node.Class() != events.Block && m.agree(old, now)
}

// relation is how an operand of a new item stands to that of an old one.
type relation uint8

const (
	different relation = iota // the old operand still exists, and is not this
	replaced                  // the old operand is unpaired, and cannot be this
	open                      // both are unpaired, and could be one
	same
)

func (m *matcher) compare(had, has operand) relation {
	switch {
	case !had.isLocal() && had == has:
		return same
	case !had.isLocal():
		return different
	case m.old.items[had].mate != none:
		if operand(m.old.items[had].mate) == has {
			return same
		}
		return different
	case has.isLocal() && m.free(int32(had), int32(has)):
		return open
	}
	return replaced
}

// pairOperandsOfPairs pairs what has changed and moved, and has kept a user.
func (m *matcher) pairOperandsOfPairs() {
	for now := int32(len(m.new.items)) - 1; now >= 0; now-- {
		if m.new.items[now].mate != none {
			m.growOperands(now, func(old, now int32) bool { return m.similarity(old, now) >= sure })
		}
	}
}

// pairTerminators pairs each with that of the block that its last paired line came from.
func (m *matcher) pairTerminators() {
	last := int32(none)
	for i, it := range m.new.items {
		switch now := int32(i); {
		case it.mate != none:
			last = now
		case m.new.endsBlock(i) && last != none && last >= it.block:
			old := m.new.items[last].mate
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
		if it.mate != none && it.block != none {
			if old := m.old.items[it.mate].block; m.free(old, it.block) {
				m.pair(old, it.block)
			}
		}
	}
	for i, it := range m.new.items {
		if it.mate != none && m.new.endsBlock(i) {
			m.growOperands(int32(i), func(old, now int32) bool {
				return m.new.items[now].block == now && m.free(old, now) && m.old.items[old].name == m.new.items[now].name
			})
		}
	}
}
