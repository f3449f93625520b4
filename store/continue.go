package store

import (
	"fmt"
	"strconv"
	"time"

	"github.com/sbstore/sbstore/internal/storage/lockfile"
)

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
	// KeepCurrent leaves the store's current branch as it is.
	KeepCurrent bool
}

// Continue returns a writer that adds to the store, and makes its branch the
// current one and unfinished. Call [Store.Refresh] to see that.
func (s *Store) Continue(c Continuation) (w *Writer, err error) {
	lock, err := lockfile.Acquire(s.Path())
	if err != nil {
		return nil, s.fail(err)
	}
	defer func() {
		if err != nil {
			lock.Release()
		}
	}()
	if err := s.checkWritable(); err != nil {
		return nil, err
	}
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
	w = &Writer{
		path: s.Path(), file: lock.Target(), lock: lock, base: r.base, last: r.last, now: time.Now, info: r.notedInfo(),
		encoder: newStepEncoder(r.base, names, r.counters), branch: branch, steps: r.steps, committed: r.steps, digest: head.Digest,
		keepCurrent: c.KeepCurrent,
	}
	// A writer that is killed before its first step must leave its mark too.
	if err := update(w.file, 0, w.take()); err != nil {
		return nil, s.fail(err)
	}
	return w, nil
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
		branch.Name = r.freeName(branch.Head)
	}
	return branch, r.checkFree(branch.Name)
}

// freeName returns a name for a branch that starts at a step.
func (r *root) freeName(from int) string {
	name := "from-" + strconv.Itoa(from)
	for n := 2; r.checkFree(name) != nil; n++ {
		name = fmt.Sprintf("from-%d-%d", from, n)
	}
	return name
}
