package replay

import (
	"strconv"
	"time"

	"github.com/sbstore/sbstore/events"
	"github.com/sbstore/sbstore/internal/history"
	"github.com/sbstore/sbstore/internal/overlayaccess"
	"github.com/sbstore/sbstore/store"
)

// unnamedPass stands for the pass of a step that was given none.
const unnamedPass = "edit"

func (s *Session) accept(t overlayaccess.Transaction) error {
	logged := s.writer.Module.Logged()
	if s.err != nil || t.Implicit && len(logged) == 0 {
		return s.err
	}
	s.panicked = false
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
	s.noteFailure(t)
	m := s.writer.Module
	tried := m.LoggedSince(t.Mark)
	if len(tried) == 0 && t.Reason == "" && len(t.Notes) == 0 {
		if t.Depth > 0 {
			return nil
		}
		s.saveCursor()
		return s.sync()
	}
	step := s.describe(t, tried)
	// Undo now, which leaves the overlay nothing to undo: a snapshot and the outer
	// edits are read from the state before the attempt. The events stay good until the next edit.
	m.Revert(t.Mark)
	m.Save()
	if t.Depth > 0 {
		if outer := s.outer.neededBy(m, tried); len(outer) > 0 {
			step.Notes = append(step.Notes, store.Note{Key: history.OuterEventsNote, Value: strconv.Itoa(len(outer))})
			tried = append(outer, tried...)
		}
	}
	_, s.err = s.writer.CommitReverted(step, tried)
	if t.Depth > 0 {
		return s.err
	}
	return s.sync()
}

// noteFailure takes back the cursor of a transaction that is reverted because of an error or a panic.
func (s *Session) noteFailure(t overlayaccess.Transaction) {
	if t.Depth == 0 {
		s.panicked = t.Panicked
	}
	if t.Failed || s.cursor.unsaved && panicking() {
		s.restoreCursor(t.Depth)
	}
}

// restoreCursor goes back to the cursor that an inner transaction began with or, at depth zero, to the last one saved.
func (s *Session) restoreCursor(depth int) {
	if depth > 0 {
		s.cursor = s.fallback[depth]
	} else {
		s.cursor = cursorState{value: s.writer.Branch().Cursor}
	}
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
	if s.err == nil && s.cursor.unsaved {
		s.err = s.writer.SetCursor(s.takeCursor())
	}
}

// takeCursor returns the cursor if the writer has yet to be given it, or else nil.
func (s *Session) takeCursor() []byte {
	if !s.cursor.unsaved {
		return nil
	}
	s.cursor.unsaved = false
	return s.cursor.value
}
