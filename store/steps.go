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
	err = s.view(func(t *txn) error {
		if err := t.decode(stepsBucket, numberKey(number), stored.fields); err != nil {
			return fmt.Errorf("step %d: %w", number, err)
		}
		for i, name := range stored.names() {
			if stored.nameAt[i] >= len(names) {
				return damaged("step %d has a name that is not listed", number)
			}
			*name = names[stored.nameAt[i]].Name
		}
		if stored.Parent >= max(number, 1) {
			return damaged("step %d comes before its parent", number)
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

func (s *Store) eventBytes(step int, id ulid.ULID, ranges []eventRange, checksum uint32) (data []byte, err error) {
	err = s.view(func(t *txn) error {
		cursor := t.buckets[eventsBucket].Cursor()
		for _, r := range ranges {
			var key, value []byte
			for i := range r.count {
				want := offsetID(id, r.first+i)
				if i == 0 {
					key, value = cursor.Seek(want[:])
				} else {
					key, value = cursor.Next()
				}
				if !bytes.Equal(key, want[:]) || int64(len(value)) > t.size {
					return damaged("event %d.%d is missing", step, r.first+i)
				}
				data = append(data, value...)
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
