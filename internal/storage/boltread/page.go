package boltread

import (
	"bytes"
	"errors"
	"io"
	"slices"
)

const (
	headerSize, elementSize            = 16, 16
	branchKind, leafKind, freeListKind = 0x01, 0x02, 0x10
	// maxSpan is the most pages that one node may take: a gibibyte.
	maxSpan = 1 << 18
	// maxCached is the size of the largest node that is kept for later reads.
	maxCached = 8 * Size
)

// page is one node of a tree, or the free list, with its overflow pages. It never changes.
type page struct {
	id   uint64
	data []byte
}

func (p *page) kind() uint16 { return order.Uint16(p.data[8:]) }
func (p *page) count() int   { return int(order.Uint16(p.data[10:])) }
func (p *page) span() uint64 { return uint64(order.Uint32(p.data[12:])) + 1 }

// extent returns where an element's key starts, where its value starts, and where that ends.
func (p *page) extent(i int) (start, middle, end uint64) {
	at := headerSize + i*elementSize
	element := p.data[at : at+elementSize]
	var valueSize uint32
	if p.kind() == leafKind {
		element, valueSize = element[4:], order.Uint32(element[12:])
	}
	start = uint64(at) + uint64(order.Uint32(element))
	middle = start + uint64(order.Uint32(element[4:]))
	return start, middle, middle + uint64(valueSize)
}

func (p *page) entry(i int) (key, value []byte) {
	start, middle, end := p.extent(i)
	return p.data[start:middle:middle], p.data[middle:end:end]
}

func (p *page) key(i int) []byte {
	key, _ := p.entry(i)
	return key
}

func (p *page) child(i int) uint64     { return order.Uint64(p.data[headerSize+i*elementSize+8:]) }
func (p *page) holdsBucket(i int) bool { return order.Uint32(p.data[headerSize+i*elementSize:]) != 0 }

// sound reports whether p is a node whose elements lie within it, end to end, in the order of their keys.
func (p *page) sound() bool {
	if len(p.data) < headerSize || p.kind() != leafKind && (p.kind() != branchKind || p.count() == 0) {
		return false
	}
	next := uint64(headerSize + p.count()*elementSize)
	if next > uint64(len(p.data)) {
		return false
	}
	var previous []byte
	for i := range p.count() {
		start, middle, end := p.extent(i)
		if start != next || end > uint64(len(p.data)) || bytes.Compare(previous, p.data[start:middle]) >= 0 {
			return false
		}
		previous, next = p.data[start:middle], end
	}
	return true
}

// read returns a page of any kind.
func (s *Snapshot) read(id uint64) (*page, error) {
	if id < 2 || id >= s.used {
		return nil, Damaged("a page pointer leads outside it")
	}
	p := &page{id: id, data: make([]byte, Size)}
	if err := s.fill(p.data, id); err != nil {
		return nil, err
	}
	if order.Uint64(p.data) != id || p.span() > min(s.used-id, maxSpan) {
		return nil, Damaged("page %d has a bad header", id)
	}
	if size := int(p.span()) * Size; size > Size {
		p.data = slices.Grow(p.data, size-Size)[:size]
		return p, s.fill(p.data[Size:], id+1)
	}
	return p, nil
}

func (s *Snapshot) fill(data []byte, id uint64) error {
	_, err := s.file.ReadAt(data, int64(id)*Size)
	if errors.Is(err, io.EOF) {
		return Damaged("it is cut short, near page %d", id)
	}
	return Cause(err)
}

// node returns a sound leaf or branch.
func (s *Snapshot) node(id uint64) (*page, error) {
	slot := &s.cache[id%uint64(len(s.cache))]
	if p := slot.Load(); p != nil && p.id == id {
		return p, nil
	}
	p, err := s.read(id)
	if err != nil {
		return nil, err
	}
	if !p.sound() {
		return nil, Damaged("page %d does not hold together", id)
	}
	if len(p.data) <= maxCached {
		slot.Store(p)
	}
	return p, nil
}
