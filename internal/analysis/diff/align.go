package diff

import (
	"strings"

	"github.com/sbstore/sbstore/events"
	"github.com/sbstore/sbstore/internal/base/lis"
	"github.com/sbstore/sbstore/internal/ir/asm"
)

// align pairs lines by identity. Those that keep their order anchor the rows; the others have moved.
func align(old, new []Line) []Row {
	newAt := make(map[identity]int, len(new))
	for i := range new {
		newAt[new[i].identity] = i
	}
	partnerOfOld, partnerOfNew := make([]*Line, len(old)), make([]*Line, len(new))
	var run lis.Run
	run.Reset(len(new))
	for i := range old {
		if j, ok := newAt[old[i].identity]; ok && partnerOfNew[j] == nil {
			partnerOfOld[i], partnerOfNew[j] = &new[j], &old[i]
			run.Add(j, anchorWeight(&old[i]))
		}
	}
	anchors := map[*Line]bool{}
	for j := range run.Positions() {
		anchors[&new[j]], anchors[partnerOfNew[j]] = true, true
	}
	rows := make([]Row, 0, max(len(old), len(new)))
	for i, j := 0, 0; i < len(old) || j < len(new); {
		switch {
		case i < len(old) && !anchors[&old[i]]:
			rows = append(rows, loneRow(Row{MovedFrom, &old[i], partnerOfOld[i]}))
			i++
		case j < len(new) && !anchors[&new[j]]:
			rows = append(rows, loneRow(Row{MovedTo, partnerOfNew[j], &new[j]}))
			j++
		default:
			rows = append(rows, pairedRow(&old[i], &new[j]))
			i, j = i+1, j+1
		}
	}
	return rows
}

// anchorWeight makes an instruction move rather than the label and the branch that it passes.
func anchorWeight(line *Line) int64 {
	switch line.Class {
	case events.DebugRecord:
		return 1
	case events.Instruction:
		return 1 << 10
	case events.Block:
		return 1 << 14
	}
	return 1 << 20
}

func loneRow(row Row) Row {
	switch {
	case row.New == nil:
		row.Op = Removed
	case row.Old == nil:
		row.Op = Added
	case row.Op == MovedFrom:
		pairedRow(row.Old, row.New) // for its marks
	}
	return row
}

func pairedRow(old, new *Line) Row {
	if old.key == new.key {
		return Row{Same, old, new}
	}
	oldKeys, newKeys := tokens(old.key), tokens(new.key)
	oldMarked, newMarked := differing(oldKeys, newKeys), differing(newKeys, oldKeys)
	// A new value that took an old one's place and its number leaves nothing to see in a user.
	if old.Text == new.Text && allLone(oldKeys, oldMarked) && allLone(newKeys, newMarked) {
		return Row{Same, old, new}
	}
	old.Marks, new.Marks = marks(old.Text, oldMarked), marks(new.Text, newMarked)
	return Row{Changed, old, new}
}

func tokens(text string) (list []asm.Token) {
	for l := asm.NewLexer(text); l.Kind != asm.End; l.Next() {
		list = append(list, l.Token)
	}
	return list
}

// differing returns the indexes of the tokens that the other list lacks.
func differing(own, other []asm.Token) (indexes []int) {
	if len(own) == len(other) {
		for i := range own {
			if own[i].Text != other[i].Text {
				indexes = append(indexes, i)
			}
		}
		return indexes
	}
	start, tail, shorter := 0, 0, min(len(own), len(other))
	for start < shorter && own[start].Text == other[start].Text {
		start++
	}
	for start+tail < shorter && own[len(own)-1-tail].Text == other[len(other)-1-tail].Text {
		tail++
	}
	spare := map[string]int{}
	for _, token := range other[start : len(other)-tail] {
		spare[token.Text]++
	}
	for i := start; i < len(own)-tail; i++ {
		if spare[own[i].Text]--; spare[own[i].Text] < 0 {
			indexes = append(indexes, i)
		}
	}
	return indexes
}

func allLone(keys []asm.Token, indexes []int) bool {
	for _, i := range indexes {
		if !strings.HasPrefix(keys[i].Text, loneValue) {
			return false
		}
	}
	return true
}

// marks finds tokens of a key in its text, which has as many, and joins neighbours.
func marks(text string, indexes []int) (spans []Span) {
	list := tokens(text)
	for n, i := range indexes {
		if i >= len(list) {
			break
		}
		end := list[i].Start + len(list[i].Text)
		if n > 0 && indexes[n-1] == i-1 {
			spans[len(spans)-1].End = end
		} else {
			spans = append(spans, Span{list[i].Start, end})
		}
	}
	return spans
}
