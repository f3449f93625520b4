package store

import (
	"bytes"
	"encoding/binary"
	"math"
	"slices"

	"github.com/oklog/ulid/v2"

	"github.com/sbstore/sbstore/events"
	"github.com/sbstore/sbstore/internal/wire"
)

// Touch says that a step has a unit among its [Step.Units].
type Touch struct {
	Unit events.Unit
	Step int
	// Events counts the step's events that are in the unit.
	Events   int
	Reverted bool
	// Snapshot is set when the unit's state after the step is stored whole.
	Snapshot bool
	// Gained and Lost count the unit's instructions, not those that moved to or from another function.
	Gained, Lost int

	serial   int // counts the unit's entries, so that a gap shows
	id       ulid.ULID
	ranges   []eventRange
	checksum uint32 // of the events in the ranges
}

// endOfUnit is the step of the entry that closes a unit's list. It holds only a serial.
const endOfUnit = math.MaxUint32

func (t *Touch) fields(c *wire.Codec) {
	if wire.Number(c, &t.serial); t.Step == endOfUnit {
		return
	}
	c.Fixed(t.id[:])
	c.Bool(&t.Reverted)
	c.Bool(&t.Snapshot)
	wire.Number(c, &t.Gained)
	wire.Number(c, &t.Lost)
	wire.List(c, &t.ranges, func(r *eventRange, c *wire.Codec) {
		wire.Number(c, &r.first)
		wire.Number(c, &r.count)
	})
	wire.Number(c, &t.checksum)
}

// Touches returns a unit's entries for the steps of a line that are above after,
// oldest first. An after of -1 takes in the base. The unit is the top level, a
// page, or a function that some step has.
func (s *Store) Touches(unit events.Unit, line Line, after int) ([]Touch, error) {
	return s.touchesBackTo(unit, line, func(t *Touch) (keep, more bool) { return t.Step > after, t.Step > after })
}

// Recipe returns the entries that rebuild a unit as it is at the end of a line:
// its last snapshot, if it has one, and then the accepted steps with events in it.
func (s *Store) Recipe(unit events.Unit, line Line) ([]Touch, error) {
	return s.touchesBackTo(unit, line, func(t *Touch) (keep, more bool) {
		return t.Snapshot || !t.Reverted && t.Events > 0, !t.Snapshot
	})
}

func (s *Store) touchesBackTo(unit events.Unit, line Line, judge func(*Touch) (keep, more bool)) (found []Touch, err error) {
	if _, listed := slices.BinarySearch(s.root.Load().pages, unit); !listed && events.ID(unit).Space() != events.Values {
		return nil, nil
	}
	err = s.view(func(t *txn) error {
		cursor := t.buckets[indexBucket].Cursor()
		key, value := cursor.Seek(indexKey(unit, uint32(line.Head()+1)))
		later, err := decodeTouch(unit, key, value)
		if err == nil && later.Step <= line.Head() {
			err = indexGap(unit)
		}
		for more := true; err == nil && more && later.serial > 0; {
			var touch Touch
			key, value = cursor.Prev()
			if touch, err = decodeTouch(unit, key, value); err != nil {
				break
			}
			if touch.serial != later.serial-1 {
				return indexGap(unit)
			}
			if later = touch; line.Contains(touch.Step) {
				var keep bool
				if keep, more = judge(&touch); keep {
					found = append(found, touch)
				}
			}
		}
		return err
	})
	slices.Reverse(found)
	return found, err
}

func indexGap(unit events.Unit) error {
	return damaged("the index of %s has lost an entry", events.ID(unit))
}

func decodeTouch(unit events.Unit, key, value []byte) (Touch, error) {
	want := indexKey(unit, 0)
	if len(key) != len(want) || !bytes.Equal(key[:8], want[:8]) {
		return Touch{}, indexGap(unit)
	}
	t := Touch{Unit: unit, Step: int(binary.BigEndian.Uint32(key[8:]))}
	err := decodeSealed(indexBucket, key, value, t.fields)
	for _, r := range t.ranges {
		t.Events += r.count
	}
	return t, err
}

// TouchEvents is [Store.Events] for just those of a step's events that are in a unit.
func (s *Store) TouchEvents(t *Touch, visit func(*events.Event) error) error {
	data, err := s.eventBytes(t.Step, t.id, t.ranges, t.checksum)
	if err != nil {
		return err
	}
	return s.decodeEvents(eventsBucket, data, visit)
}

// Snapshot calls visit with the events that create a unit as it is after a
// step. The entry's Snapshot must be set.
func (s *Store) Snapshot(touch *Touch, visit func(*events.Event) error) error {
	var data []byte
	err := s.view(func(t *txn) (err error) {
		if data, err = t.get(snapshotsBucket, snapshotKey(touch.Unit, touch.Step)); err == nil {
			data, err = decompress(snapshotsBucket, data)
		}
		return err
	})
	if err != nil {
		return err
	}
	return s.decodeEvents(snapshotsBucket, data, visit)
}

// putTouches adds the entries of one unit, which are in the order of their steps.
func (t *txn) putTouches(touches []Touch) error {
	end := Touch{Unit: touches[0].Unit, Step: endOfUnit}
	endKey := indexKey(end.Unit, endOfUnit)
	if value := t.buckets[indexBucket].Get(endKey); value != nil {
		if err := decodeSealed(indexBucket, endKey, value, end.fields); err != nil {
			return err
		}
	} else if key, _ := t.buckets[indexBucket].Cursor().Seek(indexKey(end.Unit, 0)); bytes.HasPrefix(key, endKey[:8]) {
		return indexGap(end.Unit)
	}
	for i := range touches {
		touch := &touches[i]
		touch.serial = end.serial
		end.serial++
		if err := t.put(indexBucket, indexKey(touch.Unit, uint32(touch.Step)), wire.Append(nil, touch.fields)); err != nil {
			return err
		}
	}
	return t.put(indexBucket, endKey, wire.Append(nil, end.fields))
}
