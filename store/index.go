package store

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"fmt"
	"slices"

	"github.com/sbstore/sbstore/events"
	"github.com/sbstore/sbstore/internal/storage/codec"
)

// Touch says that a step has a unit among its [Step.Units], or has a snapshot of it.
//
// Deprecated: it serves sbstore's own replay, and keeps working. Package replay rebuilds states.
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

	serial   int     // counts the unit's entries, so that a gap shows
	listed   bool    // in the step's Units
	id       shortID // of the step
	ranges   []eventRange
	checksum uint32 // of the events in the ranges
}

// indexRecord is consecutive entries of one unit, under the key of the first.
type indexRecord []Touch

// maxIndexRecord is the most entries that a writer puts in one record.
const maxIndexRecord = 32

// fields takes a record that has its first entry, with the unit and the step from the key.
func (r *indexRecord) fields(c *codec.Codec) {
	(*r)[0].fields(c)
	for i := 1; c.More(i < len(*r)); i++ {
		if i == len(*r) {
			*r = append(*r, Touch{Unit: (*r)[0].Unit, serial: (*r)[0].serial + i})
		}
		t, previous := &(*r)[i], &(*r)[i-1]
		codec.Delta(c, &t.Step, previous.Step)
		codec.Delta(c, &t.id.time, previous.id.time)
		codec.Delta(c, &t.id.count, previous.id.count)
		t.ownFields(c)
	}
}

func (t *Touch) fields(c *codec.Codec) {
	codec.Number(c, &t.serial)
	codec.Number(c, &t.id.time)
	codec.Number(c, &t.id.count)
	t.ownFields(c)
}

func (t *Touch) ownFields(c *codec.Codec) {
	c.Flags(&t.listed, &t.Reverted, &t.Snapshot)
	codec.Number(c, &t.Gained)
	codec.Number(c, &t.Lost)
	codec.List(c, &t.ranges, func(r *eventRange, c *codec.Codec) {
		codec.Number(c, &r.first)
		codec.Number(c, &r.count)
	})
	codec.Number(c, &t.checksum)
}

// Touches returns an entry for each step of a line that is above after and has
// the unit among its [Step.Units], oldest first. An after of -1 takes in the base.
func (s *Store) Touches(unit events.Unit, line Line, after int) ([]Touch, error) {
	return s.touchesBackTo(unit, line, func(t *Touch) (keep, more bool) { return t.Step > after && t.listed, t.Step > after })
}

// Recipe returns the entries that rebuild a unit as it is at the end of a line:
// its last snapshot, if it has one, and then the accepted steps with events in it.
//
// Deprecated: it serves sbstore's own replay, and keeps working. Package replay rebuilds states.
func (s *Store) Recipe(unit events.Unit, line Line) ([]Touch, error) {
	return s.touchesBackTo(unit, line, func(t *Touch) (keep, more bool) {
		return t.Snapshot || !t.Reverted && t.Events > 0, !t.Snapshot
	})
}

// indexStride is how many entries one read takes, so that a busy writer cannot keep it from ending.
const indexStride = 512

func (s *Store) touchesBackTo(unit events.Unit, line Line, judge func(*Touch) (keep, more bool)) (found []Touch, err error) {
	later := Touch{Unit: unit, Step: line.Head() + 1, serial: -1}
	for more := true; err == nil && more && later.serial != 0; {
		from, kept := later, len(found)
		err = s.view(func(v *view) (err error) {
			start := from
			if start.serial < 0 {
				start.serial, err = v.serialAt(s.root.Load(), unit, start.Step)
			}
			if later, found, more = start, found[:kept], true; err != nil || start.serial == 0 {
				return err
			}
			return v.touchesBefore(start, func(touch *Touch) bool {
				if later = *touch; line.Contains(touch.Step) {
					var keep bool
					if keep, more = judge(touch); keep {
						found = append(found, later)
					}
				}
				return more
			})
		})
	}
	if err != nil {
		return nil, err
	}
	slices.Reverse(found)
	return found, nil
}

