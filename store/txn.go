package store

import (
	"encoding/binary"
	"hash/crc32"

	"github.com/klauspost/compress/s2"
	"go.etcd.io/bbolt"

	"github.com/sbstore/sbstore/internal/wire"
)

type bucket uint8

const (
	metaBucket bucket = iota
	stepsBucket
	eventsBucket
	termsBucket
	indexBucket
	snapshotsBucket
	ledgersBucket
	bucketCount
)

var bucketNames = [bucketCount]string{"meta", "steps", "events", "terms", "index", "snapshots", "ledgers"}

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

// txn is a bbolt transaction whose values are sealed: each ends in a checksum
// of its key and itself. Events are the exception; their step has their checksum.
type txn struct {
	buckets [bucketCount]*bbolt.Bucket
	size    int64 // of the file, which no true length exceeds
}

func newTxn(tx *bbolt.Tx) (*txn, error) {
	t := &txn{size: tx.Size()}
	for b, name := range bucketNames {
		if t.buckets[b] = tx.Bucket([]byte(name)); t.buckets[b] == nil {
			return nil, damaged("its %s are missing", name)
		}
		t.buckets[b].FillPercent = 1 // keys only rise
	}
	t.buckets[indexBucket].FillPercent = 0.8
	return t, nil
}

func seal(b bucket, key, value []byte) uint32 {
	return crc32.Update(crc32.Update(uint32(b), castagnoli, key), castagnoli, value)
}

// put takes over value.
func (t *txn) put(b bucket, key, value []byte) error {
	return t.buckets[b].Put(key, binary.BigEndian.AppendUint32(value, seal(b, key, value)))
}

// unseal returns the part of value before its checksum. It is good until the transaction ends.
func unseal(b bucket, key, value []byte) ([]byte, error) {
	end := len(value) - crc32.Size
	if end < 0 {
		return nil, damaged("record %x of its %s is missing", key[:min(len(key), 16)], bucketNames[b])
	}
	if seal(b, key, value[:end]) != binary.BigEndian.Uint32(value[end:]) {
		return nil, damaged("record %x of its %s fails its checksum", key[:min(len(key), 16)], bucketNames[b])
	}
	return value[:end], nil
}

func (t *txn) get(b bucket, key []byte) ([]byte, error) { return unseal(b, key, t.buckets[b].Get(key)) }

func (t *txn) decode(b bucket, key []byte, fields func(*wire.Codec)) error {
	return decodeSealed(b, key, t.buckets[b].Get(key), fields)
}

func decodeSealed(b bucket, key, value []byte, fields func(*wire.Codec)) error {
	value, err := unseal(b, key, value)
	if err != nil {
		return err
	}
	return malformed(b, wire.Decode(value, fields))
}

func malformed(b bucket, err error) error {
	if err != nil {
		return damaged("among its %s: %v", bucketNames[b], err)
	}
	return nil
}

func compress(data []byte) []byte { return s2.EncodeSnappy(nil, data) }

// decompress returns new memory. Snappy cannot shrink anything 22-fold, so a larger claim is false.
func decompress(b bucket, data []byte) ([]byte, error) {
	if size, err := s2.DecodedLen(data); err != nil || size/22 > len(data) {
		return nil, damaged("a record of its %s has an impossible size", bucketNames[b])
	}
	plain, err := s2.Decode(nil, data)
	return plain, malformed(b, err)
}
