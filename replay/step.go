package replay

import (
	"strconv"
	"time"

	"github.com/sbstore/sbstore/events"
	"github.com/sbstore/sbstore/internal/overlayaccess"
	"github.com/sbstore/sbstore/store"
)

const (
	// unnamedPass stands for the pass of a step that was given none.
	unnamedPass = "edit"
	// maxOuterEvents bounds the edits of outer transactions that an inner attempt repeats.
	// Without it, a long transaction with many attempts would fill the store quadratically.
	maxOuterEvents = 1000
)

func (s *Session) accept(t overlayaccess.Transaction) error {
	logged := s.writer.Module.Logged()
	if s.err != nil || t.Implicit && len(logged) == 0 {
		return s.err
	}
	step := s.describe(t, logged)
	if len(logged) == 0 && (step.Reason != "" || len(step.Notes) > 0) {
		// It makes no step, so its reason is kept as LLVM's is for a run that changes nothing.
		s.writer.Remark(store.Remark{Kind: store.Analysis, Origin: step.Pass, Message: step.Reason, Args: step.Notes})
	}
	_, s.err = s.writer.Commit(step)
	return s.sync()
}

func (s *Session) revert(t overlayaccess.Transaction) error {
	if s.err != nil {
		return s.err
	}
	m := s.writer.Module
	tried, own := m.Logged(), m.LoggedSince(t.Mark)
	if len(own) == 0 && t.Reason == "" && len(t.Notes) == 0 {
		if t.Depth > 0 {
			return nil
		}
		s.saveCursor()
		return s.sync()
	}
	step := s.describe(t, own)
	if t.Depth > 0 {
		_, s.err = s.writer.CommitReverted(withOuterEdits(step, tried, len(tried)-len(own)))
		return s.err
	}
	// Undo now, which leaves the overlay nothing to undo: the writer can take a
	// snapshot only at the head. The events stay good until the next edit.
	m.Revert(t.Mark)
	m.Save()
	_, s.err = s.writer.CommitReverted(step, tried)
	return s.sync()
}

// withOuterEdits returns what to keep of an inner attempt. A step's events apply
// to the step before it, so they begin with those of the open transactions.
func withOuterEdits(step store.Step, tried []events.Event, outer int) (store.Step, []events.Event) {
	switch {
	case outer == len(tried):
		tried = nil
	case outer > maxOuterEvents:
		step.Notes = append(step.Notes, store.Note{Key: "events-not-kept", Value: strconv.Itoa(len(tried) - outer)})
		tried = nil
	case outer > 0:
		step.Notes = append(step.Notes, store.Note{Key: "outer-events", Value: strconv.Itoa(outer)})
	}
	return step, tried
}

func (s *Session) sync() error {
	if s.err == nil && !s.batching {
		s.err = s.writer.Flush()
	}
	return s.err
}

// describe returns the step for a transaction that made some events.
func (s *Session) describe(t overlayaccess.Transaction, made []events.Event) store.Step {
	step := store.Step{Pass: t.Pass, Reason: t.Reason}
	if step.Pass == "" {
		step.Pass = unnamedPass
	}
	if !t.Started.IsZero() {
		step.Duration = time.Since(t.Started)
	}
	for _, note := range t.Notes {
		step.Notes = append(step.Notes, store.Note(note))
	}
	if function := s.writer.Module.Lookup(soleFunction(made)); function != nil {
		step.Func, step.Function = function.ID(), function.Name()
	}
	if t.Depth == 0 {
		step.Cursor = s.takeCursor()
	}
	return step
}

// soleFunction returns the one function that events change, or zero.
func soleFunction(list []events.Event) (function events.ID) {
	for i := range list {
		if id := list[i].Func; function == 0 {
			function = id
		} else if id != 0 && id != function {
			return 0
		}
	}
	return function
}

// saveCursor gives the writer a cursor that goes with no step.
func (s *Session) saveCursor() {
	if s.err == nil && s.unsaved {
		s.err = s.writer.SetCursor(s.takeCursor())
	}
}

// takeCursor returns the cursor if the writer has yet to be given it, or else nil.
func (s *Session) takeCursor() []byte {
	if !s.unsaved {
		return nil
	}
	s.unsaved = false
	return s.cursor
}
