package reconcile

import (
	"slices"

	"github.com/sbstore/sbstore/events"
	"github.com/sbstore/sbstore/internal/base/lis"
	"github.com/sbstore/sbstore/internal/ir"
)

// keeper chooses which children keep their place. Its fields are reused buffers.
type keeper struct {
	stays    []bool
	leaving  []*ir.Node
	position map[*ir.Node]int
	run      lis.Run
}

// choose marks the heaviest run of wanted children that parent already has in
// that order, and lists the children that parent has and should not.
func (k *keeper) choose(parent *ir.Node, wanted []*ir.Node) (stays []bool, leaving []*ir.Node) {
	k.stays, k.leaving = slices.Grow(k.stays[:0], len(wanted))[:len(wanted)], k.leaving[:0]
	clear(k.stays)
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
	k.run.Reset(len(middle))
	for n := first; n != stop; n = n.Next() {
		if i, ok := k.position[n]; ok {
			k.run.Add(i, weight(n))
		} else {
			k.leaving = append(k.leaving, n)
		}
	}
	for i := range k.run.Positions() {
		k.stays[start+i] = true
	}
	k.position = emptied(k.position)
	return k.stays, k.leaving
}

// weight makes any number of debug records move before one instruction does, so
// that a history names the same moves with and without debug info.
func weight(n *ir.Node) int64 {
	if n.Class() == events.DebugRecord {
		return 1
	}
	return 1 << 24
}
