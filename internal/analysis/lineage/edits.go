package lineage

import (
	"slices"

	"github.com/sbstore/sbstore/events"
	"github.com/sbstore/sbstore/internal/history"
	"github.com/sbstore/sbstore/store"
)

// Edits holds one step's events in a function. The zero value is ready to use.
type Edits struct {
	// Events are good until the next Read, which reuses their memory.
	Events   []events.Event
	operands []events.ID
}

// Read reads a step's events in the function of a touch, and in those that it trades blocks or instructions with.
func (l *Edits) Read(h *history.History, step *store.Step, touch *store.Touch) error {
	expected := min(touch.Events, step.Events)
	l.Events, l.operands = slices.Grow(l.Events[:0], expected), slices.Grow(l.operands[:0], expected)
	outer := history.OuterEvents(step)
	if outer == 0 && (!step.Crossing || !touch.Snapshot) {
		if touch.Events == 0 {
			return nil
		}
		return h.TouchEvents(touch, l.add)
	}
	err := h.Events(step, l.add)
	l.Events = slices.Delete(l.Events, 0, min(outer, len(l.Events))) // those are not the reverted step's own
	function := events.ID(touch.Unit)
	partners := map[events.ID]bool{function: true}
	for _, e := range l.Events {
		if e.From != 0 && (e.From == function || e.Func == function) {
			partners[e.From], partners[e.Func] = true, true
		}
	}
	l.Events = slices.DeleteFunc(l.Events, func(e events.Event) bool { return !partners[e.Func] })
	return err
}

func (l *Edits) add(e *events.Event) error {
	kept, start := *e, len(l.operands)
	l.operands = append(l.operands, e.Operands...)
	kept.Operands, kept.Attachments = slices.Clip(l.operands[start:]), slices.Clone(e.Attachments)
	l.Events = append(l.Events, kept)
	return nil
}
