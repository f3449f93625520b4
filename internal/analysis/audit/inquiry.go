package audit

import (
	"sync"

	"github.com/sbstore/sbstore/events"
	"github.com/sbstore/sbstore/internal/ir"
	"github.com/sbstore/sbstore/store"
)

// inquiry is a step's effect on a function, made ready for inferring its links.
type inquiry struct {
	step store.Step
	// linker is nil if the step has no events there, and matcher if it made nothing.
	linker  *linker
	matcher *matcher
	body    *ir.Node
}

// inquire prepares the tracer's edits. The cursor is before the step. Callees asks for
// copies from other functions, which have to be loaded.
func (t *tracer) inquire(step *store.Step, function events.ID, callees bool) (*inquiry, error) {
	for i := 0; step.Crossing && i < len(t.edits.events); i++ {
		if e := &t.edits.events[i]; e.From != 0 && isLocal(e.Class) {
			if err := t.cursor.state.Load(events.Unit(e.From)); err != nil {
				return nil, err
			}
		}
	}
	d, err := newDelta(t.cursor.state.Module, t.edits.events)
	if err != nil {
		return nil, err
	}
	q := &inquiry{step: *step, body: t.cursor.lookup(function)}
	q.linker = &linker{delta: d, successors: map[*ir.Node][]events.ID{}, copied: map[*ir.Node]bool{}}
	q.linker.reported(t.history.Info().Identity == store.Exact)
	q.linker.takeovers()
	return q, t.offerSources(q, callees)
}

// inquireAt puts the cursor before a step, and prepares its links within and into a function.
func (t *tracer) inquireAt(number int, function events.ID) (*inquiry, error) {
	step, err := t.history.Step(number)
	if err != nil {
		return nil, err
	}
	if err = t.cursor.seek(step.Parent, function); err != nil || number == 0 {
		return &inquiry{step: step}, err
	}
	touches, err := t.history.Touches(events.Unit(function), t.history.Line(number), number-1)
	if err != nil || len(touches) == 0 {
		return &inquiry{step: step}, err
	}
	if err = t.readEdits(&step, &touches[0]); err != nil {
		return nil, err
	}
	return t.inquire(&step, function, true)
}

// inquireAtBirth is inquireAt for the step that made a value, unless that inquiry is under way aside.
func (t *tracer) inquireAtBirth(birth dates) (*inquiry, error) {
	if birth.bornWith(t.birth) {
		return t.birthInquiry()
	}
	return t.inquireAt(birth.created, birth.home)
}

// inquireAside starts inquireAt on another core. The function that it returns waits
// for that, and then gives the tracer the cursor that the inquiry is about.
func (t *tracer) inquireAside(number int, function events.ID) func() (*inquiry, error) {
	helper := &tracer{history: t.history, cursor: cursor{history: t.history}, sources: newSourceMap(t.history, t.line.Head())}
	result := sync.OnceValues(func() (*inquiry, error) { return helper.inquireAt(number, function) })
	go func() {
		defer func() { _ = recover() }() // the next call of result panics in its place
		_, _ = result()
	}()
	return sync.OnceValues(func() (*inquiry, error) {
		q, err := result()
		if t.cursor.err == nil && t.sources.err == nil {
			t.cursor, t.sources = helper.cursor, helper.sources
		}
		return q, err
	})
}

// links may be called once. Only, if set, holds the new instructions whose sources are wanted.
func (q *inquiry) links(only []events.ID) []link {
	if q.linker == nil {
		return nil
	}
	if q.matcher != nil {
		q.findCopies(only)
	}
	q.linker.folds()
	return q.linker.links
}
