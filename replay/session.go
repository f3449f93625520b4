package replay

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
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
	cursor   []byte
	unsaved  bool  // the writer has not been given cursor
	err      error // why no more can be written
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
	return resume(path, history.Resumption{From: branch, Branch: branch})
}

// Fork starts a branch at a revision, makes it the current one, and carries on
// from there with the cursor of that step. If the name is empty it picks a free
// one. If a branch of that name has other steps, the error wraps [store.ErrExists].
func Fork(path, revision, branch string) (*Session, error) {
	return resume(path, history.Resumption{From: cmp.Or(revision, "head"), Branch: branch, Fork: true})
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
	s := &Session{context: overlayaccess.Wrap(w.Module), writer: w, cursor: w.Branch().Cursor}
	s.detach = overlayaccess.Attach(s.context, overlayaccess.Hooks{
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
func (s *Session) Cursor() []byte { return slices.Clone(s.cursor) }

// SetCursor notes how far the caller has come, in a form of its own choosing.
// The cursor reaches the disk in one commit with the next outermost
// transaction to end, accepted or reverted; or at a Flush or a Close outside
// any. So set it before ending the transaction that it counts as done.
func (s *Session) SetCursor(cursor []byte) {
	s.cursor, s.unsaved = append([]byte{}, cursor...), true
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
func (s *Session) Close() error {
	if s.detach == nil {
		return s.err
	}
	err := s.Flush()
	if err == nil && s.context.Depth() > 0 {
		err = errors.New("the session was closed with a transaction open, whose edits are not in the store")
	}
	if err == nil {
		err = s.writer.Close(store.Outcome{})
	}
	s.writer.Abandon()
	s.writer.Module.SetLogging(false)
	s.detach()
	s.detach, s.err = nil, fmt.Errorf("session: %w", fs.ErrClosed)
	return err
}
