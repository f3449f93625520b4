package audit

import (
	"cmp"
	"slices"

	"github.com/sbstore/sbstore/events"
	"github.com/sbstore/sbstore/internal/history"
	"github.com/sbstore/sbstore/internal/ir"
	"github.com/sbstore/sbstore/store"
)

// addChange reports what a step did to a value. The cursor is after the step.
func (f *follower) addChange(step *store.Step, c *valueChange) {
	after, kinds := f.cursor.stateOf(f.cursor.lookup(c.value)), c.kinds
	switch {
	case after.value == 0 && c.before.value == 0:
		kinds, after = []events.Kind{events.Create, events.Erase}, f.transientState(step, c.value)
	case after.value == 0:
		kinds, after = []events.Kind{events.Erase}, c.before
	case c.before.value == 0:
		kinds = []events.Kind{events.Create}
	case f.names[after.function] != f.names[c.before.function] && !slices.Contains(kinds, events.Move):
		kinds = append(kinds, events.Move)
	}
	if after.value == 0 {
		return
	}
	for _, kind := range kinds {
		if c.ownChanges {
			f.addEvent(step, kind, c, after)
		}
	}
	if step.Reverted {
		return
	}
	c.last = after
	if slices.Contains(kinds, events.Erase) {
		delete(f.active, c.value)
		if !hasBody(f.cursor.lookup(f.function)) {
			c.end = step
		} else if !c.ownChanges && !c.hasSuccessor {
			f.addEntry(step, Dropped, c.role, c.depth, after)
		}
	} else if after.function != f.function {
		delete(f.active, c.value)
		moved := *c.watch
		moved.since = step.Number + 1
		f.watch(after.function, &moved)
	}
}

// hasBody is false for a function that is erased, or left empty or unreachable, as the inliner leaves a dead one.
func hasBody(function *ir.Node) bool {
	if function != nil {
		for n := range function.Descendants() {
			if n.Class() == events.Instruction {
				return n.Shape().Opcode() != "unreachable"
			}
		}
	}
	return false
}

func (f *follower) addEvent(step *store.Step, kind events.Kind, c *valueChange, after valueState) {
	e := f.addEntry(step, Kind(kind.String()), c.role, c.depth, after)
	switch kind {
	case events.Create, events.Erase:
	case events.Move:
		e.Was = c.before.block
	default:
		e.Was = c.before.text
	}
	if step.Reverted {
		e.Kind, e.Tried = Attempt, e.Kind
	}
}

// transientState returns a value that a step both made and erased, as it last was.
func (f *follower) transientState(step *store.Step, value events.ID) valueState {
	number, last := 0, 0
	err := f.history.Events(step, func(e *events.Event) error {
		number++
		if e.Node == value && e.Kind != events.Erase {
			last = number
		}
		return nil
	})
	within := cursor{history: f.history}
	if err == nil && last > 0 {
		if within.state, err = f.history.At(history.Point{Step: step.Number, Event: last}); err == nil {
			err = within.state.Load(events.Unit(f.function))
		}
	}
	f.cursor.err = cmp.Or(f.cursor.err, err)
	if err != nil || last == 0 {
		return valueState{}
	}
	return within.stateOf(within.lookup(value))
}
