package store

import (
	"fmt"
	"slices"

	"github.com/sbstore/sbstore/events"
)

// Copy writes a store from steps that already have their IDs and parents, so
// that they keep their digests. Nothing appears at its path until [Copy.Finish].
// It is not safe for concurrent use.
//
// Deprecated: it serves sbstore's own unpacking, and keeps working. Run sbstore unpack instead.
type Copy struct{ writer *Writer }

// Refs is what a store knows of its history as a whole.
type Refs struct {
	Current  string
	Branches []Branch
	Tags     []Tag
	Counters events.Counters
}

// Refs returns the store's branches, tags and counters, as of one moment.
func (s *Store) Refs() Refs {
	r := s.root.Load()
	return Refs{r.current, slices.Clone(r.branches), slices.Clone(r.tags), r.counters}
}

// CreateCopy is [Create] for a base that has its ID. It returns the base with the writer's other fields filled in.
func CreateCopy(path string, info Info, base Step, change Change, replace bool) (*Copy, Step, error) {
	if base = (Step{ID: base.ID}); base.ID.IsZero() || base.ID[6] > 0x7f {
		return nil, Step{}, damaged("its base has an ID that cannot be counted on from")
	}
	w, err := createTemp(path, info, &base, change, replace)
	if err != nil {
		return nil, Step{}, err
	}
	w.file = w.lock.TempPath()
	return &Copy{w}, base, nil
}

// Draft flushes, and returns a path at which to read what has been added.
func (c *Copy) Draft() (string, error) { return c.writer.file, c.writer.Flush() }

// Append adds the next step, and returns it with the writer's other fields filled in.
func (c *Copy) Append(step Step, change Change) (Step, error) {
	w := c.writer
	step.Number = w.steps + 1
	if step.Parent < 0 || step.Parent >= step.Number || !follows(step.ID, w.last) {
		return Step{}, damaged("step %d is out of order", step.Number)
	}
	parent := w.digest
	if step.Parent != w.steps {
		earlier, err := c.step(step.Parent)
		if err != nil {
			return Step{}, err
		}
		parent = earlier.Digest
	}
	err := w.add(func() {
		w.digest = parent
		w.append(&step, change)
	})
	return step, err
}

func (c *Copy) step(number int) (Step, error) {
	path, err := c.Draft()
	if err != nil {
		return Step{}, err
	}
	s, err := Open(path)
	if err != nil {
		return Step{}, err
	}
	defer s.Close()
	return s.Step(number)
}

// AddLedgers keeps remarks, runs and verdicts as they are.
func (c *Copy) AddLedgers(remarks []Remark, runs []Run, verdicts []Verdict) error {
	return c.writer.add(func() {
		b := c.writer.encoder.batch
		b.remarks, b.runs, b.verdicts = append(b.remarks, remarks...), append(b.runs, runs...), append(b.verdicts, verdicts...)
		b.size += 256*len(remarks) + 64*(len(runs)+len(verdicts))
	})
}

// AddNote adds to the notes of the copy's [Info].
func (c *Copy) AddNote(note Note) error {
	return c.writer.UpdateInfo(func(info *Info) { info.Notes = append(slices.Clip(info.Notes), note) })
}

// Finish gives the copy its branches and tags, and puts it in place.
func (c *Copy) Finish(refs Refs) error {
	defer c.Abandon()
	path, err := c.Draft()
	if err != nil {
		return err
	}
	for _, tag := range refs.Tags {
		if step, err := c.step(tag.Step); err != nil || tag.Event > step.Events {
			return damaged("tag %q names a point that is not there", tag.Name)
		}
	}
	err = update(path, 0, func(_ *txn, r *root) error {
		r.current, r.branches, r.tags = refs.Current, refs.Branches, refs.Tags
		for space := range events.Terms {
			r.counters[space] = max(r.counters[space], refs.Counters[space])
		}
		if !r.consistent() || !r.wellNamed() {
			return damaged("its branches and tags do not fit its steps")
		}
		return nil
	})
	if err == nil {
		_ = trim(path) // only saves room, and not every system can
		err = c.writer.lock.Install()
	}
	if err != nil {
		return fmt.Errorf("creating %s: %w", c.writer.path, err)
	}
	return nil
}

// Abandon throws the copy away. After Finish it does nothing.
func (c *Copy) Abandon() { c.writer.Abandon() }
