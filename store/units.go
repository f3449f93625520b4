package store

import (
	"cmp"
	"slices"

	"github.com/sbstore/sbstore/events"
	"github.com/sbstore/sbstore/internal/storage/codec"
)

// groupCount is how many records share the counting of index entries. The root
// holds each one's total, and each holds its units' counts, so an index that has
// lost its last entries is noticed and a commit rewrites little.
const groupCount = 61

type unitGroup []unitCount // sorted

type unitCount struct {
	unit    events.Unit
	entries int
}

func groupOf(unit events.Unit) byte { return byte(unit % groupCount) }

func (g *unitGroup) fields(c *codec.Codec) {
	codec.List(c, (*[]unitCount)(g), func(u *unitCount, c *codec.Codec) {
		codec.Number(c, &u.unit)
		codec.Number(c, &u.entries)
	})
}

func (g unitGroup) find(unit events.Unit) (at int, found bool) {
	return slices.BinarySearchFunc(g, unit, func(u unitCount, unit events.Unit) int { return cmp.Compare(u.unit, unit) })
}

func (g unitGroup) count(unit events.Unit) int {
	if at, found := g.find(unit); found {
		return g[at].entries
	}
	return 0
}

// add counts more entries for a unit, and returns the serial of the first.
func (g *unitGroup) add(unit events.Unit, entries int) int {
	at, found := g.find(unit)
	if !found {
		*g = slices.Insert(*g, at, unitCount{unit: unit})
	}
	(*g)[at].entries += entries
	return (*g)[at].entries - entries
}

func (g unitGroup) total() (sum int) {
	for _, u := range g {
		sum += u.entries
	}
	return sum
}

// unitGroup returns a group that is no older than r.
func (v *view) unitGroup(r *root, number byte) (g unitGroup, err error) {
	if r.indexed[number] == 0 {
		return nil, nil
	}
	if err = v.decode(unitsBucket, []byte{number}, g.fields); err == nil && g.total() < r.indexed[number] {
		err = damaged("its counts of index entries are out of date")
	}
	return g, err
}

// putTouches adds entries to the index, and counts them.
func (t *txn) putTouches(r *root, touches []Touch) (err error) {
	slices.SortFunc(touches, func(a, b Touch) int { return cmp.Or(cmp.Compare(a.Unit, b.Unit), cmp.Compare(a.Step, b.Step)) })
	var groups [groupCount]unitGroup
	for len(touches) > 0 {
		touch, length := &touches[0], 1
		for length < len(touches) && touches[length].Unit == touch.Unit {
			length++
		}
		number := groupOf(touch.Unit)
		if groups[number] == nil {
			if groups[number], err = t.unitGroup(r, number); err != nil {
				return err
			}
		}
		if err := t.extendIndex(groups[number].add(touch.Unit, length), touches[:length]); err != nil {
			return err
		}
		r.indexed[number] += length
		touches = touches[length:]
		if at, listed := slices.BinarySearch(r.pages, touch.Unit); !listed && events.ID(touch.Unit).Space() != events.Values {
			r.pages = slices.Insert(r.pages, at, touch.Unit)
		}
	}
	for number := range groups {
		if groups[number] != nil && err == nil {
			err = t.put(unitsBucket, []byte{byte(number)}, codec.Append(nil, groups[number].fields))
		}
	}
	return err
}

// extendIndex adds entries to a unit that has some number already. It fills the unit's last record first.
func (t *txn) extendIndex(known int, entries indexRecord) error {
	for i := range entries {
		entries[i].serial = known + i
	}
	if unit := entries[0].Unit; known > 0 {
		last, err := t.indexRecordBelow(unit, entries[0].Step)
		if err != nil {
			return err
		} else if last[0].serial+len(last) != known {
			return indexGap(unit)
		}
		if len(last) < maxIndexRecord {
			entries = append(last, entries...)
		}
	}
	for record := range slices.Chunk(entries, maxIndexRecord) {
		if err := t.put(indexBucket, indexKey(record[0].Unit, record[0].Step), codec.Append(nil, record.fields)); err != nil {
			return err
		}
	}
	return nil
}
