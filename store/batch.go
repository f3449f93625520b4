package store

import (
	"github.com/oklog/ulid/v2"
)

// batch is what a writer has encoded and not yet committed.
type batch struct {
	steps     stepBundle
	eventData []byte
	eventEnds []int
	touches   []Touch
	snapshots []record
	terms     []record // not yet compressed
	names     []Function
	remarks   []Remark
	runs      []Run
	verdicts  []Verdict
	size      int // roughly, in bytes
}

// room is more than the batch is likely to add to the file.
func (b *batch) room() int { return b.size + b.size/8 }

// write puts the batch in the file, and counts it in the root.
func (b *batch) write(t *txn, r *root) error {
	if err := b.writeSteps(t, r); err != nil {
		return err
	}
	for _, term := range b.terms {
		if err := t.putTerms(term); err != nil {
			return err
		}
	}
	if err := t.putSnapshots(b.snapshots); err != nil {
		return err
	}
	if err := t.putTouches(r, b.touches); err != nil {
		return err
	}
	if err := appendToLedger(t, r, namesLedger, b.names); err != nil {
		return err
	}
	if err := appendToLedger(t, r, remarksLedger, b.remarks); err != nil {
		return err
	}
	if err := appendToLedger(t, r, verdictsLedger, b.verdicts); err != nil {
		return err
	}
	return appendToLedger(t, r, runsLedger, b.runs)
}

func (b *batch) writeSteps(t *txn, r *root) error {
	if len(b.steps) > 0 {
		if err := t.checkEnd(eventsBucket, b.steps[0].ID[:]); err != nil {
			return err
		}
	}
	ends, start := b.eventEnds, 0
	var key ulid.ULID
	for i := range b.steps {
		step := &b.steps[i]
		for i, end := range ends[:step.Events] {
			key = offsetID(step.ID, i+1)
			if err := t.buckets[eventsBucket].Put(key[:], b.eventData[start:end]); err != nil {
				return err
			}
			start = end
		}
		ends = ends[step.Events:]
		if step.Number > 0 && step.Parent != step.Number-1 {
			r.forks = append(r.forks, fork{step.Number, step.Parent})
		}
		r.steps, r.events, r.last = step.Number, r.events+step.Events, offsetID(step.ID, step.Events)
	}
	return t.putSteps(b.steps)
}
