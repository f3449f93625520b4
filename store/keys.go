package store

import (
	"crypto/rand"
	"encoding/binary"
	"math/bits"
	"time"

	"github.com/oklog/ulid/v2"

	"github.com/sbstore/sbstore/events"
)

// firstID draws a store's only random bits. The top one is clear, so counting up from it cannot overflow.
func firstID(now time.Time) ulid.ULID {
	id := ulid.MustNew(ulid.Timestamp(now), rand.Reader)
	id[6] &= 0x7f
	return id
}

// nextID counts on from the last key and takes the later of the two times, so
// keys rise whatever the clock does and whichever process writes.
func nextID(last ulid.ULID, now time.Time) ulid.ULID {
	id := offsetID(last, 1)
	_ = id.SetTime(min(max(id.Time(), uint64(max(now.UnixMilli(), 0))), ulid.MaxTime()))
	return id
}

func offsetID(id ulid.ULID, n int) ulid.ULID {
	low, carry := bits.Add64(binary.BigEndian.Uint64(id[8:]), uint64(n), 0)
	binary.BigEndian.PutUint64(id[:8], binary.BigEndian.Uint64(id[:8])+carry)
	binary.BigEndian.PutUint64(id[8:], low)
	return id
}

func numberKey(n int) []byte { return binary.BigEndian.AppendUint32(nil, uint32(n)) }

const unitKeySize = 8

// indexKey keeps a unit's entries together.
func indexKey(unit events.Unit, step int) []byte {
	return binary.BigEndian.AppendUint32(binary.BigEndian.AppendUint64(make([]byte, 0, 12), uint64(unit)), uint32(step))
}

// snapshotKey puts new snapshots last, where bbolt adds them without rewriting others.
func snapshotKey(unit events.Unit, step int) []byte {
	return binary.BigEndian.AppendUint64(numberKey(step), uint64(unit))
}
