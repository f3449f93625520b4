package lineage

import (
	"slices"

	"github.com/sbstore/sbstore/events"
	"github.com/sbstore/sbstore/internal/history"
	"github.com/sbstore/sbstore/store"
)

// Edits holds one step's events in a function, until the next Read. The zero value is ready to use.
type Edits struct{ history.EventList }

// Read reads a step's events in the function of a touch, and in those that it trades blocks or instructions with.
func (l *Edits) Read(h *history.History, step *store.Step, touch *store.Touch) error {
	l.Reset()
	l.Grow(touch.Events)
	outer := history.OuterEvents(step)
	if outer == 0 && (!step.Crossing || !touch.Snapshot) {
		if touch.Events == 0 {
			return nil
		}
		return h.TouchEvents(touch, l.Add)
	}
	err := h.Events(step, l.Add)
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
