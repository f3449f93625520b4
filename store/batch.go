package store

import (
	"github.com/oklog/ulid/v2"
)

// batch is what a writer has encoded and not yet committed.
type batch struct {
	steps     []pendingStep
	eventData []byte
	eventEnds []int
	touches   []Touch
	snapshots []pendingRecord
	terms     []pendingRecord // not yet compressed
	names     []Function
	remarks   []Remark
	runs      []Run
	verdicts  []Verdict
	size      int // roughly, in bytes
}

type pendingStep struct {
	number, parent, events int
	id                     ulid.ULID
	record                 []byte
}

type pendingRecord struct{ key, value []byte }

// write puts the batch in the file, and counts it in the root.
func (b *batch) write(t *txn, r *root) error {
	if err := b.writeSteps(t, r); err != nil {
		return err
	}
	for _, term := range b.terms {
		if err := t.put(termsBucket, term.key, compress(term.value)); err != nil {
			return err
		}
	}
	for _, snapshot := range b.snapshots {
		if err := t.put(snapshotsBucket, snapshot.key, compress(snapshot.value)); err != nil {
			return err
		}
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
		if err := t.checkEnd(eventsBucket, b.steps[0].id[:]); err != nil {
			return err
		}
	}
	ends, start := b.eventEnds, 0
	var key ulid.ULID
	for _, step := range b.steps {
		if err := t.put(stepsBucket, numberKey(step.number), step.record); err != nil {
			return err
		}
		for i, end := range ends[:step.events] {
			key = offsetID(step.id, i+1)
			if err := t.buckets[eventsBucket].Put(key[:], b.eventData[start:end]); err != nil {
				return err
			}
			start = end
		}
		ends = ends[step.events:]
		if step.number > 0 && step.parent != step.number-1 {
			r.forks = append(r.forks, fork{step.number, step.parent})
		}
		r.steps, r.events, r.last = step.number, r.events+step.events, offsetID(step.id, step.events)
	}
	return nil
}
