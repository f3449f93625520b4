package infer

import "github.com/sbstore/sbstore/internal/ir"

// nodeSet is a set of a module's nodes that costs little to empty.
type nodeSet struct {
	bits  []uint64 // by ID
	words []int    // those that are not zero
}

func (s *nodeSet) has(n *ir.Node) bool {
	word := int(n.ID() / 64)
	return word < len(s.bits) && s.bits[word]&(1<<(n.ID()%64)) != 0
}

func (s *nodeSet) add(n *ir.Node) {
	word := int(n.ID() / 64)
	if word >= len(s.bits) {
		s.bits = append(s.bits, make([]uint64, word+1-len(s.bits))...)
	}
	if s.bits[word] == 0 {
		s.words = append(s.words, word)
	}
	s.bits[word] |= 1 << (n.ID() % 64)
}

func (s *nodeSet) emptied() *nodeSet {
	for _, word := range s.words {
		s.bits[word] = 0
	}
	s.words = s.words[:0]
	return s
}
