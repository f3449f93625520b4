package search

import (
	"slices"
	"sort"
)

// Minimize returns some of the items that fail together, and of which none can be
// dropped. All of them must fail, and none must pass. It finds the shortest failing
// prefix, keeps that prefix's last item and searches before it: k log n tests for k of n.
func Minimize(items []int, fails func([]int) bool) (kept []int) {
	for len(items) > 0 && (len(kept) == 0 || !fails(kept)) {
		last := sort.Search(len(items)-1, func(i int) bool { return fails(slices.Concat(items[:i+1], kept)) })
		kept, items = slices.Insert(kept, 0, items[last]), items[:last]
	}
	// More items can also make a test pass, so one that was needed may no longer be.
	for i := 0; i < len(kept) && len(kept) > 1; i++ {
		if fewer := slices.Delete(slices.Clone(kept), i, i+1); fails(fewer) {
			kept, i = fewer, -1
		}
	}
	return kept
}
