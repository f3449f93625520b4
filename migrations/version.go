// Package migrations holds the version of the store's file format, and upgrades older files to it.
package migrations

import (
	"errors"
	"fmt"
)

// Current is the format that this build writes.
const Current = 2

// oldestReadable is the first format whose records the current one reads as they are.
const oldestReadable = 1

// The errors of [Check] wrap one of these.
var (
	ErrNewer = errors.New("it was written by a newer sbstore")
	ErrOlder = errors.New("it was written by an older sbstore")
)

// Check returns nil if this build reads a format as it is, and otherwise says what to do.
func Check(format int) error { return check(format, Current) }

func check(format, current int) error {
	switch {
	case format > current:
		return fmt.Errorf("%w, in format %d, and this one reads format %d; upgrade sbstore", ErrNewer, format, current)
	case format < oldestReadable:
		return fmt.Errorf("%w, in format %d; `sbstore migrate` upgrades it to format %d", ErrOlder, format, current)
	}
	return nil
}
