package store

import (
	"cmp"
	"crypto/sha256"
	"hash"
	"hash/crc32"
	"iter"
	"slices"

	"github.com/oklog/ulid/v2"

	"github.com/sbstore/sbstore/events"
	"github.com/sbstore/sbstore/internal/storage/codec"
	"github.com/sbstore/sbstore/internal/storage/trust"
)

// Change is the content of a step.
type Change struct {
	Events []events.Event
	// Snapshots are of units as the step leaves them. The base has nothing else.
	// A step that moves something between functions needs one of each of them.
	Snapshots []Snapshot
	// Terms returns the terms that the events and the snapshots are first to
	// name, and the counters after them. It is called last, and may be nil.
	Terms func() ([]events.Term, events.Counters)

	trustMark
}

// trustMark gives the embedded field an unexported name.
type trustMark = trust.Mark

// Snapshot is the Create events that rebuild a unit. Each is good until the next.
type Snapshot struct {
	Unit   events.Unit
	Events iter.Seq[*events.Event]
}

// stepEncoder adds steps to a batch, and works out all that is derived from their events.
type stepEncoder struct {
	batch    *batch
	encoder  events.Encoder
	nameAt   map[string]int
	names    int
	known    map[Function]bool
	spelled  map[int]bool // places in the list of names
	counters events.Counters
	hash     hash.Hash
	full     []byte // events in their full form, not yet hashed
	base     ulid.ULID

	step    *Step
	touchAt map[events.Unit]int // places in batch.touches, for this step
}

func newStepEncoder(base ulid.ULID, names []Function, counters events.Counters) *stepEncoder {
	c := &stepEncoder{
		base: base, batch: new(batch), nameAt: map[string]int{}, known: map[Function]bool{}, spelled: map[int]bool{},
		counters: counters, hash: sha256.New(),
	}
	for _, name := range names {
		c.list(name)
	}
	c.batch.names = nil
	return c
}

func (c *stepEncoder) list(name Function) {
	c.known[name], c.nameAt[name.Name] = true, c.names
	c.names++
	c.batch.names = append(c.batch.names, name)
}

// encode takes a step that has its number, parent and ID, and fills in the rest.
func (c *stepEncoder) encode(step *Step, parent Digest, change Change) {
	b := c.batch
	c.step, c.touchAt = step, map[events.Unit]int{}
	step.Events, step.Gained, step.Lost, step.Crossing, step.Units = len(change.Events), 0, 0, false, nil
	c.hash.Reset()
	c.hash.Write(parent[:])

	start := len(b.eventData)
	for i := range change.Events {
		c.addEvent(&change.Events[i], i+1)
	}
	step.checksum = crc32.Checksum(c.full, castagnoli)
	c.hashFull()
	if step.Func != 0 {
		c.touch(events.Unit(step.Func))
	}
	for _, snapshot := range slices.SortedFunc(slices.Values(change.Snapshots), func(a, b Snapshot) int { return cmp.Compare(a.Unit, b.Unit) }) {
		c.addSnapshot(snapshot)
	}
	if change.Terms != nil {
		c.addTerms(change.Terms())
	}
	step.Terms = c.counters[events.Terms]
	slices.Sort(step.Units)

	c.hash.Write(codec.Append(nil, step.hashedFields))
	c.hash.Sum(step.Digest[:0])
	step.checksum = crc32.Checksum(b.eventData[start:], castagnoli) // the digest has that of the full forms
	stored := storedStep{Step: step.clone(), snapshotsPlusOne: len(change.Snapshots) + 1}
	for i, name := range step.names() {
		if _, listed := c.nameAt[*name]; !listed {
			c.list(Function{Name: *name})
		}
		if stored.nameAt[i] = c.nameAt[*name]; !c.spelled[stored.nameAt[i]] {
			stored.spelled[i], c.spelled[stored.nameAt[i]] = *name, true
		}
	}
	b.steps = append(b.steps, stored)
	b.size += len(b.eventData) - start + 32*step.Events + 128 + stored.textSize() + 256*len(c.touchAt)
}

