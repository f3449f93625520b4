package web

import (
	"github.com/sbstore/sbstore/internal/audit"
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
	var own, idle []audit.Remark
	line := q.line()
	for _, r := range all {
		switch {
		case q.function != nil && r.Function != q.function.Name && (r.Function != "" || r.Step != step):
		case r.Idle && line.Contains(r.Step):
			idle = append(idle, audit.Remark{Remark: r})
		case !r.Idle && r.Step == step:
			own = append(own, audit.Remark{Remark: r})
		}
	}
	described := []remark{}
	for _, r := range append(audit.Fold(own), audit.Fold(idle)...) {
		described = append(described, describeRemark(&r))
	}
	return described, err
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

func describeRemark(r *audit.Repeat) remark {
	described := remark{Kind: r.Kind.String(), Pass: r.Pass, Function: funcParam(r.Function), Message: r.Readable(), Idle: r.Idle, Count: r.Count}
	if r.File != "" {
		described.Location = audit.Position{File: r.File, Line: r.Line, Column: r.Column}.String()
	}
	return described
}
