package store

import (
	"bytes"
	"math"
	"slices"

	"go.etcd.io/bbolt"

	"github.com/sbstore/sbstore/events"
	"github.com/sbstore/sbstore/internal/storage/codec"
)

// Check refreshes the store and reads all of it: every page, every record, and
// the index against the events. It calls visit as [Store.Walk] does, but with
// all snapshots, which only a caller that knows IR can judge. A writer waits
// while the pages are read, and not after.
func (s *Store) Check(visit func(*Step, Change) error) error {
	if err := s.source.checkInPlace(); err != nil {
		return s.fail(err)
	}
	var c checker
	err := locked(s.Path(), false, func(_ *bbolt.DB, v *view) error {
		r, err := s.source.latestRoot()
		if err != nil {
			return err
		}
		s.root.Store(r)
		c.root = r
		return c.takeStock(v)
	})
	if err != nil {
		return s.fail(err)
	}
	// A store of its own holds the root still.
	fixed := newStore(s.Path())
	fixed.source.base = c.root.base
	defer fixed.Close()
	fixed.root.Store(c.root)
	c.walker = fixed.newWalker(true)
	err = c.run(func(step *Step, change Change) error {
		if err := c.checkStep(step); err != nil {
			return err
		}
		return visit(step, change)
	})
	if err != nil {
		return err
	}
	return c.checkTotals()
}

type checker struct {
	*walker
	root *root
	// What the file holds.
	records [bucketCount]int
	groups  [groupCount]unitGroup
	// What the steps so far call for.
	wanted       [bucketCount]int
	wantedGroups [groupCount]unitGroup
	wantedNames  []Function
}

// takeStock checks the pages and the seals, and counts the records.
func (c *checker) takeStock(v *view) error {
	for b := range bucket(bucketCount) {
		err := v.ascend(b, nil, func(key, value []byte) (more bool, err error) {
			count, err := countRecords(b, key, value)
			c.records[b] += count
			return true, err
		})
		if err != nil {
			return err
		}
	}
	for number := range c.groups {
		var err error
		if c.groups[number], err = v.unitGroup(c.root, byte(number)); err != nil {
			return err
		}
	}
	return v.snapshot.Check()
}

// countRecords returns how many steps, snapshots or index entries a value holds, and otherwise 1.
func countRecords(b bucket, key, value []byte) (int, error) {
	switch {
	case b == eventsBucket || b == metaBucket:
		return 1, nil
	case b == stepsBucket:
		steps, err := openSteps(key, value)
		return len(steps), err
	case b == snapshotsBucket:
		snapshots, err := openSnapshots(key, value)
		return len(snapshots), err
	case b == indexBucket && len(key) >= unitKeySize:
		record, err := decodeIndexRecord(unitOfKey(key), key, value)
		return len(record), err
	}
	_, err := unseal(b, key, value)
	return 1, err
}

// checkTouch compares an entry with the stored one, whose checksum depends on the form of the events.
func (c *checker) checkTouch(want *Touch) error {
	var record indexRecord
	err := c.view(func(v *view) (err error) {
		record, err = v.indexRecordBelow(want.Unit, want.Step+1)
		return err
	})
	if err != nil {
		return err
	}
	if at := want.serial - record[0].serial; at >= 0 && at < len(record) && record[at].Step == want.Step {
		stored := &record[at]
		if want.checksum = stored.checksum; sameFields(stored.fields, want.fields) {
			return c.TouchEvents(stored, nil)
		}
	}
	return c.fail(damaged("the index of %s does not match step %d", events.ID(want.Unit), want.Step))
}

func (c *checker) checkStep(step *Step) error {
	b := c.encoder.batch
	c.wanted[stepsBucket]++
	c.wanted[eventsBucket] += step.Events
	c.wanted[indexBucket] += len(b.touches)
	c.wanted[snapshotsBucket] += len(b.snapshots)
	c.wantedNames = append(c.wantedNames, b.names...)
	for i := range b.touches {
		touch := &b.touches[i]
		touch.serial = c.wantedGroups[groupOf(touch.Unit)].add(touch.Unit, 1)
		if err := c.checkTouch(touch); err != nil {
			return err
		}
	}
	for _, tag := range c.root.tags {
		if tag.Step == step.Number && tag.Event > step.Events {
			return c.fail(damaged("tag %q names an event that is not there", tag.Name))
		}
	}
	return nil
}

func (c *checker) checkTotals() error {
	r := c.root
	for _, chunks := range r.chunks {
		c.wanted[ledgersBucket] += chunks
	}
	for _, b := range [...]bucket{stepsBucket, eventsBucket, indexBucket, snapshotsBucket, ledgersBucket} {
		if c.records[b] != c.wanted[b] {
			return c.fail(within(b, damaged("there are %d records where %d belong", c.records[b], c.wanted[b])))
		}
	}
	names, err := c.nameList()
	if err != nil {
		return err
	}
	switch last := &c.previous; {
	case !slices.Equal(names, c.wantedNames):
		return c.fail(damaged("its list of names does not match its steps"))
	case !c.countsMatch():
		return c.fail(damaged("its counts of index entries do not match its steps"))
	case r.events != c.wanted[eventsBucket] || r.last != last.EventID(last.Events) || r.counters[events.Terms] != last.Terms || !r.wellNamed():
		return c.fail(damaged("its root record does not match its steps"))
	}
	return c.checkLedgers()
}

func (c *checker) countsMatch() bool {
	var pages []events.Unit
	for number, group := range c.wantedGroups {
		if !slices.Equal(group, c.groups[number]) || group.total() != c.root.indexed[number] {
			return false
		}
		for _, u := range group {
			if events.ID(u.unit).Space() != events.Values {
				pages = append(pages, u.unit)
			}
		}
	}
	slices.Sort(pages)
	return slices.Equal(pages, c.root.pages)
}

func (c *checker) checkLedgers() error {
	if _, err := c.Remarks(0, math.MaxInt); err != nil {
		return err
	}
	if _, err := c.Runs(); err != nil {
		return err
	}
	_, err := c.Verdicts()
	return err
}

func sameFields(a, b func(*codec.Codec)) bool {
	return bytes.Equal(codec.Append(nil, a), codec.Append(nil, b))
}
