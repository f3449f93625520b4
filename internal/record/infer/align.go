package infer

import (
	"slices"

	"github.com/sbstore/sbstore/events"
	"github.com/sbstore/sbstore/internal/llvm/passes"
)

// The least similarity for a pair, in the first alignment round and in the last.
const (
	sure   = 60
	likely = 1
)

// similarity says how likely it is, up to about 100, that LLVM changed one item
// into the other in place. Zero means that it did not.
func (m *matcher) similarity(old, now int32) int32 {
	if !m.canPair(old, now) || !m.wouldEdit(old, now) {
		return 0
	}
	a, b := &m.old.items[old], &m.new.items[now]
	had, has := m.old.operandsOf(old), m.new.operandsOf(now)
	score := int32(10)
	if a.shape == b.shape {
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
		points += [...]int32{different: 0, replaced: 30, possible: 40, same: 60}[m.compare(had[i], o)]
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
			o = operand(m.old.items[o].partner)
			if o == none {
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
		if items[start].partner != none {
			continue
		}
		end := start
		for int(end) < len(items) && items[end].partner == none {
			end++
		}
		after, before := int32(none), int32(len(m.old.items))
		if start > 0 {
			after = items[start-1].partner
		}
		if int(end) < len(items) {
			before = items[end].partner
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
	for int(low) < len(items) && items[low].partner == none {
		low++
	}
	for high > 0 && items[high-1].partner == none {
		high--
	}
	if after < before && high-low <= movedLines {
		m.align(after+1, before, start, end, least)
		return
	}
	m.align(after+1, low, start, end, least)
	m.align(high, before, start, end, least)
}

// alignRest aligns all unpaired lines, to catch code that moved as a whole and has no paired neighbour or operand.
func (m *matcher) alignRest() {
	if m.traits.Has(passes.RotatesLoops) || !m.traits.knownPass {
		m.align(0, int32(len(m.old.items)), 0, int32(len(m.new.items)), sure)
	}
}

func (s *side) appendUnpaired(list []int32, start, end int32) []int32 {
	for i := start; i < end; i++ {
		if s.items[i].partner == none {
			list = append(list, i)
		}
	}
	return list
}

// window is the most lines of a side that are aligned at once, which keeps the work linear.
const window = 256

// align makes the pairs, in order, that have the greatest total similarity.
func (m *matcher) align(oldStart, oldEnd, start, end, least int32) {
	if oldStart >= oldEnd {
		return
	}
	m.rows, m.columns = m.old.appendUnpaired(m.rows[:0], oldStart, oldEnd), m.new.appendUnpaired(m.columns[:0], start, end)
	for rows, columns := m.rows, m.columns; len(rows) > 0 && len(columns) > 0; {
		row, column := m.alignWindow(rows[:min(len(rows), window)], columns[:min(len(columns), window)], least)
		if row == 0 && column == 0 { // nothing is alike, so the longer side gives way
			row, column = min(len(rows), window), 0
			if len(columns) > len(rows) {
				row, column = 0, min(len(columns), window)
			}
		}
		rows, columns = rows[row:], columns[column:]
	}
}

// alignWindow returns how many rows and columns it consumed. Of a full window it
// consumes half, since the best alignment of the rest depends on later lines.
func (m *matcher) alignWindow(rows, columns []int32, least int32) (row, column int) {
	scores, width := m.score(rows, columns, least), len(columns)+1
	limit := window
	if len(rows) == window || len(columns) == window {
		limit = window / 2
	}
	m.pairLater = m.pairLater[:0] // since a pair changes the scores
	for max(row, column) < limit && scores[row*width+column] > 0 {
		at := row*width + column
		switch gain := scores[at] - scores[at+width+1]; {
		case gain >= least && gain == m.similarity(rows[row], columns[column]):
			m.pairLater = append(m.pairLater, [2]int32{rows[row], columns[column]})
			row, column = row+1, column+1
		case scores[at] == scores[at+1]:
			column++
		default:
			row++
		}
	}
	for _, p := range m.pairLater {
		m.pair(p[0], p[1])
	}
	if limit == window {
		return len(rows), len(columns)
	}
	return row, column
}

// score returns the best total similarity from each row and column on.
func (m *matcher) score(rows, columns []int32, least int32) []int32 {
	width := len(columns) + 1
	size := (len(rows) + 1) * width
	m.scores = slices.Grow(m.scores[:0], size)[:size]
	scores := m.scores
	clear(scores)
	m.columnSignatures = m.columnSignatures[:0]
	for _, now := range columns {
		m.columnSignatures = append(m.columnSignatures, m.new.items[now].signature)
	}
	for row := len(rows) - 1; row >= 0; row-- {
		signature, best := m.old.items[rows[row]].signature, int32(0)
		here, below := scores[row*width:][:width], scores[(row+1)*width:][:width]
		for column := len(columns) - 1; column >= 0; column-- {
			best = max(best, below[column])
			if m.columnSignatures[column] == signature {
				if gain := m.similarity(rows[row], columns[column]); gain >= least {
					best = max(best, below[column+1]+gain)
				}
			}
			here[column] = best
		}
	}
	return scores
}
