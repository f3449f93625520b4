package store

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"sync"
	"time"

	"github.com/oklog/ulid/v2"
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
	path string
	lock writeLock
	base ulid.ULID
	now  func() time.Time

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
	err     error
}

// CheckAbsent returns an error that wraps [ErrExists] if there is a file at path.
func CheckAbsent(path string) error {
	if _, err := os.Lstat(path); err == nil {
		return fmt.Errorf("%s %w", path, ErrExists)
	}
	return nil
}

// Create makes a store whose base is the given snapshots, and returns a writer
// for its main branch. The file appears whole or not at all. With replace it
// takes the place of one that is there.
func Create(path string, info Info, base Change, replace bool) (*Writer, error) {
	return create(path, info, Step{ID: firstID(time.Now())}, base, replace)
}

func create(path string, info Info, step Step, base Change, replace bool) (*Writer, error) {
	lock, err := lockForWriting(path)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	if err := CheckAbsent(path); err != nil && !replace {
		lock.release()
		return nil, err
	}
	w := &Writer{
		path: path, lock: lock, base: step.ID, last: step.ID, now: time.Now, info: info,
		encoder: newStepEncoder(nil, [4]uint64{}),
		branch:  Branch{Name: MainBranch, Command: info.Command, Unfinished: true},
	}
	w.encoder.encode(&step, Digest{}, base)
	w.digest = step.Digest
	if err := w.install(); err != nil {
		lock.release()
		return nil, fmt.Errorf("creating %s: %w", path, err)
	}
	return w, nil
}

// install writes the base to a draft, which only the lock's holder touches, and moves that into place.
func (w *Writer) install() error {
	target := w.path
	if resolved, err := filepath.EvalSymlinks(target); err == nil {
		target = resolved
	}
	if info, err := os.Stat(target); err == nil && !info.Mode().IsRegular() {
		return errors.New("what is there is not a regular file")
	}
	draft := sidecar(target, ".new")
	if err := os.Remove(draft); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	defer os.Remove(draft)
	pending := w.take()
	err := createFile(draft, func(t *txn) error {
		r := &root{base: w.base, current: MainBranch}
		return errors.Join(pending(t, r), r.write(t))
	})
	if err != nil {
		return err
	}
	if err := os.Rename(draft, target); err != nil {
		return err
	}
	if folder, err := os.Open(filepath.Dir(target)); err == nil {
		_ = folder.Sync() // not every system can sync a folder
		folder.Close()
	}
	return nil
}

// Continuation says where a writer carries on.
type Continuation struct {
	// Branch is the branch to add to. It is made if there is none. Empty means
	// the current branch if From is its head, and otherwise a new one with a free name.
	Branch string
	// From gives the step to carry on from. It is called once the store is
	// locked. If it is nil, that is the head of the branch.
	From func() (int, error)
	// Fork refuses to add to the current branch when Branch is empty.
	Fork bool
	// Command is what will write.
	Command []string
}

// Continue returns a writer that adds to the store, and makes its branch the current one.
func (s *Store) Continue(c Continuation) (w *Writer, err error) {
	lock, err := lockForWriting(s.Path())
	if err != nil {
		return nil, s.fail(err)
	}
	defer func() {
		if err != nil {
			lock.release()
		}
	}()
	s.lease.release()
	if err := s.Refresh(); err != nil {
		return nil, err
	}
	r := s.root.Load()
	branch, err := r.continued(c)
	if err != nil {
		return nil, err
	}
	head, err := s.Step(branch.Head)
	if err != nil {
		return nil, err
	}
	if r.branch(branch.Name) == nil {
		branch.Cursor = head.Cursor
	}
	names, err := s.nameList()
	if err != nil {
		return nil, err
	}
	branch.Command, branch.Unfinished, branch.Outcome = c.Command, true, Outcome{}
	return &Writer{
		path: s.Path(), lock: lock, base: r.base, last: r.last, now: time.Now, info: r.info,
		encoder: newStepEncoder(names, r.counters), branch: branch, steps: r.steps, committed: r.steps, digest: head.Digest,
	}, nil
}

func (r *root) continued(c Continuation) (branch Branch, err error) {
	existing := r.branch(c.Branch)
	if c.Branch == "" && !c.Fork {
		existing = r.branch(r.current)
	}
	branch = Branch{Name: c.Branch, Head: r.branch(r.current).Head}
	if existing != nil {
		branch.Head = existing.Head
	}
	if c.From != nil {
		if branch.Head, err = c.From(); err != nil {
			return branch, err
		}
	}
	switch {
	case existing != nil && existing.Head == branch.Head:
		return *existing, nil
	case c.Branch != "" && existing != nil:
		return branch, fmt.Errorf("branch %s %w and ends at step %d, not %d; name a new branch", c.Branch, ErrExists, existing.Head, branch.Head)
	case c.Branch == "":
		branch.Name = "from-" + strconv.Itoa(branch.Head)
		for n := 2; r.checkFree(branch.Name) != nil; n++ {
			branch.Name = fmt.Sprintf("from-%d-%d", branch.Head, n)
		}
	}
	return branch, r.checkFree(branch.Name)
}

// Branch returns the branch as it will be once all is flushed.
func (w *Writer) Branch() Branch {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.branch
}

// Append adds a step, and returns it with the writer's fields filled in. A step
// without a cursor gets the last one. It keeps no part of change.
func (w *Writer) Append(step Step, change Change) (Step, error) {
	err := w.add(func() {
		step.Number, step.Parent, step.ID = w.steps+1, w.branch.Head, nextID(w.last, w.now())
		w.append(&step, change)
	})
	return step, err
}

func (w *Writer) append(step *Step, change Change) {
	if step.Cursor == nil {
		step.Cursor = w.branch.Cursor
	}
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
		for _, run := range runs {
			run.Step = w.branch.Head
			w.encoder.batch.runs = append(w.encoder.batch.runs, run)
		}
	})
}

// SetCursor saves a cursor with the branch, and with later steps that have none.
func (w *Writer) SetCursor(cursor []byte) error {
	return w.add(func() { w.branch.Cursor = append([]byte(nil), cursor...) })
}

// UpdateInfo changes what [Store.Info] will return.
func (w *Writer) UpdateInfo(change func(*Info)) error { return w.add(func() { change(&w.info) }) }

func (w *Writer) add(change func()) error {
	w.mu.Lock()
	err := w.err
	if err == nil {
		if change(); w.timer == nil {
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
	w.encoder.batch = new(batch)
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
		r.info, r.counters, r.current, *r.branch(branch.Name) = info, counters, branch.Name, branch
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
	committed, pending := w.committed, w.take()
	w.mu.Unlock()
	_, err := update(w.path, pending)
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
		_ = trim(w.path) // only saves room, and not every system can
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
		w.lock.release()
	}
}
