package store

import (
	"iter"
	"slices"
	"sort"
)

// Line is a step and all its ancestors, back to the base. Reverted steps are part of it.
type Line struct{ spans []span }

// span is a run of steps, both ends included, each the parent of the next.
type span struct{ first, last int }

// Line returns the line that ends at a step.
func (s *Store) Line(step int) Line { return s.root.Load().line(step) }

func (r *root) line(step int) Line {
	var spans []span
	for _, f := range slices.Backward(r.forks) {
		if f.step <= step {
			spans, step = append(spans, span{f.step, step}), f.parent
		}
	}
	spans = append(spans, span{0, step})
	slices.Reverse(spans)
	return Line{spans}
}

// Head returns the last step.
func (l Line) Head() int { return l.spans[len(l.spans)-1].last }

// Len returns how many steps the line has after the base.
func (l Line) Len() int { return l.Index(l.Head()) }

// Contains reports whether a step is on the line.
func (l Line) Contains(step int) bool {
	i := sort.Search(len(l.spans), func(i int) bool { return l.spans[i].last >= step })
	return i < len(l.spans) && l.spans[i].first <= step
}

// Index returns how many steps of the line lie below step.
func (l Line) Index(step int) (below int) {
	for _, s := range l.spans {
		below += max(0, min(s.last+1, step)-s.first)
	}
	return below
}

// At returns the step that is index steps after the base, for index from 0 to [Line.Len].
func (l Line) At(index int) int {
	for _, s := range l.spans {
		if index <= s.last-s.first {
			return s.first + index
		}
		index -= s.last - s.first + 1
	}
	return l.Head()
}

// After yields the line's steps that are above a step, oldest first.
func (l Line) After(step int) iter.Seq[int] {
	return func(yield func(int) bool) {
		for _, s := range l.spans {
			for n := max(s.first, step+1); n <= s.last; n++ {
				if !yield(n) {
					return
				}
			}
		}
	}
}
