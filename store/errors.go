package store

import (
	"errors"
	"fmt"
)

// Errors of this package wrap one of these where it applies.
var (
	// ErrDamaged means that a record is missing, or is not what was written.
	ErrDamaged = errors.New("the store is damaged")
	// ErrNotStore means that a file is empty, or was not written by sbstore.
	ErrNotStore = errors.New("not an sbstore file")
	// ErrExists means that a store, a tag or a branch would have been overwritten.
	ErrExists = errors.New("already exists")
	// ErrBusy means that another process is writing to the store.
	ErrBusy = errors.New("another process is writing to it")
)

func damaged(format string, args ...any) error {
	return fmt.Errorf("%w: %s", ErrDamaged, fmt.Sprintf(format, args...))
}
