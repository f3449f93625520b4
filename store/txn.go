package store

import (
	"cmp"
	"encoding/binary"
	"fmt"
	"hash/crc32"

	"go.etcd.io/bbolt"

	"github.com/sbstore/sbstore/internal/storage/boltread"
	"github.com/sbstore/sbstore/internal/storage/codec"
	"github.com/sbstore/sbstore/migrations"
)

type bucket uint8

// The numbers seed checksums; do not renumber.
const (
	metaBucket      bucket = 0
	stepsBucket     bucket = 1
	eventsBucket    bucket = 2
	termsBucket     bucket = 3
	indexBucket     bucket = 4
	snapshotsBucket bucket = 5
	ledgersBucket   bucket = 6
	unitsBucket     bucket = 7
	bucketCount            = 8
)

var bucketNames = [bucketCount]string{"meta", "steps", "events", "terms", "index", "snapshots", "ledgers", "units"}

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

// view reads one commit. Its values are sealed: each ends in a checksum of its
// key and itself. Events are the exception; their step has their checksum.
type view struct {
	snapshot *boltread.Snapshot
	stamp    boltread.Stamp
	trees    [bucketCount]boltread.Tree
}

// newView refuses a file of another format.
func newView(s *boltread.Snapshot) (v *view, err error) {
	v = &view{snapshot: s}
	if v.stamp, err = s.Stamp(); err != nil {
		return nil, err
	}
	if err := migrations.Check(v.stamp.Format); err != nil {
		return nil, err
	}
	for b, name := range bucketNames {
		var found bool
		if v.trees[b], found, err = s.Bucket(name); err != nil {
			return nil, err
		} else if !found {
			return nil, damaged("its bucket of %s is missing", name)
		}
	}
	return v, nil
}

func (v *view) get(b bucket, key []byte) ([]byte, error) {
	value, err := v.trees[b].Get(key)
	if err != nil {
		return nil, within(b, err)
	}
	return unseal(b, key, value)
}

// first returns the first entry from a key on, still sealed, or nil.
func (v *view) first(b bucket, from []byte) (key, value []byte, err error) {
	err = v.trees[b].Ascend(from, func(k, v []byte) bool {
		key, value = k, v
		return false
	})
	return key, value, within(b, err)
}

// ascend visits the entries from a key on, still sealed, until visit wants no more or fails.
func (v *view) ascend(b bucket, from []byte, visit func(key, value []byte) (more bool, err error)) error {
	var failed error
	err := v.trees[b].Ascend(from, func(key, value []byte) (more bool) {
		more, failed = visit(key, value)
		return more && failed == nil
	})
	return cmp.Or(within(b, err), failed)
}

func (v *view) decode(b bucket, key []byte, fields func(*codec.Codec)) error {
	value, err := v.get(b, key)
	if err != nil {
		return err
	}
	return malformed(b, codec.Decode(value, fields))
}

// txn writes one commit. It reads the commit before, so not its own writes.
type txn struct {
	*view   // nil for a new file
	buckets [bucketCount]*bbolt.Bucket
}

func newTxn(tx *bbolt.Tx, v *view) (t *txn, err error) {
	t = &txn{view: v}
	for b, name := range bucketNames {
		if t.buckets[b], err = tx.CreateBucketIfNotExists([]byte(name)); err != nil {
			return nil, malformed(bucket(b), err)
		}
		t.buckets[b].FillPercent = 1 // keys only rise
	}
	t.buckets[indexBucket].FillPercent = 0.6
	return t, boltread.WriteStamp(tx, migrations.Current)
}

// put takes over value. It first checks the pages that bbolt is about to trust.
func (t *txn) put(b bucket, key, value []byte) error {
	if t.view != nil {
		if _, _, err := t.first(b, key); err != nil {
			return err
		}
	}
	return t.buckets[b].Put(key, binary.BigEndian.AppendUint32(value, seal(b, key, value)))
}

// checkEnd does put's check for all keys from one on, and that there is none yet.
func (t *txn) checkEnd(b bucket, from []byte) error {
	if t.view == nil {
		return nil
	}
	key, _, err := t.first(b, from)
	if key != nil {
		return damaged("its %s go on past their end", bucketNames[b])
	}
	return err
}

func seal(b bucket, key, value []byte) uint32 {
	return crc32.Update(crc32.Update(uint32(b), castagnoli, key), castagnoli, value)
}

// unseal returns the part of value before its checksum.
func unseal(b bucket, key, value []byte) ([]byte, error) {
	end := len(value) - crc32.Size
	if end < 0 {
		return nil, within(b, damaged("record %.16x is missing", key))
	}
	if seal(b, key, value[:end]) != binary.BigEndian.Uint32(value[end:]) {
		return nil, within(b, damaged("record %.16x fails its checksum", key))
	}
	return value[:end], nil
}

func decodeSealed(b bucket, key, value []byte, fields func(*codec.Codec)) error {
	value, err := unseal(b, key, value)
	if err != nil {
		return err
	}
	return malformed(b, codec.Decode(value, fields))
}

// within says which bucket an error is about.
func within(b bucket, err error) error {
	if err != nil {
		return fmt.Errorf("%w, in its %s", err, bucketNames[b])
	}
	return nil
}

func malformed(b bucket, err error) error {
	if err != nil {
		return within(b, damaged("%v", err))
	}
	return nil
}
