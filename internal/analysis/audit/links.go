package audit

import (
	"slices"

	"github.com/sbstore/sbstore/events"
	"github.com/sbstore/sbstore/internal/analysis/lineage"
	"github.com/sbstore/sbstore/internal/base/ahead"
	"github.com/sbstore/sbstore/store"
)

// stepChange is a step with its effect on one function.
type stepChange struct {
	step store.Step
	*lineage.Change
}

// prepareLinks readies the edits that the tracer has read. The cursor is before the step.
func (t *tracer) prepareLinks(step *store.Step, function events.ID, callees bool) (*lineage.Change, error) {
	change, err := lineage.Prepare(t.cursor.state, step, function, &t.edits, lineage.Options{Debug: t.debug, Callees: callees})
	if err == nil && change.LoadedCallees {
		t.cursor.reload = true
	}
	return change, err
}

// changeAt puts the cursor before a step, and prepares the step's links within and into a function.
func (t *tracer) changeAt(number int, function events.ID) (stepChange, error) {
	step, err := t.history.Step(number)
	found := stepChange{step, &lineage.Change{}}
	if err == nil {
		err = t.cursor.seek(step.Parent, function)
	}
	if err != nil || number == 0 {
		return found, err
	}
	touches, err := t.history.Touches(events.Unit(function), t.history.Line(number), number-1)
	if err != nil || len(touches) == 0 {
		return found, err
	}
	if err = t.edits.Read(t.history, &step, &touches[0]); err == nil {
		found.Change, err = t.prepareLinks(&step, function, true)
	}
	return found, err
}

// sourcesOf returns the step that made some values, and its links to them. The cursor is then before that step.
func (t *tracer) sourcesOf(made dates, values []events.ID) (store.Step, []lineage.Link, error) {
	if made != t.subject {
		change, err := t.changeAt(made.created, made.function)
		if err != nil {
			return change.step, nil, err
		}
		return change.step, change.Links(values), nil
	}
	o := t.origin
	if err := o.wait(); err != nil {
		return o.change.step, nil, err
	}
	if t.cursor.err == nil && t.debug.Err() == nil {
		t.cursor, t.debug = o.tracer.cursor, o.tracer.debug
	}
	if !slices.Equal(values, []events.ID{o.value}) {
		return o.change.step, o.change.Links(values), nil
	}
	return o.change.step, o.links, nil
}

// originSearch finds what a value was made from on another goroutine, with a cursor of its own.
type originSearch struct {
	value  events.ID
	tracer *tracer
	wait   func() error
	// These are set once wait has returned.
	change stepChange
	links  []lineage.Link
}

func (t *tracer) searchOrigin(value events.ID, made dates) *originSearch {
	o := &originSearch{value: value, tracer: &tracer{history: t.history, cursor: cursor{history: t.history}, debug: t.history.DebugInfo(t.line.Head())}}
	o.wait = ahead.Start(func() (err error) {
		if o.change, err = o.tracer.changeAt(made.created, made.function); err == nil {
			o.links = o.change.Links([]events.ID{value})
		}
		return err
	})
	return o
}
