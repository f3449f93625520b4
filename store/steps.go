package store

import (
	"bytes"
	"fmt"
	"hash/crc32"
	"iter"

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
	stored := storedStep{Step: Step{Number: number}}
	err = s.view(func(v *view) error {
		if err := v.decode(stepsBucket, numberKey(number), stored.fields); err != nil {
			return fmt.Errorf("%w (step %d)", err, number)
		}
		for i, name := range stored.names() {
			if stored.nameAt[i] >= len(names) {
				return damaged("step %d has a name that is not listed", number)
			}
			*name = names[stored.nameAt[i]].Name
		}
		if r := s.root.Load(); stored.Parent != r.parent(number) || stored.Events > r.events || stored.Terms > r.counters[events.Terms] {
			return damaged("step %d contradicts the root record", number)
		}
		return nil
	})
	return stored.Step, err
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
	data, err := s.eventBytes(step.Number, step.ID, []eventRange{{1, step.Events}}, step.checksum)
	if err != nil {
		return err
	}
	return s.decodeEvents(eventsBucket, data, visit)
}

// eventRange is some events of a step, which are counted from 1.
type eventRange struct{ first, count int }

const typicalEventSize = 24

func (s *Store) eventBytes(step int, id ulid.ULID, ranges []eventRange, checksum uint32) (data []byte, err error) {
	if len(ranges) > 0 { // a count is not trusted until the events are read
		data = make([]byte, 0, typicalEventSize*min(ranges[0].count, 1<<16))
	}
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

func (s *Store) decodeEvents(b bucket, data []byte, visit func(*events.Event) error) (err error) {
	var decoder events.Decoder
	var e events.Event
	for len(data) > 0 {
		if data, err = decoder.Event(data, &e); err != nil {
			return s.fail(malformed(b, err))
		}
		if err := visit(&e); err != nil {
			return err
		}
	}
	return nil
}
