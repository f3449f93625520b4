package store

import (
	"errors"
	"fmt"
	"os"
	"runtime/debug"
	"time"

	"go.etcd.io/bbolt"
	bberrors "go.etcd.io/bbolt/errors"

	"github.com/sbstore/sbstore/internal/storage/boltread"
)

const (
	// bbolt tries its lock every 50 ms, and so misses the short gaps between a writer's commits.
	lockPoll = 500 * time.Microsecond
	// The lock is held for one commit, so one that lasts this long belongs to a stopped process.
	lockPatience = 30 * time.Second
	// growth is how much the file grows by at a time.
	growth = 1 << 20
)

// guarded runs code that touches bbolt's memory map. The pages have been
// checked, but the disk may fail a read, or another program cut the file.
func guarded(run func() error) (err error) {
	defer debug.SetPanicOnFault(debug.SetPanicOnFault(true))
	defer func() {
		if cause := recover(); cause != nil {
			err = damaged("its pages do not hold together (%v)", cause)
		}
	}()
	return run()
}

// locked runs use under bbolt's lock, which keeps out other commits. With write it may commit itself.
func locked(path string, write bool, use func(*bbolt.DB, *view) error) error {
	return lockedWithRoom(path, write, 0, use)
}

// lockedWithRoom maps room for the bytes to come: each time that bbolt enlarges its map, it copies all that a commit holds.
func lockedWithRoom(path string, write bool, room int, use func(*bbolt.DB, *view) error) error {
	file, err := boltread.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	// To open for writing, bbolt reads the list of free pages. If there is none it walks the trees, and commits one.
	relists, mapSize := false, 0
	err = file.Read(func(s *boltread.Snapshot) error {
		if _, err := newView(s); err != nil {
			return err
		}
		relists, mapSize = write && !s.ListsFreePages(), int(s.Bytes())+room
		if relists {
			return s.Check()
		}
		_, err := s.FreePages()
		return err
	})
	if err != nil {
		return err
	}
	db, err := openBolt(path, write, mapSize)
	if err != nil {
		return err
	}
	defer db.Close()
	if !file.IsAt(path) {
		return ErrReplaced
	}
	if relists { // stamp the file after that commit, or it would look like a lost one
		if err := commit(db, nil, func(*txn) error { return nil }); err != nil {
			return err
		}
	}
	s, err := file.Latest()
	if err != nil {
		return err
	}
	v, err := newView(s)
	if err != nil {
		return err
	}
	return use(db, v)
}

func openBolt(path string, write bool, mapSize int) (db *bbolt.DB, err error) {
	options := &bbolt.Options{ReadOnly: !write, Timeout: time.Nanosecond, PageSize: boltread.Size, NoStatistics: true, InitialMmapSize: mapSize}
	options.OpenFile = func(name string, flag int, mode os.FileMode) (*os.File, error) {
		return os.OpenFile(name, flag&^os.O_CREATE, mode)
	}
	for deadline := time.Now().Add(lockPatience); time.Now().Before(deadline); time.Sleep(lockPoll) {
		err = guarded(func() (err error) {
			db, err = bbolt.Open(path, 0, options)
			return err
		})
		if err == nil {
			db.AllocSize = growth
		}
		if !errors.Is(err, bberrors.ErrTimeout) {
			return db, boltread.Cause(err)
		}
	}
	return nil, fmt.Errorf("%w, or has held its lock for %s; see whether one is suspended", ErrBusy, lockPatience)
}

// commit writes what fill puts, or nothing.
func commit(db *bbolt.DB, v *view, fill func(*txn) error) error {
	return guarded(func() error {
		tx, err := db.Begin(true)
		if err != nil {
			return err
		}
		defer func() { _ = tx.Rollback() }()
		t, err := newTxn(tx, v)
		if err == nil {
			err = fill(t)
		}
		if err != nil {
			return err
		}
		return diskError(tx.Commit())
	})
}

func diskError(err error) error {
	if err != nil {
		return fmt.Errorf("%w; see that its disk has room, and that no limit on file size is set", boltread.Cause(err))
	}
	return nil
}

// update changes the root and whatever else in one commit, and holds the lock no longer than that.
// Room is about how many bytes it adds.
func update(path string, room int, change func(*txn, *root) error) error {
	return lockedWithRoom(path, true, room, func(db *bbolt.DB, v *view) error {
		r, err := readRoot(v)
		if err != nil {
			return err
		}
		return commit(db, v, func(t *txn) error {
			if err := change(t, r); err != nil {
				return err
			}
			return r.write(t)
		})
	})
}

// createFile makes a file, and lets fill commit about room bytes to it.
func createFile(path string, room int, fill func(*bbolt.DB) error) error {
	db, err := bbolt.Open(path, 0o666, &bbolt.Options{Timeout: time.Second, PageSize: boltread.Size, InitialMmapSize: room})
	if err != nil {
		return diskError(err)
	}
	defer db.Close()
	db.AllocSize = growth
	return fill(db)
}

// trim gives back the room that the file has grown by and not used.
func trim(path string) error {
	return locked(path, true, func(_ *bbolt.DB, v *view) error { return os.Truncate(path, v.snapshot.Bytes()) })
}
