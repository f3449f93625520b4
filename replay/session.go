package replay

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"slices"

	"github.com/sbstore/sbstore/internal/history"
	"github.com/sbstore/sbstore/internal/overlayaccess"
	"github.com/sbstore/sbstore/overlay"
	"github.com/sbstore/sbstore/store"
)

// Session keeps the edits of a context on one branch of a store. Each outermost
// transaction is a step, on disk when its Accept or Revert returns. An edit
// outside any transaction is a step of its own.
//
// If a write fails, the transaction is reverted and the session is over: every
// later edit, Flush and Close returns the same error. The store keeps its
// earlier steps, and [Resume] carries on from them.
//
// A store has one session at a time; a second gets [store.ErrBusy]. Any number
// of processes may read it meanwhile. Like its context, a session is not safe
// for concurrent use.
type Session struct {
	context  *overlay.Context
	writer   *history.Writer
	detach   func() // nil once closed
	batching bool
	outer    outerEdits
	cursor   cursorState
	// fallback holds, for each open transaction, the cursor to go back to if it fails.
	fallback []cursorState
	panicked bool  // the last outermost transaction ended in a panic
	err      error // why no more can be written
}

// cursorState is the caller's cursor, and whether the writer has yet to be given it.
type cursorState struct {
	value   []byte
	unsaved bool
}

// Create makes a store whose base is the module as it is now, and keeps all
// later edits of c in it. If there is a file at path, the error wraps [store.ErrExists].
func Create(path string, c *overlay.Context) (*Session, error) {
	if err := checkBase(c); err != nil {
		return nil, fmt.Errorf("creating %s: %w", path, err)
	}
	m := overlayaccess.Module(c)
	m.ForgetTerms()
	info := store.Info{Tool: filepath.Base(os.Args[0]), Command: os.Args, Module: c.SourceFileName()}
	w, err := history.Create(path, m, info, false)
	if err != nil {
		return nil, err
	}
	return start(w), nil
}

func checkBase(c *overlay.Context) error {
	switch {
	case c == nil:
		return errors.New("the context is nil")
	case c.Depth() > 0:
		return errors.New("a transaction is open; accept or revert it first")
	case overlayaccess.Module(c).Logging():
		return errors.New("the context is in another session; close that first")
	case overlayaccess.Module(c).Partial:
		return errors.New("the context holds one function only; get the whole module from replay.At")
	}
	return nil
}

// Resume carries on from the last step of a branch, or of the current branch if
// the name is empty. Values have the IDs that they had. If there is no file at
// path, the error wraps [fs.ErrNotExist]. Show the user any [Session.Warning].
func Resume(path, branch string) (*Session, error) {
	return resume(path, history.Resumption{Branch: branch, Existing: true})
}

// Fork starts a branch at a revision, makes it the current one, and carries on
// from there with the cursor of that step. If the name is empty it picks a free
// one. If a branch of that name has other steps, the error wraps [store.ErrExists].
func Fork(path, revision, branch string) (*Session, error) {
	return resume(path, history.Resumption{From: cmp.Or(revision, "head"), Branch: branch, Fork: true})
}

// ForkAside is [Fork], but the current branch stays as it is, so "head" keeps its
// meaning. With a branch's name as the revision too, it resumes that branch.
func ForkAside(path, revision, branch string) (*Session, error) {
	return resume(path, history.Resumption{From: cmp.Or(revision, "head"), Branch: branch, Fork: true, KeepCurrent: true})
}

func resume(path string, r history.Resumption) (*Session, error) {
	r.Command = os.Args
	w, err := history.Resume(path, r)
	if err != nil {
		return nil, err
	}
	return start(w), nil
}

func start(w *history.Writer) *Session {
	s := &Session{context: overlayaccess.Wrap(w.Module), writer: w, cursor: cursorState{value: w.Branch().Cursor}}
	s.detach = overlayaccess.Attach(s.context, overlayaccess.Hooks{
		Observer:  &s.outer,
		Saved:     func(depth int) { s.fallback = append(s.fallback[:depth], s.cursor) },
		Settled:   s.outer.reset,
		Edited:    func() error { return s.err },
		Accepting: s.accept,
		Reverting: s.revert,
	})
	return s
}

// Context returns the context whose edits the session keeps.
func (s *Session) Context() *overlay.Context { return s.context }

// Branch returns the name of the branch that the session adds to.
func (s *Session) Branch() string { return s.writer.Branch().Name }

// Head returns the number of the branch's last step, or zero for the base.
func (s *Session) Head() int { return s.writer.Branch().Head }

// Warning returns a sentence for the user if damage may have cost the store its
// last commit, and otherwise "". The session then carries on from the commit
// before, with the cursor of that one.
func (s *Session) Warning() string { return s.writer.Warning }

// Cursor returns the last cursor that was set, in this process or an earlier one. It is empty if there is none.
func (s *Session) Cursor() []byte { return slices.Clone(s.cursor.value) }

// SetCursor notes how far the caller has come, in a form of its own choosing.
// The cursor reaches the disk in one commit with the next outermost
// transaction to end, accepted or reverted; or at a Flush or a Close outside
// any. So set it before ending the transaction that it counts as done.
//
// Work that fails is not done. When Update reverts on an error, or a panic
// leads to a revert, the cursor goes back: to the one on disk, or for an inner
// transaction to the one that it began with.
func (s *Session) SetCursor(cursor []byte) {
	s.cursor = cursorState{append([]byte{}, cursor...), true}
}

// SetBatching says whether Accept and Revert may return before their step is on
// disk, which is much faster for many small steps. Steps then follow within a
// fraction of a second, whole and in order, each with its cursor; [Session.Flush]
// waits for them. A crash or a failed write can lose the last steps since a Flush.
func (s *Session) SetBatching(on bool) { s.batching = on }

// Flush returns once every transaction that has ended is on disk.
func (s *Session) Flush() error {
	if s.context.Depth() == 0 {
		s.saveCursor()
	}
	if s.err == nil {
		s.err = s.writer.Flush()
	}
	return s.err
}

// Close flushes, marks the branch as finished, and lets another session in. The
// context lives on, in memory alone. A transaction that is still open is not
// kept, and Close says so. Later calls return an error that wraps [fs.ErrClosed].
//
// Deferred during a panic, or called after one that ended the last transaction,
// it does as [Session.Abandon].
func (s *Session) Close() error { return s.close(s.panicked || panicking()) }

// Abandon is [Session.Close] for work that stops early, as on an interrupt. The
// branch stays unfinished, and a cursor that no transaction has saved is dropped.
func (s *Session) Abandon() error { return s.close(true) }

func (s *Session) close(unfinished bool) error {
	if s.detach == nil {
		return s.err
	}
	if unfinished {
		s.restoreCursor(0)
	}
	err := s.Flush()
	if err == nil && s.context.Depth() > 0 {
		err = errors.New("the session was closed with a transaction open, whose edits are not in the store")
	}
	if err == nil && !unfinished {
		err = s.writer.Close(store.Outcome{})
	}
	s.writer.Abandon()
	s.writer.Module.SetLogging(false)
	s.detach()
	s.detach, s.err = nil, fmt.Errorf("session: %w", fs.ErrClosed)
	return err
}

// panicking reports whether a panic is running the deferred calls that led here. Unlike recover, it does not stop the panic.
func panicking() bool {
	var callers [16]uintptr
	for _, pc := range callers[:runtime.Callers(2, callers[:])] {
		if runtime.FuncForPC(pc-1).Name() == "runtime.gopanic" {
			return true
		}
	}
	return false
}