func (c *stepEncoder) hashFull() {
	c.hash.Write(c.full)
	if c.full = c.full[:0]; cap(c.full) > flushSize {
		c.full = nil
	}
}

func (s *Step) hashedFields(c *codec.Codec) {
	for _, name := range s.names() {
		c.String(name)
	}
	s.fields(c)
}

// touch lists a unit among the step's, and returns its entry.
func (c *stepEncoder) touch(unit events.Unit) *Touch {
	touch := c.entry(unit)
	if !touch.listed {
		touch.listed, c.step.Units = true, append(c.step.Units, unit)
	}
	return touch
}

// entry returns the step's index entry for a unit. It is good until the next call.
func (c *stepEncoder) entry(unit events.Unit) *Touch {
	at, ok := c.touchAt[unit]
	if !ok {
		at = len(c.batch.touches)
		c.touchAt[unit] = at
		c.batch.touches = append(c.batch.touches, Touch{Unit: unit, Step: c.step.Number, Reverted: c.step.Reverted, id: shorten(c.step.ID, c.base)})
	}
	return &c.batch.touches[at]
}

func (c *stepEncoder) addEvent(e *events.Event, number int) {
	b := c.batch
	start := len(b.eventData)
	c.full, b.eventData = c.encoder.AppendEvent(c.full, e), c.encoder.AppendShort(b.eventData, e, number == 1)
	b.eventEnds = append(b.eventEnds, len(b.eventData))

	touch := c.touch(e.Unit())
	touch.checksum = crc32.Update(touch.checksum, castagnoli, b.eventData[start:])
	if last := len(touch.ranges) - 1; last >= 0 && touch.ranges[last].first+touch.ranges[last].count == number {
		touch.ranges[last].count++
	} else {
		touch.ranges = append(touch.ranges, eventRange{number, 1})
	}
	c.tally(e, touch)
	if e.From != 0 {
		c.step.Crossing = true
		c.touch(events.Unit(e.From))
	}
}

// tally counts instructions, and lists functions.
func (c *stepEncoder) tally(e *events.Event, touch *Touch) {
	if e.Class == events.Function {
		touch = c.touch(events.Unit(e.Node))
		if name := (Function{e.Name, e.Node}); (e.Kind == events.Create || e.Kind == events.Rename) && !c.known[name] {
			c.list(name)
		}
	}
	switch {
	case e.Kind == events.Create && e.Class == events.Instruction:
		touch.Gained++
		c.step.Gained++
	case e.Kind == events.Erase:
		touch.Lost += int(e.Count)
		c.step.Lost += int(e.Count)
	}
}

func (c *stepEncoder) addSnapshot(snapshot Snapshot) {
	c.entry(snapshot.Unit).Snapshot = true
	isBase := c.step.Number == 0
	var data []byte
	for e := range snapshot.Events {
		if data = c.encoder.AppendShort(data, e, data == nil); isBase { // later ones are derived, and no part of the digest
			c.full = c.encoder.AppendEvent(c.full, e)
			c.tally(e, c.touch(snapshot.Unit))
		}
	}
	c.hashFull()
	c.batch.snapshots = append(c.batch.snapshots, record{snapshotKey(snapshot.Unit, c.step.Number), data})
	c.batch.size += len(data)
}

func (c *stepEncoder) addTerms(terms []events.Term, counters events.Counters) {
	b := c.batch
	for i := range terms {
		// A huge term has a chunk to itself, so that reading its neighbours stays cheap.
		if len(b.terms) == 0 || len(b.terms[len(b.terms)-1].value) >= termChunkSize || len(terms[i].Text) > termPieceSize {
			b.terms = append(b.terms, record{})
		}
		chunk := &b.terms[len(b.terms)-1]
		start := len(chunk.value)
		chunk.key, chunk.value = numberKey(int(c.counters[events.Terms])), c.encoder.AppendTerm(chunk.value, &terms[i])
		c.hash.Write(chunk.value[start:])
		c.counters[events.Terms]++
		b.size += len(chunk.value) - start
	}
	for space := range events.Terms {
		c.counters[space] = max(c.counters[space], counters[space])
	}
}
