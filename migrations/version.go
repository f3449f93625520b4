// Package migrations holds the version of the store's file format, and upgrades older files to it.
package migrations

import (
	"encoding/binary"
	"errors"
	"fmt"

	"go.etcd.io/bbolt"
)

// Current is the format that this build reads and writes.
const Current = 1

// The errors of [Check] wrap one of these.
var (
	ErrNoVersion = errors.New("it has no format version")
	ErrNewer     = errors.New("it was written by a newer sbstore")
	ErrOlder     = errors.New("it was written by an older sbstore")
)

// Every format keeps its version here: four big-endian bytes, and then their complement.
var versionBucket, versionKey = []byte("meta"), []byte("format")

// Version returns the format of a store.
func Version(tx *bbolt.Tx) (int, error) {
	if bucket := tx.Bucket(versionBucket); bucket != nil {
		if v := bucket.Get(versionKey); len(v) == 8 && binary.BigEndian.Uint32(v) == ^binary.BigEndian.Uint32(v[4:]) {
			return int(binary.BigEndian.Uint32(v)), nil
		}
	}
	return 0, ErrNoVersion
}

// Check returns nil if a store has the current format.
func Check(tx *bbolt.Tx) error {
	version, err := Version(tx)
	switch {
	case err != nil:
		return err
	case version > Current:
		return fmt.Errorf("%w, in format %d, and this one reads format %d; upgrade sbstore", ErrNewer, version, Current)
	case version < Current:
		return fmt.Errorf("%w, in format %d; `sbstore migrate` upgrades it to format %d", ErrOlder, version, Current)
	}
	return nil
}

// Stamp marks a new store as having the current format.
func Stamp(tx *bbolt.Tx) error { return stamp(tx, Current) }

func stamp(tx *bbolt.Tx, version int) error {
	bucket, err := tx.CreateBucketIfNotExists(versionBucket)
	if err != nil {
		return err
	}
	return bucket.Put(versionKey, binary.BigEndian.AppendUint64(nil, uint64(version)<<32|uint64(^uint32(version))))
}
