package pages

import (
	"iter"
	"math"
)

// FreePages returns the pages that the next commit may overwrite.
func (s *Snapshot) FreePages() ([]uint64, error) {
	p, err := s.read(s.freeList)
	if err != nil {
		return nil, err
	}
	bad := Damaged("its list of free pages, page %d, does not hold together", p.id)
	count, list := uint64(p.count()), p.data[headerSize:]
	if count == math.MaxUint16 {
		count, list = order.Uint64(list), list[8:]
	}
	if p.kind() != freeListKind || count > uint64(len(list)/8) {
		return nil, bad
	}
	free, previous := make([]uint64, count), uint64(1)
	for i := range free {
		if free[i] = order.Uint64(list[8*i:]); free[i] <= previous || free[i] >= s.used {
			return nil, bad
		}
		previous = free[i]
	}
	return free, nil
}

// Check reads every node, and makes sure that each page has one use: in a tree, or free.
func (s *Snapshot) Check() error {
	c, err := s.takeCensus(true)
	for id := uint64(2); err == nil && id < s.used; id++ {
		if c.uses[id] == unseen {
			err = Damaged("page %d is neither in use nor free", id)
		}
	}
	return err
}

// CheckFreePages makes sure that a commit will overwrite nothing that is in
// use. It reads few leaves, so it is quick on a large file.
func (s *Snapshot) CheckFreePages() error {
	_, err := s.takeCensus(false)
	return err
}

type use uint8

const (
	unseen use = iota
	taken
	unreadLeaf // whose overflow pages are not known
)

type census struct {
	*Snapshot
	uses       []use
	readLeaves bool
	leafDepth  int // of the tree in hand, once a leaf has been met
}

func (s *Snapshot) takeCensus(readLeaves bool) (*census, error) {
	c := &census{Snapshot: s, uses: make([]use, s.used), readLeaves: readLeaves}
	var trees []Tree
	var badBucket error
	err := s.directory().Ascend(nil, func(_, value []byte) bool {
		var t Tree
		t, badBucket = s.bucket(value)
		trees = append(trees, t)
		return badBucket == nil
	})
	if err == nil {
		err = badBucket
	}
	for _, t := range append(trees, s.directory()) {
		if err == nil {
			err = c.addTree(t)
		}
	}
	if err != nil {
		return nil, err
	}
	return c, c.addFreePages()
}

func (c *census) claim(id, span uint64, as use) error {
	for i := range span {
		if id < 2 || id+i >= c.used || c.uses[id+i] != unseen {
			return Damaged("page %d has two uses, or lies outside it", id+i)
		}
		c.uses[id+i] = as
	}
	return nil
}

func (c *census) addTree(t Tree) error {
	p, err := t.top()
	if err != nil {
		return err
	}
	c.leafDepth = -1
	return c.addNode(p, nil, 0, t.root == c.root)
}

func (c *census) addNode(p *page, limit []byte, depth int, inDirectory bool) (err error) {
	if p.id != 0 {
		err = c.claim(p.id, p.span(), taken)
	}
	if p.kind() == leafKind {
		c.leafDepth = depth
	}
	for i := 0; i < p.count() && err == nil; i++ {
		switch {
		case p.kind() == leafKind:
			if p.holdsBucket(i) != inDirectory {
				err = Damaged("page %d has an entry of the wrong sort", p.id)
			}
		case !c.readLeaves && depth+1 == c.leafDepth:
			err = c.claim(p.child(i), 1, unreadLeaf)
		default:
			var child *page
			var childLimit []byte
			if child, childLimit, err = c.descend(p, i, limit, depth); err == nil {
				err = c.addNode(child, childLimit, depth+1, inDirectory)
			}
		}
	}
	return err
}

func (c *census) addFreePages() error {
	free, err := c.FreePages()
	if err != nil {
		return err
	}
	list, err := c.read(c.freeList)
	if err == nil {
		err = c.claim(list.id, list.span(), taken)
	}
	for i := 0; i < len(free) && err == nil; i++ {
		if err = c.readLeafBefore(free[i]); err == nil {
			err = c.claim(free[i], 1, taken)
		}
	}
	return err
}

// readLeafBefore claims the overflow pages of the only leaf that could reach a page.
func (c *census) readLeafBefore(id uint64) error {
	for id--; id > 1 && c.uses[id] == unseen; {
		id--
	}
	if c.uses[id] != unreadLeaf {
		return nil
	}
	p, err := c.node(id)
	if err != nil {
		return err
	}
	c.uses[id] = unseen
	return c.claim(id, p.span(), taken)
}

// Scavenge yields the entries of every sound leaf in the file, of any bucket
// and any commit, in no order. It needs no meta page and no branch.
func (f *File) Scavenge() iter.Seq2[[]byte, []byte] {
	return func(yield func(key, value []byte) bool) {
		info, err := f.file.Stat()
		if err != nil {
			return
		}
		s := &Snapshot{meta: meta{used: uint64(info.Size()) / Size}, file: f.file}
		// Headers that lie about their spans must not make this quadratic.
		for id, budget := uint64(2), 16*info.Size(); id < s.used && budget > 0; id++ {
			p, err := s.read(id)
			if err != nil {
				continue
			}
			if budget -= int64(len(p.data)); p.sound() && p.kind() == leafKind && !s.yieldEntries(p, yield) {
				return
			}
		}
	}
}

func (s *Snapshot) yieldEntries(p *page, yield func(key, value []byte) bool) bool {
	for i := range p.count() {
		key, value := p.entry(i)
		if !p.holdsBucket(i) || p.id == 0 {
			if !yield(key, value) {
				return false
			}
		} else if t, err := s.bucket(value); err == nil && t.inline != nil && !s.yieldEntries(t.inline, yield) {
			return false
		}
	}
	return true
}
