package ir

import "math"

// Precedes reports whether n comes before a sibling.
//
// Siblings get rising ranks when first asked about, with gaps between them. A
// node loses its rank when it moves, so asking between edits stays cheap.
func (n *Node) Precedes(sibling *Node) bool {
	n.rank()
	sibling.rank()
	return n.module.ranks[n] < n.module.ranks[sibling]
}

// rank spreads ranks over a stretch around n, which it widens until they are far enough apart.
func (n *Node) rank() {
	if n.ranked {
		return
	}
	m := n.module
	if m.ranks == nil {
		m.ranks = map[*Node]uint64{}
	}
	first, last, count := n, n, uint64(1)
	for reach := uint64(0); ; reach = count {
		for k := uint64(0); first.prev != nil && (k < reach || !first.prev.ranked); k++ {
			first, count = first.prev, count+1
		}
		for k := uint64(0); last.next != nil && (k < reach || !last.next.ranked); k++ {
			last, count = last.next, count+1
		}
		low, high := m.ranks[first.prev], uint64(math.MaxUint64)
		if last.next != nil {
			high = m.ranks[last.next]
		}
		if gap := (high - low) / (count + 1); gap >= count*count || first.prev == nil && last.next == nil {
			for each := first; each != last.next; each = each.next {
				low += gap
				m.ranks[each], each.ranked = low, true
			}
			return
		}
	}
}

func (n *Node) dropRank() {
	if n.ranked {
		n.ranked = false
		delete(n.module.ranks, n)
	}
}
