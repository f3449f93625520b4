package store

import (
	"bytes"
	"errors"
	"math"
	"slices"

	"github.com/sbstore/sbstore/events"
	"github.com/sbstore/sbstore/internal/storage/boltread"
)

// Walk calls visit with the base and then each step of all branches, by number,
// once it has proved the step against its digest. It reads no derived record, so
// only the base has snapshots. It stops at the first error.
//
// Deprecated: it serves sbstore's own packing, and keeps working. Use [Store.Steps] and [Store.Events].
func (s *Store) Walk(visit func(*Step, Change) error) error {
	return s.newWalker(false).run(visit)
}

// walker encodes a store's steps afresh, to see that the same comes out.
type walker struct {
	*Store
	derived  bool // whether to read snapshots other than the base's
	encoder  *stepEncoder
	previous Step
	// ahead is where the next snapshot's key starts, as one commit shows it.
	ahead struct {
		seenIn *boltread.Snapshot
		prefix []byte
	}
}

func (s *Store) newWalker(derived bool) *walker {
	return &walker{Store: s, derived: derived, encoder: newStepEncoder(s.root.Load().base, nil, events.Counters{})}
}

func (w *walker) run(visit func(*Step, Change) error) error {
	for number := range w.NumSteps() + 1 {
		step, err := w.Step(number)
		if err != nil {
			return err
		}
		change, err := w.change(&step)
		if err == nil {
			err = w.prove(&step, change)
		}
		if err == nil {
			err = visit(&step, change)
		}
		if err != nil {
			return err
		}
		w.previous = step
	}
	return nil
}

// prove leaves the step's derived records in the encoder's batch.
func (w *walker) prove(step *Step, change Change) (err error) {
	parent := w.previous
	if step.Parent != parent.Number {
		if parent, err = w.Step(step.Parent); err != nil {
			return err
		}
	}
	again := *step
	w.encoder.batch = new(batch)
	w.encoder.encode(&again, parent.Digest, change)
	again.checksum = step.checksum // it depends on the form that the events are stored in, and reading has checked it
	if again.Digest != step.Digest || !sameFields(again.fields, step.fields) {
		return w.fail(damaged("step %d does not match its digest", step.Number))
	}
	if step.Number > 0 && !follows(step.ID, w.previous.EventID(w.previous.Events)) || step.Number == 0 && step.ID != w.root.Load().base {
		return w.fail(damaged("the ID of step %d is out of order", step.Number))
	}
	return nil
}

func (w *walker) change(step *Step) (change Change, err error) {
	err = w.Events(step, func(e *events.Event) error {
		kept := *e
		kept.Operands, kept.Attachments = slices.Clone(e.Operands), slices.Clone(e.Attachments)
		change.Events = append(change.Events, kept)
		return nil
	})
	var terms []events.Term
	for index := w.previous.Terms; index < step.Terms && err == nil; index++ {
		var term events.Term
		term, err = w.Term(events.Terms.ID(index))
		terms = append(terms, term)
	}
	change.Terms = func() ([]events.Term, events.Counters) { return terms, w.Counters() }
	if err == nil && (w.derived || step.Number == 0) {
		change.Snapshots, err = w.snapshotsOf(step.Number)
	}
	return change, err
}

// errUnconfirmed has a read done again if a commit came in between.
var errUnconfirmed = errors.New("the list of snapshots is not confirmed")

// snapshotRecords returns a step's records, uncompressed. A page that the writer has reused
// can hide some. A step of format 1 does not say how many it has, so there a count stands
// only if the file stood still, or the reads of three commits agree.
func (w *walker) snapshotRecords(step int) (records []record, err error) {
	stored, err := w.storedStep(step)
	if err != nil {
		return nil, err
	}
	earlier := [2]int{-1, -1}
	err = w.view(func(v *view) error {
		records = records[:0]
		prefix := numberKey(step)
		// Looking for none would read the next snapshot, which may be huge, once for each step before it.
		want := stored.snapshotsPlusOne - 1
		if want == 0 || want < 0 && w.ahead.seenIn == v.snapshot && bytes.Compare(prefix, w.ahead.prefix) < 0 {
			return nil
		}
		w.ahead.seenIn, w.ahead.prefix = v.snapshot, numberKey(math.MaxInt32)
		err := v.ascend(snapshotsBucket, prefix, func(key, value []byte) (bool, error) {
			more := bytes.HasPrefix(key, prefix)
			if !more && len(key) <= snapshotKeySize {
				w.ahead.prefix = key[:min(len(key), len(prefix))]
				return false, nil
			}
			opened, err := openSnapshots(key, value)
			records = append(records, slices.DeleteFunc(opened, func(r record) bool { return !bytes.HasPrefix(r.key, prefix) })...)
			return more && len(records) != want, err
		})
		switch {
		case err != nil || want == len(records):
		case want >= 0:
			err = damaged("step %d has %d of its %d snapshots", step, len(records), want)
		case earlier != [2]int{len(records), len(records)}:
			earlier, err = [2]int{earlier[1], len(records)}, errUnconfirmed
		}
		return err
	})
	if errors.Is(err, errUnconfirmed) {
		err = nil
	}
	return records, err
}

// snapshotsOf returns those that a step has, each known to decode.
func (w *walker) snapshotsOf(step int) (found []Snapshot, err error) {
	records, err := w.snapshotRecords(step)
	for i := 0; i < len(records) && err == nil; i++ {
		var snapshot Snapshot
		snapshot, err = w.openSnapshot(records[i])
		found = append(found, snapshot)
	}
	return found, err
}

func (s *Store) openSnapshot(record record) (Snapshot, error) {
	unit := unitOfKey(record.key[len(record.key)-unitKeySize:])
	err := s.decodeEvents(snapshotsBucket, record.value, func(e *events.Event) error {
		if e.Kind != events.Create || e.Unit() != unit {
			return s.fail(damaged("a snapshot of %s holds an event that does not belong", events.ID(unit)))
		}
		return nil
	})
	return Snapshot{unit, func(yield func(*events.Event) bool) {
		var decoder events.Decoder
		var e events.Event
		for rest := record.value; len(rest) > 0; {
			if rest, _ = decoder.Event(rest, &e); !yield(&e) {
				return
			}
		}
	}}, err
}
