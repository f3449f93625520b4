package boltread

import (
	"bytes"
	"math"
	"slices"
	"sort"
)

// ListsFreePages is false for a file that was saved without its free list, as bbolt allows.
// To write to such a file, bbolt walks all its trees.
func (s *Snapshot) ListsFreePages() bool { return s.freeList != math.MaxUint64 }

// FreePages returns the pages that are listed as free for the next commit to overwrite, in order.
func (s *Snapshot) FreePages() ([]uint64, error) {
	if !s.ListsFreePages() {
		return nil, nil
	}
	p, err := s.read(s.freeList)
	if err != nil {
		return nil, err
	}
	count, list := uint64(p.count()), p.data[headerSize:]
	if count == math.MaxUint16 {
		count, list = order.Uint64(list), list[8:]
	}
	sound := p.kind() == freeListKind && count <= uint64(len(list)/8)
	var free []uint64
	for previous := uint64(1); sound && uint64(len(free)) < count; list = list[8:] {
		id := order.Uint64(list)
		sound = id > previous && id < s.used && (id < p.id || id >= p.id+p.span())
		free, previous = append(free, id), id
	}
	if !sound {
		return nil, Damaged("its list of free pages, page %d, does not hold together", p.id)
	}
	return free, nil
}

// CheckFreePages makes sure that a commit will overwrite no node that is in use.
// Its cost follows the number of free pages, not the size of the file.
func (s *Snapshot) CheckFreePages() error {
	free, err := s.FreePages()
	if err != nil {
		return err
	}
	trees, err := s.trees()
	if err != nil {
		return err
	}
	judged := uint64(1)
	for _, id := range free {
		// Only the nearest node in use can reach this far, and not past a page that is rightly free.
		for start := id; start > judged; start-- {
			p, err := s.node(start)
			if err != nil || !slices.ContainsFunc(trees, func(t Tree) bool { return t.holds(p) }) {
				continue
			}
			if start+p.span() > id {
				return Damaged("page %d is both free and in use", id)
			}
			break
		}
		judged = id
	}
	return nil
}

// holds reports whether a node lies on the tree's way to the node's own first key.
func (t Tree) holds(node *page) bool {
	id := t.root
	for depth := 0; id != node.id; depth++ {
		if t.inline != nil || node.count() == 0 || depth == maxDepth {
			return false
		}
		p, err := t.snapshot.node(id)
		if err != nil || p.kind() == leafKind {
			return false
		}
		above := sort.Search(p.count(), func(i int) bool { return bytes.Compare(p.key(i), node.key(0)) > 0 })
		id = p.child(max(above-1, 0))
	}
	return true
}
