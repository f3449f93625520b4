package web

import (
	"fmt"

	"github.com/sbstore/sbstore/store"
)

type stepDetail struct {
	Step        int    `json:"step"`
	Pass        string `json:"pass"`
	Function    string `json:"function,omitempty"`
	Scope       string `json:"scope,omitempty"`
	Pipeline    string `json:"pipeline,omitempty"`
	Events      int    `json:"events"`
	BisectLimit int    `json:"bisect_limit,omitempty"`
	Reverted    bool   `json:"reverted,omitempty"`
	Reason      string `json:"reason,omitempty"`
	Notes       []note `json:"notes,omitempty"`
}

type note struct {
	Key   string `json:"key"`
	Value string `json:"value"`
}

type remark struct {
	Kind     string `json:"kind"`
	Pass     string `json:"pass"`
	Function string `json:"function,omitempty"`
	Location string `json:"location,omitempty"`
	Message  string `json:"message"`
	// Idle is set for a remark of a later run that changed nothing.
	Idle  bool `json:"idle,omitempty"`
	Count int  `json:"count"`
}

func describeStep(q *query, number int) (stepDetail, []remark, error) {
	s, err := q.history.Step(number)
	if err != nil {
		return stepDetail{}, nil, err
	}
	detail := stepDetail{
		Step: s.Number, Pass: s.Pass, Function: funcParam(s.Function), Scope: s.Scope, Pipeline: s.Pipeline,
		Events: s.Events, BisectLimit: s.BisectLimit, Reverted: s.Reverted, Reason: s.Reason,
	}
	for _, n := range s.Notes {
		detail.Notes = append(detail.Notes, note(n))
	}
	remarks, err := remarksAt(q, number)
	return detail, remarks, err
}

// remarksAt returns a step's remarks, and those of the idle runs from there to
// the timeline's next step: they were looking at the same IR. Repeats are folded.
func remarksAt(q *query, step int) ([]remark, error) {
	last, err := lastUnchanged(q, step)
	if err != nil {
		return nil, err
	}
	all, err := q.history.Remarks(step, last)
	folded, indexOf, line := []remark{}, map[remark]int{}, q.line()
	for _, r := range all {
		elsewhere := q.function != nil && r.Function != q.function.Name && (r.Function != "" || r.Step != step)
		if elsewhere || r.Step != step && (!r.Idle || !line.Contains(r.Step)) {
			continue
		}
		described := describeRemark(&r)
		if _, seen := indexOf[described]; !seen {
			indexOf[described], folded = len(folded), append(folded, described)
		}
		folded[indexOf[described]].Count++
	}
	return folded, err
}

// lastUnchanged returns the last step before the function's next.
func lastUnchanged(q *query, step int) (int, error) {
	if q.function == nil || !q.history.Info().Remarks {
		return step, nil
	}
	later, err := q.history.StepsOf(q.function, q.line(), step)
	if err != nil {
		return 0, err
	}
	for next := range later {
		return next - 1, nil
	}
	return q.branch.Head, nil
}

func describeRemark(r *store.Remark) remark {
	described := remark{Kind: r.Kind.String(), Pass: r.Pass, Function: funcParam(r.Function), Message: r.Message, Idle: r.Idle}
	if r.File != "" {
		described.Location = fmt.Sprintf("%s:%d:%d", r.File, r.Line, r.Column)
	}
	return described
}
