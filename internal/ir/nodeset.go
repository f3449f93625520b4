package ir

// denseWords covers the IDs of a usual module in half a MiB. Any higher ID costs a map entry.
const denseWords = 1 << 16

// NodeSet is a set of one module's nodes that costs little to empty, and whose
// memory does not grow with the highest ID. The zero value is empty.
type NodeSet struct {
	dense  []uint64 // a bit for each ID
	used   []uint64 // the dense words that are not zero
	sparse map[uint64]uint64
}

func bitOf(n *Node) (word, bit uint64) { return uint64(n.ID() / 64), 1 << (n.ID() % 64) }

// Has reports whether n is in the set.
func (s *NodeSet) Has(n *Node) bool {
	word, bit := bitOf(n)
	if word < uint64(len(s.dense)) {
		return s.dense[word]&bit != 0
	}
	return s.sparse[word]&bit != 0
}

// Add puts n in the set.
func (s *NodeSet) Add(n *Node) {
	word, bit := bitOf(n)
	if word >= denseWords {
		if s.sparse == nil {
			s.sparse = map[uint64]uint64{}
		}
		s.sparse[word] |= bit
		return
	}
	if missing := int(word) + 1 - len(s.dense); missing > 0 {
		s.dense = append(s.dense, make([]uint64, missing)...)
	}
	if s.dense[word] == 0 {
		s.used = append(s.used, word)
	}
	s.dense[word] |= bit
}

// Emptied empties the set and returns it.
func (s *NodeSet) Emptied() *NodeSet {
	for _, word := range s.used {
		s.dense[word] = 0
	}
	s.used, s.sparse = s.used[:0], nil
	return s
}
