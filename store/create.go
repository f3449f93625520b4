package store

import (
	"fmt"
	"time"

	"go.etcd.io/bbolt"

	"github.com/sbstore/sbstore/events"
	"github.com/sbstore/sbstore/internal/storage/lockfile"
	"github.com/sbstore/sbstore/internal/storage/trust"
)

// Create makes a store whose base is the given snapshots, and returns a writer
// for its main branch. The file appears whole or not at all. With replace it
// takes the place of one that is there.
func Create(path string, info Info, base Change, replace bool) (*Writer, error) {
	if !trust.Granted(&base.trustMark) {
		content, err := gather(base)
		if err == nil {
			err = newHeadState(nil, events.Counters{}).playBase(content)
		}
		if err != nil {
			return nil, fmt.Errorf("creating %s: the base does not replay: %w", path, err)
		}
		base = content.change()
	}
	w, err := createTemp(path, info, &Step{ID: firstID(time.Now())}, base, replace)
	if err != nil {
		return nil, err
	}
	if err := w.lock.Install(); err != nil {
		w.Abandon()
		return nil, fmt.Errorf("creating %s: %w", path, err)
	}
	return w, nil
}

// createTemp takes the lock, and writes the base to its temporary file.
func createTemp(path string, info Info, step *Step, base Change, replace bool) (*Writer, error) {
	lock, err := lockfile.Acquire(path)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	if err := lockfile.CheckAbsent(path); err != nil && !replace {
		lock.Release()
		return nil, err
	}
	w := &Writer{
		path: path, file: lock.Target(), lock: lock, base: step.ID, last: step.ID, now: time.Now, info: info,
		encoder: newStepEncoder(step.ID, nil, events.Counters{}),
		branch:  Branch{Name: MainBranch, Command: info.Command, Unfinished: true},
	}
	base.Events = nil
	w.encoder.encode(step, Digest{}, base)
	w.digest = step.Digest
	err = createFile(lock.TempPath(), w.encoder.batch.room(), func(db *bbolt.DB) error {
		return commit(db, nil, func(t *txn) error {
			r := &root{base: w.base}
			if err := w.take()(t, r); err != nil {
				return err
			}
			return r.write(t)
		})
	})
	if err != nil {
		lock.Release()
		return nil, fmt.Errorf("creating %s: %w", path, err)
	}
	return w, nil
}
