package boltread

import (
	"bytes"
	"sort"
)

const (
	// maxDepth is more than any tree has, since bbolt gives a branch two children at least.
	maxDepth         = 40
	bucketHeaderSize = 16
)

// Tree is one bucket. Its keys and values stay good for ever, and must not be changed.
type Tree struct {
	snapshot *Snapshot
	root     uint64
	inline   *page // the only leaf of a bucket that has no root page
}

// Visit is given an entry, and reports whether it wants the next.
type Visit func(key, value []byte) (more bool)

func (s *Snapshot) directory() Tree { return Tree{snapshot: s, root: s.root} }

// Bucket returns a top-level bucket, if there is one of that name.
func (s *Snapshot) Bucket(name string) (t Tree, found bool, err error) {
	value, err := s.directory().Get([]byte(name))
	if err != nil || value == nil {
		return Tree{}, false, err
	}
	t, err = s.bucket(value)
	return t, err == nil, err
}

func (s *Snapshot) bucket(value []byte) (Tree, error) {
	if len(value) >= bucketHeaderSize {
		if root := order.Uint64(value); root != 0 {
			return Tree{snapshot: s, root: root}, nil
		}
		if p := (&page{data: value[bucketHeaderSize:]}); p.sound() && p.kind() == leafKind {
			return Tree{snapshot: s, inline: p}, nil
		}
	}
	return Tree{}, Damaged("its list of buckets does not hold together")
}

func (t Tree) top() (*page, error) {
	if t.inline != nil {
		return t.inline, nil
	}
	return t.snapshot.node(t.root)
}

// Get returns the value of a key, or nil. It checks every page that bbolt reads to put that key.
func (t Tree) Get(key []byte) (value []byte, err error) {
	err = t.Ascend(key, func(k, v []byte) bool {
		if bytes.Equal(k, key) {
			value = v
		}
		return false
	})
	return value, err
}

// Ascend visits the keys from a key on, in rising order.
func (t Tree) Ascend(from []byte, visit Visit) error { return t.scan(scan{from, 1, visit}) }

// Descend visits the keys below a key, in falling order.
func (t Tree) Descend(below []byte, visit Visit) error { return t.scan(scan{below, -1, visit}) }

type scan struct {
	bound     []byte
	direction int
	visit     Visit
}

func (t Tree) scan(scan scan) error {
	p, err := t.top()
	if err == nil {
		_, err = t.snapshot.scan(p, nil, 0, &scan)
	}
	return err
}

func (s *Snapshot) scan(p *page, limit []byte, depth int, scan *scan) (more bool, err error) {
	leaf := p.kind() == leafKind
	i := sort.Search(p.count(), func(i int) bool { return bytes.Compare(p.key(i), scan.bound) >= 0 })
	if scan.direction < 0 || !leaf && i > 0 && (i == p.count() || !bytes.Equal(p.key(i), scan.bound)) {
		i--
	}
	for more = true; more && i >= 0 && i < p.count(); i += scan.direction {
		if leaf {
			more = scan.visit(p.entry(i))
			continue
		}
		child, childLimit, err := s.descend(p, i, limit, depth)
		if err == nil {
			more, err = s.scan(child, childLimit, depth+1, scan)
		}
		if err != nil {
			return false, err
		}
	}
	return more, nil
}

// descend returns a branch's child, and the key that all of the child's are
// below. Holding each page to its range of keys means that no walk meets it twice.
func (s *Snapshot) descend(p *page, i int, limit []byte, depth int) (child *page, childLimit []byte, err error) {
	if child, err = s.node(p.child(i)); err != nil {
		return nil, nil, err
	}
	if i+1 < p.count() {
		limit = p.key(i + 1)
	}
	if depth == maxDepth || child.count() == 0 || !bytes.Equal(child.key(0), p.key(i)) ||
		limit != nil && bytes.Compare(child.key(child.count()-1), limit) >= 0 {
		return nil, nil, Damaged("page %d does not belong under page %d", child.id, p.id)
	}
	return child, limit, nil
}
