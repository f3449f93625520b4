package history

import (
	"iter"
	"slices"

	"github.com/sbstore/sbstore/events"
	"github.com/sbstore/sbstore/internal/base/ahead"
	"github.com/sbstore/sbstore/store"
)

// EventList holds copies of events. The zero value is empty.
type EventList struct {
	Events      []events.Event
	operands    []events.ID
	attachments []events.Attachment
}

// Reset empties the list, whose memory the next events reuse.
func (l *EventList) Reset() {
	l.Events, l.operands, l.attachments = l.Events[:0], l.operands[:0], l.attachments[:0]
}

// Grow makes room for more events. The count may be a store's, which is not trusted until the events are read.
func (l *EventList) Grow(count int) {
	count = min(count, 1<<16)
	l.Events, l.operands = slices.Grow(l.Events, count), slices.Grow(l.operands, count)
}

// Add appends a copy of an event. It never fails, but has the form of a visitor.
func (l *EventList) Add(e *events.Event) error {
	operands, attachments := len(l.operands), len(l.attachments)
	l.Events, l.operands, l.attachments = append(l.Events, *e), append(l.operands, e.Operands...), append(l.attachments, e.Attachments...)
	kept := &l.Events[len(l.Events)-1]
	kept.Operands, kept.Attachments = slices.Clip(l.operands[operands:]), slices.Clip(l.attachments[attachments:])
	return nil
}

// ReadStep is a step with all its events.
type ReadStep struct {
	Step   store.Step
	Events []events.Event
}

// batchEvents is about how many events go from one core to another at a time.
const batchEvents = 1024

type stepBatch struct {
	steps []ReadStep
	list  EventList
	err   error // comes after the steps
}

// ReadAhead yields steps with their events, which it reads on another core.
// Each is good until the next. It ends after an error.
func (h *History) ReadAhead(steps iter.Seq2[store.Step, error]) iter.Seq2[*ReadStep, error] {
	return func(yield func(*ReadStep, error) bool) {
		next, stop := iter.Pull2(steps)
		defer stop()
		for batch := range ahead.Batches(func(b *stepBatch) bool { return h.fillBatch(b, next) }) {
			for i := range batch.steps {
				if !yield(&batch.steps[i], nil) {
					return
				}
			}
			if batch.err != nil {
				yield(nil, batch.err)
			}
		}
	}
}

func (h *History) fillBatch(b *stepBatch, next func() (store.Step, error, bool)) (more bool) {
	b.steps = b.steps[:0]
	for b.list.Reset(); len(b.steps)+len(b.list.Events) < batchEvents; {
		step, err, ok := next()
		start := len(b.list.Events)
		if ok && err == nil {
			b.list.Grow(step.Events)
			err = h.Events(&step, b.list.Add)
		}
		if b.err = err; !ok || err != nil {
			return false
		}
		b.steps = append(b.steps, ReadStep{step, b.list.Events[start:]})
	}
	return true
}
