package audit

import (
	"github.com/sbstore/sbstore/events"
	"github.com/sbstore/sbstore/internal/history"
	"github.com/sbstore/sbstore/store"
)

// dates says when a value was made and last changed.
type dates struct {
	created, changed int
	// function is the function that it was made in.
	function events.ID
}

// createdWith reports whether one step made both values, in one function.
func (d dates) createdWith(other dates) bool {
	return d.created == other.created && d.function == other.function
}

// dateIndex dates the values of some functions. It reads events and builds no IR.
type dateIndex struct {
	history *history.History
	end     history.Point
	// after is -1 to read the base too. With 0 the base's values have no function, and their dates are zero.
	after  int
	values map[events.ID]dates
	done   map[events.ID]bool
}

func newDateIndex(h *history.History, after int, end history.Point) *dateIndex {
	return &dateIndex{history: h, after: after, end: end, values: map[events.ID]dates{}, done: map[events.ID]bool{}}
}

// read indexes functions, and those that they took blocks or instructions from.
func (c *dateIndex) read(functions ...events.ID) error {
	var donors []events.ID
	for _, function := range functions {
		if c.done[function] {
			continue
		}
		c.done[function] = true
		err := scanFunction(c.history, function, c.after, c.end, func(step int, e *events.Event) {
			c.note(step, e)
			if e.From != 0 && isLocal(e.Class) {
				donors = append(donors, e.From)
			}
		})
		if err != nil {
			return err
		}
	}
	if len(donors) == 0 {
		return nil
	}
	return c.read(donors...)
}

// note updates a value's dates with an event. The order in which functions are read does not matter.
func (c *dateIndex) note(step int, e *events.Event) {
	if !isLocal(e.Class) || e.Kind == events.Rename || e.Kind == events.Attach || e.Kind == events.Erase {
		return
	}
	d := c.values[e.Node]
	d.changed = max(d.changed, step)
	if e.Kind == events.Create {
		d.created, d.function = step, e.Func
	}
	c.values[e.Node] = d
}

// scanFunction visits the events that lead to a function's body as it is at end, from the steps
// above after. An after of -1 takes in the base.
func scanFunction(h *history.History, function events.ID, after int, end history.Point, visit func(step int, e *events.Event)) error {
	touches, err := h.Touches(events.Unit(function), h.Line(end.Step), after)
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
		if err := scanFunction(h, function, -1, history.Point{}, func(_ int, e *events.Event) { visit(&base, e) }); err != nil {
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
