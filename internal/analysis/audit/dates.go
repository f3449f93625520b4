package audit

import (
	"slices"

	"github.com/sbstore/sbstore/events"
	"github.com/sbstore/sbstore/internal/history"
	"github.com/sbstore/sbstore/store"
)

// dates says when and where a value was made.
type dates struct {
	created  int
	function events.ID
}

// dateIndex dates the values of some functions. It reads events and builds no IR.
type dateIndex struct {
	history *history.History
	end     history.Point
	values  map[events.ID]dates
	done    map[events.ID]bool
}

func newDateIndex(h *history.History, end history.Point) *dateIndex {
	return &dateIndex{history: h, end: end, values: map[events.ID]dates{}, done: map[events.ID]bool{}}
}

func (c *dateIndex) note(step int, e *events.Event) {
	if e.Kind == events.Create && isLocal(e.Class) {
		c.values[e.Node] = dates{step, e.Func}
	}
}

// scanWithDonors visits the events of functions that are not yet done, and then of those that they took blocks or instructions from.
func scanWithDonors(h *history.History, functions []events.ID, end history.Point, done map[events.ID]bool, visit func(step int, e *events.Event)) error {
	for queue := slices.Clone(functions); len(queue) > 0; queue = queue[1:] {
		if done[queue[0]] {
			continue
		}
		done[queue[0]] = true
		err := scanFunction(h, queue[0], end, func(step int, e *events.Event) {
			visit(step, e)
			if e.From != 0 {
				queue = append(queue, e.From)
			}
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// scanFunction visits the events that lead to a function's body as it is at end. Those of the base come first.
func scanFunction(h *history.History, function events.ID, end history.Point, visit func(step int, e *events.Event)) error {
	touches, err := h.Touches(events.Unit(function), h.Line(end.Step), -1)
	for i := 0; i < len(touches) && err == nil; i++ {
		touch := &touches[i]
		each := func(e *events.Event) error {
			visit(touch.Step, e)
			return nil
		}
		switch {
		case touch.Step == 0 && touch.Snapshot:
			err = h.Snapshot(touch, each)
		case touch.Step == end.Step && end.Event > 0:
			err = scanPart(h, end, touch.Unit, each)
		case !touch.Reverted && touch.Events > 0:
			err = h.TouchEvents(touch, each)
		}
	}
	return err
}

// scanPart visits a unit's events in the step of end, as far as end.
func scanPart(h *history.History, end history.Point, unit events.Unit, visit func(*events.Event) error) error {
	step, err := h.Step(end.Step)
	if err != nil {
		return err
	}
	number := 0
	return h.Events(&step, func(e *events.Event) error {
		number++
		if number > end.Event || e.Unit() != unit {
			return nil
		}
		return visit(e)
	})
}

// scanModule visits the base's function bodies, and then all events of a line's steps, reverted or not.
func scanModule(h *history.History, line store.Line, visit func(*store.Step, *events.Event)) error {
	functions, err := functionNames(h)
	if err != nil {
		return err
	}
	var base store.Step
	for function := range functions {
		if err := scanFunction(h, function, history.Point{}, func(_ int, e *events.Event) { visit(&base, e) }); err != nil {
			return err
		}
	}
	for step, err := range h.Steps(line.After(0)) {
		if err == nil {
			err = h.Events(&step, func(e *events.Event) error {
				visit(&step, e)
				return nil
			})
		}
		if err != nil {
			return err
		}
	}
	return nil
}
