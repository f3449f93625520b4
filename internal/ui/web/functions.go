package web

import (
	"cmp"
	"slices"

	"github.com/sbstore/sbstore/events"
	"github.com/sbstore/sbstore/internal/history"
	"github.com/sbstore/sbstore/internal/llvm/demangle"
	"github.com/sbstore/sbstore/store"
)

// plotPoints is the most sizes that one function's plot has.
const plotPoints = 40

type functionList struct {
	Functions []function `json:"functions"`
}

type function struct {
	Name      string `json:"name"`
	Demangled string `json:"demangled"`
	Short     string `json:"short"`
	Steps     int    `json:"steps"`
	Sizes     []int  `json:"sizes"`
	// Signature leaves out template arguments. Title and Detail are a [demangle.Caption].
	Signature string `json:"signature"`
	Title     string `json:"title"`
	Detail    string `json:"detail,omitempty"`
}

// listFunctions lists those that have a body at some point of the branch.
func listFunctions(q *query) (*functionList, error) {
	all, err := allFunctions(q.history)
	if err != nil {
		return nil, err
	}
	list, line := &functionList{Functions: []function{}}, q.line()
	var names []string
	for _, f := range all {
		growth, err := growthOf(q.history, f, line)
		if err != nil {
			return nil, err
		}
		if slices.ContainsFunc(growth, func(s sizeAfter) bool { return s.size > 0 }) {
			names = append(names, f.Name)
			list.Functions = append(list.Functions, function{
				Name: funcParam(f.Name), Demangled: demangle.Demangle(f.Name), Short: demangle.Short(f.Name), Signature: demangle.Signature(f.Name),
				Steps: len(growth) - 1, Sizes: plot(growth),
			})
		}
	}
	for i, caption := range demangle.Captions(names) {
		list.Functions[i].Title, list.Functions[i].Detail = caption.Title, caption.Detail
	}
	return list, nil
}

// allFunctions returns what [history.History.FindFunction] finds for each name, oldest first.
func allFunctions(h *history.History) (all []*history.Function, err error) {
	listed, err := h.Functions()
	byName := map[string]*history.Function{}
	for _, entry := range listed {
		name := cmp.Or(entry.Name, entry.ID.String())
		if byName[name] == nil {
			byName[name] = &history.Function{Name: name}
			all = append(all, byName[name])
		}
		byName[name].IDs = append(byName[name].IDs, entry.ID)
	}
	return all, err
}

// sizeAfter is how many instructions a function has after a step.
type sizeAfter struct{ step, size int }

// growthOf returns a function's size at the base, and after each of its steps on a line.
func growthOf(h *history.History, f *history.Function, line store.Line) ([]sizeAfter, error) {
	var touches []store.Touch
	for _, unit := range f.Units() {
		own, err := h.Touches(unit, line, -1)
		if err != nil {
			return nil, err
		}
		touches = append(touches, own...)
	}
	slices.SortStableFunc(touches, func(a, b store.Touch) int { return cmp.Compare(a.Step, b.Step) })
	growth, sizes := []sizeAfter{{}}, map[events.Unit]int{}
	for _, touch := range touches {
		size, err := unitSize(h, &touch, sizes[touch.Unit])
		if err != nil {
			return nil, err
		}
		if last := growth[len(growth)-1]; last.step != touch.Step {
			growth = append(growth, sizeAfter{touch.Step, last.size})
		}
		sizes[touch.Unit] = size
		// The newest body counts: machine code stands beside the IR that it was made from.
		growth[len(growth)-1].size = 0
		for _, unit := range f.Units() {
			growth[len(growth)-1].size = cmp.Or(sizes[unit], growth[len(growth)-1].size)
		}
	}
	return growth, nil
}

// unitSize counts anew where instructions may have moved between functions, since the index leaves those out.
func unitSize(h *history.History, touch *store.Touch, before int) (size int, err error) {
	if touch.Reverted {
		return before, nil
	}
	var step store.Step
	if touch.Snapshot && touch.Step > 0 {
		step, err = h.Step(touch.Step)
	}
	if err != nil || !step.Crossing {
		return before + touch.Gained - touch.Lost, err
	}
	err = h.Snapshot(touch, func(e *events.Event) error {
		if e.Class == events.Instruction {
			size++
		}
		return nil
	})
	return size, err
}

// plot picks evenly spaced sizes, the first and the last among them.
func plot(growth []sizeAfter) []int {
	sizes := make([]int, min(len(growth), plotPoints))
	for i := range sizes {
		sizes[i] = growth[i*(len(growth)-1)/max(len(sizes)-1, 1)].size
	}
	return sizes
}
