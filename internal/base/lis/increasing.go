// Package lis finds the heaviest run of items that two lists have in the
// same order. What is not in it has moved.
package lis

import (
	"iter"
	"slices"
)

// Run takes items in the order of one list, each with its position in the
// other. It can be used again after Reset, and then reuses its memory.
type Run struct {
	best     []chain // a Fenwick tree of the heaviest chain that ends at or before each position
	previous []int
}

type chain struct {
	weight int64
	last   int // one more than the position of its last item; zero for the empty chain
}

// Reset starts anew, for positions below size.
func (r *Run) Reset(size int) {
	r.best, r.previous = slices.Grow(r.best[:0], size+1)[:size+1], slices.Grow(r.previous[:0], size)[:size]
	clear(r.best)
}

// Add takes the next item. No position may come twice, and the weight is above zero.
func (r *Run) Add(position int, weight int64) {
	before := r.heaviest(position)
	r.previous[position] = before.last
	longer := chain{before.weight + weight, position + 1}
	for i := position + 1; i < len(r.best); i += i & -i {
		if longer.weight > r.best[i].weight {
			r.best[i] = longer
		}
	}
}

// Positions yields those of the heaviest run, last first.
func (r *Run) Positions() iter.Seq[int] {
	return func(yield func(int) bool) {
		for at := r.heaviest(len(r.previous)).last; at > 0 && yield(at-1); {
			at = r.previous[at-1]
		}
	}
}

func (r *Run) heaviest(below int) (best chain) {
	for i := below; i > 0; i -= i & -i {
		if r.best[i].weight > best.weight {
			best = r.best[i]
		}
	}
	return best
}
