package ir

import "github.com/sbstore/sbstore/events"

// arena hands out zeroed values from chunks, each twice the size of the last up to a limit.
type arena[T any] struct {
	chunks [][]T
	opened int // how many chunks are in use
	free   []T // the rest of the last of those
}

const firstChunk, chunkDoublings = 32, 7

func (a *arena[T]) take(count int) []T {
	if count > len(a.free) {
		if count > firstChunk {
			return make([]T, count)
		}
		if a.opened == len(a.chunks) {
			a.chunks = append(a.chunks, make([]T, firstChunk<<min(a.opened, chunkDoublings)))
		}
		a.free = a.chunks[a.opened]
		a.opened++
	}
	taken := a.free[:count:count]
	a.free = a.free[count:]
	return taken
}

func (a *arena[T]) recycle() {
	for i, chunk := range a.chunks[:a.opened] {
		if i == a.opened-1 {
			chunk = chunk[:len(chunk)-len(a.free)]
		}
		clear(chunk)
	}
	a.opened, a.free = 0, nil
}

// bulk is the memory of a module that is being built in one go.
type bulk struct {
	nodes arena[Node]
	uses  arena[Use]
	// recycled is set for a scratch module that keeps no use lists.
	recycled bool
}

// InBulk calls build, and meanwhile makes nodes many at a time. That is faster,
// but the memory of one is freed only with that of its neighbours.
func (m *Module) InBulk(build func()) {
	if m.bulk == nil {
		b := &bulk{nodes: arena[Node]{free: m.spareNodes}, uses: arena[Use]{free: m.spareUses}}
		m.bulk = b
		defer func() { m.bulk, m.spareNodes, m.spareUses = nil, b.nodes.free, b.uses.free }()
	}
	build()
}

// Recycle returns an empty module in place of a scratch one, whose memory it
// takes: no node of m may be used again. Its values keep no use lists.
func (m *Module) Recycle() *Module {
	b := m.bulk
	if b == nil {
		b = &bulk{recycled: true}
	}
	b.nodes.recycle()
	b.uses.recycle()
	fresh := newModule(m.shapes)
	fresh.bulk = b
	for space := range m.nodes {
		fresh.nodes[space] = m.nodes[space].emptied()
	}
	fresh.nodes[events.Values].put(events.ModuleID.Index(), fresh.root)
	return fresh
}

func (m *Module) newNode(id events.ID) *Node {
	if m.bulk == nil {
		return &Node{id: id, module: m, keepsUses: id.Space() == events.Values}
	}
	n := &m.bulk.nodes.take(1)[0]
	n.id, n.module, n.keepsUses = id, m, id.Space() == events.Values && !m.bulk.recycled
	return n
}

func (m *Module) newUses(count int) []Use {
	if m.bulk == nil {
		return make([]Use, count)
	}
	return m.bulk.uses.take(count)
}