// serialAt returns how many entries a unit has in the records that start below a step.
func (v *view) serialAt(r *root, unit events.Unit, step int) (int, error) {
	from := indexKey(unit, step)
	key, value, err := v.first(indexBucket, from)
	if err != nil {
		return 0, err
	}
	if bytes.HasPrefix(key, from[:unitKeySize]) {
		record, err := decodeIndexRecord(unit, key, value)
		if err != nil {
			return 0, err
		}
		return record[0].serial, nil
	}
	group, err := v.unitGroup(r, groupOf(unit))
	return group.count(unit), err
}

// touchesBefore visits the entries before one, last first, and misses none. It stops after about a stride.
func (v *view) touchesBefore(later Touch, visit func(*Touch) (more bool)) error {
	var failure error
	next, done := later.serial, false
	err := v.trees[indexBucket].Descend(indexKey(later.Unit, later.Step), func(key, value []byte) bool {
		var record indexRecord
		if record, failure = decodeIndexRecord(later.Unit, key, value); failure != nil || record[0].serial+len(record) != next {
			return false
		}
		for i := len(record) - 1; i >= 0 && !done; i-- {
			done = !visit(&record[i])
		}
		next = record[0].serial
		done = done || next == 0 || later.serial-next >= indexStride
		return !done
	})
	switch {
	case err != nil:
		return within(indexBucket, err)
	case failure == nil && !done:
		return indexGap(later.Unit)
	}
	return failure
}

// indexRecordBelow returns the last of a unit's records that starts below a step.
func (v *view) indexRecordBelow(unit events.Unit, step int) (record indexRecord, failure error) {
	err := v.trees[indexBucket].Descend(indexKey(unit, step), func(key, value []byte) bool {
		record, failure = decodeIndexRecord(unit, key, value)
		return false
	})
	if record == nil && failure == nil {
		failure = indexGap(unit)
	}
	return record, cmp.Or(within(indexBucket, err), failure)
}

func indexGap(unit events.Unit) error {
	return damaged("the index of %s has lost an entry", events.ID(unit))
}

func decodeIndexRecord(unit events.Unit, key, value []byte) (indexRecord, error) {
	if len(key) != unitKeySize+4 || unitOfKey(key) != unit {
		return nil, indexGap(unit)
	}
	const typicalEntrySize = 14
	record := make(indexRecord, 1, 1+min(len(value)/typicalEntrySize, maxIndexRecord))
	record[0] = Touch{Unit: unit, Step: int(binary.BigEndian.Uint32(key[unitKeySize:]))}
	if err := decodeSealed(indexBucket, key, value, record.fields); err != nil {
		return nil, err
	}
	for i := range record {
		t, next := &record[i], uint64(1)
		if i > 0 && t.Step <= record[i-1].Step {
			return nil, damaged("the index of %s has steps out of order", events.ID(unit))
		}
		for _, r := range t.ranges {
			if uint64(r.first) < next || r.count == 0 {
				return nil, damaged("the index of %s has events out of order", events.ID(unit))
			}
			t.Events, next = t.Events+r.count, uint64(r.first)+uint64(r.count)
		}
	}
	return record, nil
}

// TouchEvents is [Store.Events] for just those of a step's events that are in a unit.
func (s *Store) TouchEvents(t *Touch, visit func(*events.Event) error) error {
	return s.readEvents(t.Step, t.id.from(s.root.Load().base), t.ranges, t.checksum, visit)
}

// Snapshot calls visit with the events that create a unit as it is after a
// step. The entry's Snapshot must be set.
func (s *Store) Snapshot(touch *Touch, visit func(*events.Event) error) error {
	data, err := s.snapshots.get(s, snapshotKey(touch.Unit, touch.Step))
	if err != nil {
		return fmt.Errorf("%w (of %s at step %d)", err, events.ID(touch.Unit), touch.Step)
	}
	return s.decodeEvents(snapshotsBucket, data, visit)
}
