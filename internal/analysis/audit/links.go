package audit

import (
	"sync"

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

// creatingChange is changeAt for the step that made a value. That of the value asked about was started in the background.
func (t *tracer) creatingChange(d dates) (stepChange, error) {
	if d == t.subject {
		return t.subjectChange()
	}
	return t.changeAt(d.created, d.function)
}

// changeInBackground runs changeAt on another goroutine, with a cursor of its own.
// The function that it returns waits for that, and hands that cursor to the tracer.
func (t *tracer) changeInBackground(number int, function events.ID) func() (stepChange, error) {
	background := &tracer{history: t.history, cursor: cursor{history: t.history}, debug: t.history.DebugInfo(t.line.Head())}
	var change stepChange
	wait := ahead.Start(func() (err error) {
		change, err = background.changeAt(number, function)
		return err
	})
	return sync.OnceValues(func() (stepChange, error) {
		err := wait()
		if t.cursor.err == nil && t.debug.Err() == nil {
			t.cursor, t.debug = background.cursor, background.debug
		}
		return change, err
	})
}
