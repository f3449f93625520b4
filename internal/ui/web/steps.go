package web

import (
	"github.com/sbstore/sbstore/internal/history"
	"github.com/sbstore/sbstore/store"
)

type stepList struct {
	Steps []listedStep `json:"steps"`
	Marks []mark       `json:"marks"`
}

type listedStep struct {
	Step     int    `json:"step"`
	Pass     string `json:"pass"`
	Function string `json:"function,omitempty"`
	// Size is how many instructions the function or the module has afterwards.
	Size     int  `json:"size"`
	Growth   int  `json:"growth"`
	Reverted bool `json:"reverted,omitempty"`
}

// listSteps lists the base and the steps of the branch, or just those of a pass.
func listSteps(q *query) (list *stepList, err error) {
	sizeAfter, err := newSizer(q)
	if err != nil {
		return nil, err
	}
	base, err := q.history.Step(0)
	if err != nil {
		return nil, err
	}
	pass, size := q.params.Get("pass"), sizeAfter(&base)
	stage := history.Stages(q.history.Info())[0].Stage
	var stageMarks []mark
	list = &stepList{Steps: []listedStep{}}
	if pass == "" {
		list.Steps = append(list.Steps, listedStep{Size: size})
	}
	for step, err := range q.history.Select(history.Span{To: history.Point{Step: q.branch.Head}}, q.function, "") {
		if err != nil {
			return nil, err
		}
		if step.Stage > stage {
			stage, stageMarks = step.Stage, append(stageMarks, mark{step.Number, "stage", step.Stage.String()})
		}
		before := size
		size = sizeAfter(&step)
		if pass == "" || history.IsPass(&step, pass) {
			list.Steps = append(list.Steps, listedStep{step.Number, step.Pass, funcParam(step.Function), size, size - before, step.Reverted})
		}
	}
	if len(list.Steps) == 0 {
		if err := q.history.CheckPass(pass); err != nil {
			return nil, err
		}
	}
	list.Marks, err = listMarks(q, stageMarks)
	return list, err
}

// newSizer returns a function that takes each step in turn, and gives the size after it.
func newSizer(q *query) (func(*store.Step) int, error) {
	if q.function == nil {
		size := 0
		return func(step *store.Step) int {
			if !step.Reverted {
				size += step.Gained - step.Lost
			}
			return size
		}, nil
	}
	growth, err := growthOf(q.history, q.function, q.line())
	return func(step *store.Step) int {
		for len(growth) > 1 && growth[1].step <= step.Number {
			growth = growth[1:]
		}
		return growth[0].size
	}, err
}
