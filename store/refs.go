package store

import (
	"fmt"
	"slices"

	"github.com/oklog/ulid/v2"
	"go.etcd.io/bbolt"

	"github.com/sbstore/sbstore/internal/base/lazy"
)

var (
	refName      = lazy.Regexp(`^[\pL\pN_][\pL\pM\pN_/+-]*(\.[\pL\pM\pN_/+-]+)*$`)
	reservedName = lazy.Regexp(`^(base|head|HEAD|[0-9]+(\.[0-9]+)?)$`)
)

// checkName refuses a name that would read as another form of revision.
func checkName(name string) error {
	if _, err := ulid.ParseStrict(name); err == nil || reservedName().MatchString(name) {
		return fmt.Errorf("%q already means a revision; choose another name", name)
	}
	if !refName().MatchString(name) || len(name) > 255 {
		return fmt.Errorf("%q cannot be a name; use up to 255 letters, digits and single . _ - + /", name)
	}
	return nil
}

// edit changes the root. It may run beside a [Writer], in this process or another.
func (s *Store) edit(change func(*txn, *root) error) error {
	if err := s.checkWritable(); err != nil {
		return err
	}
	base := s.root.Load().base
	err := update(s.Path(), 0, func(t *txn, r *root) error {
		if r.base != base {
			return ErrReplaced
		}
		r.info = r.notedInfo()
		return change(t, r)
	})
	if err != nil {
		return s.fail(err)
	}
	return s.Refresh()
}

// checkWritable makes sure that writing cannot spread damage to records that are still whole.
func (s *Store) checkWritable() error {
	return s.fail(locked(s.Path(), false, func(_ *bbolt.DB, v *view) error { return v.snapshot.CheckFreePages() }))
}

func (r *root) checkFree(name string) error {
	if r.tag(name) != nil {
		return fmt.Errorf("tag %s %w", name, ErrExists)
	}
	if r.branch(name) != nil {
		return fmt.Errorf("branch %s %w", name, ErrExists)
	}
	return checkName(name)
}

// SetTag adds a tag. With replace it may move one that exists.
func (s *Store) SetTag(tag Tag, replace bool) error {
	step, err := s.Step(tag.Step)
	if err != nil {
		return err
	}
	if tag.Event < 0 || tag.Event > step.Events {
		return fmt.Errorf("step %d has no event %d", tag.Step, tag.Event)
	}
	return s.edit(func(_ *txn, r *root) error {
		if old := r.tag(tag.Name); old != nil && replace {
			*old = tag
			return nil
		}
		err := r.checkFree(tag.Name)
		r.tags = append(r.tags, tag)
		return err
	})
}

// DeleteTag removes a tag.
func (s *Store) DeleteTag(name string) error {
	return s.edit(func(_ *txn, r *root) error {
		if r.tag(name) == nil {
			return fmt.Errorf("there is no tag %s", name)
		}
		r.tags = slices.DeleteFunc(r.tags, func(t Tag) bool { return t.Name == name })
		return nil
	})
}

// AddBranch starts a branch at a step. The current branch stays as it is.
func (s *Store) AddBranch(name string, head int) error {
	step, err := s.Step(head)
	if err != nil {
		return err
	}
	return s.edit(func(_ *txn, r *root) error {
		err := r.checkFree(name)
		r.branches = append(r.branches, Branch{Name: name, Head: head, Cursor: step.Cursor})
		return err
	})
}

// SwitchBranch makes a branch the current one. A [Writer] that is open keeps adding to its own.
func (s *Store) SwitchBranch(name string) error {
	return s.edit(func(_ *txn, r *root) error {
		if r.branch(name) == nil {
			return fmt.Errorf("there is no branch %s", name)
		}
		r.current = name
		return nil
	})
}

// SaveVerdicts adds to [Store.Verdicts].
func (s *Store) SaveVerdicts(verdicts ...Verdict) error {
	return s.edit(func(t *txn, r *root) error { return appendToLedger(t, r, verdictsLedger, verdicts) })
}

// wellNamed reports whether each branch and tag has a name of its own that [checkName] allows.
func (r *root) wellNamed() bool {
	var names []string
	for _, branch := range r.branches {
		names = append(names, branch.Name)
	}
	for _, tag := range r.tags {
		names = append(names, tag.Name)
	}
	slices.Sort(names)
	return !slices.ContainsFunc(names, func(name string) bool { return checkName(name) != nil }) && len(slices.Compact(names)) == len(names)
}
