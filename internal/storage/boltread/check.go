package boltread

import "cmp"

// Check reads every node, and makes sure that each page has one use: in a tree, or free.
func (s *Snapshot) Check() error {
	c := census{s, make([]bool, s.used)}
	trees, err := s.trees()
	for i := 0; i < len(trees) && err == nil; i++ {
		var top *page
		if top, err = trees[i].top(); err == nil {
			err = c.addNode(top, nil, 0, i == 0)
		}
	}
	if err != nil || !s.ListsFreePages() {
		return err
	}
	err = c.addFreePages()
	for id := uint64(2); err == nil && id < s.used; id++ {
		if !c.seen[id] {
			err = Damaged("page %d is neither in use nor free", id)
		}
	}
	return err
}

// trees returns the directory and then each bucket.
func (s *Snapshot) trees() ([]Tree, error) {
	trees := []Tree{s.directory()}
	var bad error
	err := s.directory().Ascend(nil, func(_, value []byte) bool {
		var t Tree
		t, bad = s.bucket(value)
		trees = append(trees, t)
		return bad == nil
	})
	return trees, cmp.Or(err, bad)
}

type census struct {
	*Snapshot
	seen []bool
}

// claim takes pages that are known to lie within the file.
func (c census) claim(first, span uint64) error {
	for id := first; id < first+span; id++ {
		if c.seen[id] {
			return Damaged("page %d has two uses", id)
		}
		c.seen[id] = true
	}
	return nil
}

func (c census) addNode(p *page, limit []byte, depth int, inDirectory bool) (err error) {
	if p.id != 0 { // else it is inline
		err = c.claim(p.id, p.span())
	}
	for i := 0; i < p.count() && err == nil; i++ {
		if p.kind() == branchKind {
			var child *page
			var childLimit []byte
			if child, childLimit, err = c.descend(p, i, limit, depth); err == nil {
				err = c.addNode(child, childLimit, depth+1, inDirectory)
			}
		} else if p.holdsBucket(i) != inDirectory {
			err = Damaged("page %d has an entry of the wrong sort", p.id)
		}
	}
	return err
}

func (c census) addFreePages() error {
	list, err := c.read(c.freeList)
	if err != nil {
		return err
	}
	free, err := c.FreePages()
	for i := 0; i < len(free) && err == nil; i++ {
		err = c.claim(free[i], 1)
	}
	return cmp.Or(err, c.claim(list.id, list.span()))
}
