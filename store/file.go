package store

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"runtime/debug"
	"time"

	"go.etcd.io/bbolt"
	bberrors "go.etcd.io/bbolt/errors"

	"github.com/sbstore/sbstore/migrations"
)

const (
	// bbolt tries its lock every 50 ms, and so misses the short gaps between a writer's commits.
	lockPoll = 500 * time.Microsecond
	// Locks are held for milliseconds, so one that lasts this long belongs to a stopped process.
	lockPatience = 30 * time.Second
	// growth is how much the file grows by at a time.
	growth = 2 << 20
)

// guarded runs code that touches bbolt's memory map. On a damaged file that can panic or fault.
func guarded(run func() error) (err error) {
	defer debug.SetPanicOnFault(debug.SetPanicOnFault(true))
	defer func() {
		if recover() != nil {
			err = damaged("its pages do not hold together")
		}
	}()
	return run()
}

// openFile opens an existing store under bbolt's lock: shared to read, exclusive to write.
func openFile(path string, write bool) (db *bbolt.DB, err error) {
	var file *os.File
	options := &bbolt.Options{ReadOnly: !write, Timeout: time.Nanosecond}
	options.OpenFile = func(name string, flag int, mode os.FileMode) (_ *os.File, err error) {
		if info, err := os.Stat(name); err != nil {
			return nil, err
		} else if !info.Mode().IsRegular() || info.Size() == 0 {
			return nil, fmt.Errorf("%w: it is empty, or not a regular file", ErrNotStore)
		}
		file, err = os.OpenFile(name, flag&^os.O_CREATE, mode)
		return file, err
	}
	for deadline := time.Now().Add(lockPatience); ; time.Sleep(lockPoll) {
		err = guarded(func() (err error) {
			db, err = bbolt.Open(path, 0o666, options)
			return err
		})
		if !errors.Is(err, bberrors.ErrTimeout) {
			break
		}
		if time.Now().After(deadline) {
			return nil, fmt.Errorf("%w, or has held its lock for %s; see whether one is suspended", ErrBusy, lockPatience)
		}
	}
	var pathError *fs.PathError
	switch {
	case err == nil:
		db.AllocSize = growth
		return db, nil
	case errors.Is(err, ErrDamaged):
		file.Close()
	case errors.As(err, &pathError):
		err = pathError.Err
	case errors.Is(err, bberrors.ErrInvalid):
		err = ErrNotStore
	case !errors.Is(err, ErrNotStore):
		err = damaged("%v", err)
	}
	return nil, err
}

// begin starts a transaction on a file that is whole and of the current format.
func begin(db *bbolt.DB, write bool) (tx *bbolt.Tx, t *txn, err error) {
	err = guarded(func() (err error) {
		if tx, err = db.Begin(write); err != nil {
			return err
		}
		info, err := os.Stat(db.Path())
		if err != nil {
			return err
		}
		if info.Size() < tx.Size() {
			return damaged("it is cut short, at %d of %d bytes", info.Size(), tx.Size())
		}
		if err := migrations.Check(tx); errors.Is(err, migrations.ErrNoVersion) {
			return fmt.Errorf("%w, or a damaged one: %w", ErrNotStore, err)
		} else if err != nil {
			return err
		}
		t, err = newTxn(tx)
		return err
	})
	if err != nil && tx != nil {
		_ = guarded(tx.Rollback)
	}
	return tx, t, err
}

// update changes the root and whatever else in one commit, and holds the lock no longer than that.
func update(path string, change func(*txn, *root) error) (r *root, err error) {
	db, err := openFile(path, true)
	if err != nil {
		return nil, err
	}
	defer db.Close()
	tx, t, err := begin(db, true)
	if err != nil {
		return nil, err
	}
	defer func() { _ = guarded(tx.Rollback) }()
	err = guarded(func() (err error) {
		if r, err = readRoot(t); err != nil {
			return err
		}
		if err := change(t, r); err != nil {
			return err
		}
		if err := r.write(t); err != nil {
			return err
		}
		return tx.Commit()
	})
	return r, err
}

// createFile makes a store that holds what fill writes.
func createFile(path string, fill func(*txn) error) error {
	db, err := bbolt.Open(path, 0o666, &bbolt.Options{Timeout: time.Second})
	if err != nil {
		return err
	}
	defer db.Close()
	db.AllocSize = growth
	return db.Update(func(tx *bbolt.Tx) error {
		for _, name := range bucketNames {
			if _, err := tx.CreateBucket([]byte(name)); err != nil {
				return err
			}
		}
		if err := migrations.Stamp(tx); err != nil {
			return err
		}
		t, err := newTxn(tx)
		if err != nil {
			return err
		}
		return fill(t)
	})
}

// trim gives back the room that the file has grown by and not used.
func trim(path string) error {
	db, err := openFile(path, true)
	if err != nil {
		return err
	}
	defer db.Close()
	return db.View(func(tx *bbolt.Tx) error { return os.Truncate(path, tx.Size()) })
}
