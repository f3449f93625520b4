package boltread

import (
	"encoding/binary"
	"errors"
	"fmt"

	"go.etcd.io/bbolt"
)

// Every format keeps its stamp in the same place.
const stampBucket, formatKey, commitKey = "meta", "format", "commit"

// Stamp is what each commit says of itself.
type Stamp struct {
	Format int
	// Commit is below the snapshot's when the page that holds the stamp is a stale one.
	Commit uint64
}

// WriteStamp marks a transaction as leaving the file in a format.
func WriteStamp(tx *bbolt.Tx, format int) error {
	bucket, err := tx.CreateBucketIfNotExists([]byte(stampBucket))
	if err != nil {
		return err
	}
	return errors.Join(bucket.Put([]byte(formatKey), withComplement(uint64(format))), bucket.Put([]byte(commitKey), withComplement(uint64(tx.ID()))))
}

func withComplement(n uint64) []byte {
	return binary.BigEndian.AppendUint64(binary.BigEndian.AppendUint64(nil, n), ^n)
}

// Stamp returns what [WriteStamp] wrote.
func (s *Snapshot) Stamp() (Stamp, error) {
	unstamped := fmt.Errorf("%w, or a damaged one: it has no format version", ErrForeign)
	t, found, err := s.Bucket(stampBucket)
	if err != nil {
		return Stamp{}, err
	} else if !found {
		return Stamp{}, unstamped
	}
	var numbers [2]uint64
	for i, key := range [...]string{formatKey, commitKey} {
		value, err := t.Get([]byte(key))
		if err != nil {
			return Stamp{}, err
		} else if value == nil {
			return Stamp{}, unstamped
		}
		if len(value) != 16 || binary.BigEndian.Uint64(value) != ^binary.BigEndian.Uint64(value[8:]) {
			return Stamp{}, Damaged("its %s number fails its check", key)
		}
		numbers[i] = binary.BigEndian.Uint64(value)
	}
	return Stamp{Format: int(min(numbers[0], 1<<31-1)), Commit: numbers[1]}, nil
}

// MayHaveLostCommit reports whether the file shows signs of a later commit than the one that wrote the stamp.
// A commit without a free list is another program's, and explains a stale stamp.
func (s *Snapshot) MayHaveLostCommit(stamp Stamp) bool {
	return s.Fallback || stamp.Commit < s.Commit && s.ListsFreePages()
}
