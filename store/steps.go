package store

import (
	"bytes"
	"fmt"
	"hash/crc32"
	"iter"
	"slices"
	"sync"

	"github.com/oklog/ulid/v2"

	"github.com/sbstore/sbstore/events"
)

// Step returns a step, or for 0 the base.
func (s *Store) Step(number int) (Step, error) {
	if last := s.NumSteps(); number < 0 || number > last {
		return Step{}, fmt.Errorf("there is no step %d; the last is %d", number, last)
	}
	names, err := s.nameList()
	if err != nil {
		return Step{}, err
	}
	stored, err := s.storedStep(number)
	if err != nil {
		return Step{}, err
	}
	step := stored.clone()
	for i, name := range step.names() {
		if stored.nameAt[i] >= len(names) {
			return Step{}, s.fail(damaged("step %d has a name that is not listed", number))
		}
		*name = names[stored.nameAt[i]].Name
	}
	if r := s.root.Load(); stored.Parent != r.parent(number) || stored.Events > r.events || stored.Terms > r.counters[events.Terms] {
		return Step{}, s.fail(damaged("step %d contradicts the root record", number))
	}
	return step, nil
}

// clone returns a step that shares no memory with s.
func (s *Step) clone() Step {
	step := *s
	step.Notes, step.Cursor, step.Units = slices.Clone(s.Notes), bytes.Clone(s.Cursor), slices.Clone(s.Units)
	return step
}

func (s *Store) storedStep(number int) (*storedStep, error) {
	stored, err := s.steps.get(s, numberKey(number))
	if err != nil {
		return nil, fmt.Errorf("%w (step %d)", err, number)
	}
	return stored, nil
}

// Steps yields the steps with the given numbers. It ends after an error.
func (s *Store) Steps(numbers iter.Seq[int]) iter.Seq2[Step, error] {
	return func(yield func(Step, error) bool) {
		for number := range numbers {
			if step, err := s.Step(number); !yield(step, err) || err != nil {
				return
			}
		}
	}
}

// Events calls visit with each event of a step, in order, until it returns an
// error. All have been checked by then. An event is good until the next call.
func (s *Store) Events(step *Step, visit func(*events.Event) error) error {
	return s.readEvents(step.Number, step.ID, []eventRange{{1, step.Events}}, step.checksum, visit)
}

// eventRange is some events of a step, which are counted from 1.
type eventRange struct{ first, count int }

// eventReader is the memory that reading events takes.
type eventReader struct {
	data    []byte
	decoder events.Decoder
	event   events.Event
}

var eventReaders = sync.Pool{New: func() any { return new(eventReader) }}

// readEvents only checks the events if visit is nil.
func (s *Store) readEvents(step int, id ulid.ULID, ranges []eventRange, checksum uint32, visit func(*events.Event) error) (err error) {
	r := eventReaders.Get().(*eventReader)
	defer eventReaders.Put(r)
	if r.data, err = s.eventBytes(r.data, step, id, ranges, checksum); err != nil || visit == nil {
		return err
	}
	return s.decodeWith(r, eventsBucket, r.data, visit)
}

func (s *Store) eventBytes(data []byte, step int, id ulid.ULID, ranges []eventRange, checksum uint32) (_ []byte, err error) {
	err = s.view(func(v *view) error {
		data = data[:0]
		for _, r := range ranges {
			if r.count == 0 {
				continue
			}
			read, want := 0, offsetID(id, r.first)
			from := want
			err := v.trees[eventsBucket].Ascend(from[:], func(key, value []byte) bool {
				if !bytes.Equal(key, want[:]) {
					return false
				}
				data, want, read = append(data, value...), offsetID(want, 1), read+1
				return read < r.count
			})
			if err != nil {
				return fmt.Errorf("%w (event %d.%d)", within(eventsBucket, err), step, r.first+read)
			} else if read < r.count {
				return damaged("event %d.%d is missing", step, r.first+read)
			}
		}
		if crc32.Checksum(data, castagnoli) != checksum {
			return damaged("the events of step %d fail their checksum", step)
		}
		return nil
	})
	return data, err
}

func (s *Store) decodeEvents(b bucket, data []byte, visit func(*events.Event) error) error {
	r := eventReaders.Get().(*eventReader)
	defer eventReaders.Put(r)
	return s.decodeWith(r, b, data, visit)
}

func (s *Store) decodeWith(r *eventReader, b bucket, data []byte, visit func(*events.Event) error) (err error) {
	for r.decoder = (events.Decoder{}); len(data) > 0; {
		if data, err = r.decoder.Event(data, &r.event); err != nil {
			return s.fail(malformed(b, err))
		}
		if err := visit(&r.event); err != nil {
			return err
		}
	}
	return nil
}
