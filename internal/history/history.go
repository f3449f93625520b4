// Package history joins the IR model to the store: it rebuilds the state at any
// point of a history, and writes a module's edits as steps.
package history

import (
	"errors"
	"iter"
	"slices"
	"strconv"

	"github.com/sbstore/sbstore/events"
	"github.com/sbstore/sbstore/internal/llvm/demangle"
	"github.com/sbstore/sbstore/store"
)

// ErrPartial is the error for asking a whole module of a history that has only functions.
var ErrPartial = errors.New("this history comes from a function-scope dump, which lacks the module's own definitions; " +
	"ask about one function with --func, or dump again with -print-module-scope")

// History is an open store. It is safe for concurrent use; its states are not.
type History struct {
	*store.Store
	// branch, if set, stands in for the current one.
	branch string
}

// OnBranch returns a view of h in which a branch is the current one, so that
// revisions such as head and licm#2 count on it. The error is a [*demangle.NotFound].
func (h *History) OnBranch(name string) (*History, error) {
	var known []string
	for _, branch := range h.Branches() {
		known = append(known, branch.Name)
	}
	if name != "" && !slices.Contains(known, name) {
		return nil, &demangle.NotFound{What: "branch", Query: name, Candidates: demangle.Nearest(name, known)}
	}
	return &History{Store: h.Store, branch: name}, nil
}

// Current returns the branch that [History.OnBranch] chose, or else the store's current one.
func (h *History) Current() store.Branch {
	if h.branch != "" {
		branches := h.Branches()
		return branches[slices.IndexFunc(branches, func(b store.Branch) bool { return b.Name == h.branch })]
	}
	return h.Store.Current()
}

// Open opens the store at path for reading.
func Open(path string) (*History, error) {
	s, err := store.Open(path)
	if err != nil {
		return nil, err
	}
	return &History{Store: s}, nil
}

// Point is the state after a step; or, if Event is not zero, after that event of
// the step. The state after a reverted step is its parent's, and only its events
// lead to what it tried.
type Point struct{ Step, Event int }

// String spells p as a revision.
func (p Point) String() string {
	if p.Event == 0 {
		return strconv.Itoa(p.Step)
	}
	return strconv.Itoa(p.Step) + "." + strconv.Itoa(p.Event)
}

// Head returns the last state of the current branch.
func (h *History) Head() Point { return Point{Step: h.Current().Head} }

// Change returns the two states between which lies what p names: a step, what a
// reverted step tried, or one event. For the base both are the base.
func (h *History) Change(p Point) (before, after Point, err error) {
	step, err := h.Step(p.Step)
	before, after = Point{Step: step.Parent}, p
	if p.Event > 1 {
		before = Point{p.Step, p.Event - 1}
	} else if p.Event == 0 && step.Reverted {
		after.Event = step.Events
		if outer := OuterEvents(&step); outer > 0 {
			before = Point{p.Step, outer}
		}
	}
	return before, after, err
}

// AttributePages returns the units of attribute groups that any step has.
func (h *History) AttributePages() []events.Unit {
	return slices.DeleteFunc(h.Pages(), func(page events.Unit) bool { return events.ID(page).Space() != events.AttributeGroups })
}

// StepsOf yields the numbers of a line's steps that are above after. Given a
// function, it yields only those that changed it or ran on it.
func (h *History) StepsOf(f *Function, line store.Line, after int) (iter.Seq[int], error) {
	if f == nil {
		return line.After(after), nil
	}
	var numbers []int
	for _, unit := range f.Units() {
		touches, err := h.Touches(unit, line, max(after, 0))
		if err != nil {
			return nil, err
		}
		for _, touch := range touches {
			numbers = append(numbers, touch.Step)
		}
	}
	slices.Sort(numbers)
	return slices.Values(slices.Compact(numbers)), nil
}

// UnitsBetween returns, in order, the units in which two states may differ.
func (h *History) UnitsBetween(a, b Point) ([]events.Unit, error) {
	var units []events.Unit
	for _, pair := range [...][2]Point{{a, b}, {b, a}} {
		own, other := h.Line(pair[0].Step), h.Line(pair[1].Step)
		for i := own.Len(); i > 0; i-- {
			number := own.At(i)
			if other.Contains(number) && (number != a.Step || a.Event == 0) && (number != b.Step || b.Event == 0) {
				break
			}
			step, err := h.Step(number)
			if err != nil {
				return nil, err
			}
			units = append(units, step.Units...)
		}
	}
	slices.Sort(units)
	return slices.Compact(units), nil
}
