package store

import (
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"sync"
	"time"

	"github.com/oklog/ulid/v2"

	"github.com/sbstore/sbstore/internal/storage/lockfile"
	"github.com/sbstore/sbstore/internal/storage/trust"
)

const (
	// flushDelay is the longest that a step waits in memory.
	flushDelay = 250 * time.Millisecond
	// flushSize is how much may wait, in bytes. bbolt needs several times that to commit it.
	flushSize = 1 << 20
)

// Writer adds steps to one branch. They reach the disk in whole batches, soon
// and in order; [Writer.Flush] waits for that. After a failed commit every call
// fails, and the store holds the steps before it.
type Writer struct {
	path string // as the user spelled it
	file string // where commits go
	lock *lockfile.Lock
	base ulid.ULID
	now  func() time.Time

	infoMu sync.Mutex // held through UpdateInfo

	appendMu sync.Mutex // held through Append; taken before commitMu
	head     *headState // nil until a change has to be checked

	commitMu  sync.Mutex // held through a commit; taken before mu
	committed int        // the number of the last step on disk

	mu      sync.Mutex // guards the rest
	encoder *stepEncoder
	info    Info
	branch  Branch
	steps   int
	last    ulid.ULID
	digest  Digest
	timer   *time.Timer // set while something waits
	// keepCurrent is set after the first commit, which alone makes the branch the current one.
	keepCurrent bool
	err         error
}

// Branch returns the branch as it will be once all is flushed.
func (w *Writer) Branch() Branch {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.branch
}

// Append adds a step, and returns it with the writer's fields filled in. A step
// without a cursor gets the last one. It keeps no part of change.
//
// It replays the change first, for which the first call loads the module. One
// that does not replay is refused, and the writer stays as it was.
func (w *Writer) Append(step Step, change Change) (Step, error) {
	if trust.Granted(&change.trustMark) {
		w.appendMu.Lock()
		defer w.appendMu.Unlock()
		w.head = nil
		return w.appendChecked(step, change)
	}
	content, err := gather(change) // runs the caller's code, so no lock is held
	w.appendMu.Lock()
	defer w.appendMu.Unlock()
	if err == nil && w.head == nil {
		if w.head, err = w.loadHead(); err != nil {
			return step, err
		}
	}
	if err == nil {
		err = w.head.play(&step, content)
	}
	if err != nil {
		w.head = nil
		return step, fmt.Errorf("writing %s: the step does not replay: %w", w.path, err)
	}
	return w.appendChecked(step, content.change())
}

func (w *Writer) appendChecked(step Step, change Change) (Step, error) {
	err := w.add(func() {
		step.Number, step.Parent, step.ID = w.steps+1, w.branch.Head, nextID(w.last, w.now())
		if step.Cursor == nil {
			step.Cursor = w.branch.Cursor
		}
		w.append(&step, change)
	})
	return step, err
}

func (w *Writer) append(step *Step, change Change) {
	w.encoder.encode(step, w.digest, change)
	w.steps, w.last, w.digest = step.Number, step.EventID(step.Events), step.Digest
	w.branch.Head, w.branch.Cursor = step.Number, append([]byte(nil), step.Cursor...)
}

// AddRemarks keeps remarks, whose Step and Idle the caller has set.
func (w *Writer) AddRemarks(remarks ...Remark) error {
	return w.add(func() {
		w.encoder.batch.remarks = append(w.encoder.batch.remarks, remarks...)
		w.encoder.batch.size += 256 * len(remarks)
	})
}

// AddRuns keeps tallies of runs that changed nothing.
func (w *Writer) AddRuns(runs ...Run) error {
	return w.add(func() {
		w.encoder.batch.runs = slices.Grow(w.encoder.batch.runs, len(runs))
		for _, run := range runs {
			run.Step = w.branch.Head
			w.encoder.batch.runs = append(w.encoder.batch.runs, run)
		}
		w.encoder.batch.size += 64 * len(runs)
	})
}

// SetCursor saves a cursor with the branch, and with later steps that have none.
func (w *Writer) SetCursor(cursor []byte) error {
	return w.add(func() { w.branch.Cursor = append([]byte(nil), cursor...) })
}

// UpdateInfo changes what [Store.Info] will return.
// Change may call the writer's other methods.
func (w *Writer) UpdateInfo(change func(*Info)) error {
	w.infoMu.Lock()
	defer w.infoMu.Unlock()
	info := w.info // only this method writes it
	info.Notes, info.Stages, info.Follows = slices.Clone(info.Notes), slices.Clone(info.Stages), slices.Clone(info.Follows)
	change(&info)
	return w.add(func() { w.info = info })
}

func (w *Writer) add(change func()) error {
	w.mu.Lock()
	err := w.err
	if err == nil {
		change()
		if w.timer == nil {
			w.timer = time.AfterFunc(flushDelay, func() { _ = w.Flush() }) // w.err keeps a failure
		}
	}
	full := w.encoder.batch.size >= flushSize
	w.mu.Unlock()
	if err == nil && full {
		return w.Flush()
	}
	return err
}

// take returns a function that writes all that waits. The caller holds mu.
func (w *Writer) take() func(*txn, *root) error {
	b, info, branch, counters := w.encoder.batch, w.info, w.branch, w.encoder.counters
	makeCurrent := !w.keepCurrent
	w.encoder.batch, w.keepCurrent = new(batch), true
	if w.timer != nil {
		w.timer.Stop()
		w.timer = nil
	}
	return func(t *txn, r *root) error {
		if r.base != w.base || r.steps != w.committed {
			return errors.New("it was replaced or added to by something else")
		}
		if r.branch(branch.Name) == nil {
			r.branches = append(r.branches, branch)
		}
		if makeCurrent {
			r.current = branch.Name
		}
		r.info, r.counters, *r.branch(branch.Name) = info, counters, branch
		err := b.write(t, r)
		w.committed = r.steps
		return err
	}
}

// Flush returns once all that was added is on disk.
func (w *Writer) Flush() error {
	w.commitMu.Lock()
	defer w.commitMu.Unlock()
	w.mu.Lock()
	if w.err != nil || w.timer == nil {
		defer w.mu.Unlock()
		return w.err
	}
	committed, room := w.committed, w.encoder.batch.room()
	pending := w.take()
	w.mu.Unlock()
	err := update(w.file, room, pending)
	if err != nil {
		err = fmt.Errorf("writing %s, which keeps its first %d steps: %w", w.path, committed, err)
		w.mu.Lock()
		w.err = err
		w.mu.Unlock()
	}
	return err
}

// Close flushes, marks the branch as finished with an outcome, and lets another
// writer in. Later calls return an error that wraps [fs.ErrClosed].
func (w *Writer) Close(outcome Outcome) error {
	err := w.add(func() { w.branch.Unfinished, w.branch.Outcome = false, outcome })
	if errors.Is(err, fs.ErrClosed) {
		return err
	}
	if err = w.Flush(); err == nil {
		_ = trim(w.file) // only saves room, and not every system can
	}
	w.Abandon()
	return err
}

// Abandon lets another writer in without flushing. The branch stays unfinished.
// After Close it does nothing.
func (w *Writer) Abandon() {
	w.commitMu.Lock()
	defer w.commitMu.Unlock()
	w.mu.Lock()
	defer w.mu.Unlock()
	if !errors.Is(w.err, fs.ErrClosed) {
		w.err = fmt.Errorf("writing %s: %w", w.path, fs.ErrClosed)
		w.lock.Release()
	}
}
