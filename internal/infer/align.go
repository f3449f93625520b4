package infer

import (
	"slices"

	"github.com/sbstore/sbstore/events"
)

// The least similarity for a pair, in a first look and in a last one.
const (
	sure   = 60
	likely = 1
)

// similarity says how likely it is, up to about 100, that LLVM changed one item
// into the other in place. Zero means that it did not.
func (m *matcher) similarity(old, now int32) int32 {
	if !m.free(old, now) {
		return 0
	}
	a, b := &m.old.items[old], &m.new.items[now]
	had, has := m.old.operandsOf(old), m.new.operandsOf(now)
	score := int32(10)
	if a.form == b.form {
		score += 20
	}
	if a.name == b.name {
		score += 10
	}
	if b.node.Class() == events.Block {
		return score - 20
	}
	if len(had) != len(has) {
		return score + m.sharedOperands(had, has)
	}
	if len(has) == 0 {
		return score + 30
	}
	points := int32(0)
	for i, o := range has {
		points += [...]int32{different: 0, replaced: 30, open: 40, same: 60}[m.compare(had[i], o)]
	}
	return score + max(points/int32(len(has)), m.sharedOperands(had, has))
}

// sharedOperands scores the operands that two items have in common, in any order.
func (m *matcher) sharedOperands(had, has []operand) int32 {
	const longest = 16 // enough to tell one phi or switch from another
	had, has = had[:min(len(had), longest)], has[:min(len(has), 4*longest)]
	shared := 0
	for _, o := range had {
		if o.isLocal() {
			if o = operand(m.old.items[o].mate); o == none {
				continue
			}
		}
		if slices.Contains(has, o) {
			shared++
		}
	}
	return int32(50 * min(shared, len(has)) / max(min(len(had), len(has)), 1))
}

// alignGaps aligns each run of unpaired new lines with the old lines that stood in its place.
func (m *matcher) alignGaps(least int32) {
	items := m.new.items
	for start := int32(0); int(start) < len(items); start++ {
		if items[start].mate != none {
			continue
		}
		end := start
		for int(end) < len(items) && items[end].mate == none {
			end++
		}
		after, before := int32(none), int32(len(m.old.items))
		if start > 0 {
			after = items[start-1].mate
		}
		if int(end) < len(items) {
			before = items[end].mate
		}
		m.alignGap(after, before, start, end, least)
		start = end
	}
}

// movedLines is how many lines may have moved out of a gap for it still to count as one.
const movedLines = 16

func (m *matcher) alignGap(after, before, start, end, least int32) {
	items := m.old.items
	low, high := after+1, before
	for int(low) < len(items) && items[low].mate == none {
		low++
	}
	for high > 0 && items[high-1].mate == none {
		high--
	}
	if after < before && high-low <= movedLines {
		m.align(after+1, before, start, end, least)
		return
	}
	m.align(after+1, low, start, end, least)
	m.align(high, before, start, end, least)
}

// window is the most lines of a side that are aligned at once, which keeps the work linear.
const window = 256

// align makes the pairs, in order, that have the greatest total similarity.
func (m *matcher) align(oldStart, oldEnd, start, end, least int32) {
	for oldStart < oldEnd && start < end {
		rows, columns := min(oldEnd-oldStart, window), min(end-start, window)
		whole := rows == oldEnd-oldStart && columns == end-start
		best := m.score(oldStart, rows, start, columns, least)
		// The far half of a window lacks what comes after it, and is left to the next.
		row, column := int32(0), int32(0)
		for row < rows && column < columns && (whole || max(row, column) < window/2) {
			switch here := best(row, column); {
			case here == 0 && rows < oldEnd-oldStart && columns == end-start:
				row++
			case here == 0 || here == best(row, column+1) && !m.bestPairs(oldStart+row, start+column, here-best(row+1, column+1), least):
				column++
			case m.bestPairs(oldStart+row, start+column, here-best(row+1, column+1), least):
				m.pairLater = append(m.pairLater, [2]int32{oldStart + row, start + column})
				row, column = row+1, column+1
			default:
				row++
			}
		}
		for _, p := range m.pairLater {
			m.pair(p[0], p[1])
		}
		m.pairLater = m.pairLater[:0]
		oldStart, start = oldStart+row, start+column
	}
}

func (m *matcher) bestPairs(old, now, gain, least int32) bool {
	return gain >= least && gain == m.similarity(old, now)
}

// score returns the best total similarity from each row and column on.
func (m *matcher) score(oldStart, rows, start, columns, least int32) func(row, column int32) int32 {
	width := columns + 1
	size := int((rows + 1) * width)
	m.scores = slices.Grow(m.scores[:0], size)[:size]
	scores := m.scores
	clear(scores)
	for row := rows - 1; row >= 0; row-- {
		essence := m.old.items[oldStart+row].essence
		for column := columns - 1; column >= 0; column-- {
			at := row*width + column
			scores[at] = max(scores[at+1], scores[at+width])
			if m.new.items[start+column].essence != essence {
				continue
			}
			if gain := m.similarity(oldStart+row, start+column); gain >= least {
				scores[at] = max(scores[at], scores[at+width+1]+gain)
			}
		}
	}
	return func(row, column int32) int32 { return scores[row*width+column] }
}
