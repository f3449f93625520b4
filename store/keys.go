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

// follows reports whether nextID could have given id.
func follows(id, last ulid.ULID) bool { return id == nextID(last, id.Timestamp()) }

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

const (
	numberKeySize   = 4
	snapshotKeySize = numberKeySize + unitKeySize
)

func numberKey(n int) []byte { return binary.BigEndian.AppendUint32(nil, uint32(n)) }

// shortID is an ID as its distance from the base's, in each of its two parts.
type shortID struct{ time, count uint64 }

func shorten(id, base ulid.ULID) shortID {
	return shortID{id.Time() - base.Time(), binary.BigEndian.Uint64(id[8:]) - binary.BigEndian.Uint64(base[8:])}
}

func (s shortID) from(base ulid.ULID) ulid.ULID {
	id := offsetID(base, int(s.count))
	_ = id.SetTime(base.Time() + s.time) // one that is out of range leads to no event
	return id
}

// unitKeySize is enough for any ID.
const unitKeySize = 5

func appendUnit(key []byte, unit events.Unit) []byte {
	return binary.BigEndian.AppendUint32(append(key, byte(unit>>32)), uint32(unit))
}

func unitOfKey(key []byte) events.Unit {
	return events.Unit(key[0])<<32 | events.Unit(binary.BigEndian.Uint32(key[1:]))
}

// indexKey keeps a unit's entries together.
func indexKey(unit events.Unit, step int) []byte {
	return binary.BigEndian.AppendUint32(appendUnit(make([]byte, 0, unitKeySize+4), unit), uint32(step))
}

// snapshotKey puts new snapshots last, where bbolt adds them without rewriting others.
func snapshotKey(unit events.Unit, step int) []byte {
	return appendUnit(numberKey(step), unit)
}
