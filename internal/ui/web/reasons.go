package web

import (
	"reflect"
	"slices"

	"github.com/sbstore/sbstore/internal/analysis/audit"
	"github.com/sbstore/sbstore/internal/history"
	"github.com/sbstore/sbstore/internal/ir/debuginfo"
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
	Stage       string `json:"stage"`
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

func (s *Server) describeStep(q *query, number int) (stepDetail, []remark, error) {
	step, err := q.history.Step(number)
	if err != nil {
		return stepDetail{}, nil, err
	}
	detail := stepDetail{
		Step: step.Number, Pass: step.Pass, Function: funcParam(step.Function), Scope: step.Scope, Pipeline: step.Pipeline,
		Events: step.Events, BisectLimit: step.BisectLimit, Reverted: step.Reverted, Reason: step.Reason, Stage: step.Stage.String(),
	}
	for _, n := range step.Notes {
		detail.Notes = append(detail.Notes, note(n))
	}
	remarks, err := s.remarksAt(q, number)
	return detail, remarks, err
}

// remarksAt returns a step's remarks, and those of the idle runs from there to
// the timeline's next step: they were looking at the same IR. Repeats are folded.
func (s *Server) remarksAt(q *query, step int) ([]remark, error) {
	later, err := s.laterIdleSteps(q, step)
	if err != nil {
		return nil, err
	}
	var own, idle []audit.Remark
	for _, number := range append([]int{step}, later...) {
		all, err := q.history.Remarks(number, number)
		if err != nil {
			return nil, err
		}
		for _, r := range all {
			switch {
			case q.function != nil && r.Function != q.function.Name && (r.Function != "" || number != step):
			case r.Idle:
				idle = append(idle, audit.Remark{Remark: r})
			case number == step:
				own = append(own, audit.Remark{Remark: r})
			}
		}
	}
	described := []remark{}
	for _, r := range append(audit.Fold(own), audit.Fold(idle)...) {
		described = append(described, describeRemark(&r))
	}
	return described, nil
}

// laterIdleSteps returns the steps, between one and the function's next, after which an idle run remarked on the function.
func (s *Server) laterIdleSteps(q *query, step int) ([]int, error) {
	if q.function == nil {
		return nil, nil
	}
	line, next := q.line(), q.branch.Head+1
	following, err := q.history.StepsOf(q.function, line, step)
	if err != nil {
		return nil, err
	}
	for next = range following {
		break
	}
	index, err := s.idleIndexOf(q.history)
	if err != nil {
		return nil, err
	}
	return slices.DeleteFunc(slices.Clone(index.steps[q.function.Name]), func(n int) bool { return n <= step || n >= next || !line.Contains(n) }), nil
}

// idleIndex lists, by function, the steps that have idle remarks on it. Thousands
// of steps may lie between two of a function's, and are too many to read for each.
type idleIndex struct {
	store *store.Store
	refs  store.Refs // tells whether the store has been written to since
	steps map[string][]int
}

func (s *Server) idleIndexOf(h *history.History) (*idleIndex, error) {
	index := &idleIndex{h.Store, h.Refs(), map[string][]int{}}
	if last := s.lastIdleIndex.Load(); last != nil && last.store == h.Store && reflect.DeepEqual(last.refs, index.refs) {
		return last, nil
	}
	all, err := h.Remarks(0, h.NumSteps())
	if err != nil {
		return nil, err
	}
	for _, r := range all {
		if steps := index.steps[r.Function]; r.Idle && !slices.Contains(steps, r.Step) {
			index.steps[r.Function] = append(steps, r.Step)
		}
	}
	s.lastIdleIndex.Store(index)
	return index, nil
}

func describeRemark(r *audit.Repeat) remark {
	described := remark{Kind: r.Kind.String(), Pass: r.Pass, Function: funcParam(r.Function), Message: r.Readable(), Idle: r.Idle, Count: r.Count}
	if r.File != "" {
		described.Location = debuginfo.Position{File: r.File, Line: r.Line, Column: r.Column}.String()
	}
	return described
}
