package ir

import "github.com/sbstore/sbstore/events"

const tablePageSize = 256

// NumValues returns how many live nodes and stubs m has, apart from metadata and attribute groups.
func (m *Module) NumValues() int { return m.nodes[events.Values].count }

// table maps the index of an ID to a pointer. A page is freed once it is empty,
// so memory follows the live module and not the length of its history.
type table[T any] struct {
	pages []*tablePage[T]
	count int
	spare *tablePage[T] // so that a create and its undo at a page's edge do not allocate
}

type tablePage[T any] struct {
	entries [tablePageSize]*T
	count   int
}

func (t *table[T]) get(index uint64) *T {
	if p := index / tablePageSize; p < uint64(len(t.pages)) && t.pages[p] != nil {
		return t.pages[p].entries[index%tablePageSize]
	}
	return nil
}

func (t *table[T]) put(index uint64, value *T) {
	p := int(index / tablePageSize)
	if p >= len(t.pages) {
		t.pages = append(t.pages, make([]*tablePage[T], p+1-len(t.pages))...)
	}
	page := t.pages[p]
	if page == nil {
		if page, t.spare = t.spare, nil; page == nil {
			page = new(tablePage[T])
		}
		t.pages[p] = page
	}
	entry := &page.entries[index%tablePageSize]
	if *entry == nil {
		page.count++
		t.count++
	}
	*entry = value
}

// remove takes an index that is in the table.
func (t *table[T]) remove(index uint64) {
	p := index / tablePageSize
	page := t.pages[p]
	page.entries[index%tablePageSize] = nil
	t.count--
	if page.count--; page.count == 0 {
		t.pages[p], t.spare = nil, page
	}
}

// emptied returns an empty table that has t's memory. Its pages may be empty.
func (t *table[T]) emptied() table[T] {
	for _, page := range t.pages {
		if page != nil && page.count > 0 {
			*page = tablePage[T]{}
		}
	}
	t.count = 0
	return *t
}
