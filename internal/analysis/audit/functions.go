package audit

import (
	"cmp"
	"maps"
	"slices"

	"github.com/sbstore/sbstore/events"
	"github.com/sbstore/sbstore/internal/history"
	"github.com/sbstore/sbstore/internal/ir"
	"github.com/sbstore/sbstore/internal/ir/debuginfo"
	"github.com/sbstore/sbstore/store"
)

// FunctionSummary is the life of a function that has had a body. One that a pass remade under its name is the same function.
type FunctionSummary struct {
	Name string
	// Steps counts those that changed it or ran on it.
	Steps int
	// The sizes count the instructions of its IR: in its first body, at most, and at the end.
	FirstSize, PeakSize, LastSize int
	// Erased is the step that took its body, if one did.
	Erased *Stamp
	// GrownBy is the pass that added most instructions over all its runs, and Grown how many. It is empty if none added any.
	GrownBy string
	Grown   int
	Source  debuginfo.Location
}

// Functions lists the functions that have had a body up to a step and that wanted accepts, in the module's order.
func Functions(h *history.History, end int, wanted func(name string) bool) ([]FunctionSummary, error) {
	names, err := functionNames(h)
	if err != nil {
		return nil, err
	}
	byName := map[string]*history.Function{}
	var functions []*history.Function
	for _, id := range slices.Sorted(maps.Keys(names)) {
		name := names[id]
		if byName[name] == nil {
			byName[name] = &history.Function{Name: name}
			functions = append(functions, byName[name])
		}
		byName[name].IDs = append(byName[name].IDs, id)
	}
	s := summarizer{history: h, line: h.Line(end), debug: h.DebugInfo(end), steps: map[int]*store.Step{}}
	if s.base, err = h.At(history.Point{}); err == nil {
		s.head, err = h.At(history.Point{Step: end})
	}
	var list []FunctionSummary
	for i := 0; i < len(functions) && err == nil; i++ {
		var summary FunctionSummary
		if wanted(functions[i].Name) {
			summary, err = s.summarize(functions[i])
		}
		if summary.FirstSize > 0 {
			list = append(list, summary)
		}
	}
	return list, cmp.Or(err, s.debug.Err())
}

type summarizer struct {
	history    *history.History
	line       store.Line
	debug      *debuginfo.Reader
	base, head *history.State
	steps      map[int]*store.Step
}

func (s *summarizer) summarize(f *history.Function) (FunctionSummary, error) {
	summary, steps := FunctionSummary{Name: f.Name}, map[int]bool{}
	growth := map[int]int{} // by step
	for _, id := range f.IDs {
		touches, err := s.history.Touches(events.Unit(id), s.line, -1)
		if err != nil {
			return summary, err
		}
		n := cmp.Or(s.base.Module.Lookup(id), s.head.Module.Lookup(id))
		for _, touch := range touches {
			steps[touch.Step] = true
			if !n.IsMachine() {
				growth[touch.Step] += touch.Gained - touch.Lost
			}
		}
		if n != nil && summary.Source == nil {
			summary.Source = s.debug.Of(n)
		}
	}
	delete(steps, 0)
	summary.Steps = len(steps)
	byPass := map[string]int{}
	for _, number := range slices.Sorted(maps.Keys(growth)) {
		step, err := s.step(number)
		before := summary.LastSize
		if err == nil {
			summary.LastSize, err = s.sizeAfter(step, f, before, growth[number])
		}
		if err != nil {
			return summary, err
		}
		size := summary.LastSize
		summary.FirstSize, summary.PeakSize = cmp.Or(summary.FirstSize, size), max(summary.PeakSize, size)
		if stamp := stampOf(step); size == 0 && before > 0 {
			summary.Erased = &stamp
		} else if size > 0 {
			summary.Erased = nil
		}
		if before > 0 && size > 1 { // the inliner leaves one "unreachable" in a callee that is to go
			byPass[step.Pass] += size - before
		}
	}
	for _, pass := range slices.Sorted(maps.Keys(byPass)) {
		if byPass[pass] > summary.Grown {
			summary.GrownBy, summary.Grown = pass, byPass[pass]
		}
	}
	return summary, nil
}

func (s *summarizer) step(number int) (*store.Step, error) {
	if s.steps[number] == nil {
		step, err := s.history.Step(number)
		if err != nil {
			return nil, err
		}
		s.steps[number] = &store.Step{Number: number, Pass: step.Pass, Pipeline: step.Pipeline, Stage: step.Stage, Notes: step.Notes, Reverted: step.Reverted, Crossing: step.Crossing}
	}
	return s.steps[number], nil
}

// sizeAfter goes by the index's count of growth, unless the step moves code between functions, which that leaves out.
func (s *summarizer) sizeAfter(step *store.Step, f *history.Function, before, growth int) (size int, err error) {
	switch {
	case step.Reverted:
		return before, nil
	case !step.Crossing:
		return before + growth, nil
	}
	state, err := s.history.At(history.Point{Step: step.Number})
	if err == nil {
		err = state.Load(f.Units()...)
	}
	for i := 0; i < len(f.IDs) && err == nil; i++ {
		size += sizeOf(state.Module.Lookup(f.IDs[i]))
	}
	return size, err
}

func sizeOf(function *ir.Node) (size int) {
	if function != nil && !function.IsMachine() {
		for n := range function.Descendants() {
			if n.Class() == events.Instruction {
				size++
			}
		}
	}
	return size
}
