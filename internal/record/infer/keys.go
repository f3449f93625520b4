package infer

import (
	"math/bits"
	"slices"
)

// A keyFunc gives a key to each unpaired item of a side, or zero to leave it out.
type keyFunc func(s *side, isNew bool)

func byName(s *side, _ bool) {
	for i := range s.items {
		it := &s.items[i]
		it.key = 0
		if it.name != 0 {
			it.key = mix(it.name, it.signature)
		}
	}
}

func (s *side) endsBlock(i int) bool {
	return i+1 == len(s.items) || s.items[i+1].block != s.items[i].block
}

// identity is a hash of a paired item that is the same on both sides.
func (s *side) identity(o operand, isNew bool) uint64 {
	if isNew {
		return mix(uint64(s.items[o].partner), 1)
	}
	return mix(uint64(o), 1)
}

// byExpression keys an instruction by the whole expression that it computes.
func byExpression(s *side, isNew bool) {
	for i := range s.items {
		it := &s.items[i]
		it.key = 0
		if it.start == it.end || it.partner != none || s.endsBlock(i) {
			continue
		}
		key := mix(it.shape, it.name)
		for _, o := range s.operands[it.start:it.end] {
			switch {
			case !o.isLocal():
				key = mix(key, uint64(o))
			case s.items[o].partner != none:
				key = mix(key, s.identity(o, isNew))
			case int(o) < i:
				key = mix(key, s.items[o].key+s.items[o].shape)
			default:
				key = mix(key, s.items[o].shape)
			}
		}
		it.key = key
	}
}

// byOperands keys an instruction by its operands, if all of them are paired.
func byOperands(s *side, isNew bool) {
	for i := range s.items {
		it := &s.items[i]
		it.key = 0
		if it.start == it.end || it.partner != none {
			continue
		}
		key := it.shape
		for _, o := range s.operands[it.start:it.end] {
			if !o.isLocal() {
				key = mix(key, uint64(o))
			} else if s.items[o].partner != none {
				key = mix(key, s.identity(o, isNew))
			} else {
				key = 0
				break
			}
		}
		it.key = key
	}
}

// bucket holds, for each side, one more than the index of the only item with the key; or several.
type bucket struct {
	key  uint64
	only [2]int32
}

const several = -1

// pairUniqueKeys pairs the items whose key is theirs alone on both sides.
func (m *matcher) pairUniqueKeys(setKeys keyFunc) {
	setKeys(&m.old, false)
	count := 0
	for i := range m.old.items {
		if it := &m.old.items[i]; it.key != 0 && it.partner == none {
			count++
		}
	}
	if count == 0 {
		return
	}
	setKeys(&m.new, true)
	size := 2 << bits.Len(uint(count))
	m.table = slices.Grow(m.table[:0], size)[:size]
	clear(m.table)
	for which, s := range [...]*side{&m.old, &m.new} {
		for i := range s.items {
			it := &s.items[i]
			if it.key == 0 || it.partner != none {
				continue
			}
			switch b := m.bucket(it.key); {
			case b.key == 0 && s == &m.new:
			case b.only[which] == 0:
				b.key, b.only[which] = it.key, int32(i+1)
			default:
				b.only[which] = several
			}
		}
	}
	for i := range m.new.items {
		if it := &m.new.items[i]; it.key != 0 && it.partner == none {
			if b := m.bucket(it.key); b.only[1] > 0 && m.canPair(b.only[0]-1, int32(i)) {
				m.pair(b.only[0]-1, int32(i))
			}
		}
	}
}

func (m *matcher) bucket(key uint64) *bucket {
	for at := key; ; at++ {
		if b := &m.table[at&uint64(len(m.table)-1)]; b.key == key || b.key == 0 {
			return b
		}
	}
}
