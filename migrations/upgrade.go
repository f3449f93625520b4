package migrations

import (
	"errors"
	"fmt"
	"time"

	"go.etcd.io/bbolt"

	"github.com/sbstore/sbstore/internal/storage/boltread"
	"github.com/sbstore/sbstore/internal/storage/lockfile"
)

// A migration rewrites a copy of a store from one format into the next. It may
// use as many transactions as it likes, since a copy left half done is thrown away.
type migration func(*bbolt.DB) error

// history[i] upgrades format i+1.
var history = [Current - 1]migration{
	func(*bbolt.DB) error { return nil }, // format 2 reads the records of format 1 as they are, so the stamp is all that changes
}

// Upgrade brings the store at path to the [Current] format, and returns the
// format that it had. The original stays as it is until its upgrade is whole and on disk.
func Upgrade(path string) (from int, err error) {
	if from, err = upgrade(path, history[:]); err != nil {
		return 0, fmt.Errorf("%s: %w", path, err)
	}
	return from, nil
}

func upgrade(path string, history []migration) (from int, err error) {
	current := len(history) + 1
	// A store that needs nothing needs no lock either, and may be read-only.
	if from, err = formatOf(path, false); err != nil || from >= current {
		if err == nil {
			err = check(from, current)
		}
		return from, err
	}
	lock, err := lockfile.Acquire(path)
	if err != nil {
		return 0, err
	}
	defer lock.Release()
	// bbolt's shared lock keeps out the edits, such as tags, that need no writer's lock.
	original, err := bbolt.Open(path, 0, &bbolt.Options{ReadOnly: true, Timeout: 10 * time.Second})
	if err != nil {
		return 0, err
	}
	defer original.Close()
	if from, err = formatOf(path, true); err != nil {
		return 0, err
	} else if from < 1 || from > current {
		return 0, fmt.Errorf("there is no upgrade from its format, %d", from)
	}
	if err := upgradeCopy(original, lock.TempPath(), history, from); err != nil {
		return 0, fmt.Errorf("it is left in format %d, since its upgrade failed: %w", from, err)
	}
	original.Close() // Windows cannot replace an open file
	return from, lock.Install()
}

// formatOf with thorough also makes sure that bbolt can safely read all of the file.
func formatOf(path string, thorough bool) (format int, err error) {
	file, err := boltread.Open(path)
	if err != nil {
		return 0, err
	}
	defer file.Close()
	err = file.Read(func(s *boltread.Snapshot) error {
		stamp, err := s.Stamp()
		format = stamp.Format
		switch {
		case err != nil || !thorough:
			return err
		case s.MayHaveLostCommit(stamp): // an upgrade would wipe out the signs of that
			return boltread.Damaged("its last commit may be gone")
		}
		return s.Check()
	})
	return format, err
}

func upgradeCopy(original *bbolt.DB, path string, history []migration, from int) error {
	if err := original.View(func(tx *bbolt.Tx) error { return tx.CopyFile(path, 0o666) }); err != nil {
		return err
	}
	db, err := bbolt.Open(path, 0, nil)
	if err != nil {
		return err
	}
	defer db.Close()
	for _, migrate := range history[from-1:] {
		if err := migrate(db); err != nil {
			return err
		}
	}
	// A copy's two meta pages are in no fixed order. Two commits make them consecutive, as readers expect.
	stamp := func(tx *bbolt.Tx) error { return boltread.WriteStamp(tx, len(history)+1) }
	return errors.Join(db.Update(stamp), db.Update(stamp))
}
