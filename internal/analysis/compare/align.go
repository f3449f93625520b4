package compare

import (
	"cmp"
	"slices"

	"github.com/sbstore/sbstore/internal/ir/match"
	"github.com/sbstore/sbstore/store"
)

// maxCells bounds the table of one alignment. Longer lists are aligned half by half.
const maxCells = 1 << 24

// alignLists returns the pairs of indexes, in order in both lists, with the highest total score. Zero forbids a pair.
func alignLists(n, m int, score func(i, j int) int) (pairs [][2]int) {
	if n*m > maxCells {
		pairs = alignLists(n/2, m/2, score)
		for _, pair := range alignLists(n-n/2, m-m/2, func(i, j int) int { return score(n/2+i, m/2+j) }) {
			pairs = append(pairs, [2]int{n/2 + pair[0], m/2 + pair[1]})
		}
		return pairs
	}
	const takeBoth, skipFirst, skipSecond = 0, 1, 2
	moves, best, below := make([]uint8, n*m), make([]int, m+1), make([]int, m+1)
	for i := n - 1; i >= 0; i-- {
		for j := m - 1; j >= 0; j-- {
			best[j], moves[i*m+j] = below[j], skipFirst
			if best[j+1] > best[j] {
				best[j], moves[i*m+j] = best[j+1], skipSecond
			}
			if gain := score(i, j); gain > 0 && gain+below[j+1] >= best[j] {
				best[j], moves[i*m+j] = gain+below[j+1], takeBoth
			}
		}
		best, below = below, best
	}
	for i, j := 0, 0; i < n && j < m; {
		move := moves[i*m+j]
		if move == takeBoth {
			pairs = append(pairs, [2]int{i, j})
		}
		if move != skipSecond {
			i++
		}
		if move != skipFirst {
			j++
		}
	}
	return pairs
}

// alignVersions returns the runs that made two lists of versions, each of which starts with the input.
func alignVersions(a, b []*version) []Run {
	var effects [2][]match.Hash // of each step: the costs that it added and took away
	for side, list := range [...][]*version{a, b} {
		effects[side] = make([]match.Hash, len(list))
		for i, v := range list {
			for _, c := range v.changes {
				effects[side][i] += c.cost * match.Hash(c.count)
			}
		}
	}
	pairs := alignLists(len(a)-1, len(b)-1, func(i, j int) int {
		x, y := a[i+1].step, b[j+1].step
		renamed := x.Stage == store.Codegen && x.Pipeline != "" && x.Pipeline == y.Pipeline
		if x.key != y.key && !renamed || x.Stage != y.Stage || x.placed != nil && y.placed != nil && x.placed.partner != y.placed {
			return 0
		}
		score := 2
		for _, alike := range [...]bool{a[i].code == b[j].code, a[i+1].code == b[j+1].code, effects[A][i+1] == effects[B][j+1], x.placed != nil && y.placed != nil} {
			if alike {
				score += 2
			}
		}
		return score
	})
	runs := []Run{{versions: [2]*version{a[0], b[0]}}}
	i, j, anchor := 1, 1, runs[0].versions
	for _, pair := range append(pairs, [2]int{len(a) - 1, len(b) - 1}) {
		for i <= pair[A] || j <= pair[B] {
			if j > pair[B] || i <= pair[A] && comesFirst(a[i].step, b[j].step, anchor) {
				runs, i = append(runs, Run{versions: [2]*version{a[i], nil}}), i+1
			} else {
				runs, j = append(runs, Run{versions: [2]*version{nil, b[j]}}), j+1
			}
		}
		if i < len(a) {
			anchor = [2]*version{a[i], b[j]}
			runs, i, j = append(runs, Run{versions: anchor}), i+1, j+1
		}
	}
	return slices.Clip(runs)
}

// comesFirst orders a step of A and one of B that have no partners: by their places, or else by how many runs lie between each and the last pair.
func comesFirst(a, b *step, anchor [2]*version) bool {
	if a.Stage == b.Stage && a.placed != nil && b.placed != nil {
		return a.placed.position <= b.placed.position
	}
	since := func(s *step, from *version) int {
		if from.step == nil {
			return s.BisectLimit
		}
		return s.BisectLimit - from.step.BisectLimit
	}
	return cmp.Or(cmp.Compare(a.Stage, b.Stage), cmp.Compare(since(a, anchor[A]), since(b, anchor[B]))) <= 0
}
