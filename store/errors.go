package store

import (
	"errors"

	"github.com/sbstore/sbstore/internal/storage/boltread"
	"github.com/sbstore/sbstore/internal/storage/lockfile"
)

// Errors of this package wrap one of these where it applies.
var (
	// ErrDamaged means that a record is missing, or is not what was written.
	ErrDamaged = boltread.ErrDamaged
	// ErrNotStore means that a file is empty, or was not written by sbstore.
	ErrNotStore = boltread.ErrForeign
	// ErrExists means that a store, a tag or a branch would have been overwritten.
	ErrExists = lockfile.ErrExists
	// ErrBusy means that another process is writing to the store.
	ErrBusy = lockfile.ErrBusy
	// ErrReplaced means that the path has come to name another store.
	ErrReplaced = errors.New("it was replaced by another store while in use; try again")
)

func damaged(format string, args ...any) error { return boltread.Damaged(format, args...) }
