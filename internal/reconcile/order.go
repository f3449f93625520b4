package reconcile

import (
	"slices"

	"github.com/sbstore/sbstore/events"
	"github.com/sbstore/sbstore/internal/ir"
)

// keeper chooses which children keep their place. Its fields are reused buffers.
type keeper struct {
	stays    []bool
	leaving  []*ir.Node
	position map[*ir.Node]int
	previous []int
	best     []chain
}

// chain is a run of wanted children that are already in order.
type chain struct {
	weight int64
	last   int // one more than the index of its last child; zero for the empty chain
}

// choose marks the heaviest run of wanted children that parent already has in
// that order, and lists the children that parent has and should not.
func (k *keeper) choose(parent *ir.Node, wanted []*ir.Node) (stays []bool, leaving []*ir.Node) {
	k.stays, k.leaving = zeroed(k.stays, len(wanted)), k.leaving[:0]
	start, end := 0, len(wanted)
	first, last := parent.First(), parent.Last()
	for ; start < end && first == wanted[start]; start, first = start+1, first.Next() {
		k.stays[start] = true
	}
	var stop *ir.Node
	for ; start < end && first != stop && last == wanted[end-1]; end, stop, last = end-1, last, last.Prev() {
		k.stays[end-1] = true
	}
	if first == stop {
		return k.stays, nil
	}

	if k.position == nil {
		k.position = map[*ir.Node]int{}
	}
	middle := wanted[start:end]
	for i, n := range middle {
		if n.Parent() == parent {
			k.position[n] = i
		}
	}
	// best is a Fenwick tree of the heaviest chain that ends at or before each position.
	k.best, k.previous = zeroed(k.best, len(middle)+1), zeroed(k.previous, len(middle))
	for n := first; n != stop; n = n.Next() {
		i, ok := k.position[n]
		if !ok {
			k.leaving = append(k.leaving, n)
			continue
		}
		before := k.heaviest(i)
		k.previous[i] = before.last
		longer := chain{before.weight + weight(n), i + 1}
		for j := i + 1; j < len(k.best); j += j & -j {
			if longer.weight > k.best[j].weight {
				k.best[j] = longer
			}
		}
	}
	for at := k.heaviest(len(middle)).last; at > 0; at = k.previous[at-1] {
		k.stays[start+at-1] = true
	}
	k.position = emptied(k.position)
	return k.stays, k.leaving
}

func (k *keeper) heaviest(count int) (best chain) {
	for j := count; j > 0; j -= j & -j {
		if k.best[j].weight > best.weight {
			best = k.best[j]
		}
	}
	return best
}

// weight makes any number of debug records move before one instruction does, so
// that a history names the same moves with and without debug info.
func weight(n *ir.Node) int64 {
	if n.Class() == events.DebugRecord {
		return 1
	}
	return 1 << 24
}

func zeroed[T any](buffer []T, length int) []T {
	buffer = slices.Grow(buffer[:0], length)[:length]
	clear(buffer)
	return buffer
}
