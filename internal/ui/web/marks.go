package web

import (
	"cmp"
	"maps"
	"slices"

	"github.com/sbstore/sbstore/internal/history"
	"github.com/sbstore/sbstore/store"
)

// mark is something that a timeline shows at a step.
type mark struct {
	Step int `json:"step"`
	// Kind is "tag", "branch", "fork", "good", "bad", "skip" or "died".
	Kind string `json:"kind"`
	Text string `json:"text"`
}

func tagPoint(t store.Tag) history.Point { return history.Point{Step: t.Step, Event: t.Event} }

// listMarks returns the marks of the branch, oldest first.
func listMarks(q *query) ([]mark, error) {
	h, line := q.history, q.line()
	marks := []mark{}
	for _, t := range h.Tags() {
		if line.Contains(t.Step) {
			marks = append(marks, mark{t.Step, "tag", t.Name})
		}
	}
	for _, b := range h.Branches() {
		if !line.Contains(b.Head) {
			marks = append(marks, mark{lastShared(line, h.Line(b.Head)), "fork", b.Name})
		} else if len(h.Branches()) > 1 {
			marks = append(marks, mark{b.Head, "branch", b.Name})
		}
	}
	verdicts, err := latestVerdicts(h)
	for _, v := range verdicts {
		if line.Contains(v.Step) {
			marks = append(marks, mark{v.Step, v.Result, v.Detail})
		}
	}
	if history.OutcomeWord(q.branch) == "failed" {
		marks = append(marks, mark{q.branch.Head, "died", history.OutcomeText(q.branch)})
	}
	slices.SortStableFunc(marks, func(a, b mark) int { return cmp.Compare(a.Step, b.Step) })
	return marks, err
}

func lastShared(own, other store.Line) int {
	i := other.Len()
	for !own.Contains(other.At(i)) {
		i--
	}
	return other.At(i)
}

// latestVerdicts returns the last verdict on each step by the test that ran last.
// Those of another test would contradict them.
func latestVerdicts(h *history.History) ([]store.Verdict, error) {
	all, err := h.Verdicts()
	byStep := map[int]store.Verdict{}
	for _, v := range all {
		if v.Test == all[len(all)-1].Test {
			byStep[v.Step] = v
		}
	}
	return slices.Collect(maps.Values(byStep)), err
}
