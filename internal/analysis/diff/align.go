package diff

import (
	"github.com/sbstore/sbstore/events"
	"github.com/sbstore/sbstore/internal/base/lis"
)

// align pairs lines by identity. Those that keep their order anchor the rows; the others have moved.
func align(old, new []Line) []Row {
	newAt := make(map[identity]int, len(new))
	for i := range new {
		newAt[new[i].identity] = i
	}
	partnerOfOld, partnerOfNew := make([]*Line, len(old)), make([]*Line, len(new))
	oldAt := make([]int, len(new))
	var run lis.Run
	run.Reset(len(new))
	for i := range old {
		if j, ok := newAt[old[i].identity]; ok && partnerOfNew[j] == nil {
			partnerOfOld[i], partnerOfNew[j], oldAt[j] = &new[j], &old[i], i
			run.Add(j, anchorWeight(&old[i]))
		}
	}
	oldAnchors, newAnchors := make([]bool, len(old)), make([]bool, len(new))
	for j := range run.Positions() {
		newAnchors[j], oldAnchors[oldAt[j]] = true, true
	}
	rows := make([]Row, 0, max(len(old), len(new)))
	for i, j := 0, 0; i < len(old) || j < len(new); {
		switch {
		case i < len(old) && !oldAnchors[i]:
			rows = append(rows, loneRow(Row{MovedFrom, &old[i], partnerOfOld[i]}))
			i++
		case j < len(new) && !newAnchors[j]:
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
	markChanges(old, new)
	return Row{Changed, old, new}
}
