package store

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/sbstore/sbstore/events"
	"github.com/sbstore/sbstore/internal/ir"
	"github.com/sbstore/sbstore/internal/ir/playback"
)

// content is a [Change] in memory of its own, as it will be read back.
type content struct {
	events    []events.Event
	snapshots []Snapshot // by unit
	terms     []events.Term
	counters  events.Counters
}

// gather calls a change's functions. It copies by encoding and decoding, which refuses what a reader would.
func gather(change Change) (*content, error) {
	var (
		c       content
		encoder events.Encoder
		decoder events.Decoder
		faults  []error
	)
	readBack := func(e *events.Event) (copied events.Event) {
		if e == nil || e.Kind < events.Create || e.Kind > events.Attach {
			faults = append(faults, errors.New("an event is of no known kind"))
		} else if _, err := decoder.Event(encoder.AppendEvent(nil, e), &copied); err != nil {
			faults = append(faults, err)
		}
		return copied
	}
	for i := range change.Events {
		c.events = append(c.events, readBack(&change.Events[i]))
	}
	for _, snapshot := range change.Snapshots {
		if snapshot.Events == nil {
			return nil, fmt.Errorf("the snapshot of %s has no Events", events.ID(snapshot.Unit))
		}
		var list []*events.Event
		for e := range snapshot.Events {
			list = append(list, new(readBack(e)))
		}
		c.snapshots = append(c.snapshots, Snapshot{snapshot.Unit, slices.Values(list)})
	}
	slices.SortFunc(c.snapshots, func(a, b Snapshot) int { return cmp.Compare(a.Unit, b.Unit) })
	if len(slices.CompactFunc(slices.Clone(c.snapshots), func(a, b Snapshot) bool { return a.Unit == b.Unit })) < len(c.snapshots) {
		return nil, errors.New("it has two snapshots of one unit")
	}
	if change.Terms != nil {
		var terms []events.Term
		terms, c.counters = change.Terms()
		c.terms = make([]events.Term, len(terms))
		for i := range terms {
			if _, err := decoder.Term(encoder.AppendTerm(nil, &terms[i]), &c.terms[i]); err != nil {
				return nil, err
			}
		}
	}
	return &c, cmp.Or(faults...)
}

func (c *content) change() Change {
	return Change{Events: c.events, Snapshots: c.snapshots, Terms: func() ([]events.Term, events.Counters) { return c.terms, c.counters }}
}

func (c *content) hasSnapshot(unit events.Unit) bool {
	return slices.ContainsFunc(c.snapshots, func(s Snapshot) bool { return s.Unit == unit })
}

// headState is the module at the head of a writer's branch, which changes are tried on. After an error it is of no use.
type headState struct {
	module *ir.Module
	terms  []events.Term
}

func newHeadState(terms []events.Term, counters events.Counters) *headState {
	h := &headState{ir.NewModule(), terms}
	h.module.Advance(counters)
	h.module.Dictionary = func(id events.ID) (events.Term, error) {
		if id.Index() >= uint64(len(h.terms)) {
			return events.Term{}, fmt.Errorf("%s is not in the dictionary", id)
		}
		return h.terms[id.Index()], nil
	}
	return h
}

func (w *Writer) loadHead() (*headState, error) {
	if err := w.Flush(); err != nil {
		return nil, err
	}
	s, err := Open(w.file)
	if err != nil {
		return nil, err
	}
	defer s.Close()
	terms := make([]events.Term, s.Counters()[events.Terms])
	for i := range terms {
		if terms[i], err = s.Term(events.Terms.ID(uint64(i))); err != nil {
			return nil, err
		}
	}
	h, line := newHeadState(terms, s.Counters()), s.Line(w.Branch().Head)
	if err := h.load(s, line, events.TopLevel); err != nil {
		return nil, err
	}
	units := slices.Clone(s.Pages())
	for function := range h.module.TopLevel(events.Function) {
		units = append(units, events.Unit(function.ID()))
	}
	for _, unit := range units {
		if err := h.load(s, line, unit); err != nil {
			return nil, err
		}
	}
	return h, nil
}

func (h *headState) load(s *Store, line Line, unit events.Unit) error {
	recipe, err := s.Recipe(unit, line)
	for i := 0; i < len(recipe) && err == nil; i++ {
		if recipe[i].Snapshot {
			err = s.Snapshot(&recipe[i], h.module.Apply)
		} else {
			err = s.TouchEvents(&recipe[i], h.module.Apply)
		}
	}
	return err
}

func (h *headState) playBase(c *content) error {
	h.terms = c.terms
	h.module.SetLogging(true)
	for _, snapshot := range c.snapshots {
		if err := playback.Unit(h.module, snapshot.Unit, snapshot.Events); err != nil {
			return err
		}
	}
	h.raiseCounters(c)
	return nil
}

func (h *headState) play(step *Step, c *content) error {
	if step.Func.Index() > events.MaxIndex {
		return fmt.Errorf("its Func, %s, cannot be a function", step.Func)
	}
	h.terms = append(h.terms, c.terms...)
	h.module.SetLogging(true)
	if err := playback.Step(h.module, c.events, step.Reverted); err != nil {
		return err
	}
	for _, snapshot := range c.snapshots {
		if !playback.Rebuilds(h.module, snapshot.Unit, snapshot.Events) {
			return fmt.Errorf("the snapshot of %s is not what its events give", events.ID(snapshot.Unit))
		}
	}
	for i := range c.events {
		if e := &c.events[i]; e.From != 0 && !step.Reverted && (!c.hasSnapshot(events.Unit(e.From)) || !c.hasSnapshot(e.Unit())) {
			return fmt.Errorf("it moves %s between functions, and lacks a snapshot of one", e.Node)
		}
	}
	h.raiseCounters(c)
	return nil
}

// raiseCounters makes sure that the store will not give out an ID that the change has named.
func (h *headState) raiseCounters(c *content) {
	for space, next := range h.module.Counters() {
		c.counters[space] = max(c.counters[space], next)
	}
}
