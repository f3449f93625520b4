package web

import (
	"cmp"
	"maps"
	"slices"

	"github.com/sbstore/sbstore/internal/analysis/bisect"
	soundness "github.com/sbstore/sbstore/internal/analysis/check"
	"github.com/sbstore/sbstore/internal/analysis/oracle"
	"github.com/sbstore/sbstore/internal/history"
	"github.com/sbstore/sbstore/store"
)

// mark is something that a timeline shows at a step.
type mark struct {
	Step int `json:"step"`
	// Kind is "tag", "branch", "fork", "good", "bad", "skip", "culprit", "suspect", "wrong", "stage" or "died".
	Kind string `json:"kind"`
	Text string `json:"text"`
}

func tagPoint(t store.Tag) history.Point { return history.Point{Step: t.Step, Event: t.Event} }

// listMarks returns the marks of the branch and some more, oldest first.
func listMarks(q *query, more []mark) ([]mark, error) {
	h, line := q.history, q.line()
	marks := append([]mark{}, more...)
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
	verdicts, err := shownVerdicts(h)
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

// shownVerdicts returns the steps that a checker found wrong, and the verdicts of one bisection, since those of
// two tests would contradict each other. That is the last one that reached an answer, or else the last of all.
func shownVerdicts(h *history.History) ([]store.Verdict, error) {
	all, err := h.Verdicts()
	if err != nil {
		return nil, err
	}
	wrong, err := soundness.WrongSteps(h)
	var shown []store.Verdict
	for _, verdicts := range wrong {
		shown = append(shown, verdicts[0])
	}
	answer, test := lastAnswer(all), ""
	for _, v := range all {
		if result := oracle.Result(v.Result); result == oracle.Good || result == oracle.Bad {
			test = v.Test
		}
	}
	if len(answer) > 0 {
		test = answer[0].Test
	}
	all = slices.DeleteFunc(all, func(v store.Verdict) bool { return v.Test != test || isAnswer(v) })
	return slices.Concat(lastOnEachStep(all), answer, shown), err
}

func isAnswer(v store.Verdict) bool { return v.Result == bisect.Culprit || v.Result == bisect.Suspect }

// lastAnswer returns the culprit or the suspects that the last finished bisection saved together.
func lastAnswer(all []store.Verdict) (answer []store.Verdict) {
	for _, v := range slices.Backward(all) {
		if isAnswer(v) && (answer == nil || v.Test == answer[0].Test) {
			answer = append(answer, v)
		} else if answer != nil {
			break
		}
	}
	return lastOnEachStep(answer)
}

func lastOnEachStep(verdicts []store.Verdict) []store.Verdict {
	byStep := map[int]store.Verdict{}
	for _, v := range verdicts {
		byStep[v.Step] = v
	}
	return slices.Collect(maps.Values(byStep))
}
