package pack

import (
	"slices"

	"github.com/sbstore/sbstore/events"
)

const (
	// maxWalk is how many entries a distance may pass over.
	maxWalk = 1024
	// maxRecent is how many values a function remembers.
	maxRecent = 96
)

// outline is a rough model of the functions' bodies, by which an event names a
// node by where it is. It knows no branch and no revert: where it is wrong, a pack only grows.
type outline map[events.ID]*entry

// entry is a value that has been mentioned. Those of a function form a ring with
// the function's own entry, in which a block comes after its instructions.
type entry struct {
	id         events.ID
	class      events.Class // zero until it is created
	prev, next *entry
	parent     *entry
	function   *entry // nil unless it is in that function's ring
	operands   []events.ID
	// replacement is what last took its place in a use.
	replacement events.ID
	recent      []*entry // of a function: the values last mentioned in it, latest first
}

func (o outline) entry(id events.ID) *entry {
	n := o[id]
	if n == nil {
		n = &entry{id: id}
		n.prev, n.next = n, n
		o[id] = n
	}
	return n
}

func (n *entry) isBlock() bool { return n.class == events.Block }

func (n *entry) neighbour(forward bool) *entry {
	if forward {
		return n.next
	}
	return n.prev
}

// distanceTo counts the blocks, or the other entries, on the way to one of them. Backward is negative.
func (n *entry) distanceTo(target *entry) (distance int, found bool) {
	ahead, behind, forward, backward := n, n, 0, 0
	for range maxWalk {
		switch target {
		case ahead:
			return forward, true
		case behind:
			return backward, true
		}
		if ahead = ahead.next; ahead.isBlock() == target.isBlock() {
			forward++
		}
		if behind = behind.prev; behind.isBlock() == target.isBlock() {
			backward--
		}
	}
	return 0, false
}

// walk is the inverse of distanceTo. It also returns how many entries it passed.
func (n *entry) walk(distance int, blocks bool) (_ *entry, passed int) {
	for left := max(distance, -distance); left > 0 && passed < maxWalk; passed++ {
		if n = n.neighbour(distance > 0); n.isBlock() == blocks {
			left--
		}
	}
	return n, passed
}

// mention puts n first among a function's recent values.
func (f *entry) mention(n *entry) {
	at := slices.Index(f.recent, n)
	if at < 0 {
		if len(f.recent) < maxRecent {
			f.recent = append(f.recent, nil)
		}
		at = len(f.recent) - 1
	}
	copy(f.recent[1:], f.recent[:at])
	f.recent[0] = n
}

// unlink leaves n pointing at its neighbours, so that a walk may start from it.
func (n *entry) unlink() {
	if n.function != nil {
		n.prev.next, n.next.prev, n.function = n.next, n.prev, nil
	}
}

// put places n in a function, before a sibling or last in a parent.
func (n *entry) put(function, parent, before *entry) {
	n.unlink()
	next := parent
	if before != nil {
		next = before
		for i := 0; i < maxWalk && next.prev.parent == before; i++ {
			next = next.prev
		}
	}
	if n.parent = parent; n != function && (next == function || next.function == function) {
		n.prev, n.next, n.function = next.prev, next, function
		n.prev.next, next.prev = n, n
	}
}

func (n *entry) operand(index uint32) events.ID {
	if uint64(index) < uint64(len(n.operands)) {
		return n.operands[index]
	}
	return 0
}

// follow takes in an event.
func (o outline) follow(e *events.Event) {
	if e.Node.Space() != events.Values {
		return
	}
	n := o.entry(e.Node)
	if e.Kind == events.Create {
		n.class, n.operands = e.Class, slices.Clone(e.Operands)
	}
	switch {
	case !inBody(e.Class):
	case e.Kind == events.Create, e.Kind == events.Move && e.Class != events.Block:
		n.put(o.entry(e.Func), o.entry(e.Parent), o[e.Before])
	case e.Kind == events.Erase:
		n.unlink()
	case e.Kind == events.UseSet && n.operand(e.Index) != 0:
		if old := o[n.operands[e.Index]]; old != nil {
			old.replacement = e.Value
		}
		n.operands[e.Index] = e.Value
	case e.Kind == events.Reshape && uint64(e.Index)+uint64(e.Count) <= uint64(len(n.operands)):
		n.operands = slices.Replace(n.operands, int(e.Index), int(e.Index+e.Count), e.Operands...)
	}
}

func inBody(class events.Class) bool { return class <= events.Argument }
