package store

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"errors"
	"fmt"
	"slices"

	"go.etcd.io/bbolt"

	"github.com/sbstore/sbstore/events"
	"github.com/sbstore/sbstore/internal/pages"
	"github.com/sbstore/sbstore/migrations"
)

// Loss says what [Recover] knows to be gone.
type Loss struct {
	// Steps is how many steps the store had, at least.
	Steps int
	// Refs is set when the latest branches, tags and information are gone. Earlier ones may stand in.
	Refs bool
	// Ledgers is set when some remarks, runs or verdicts are gone.
	Ledgers bool
}

// Recover gathers what is whole in a damaged store, from wherever in the file it
// lies, into a new file at scratch. The result has no index: it serves for
// [Store.Walk], which says where the intact steps end, and for its refs and ledgers.
func Recover(path, scratch string) (*Store, Loss, error) {
	file, err := pages.Open(path)
	if err != nil {
		return nil, Loss{}, fmt.Errorf("%s: %w", path, err)
	}
	defer file.Close()
	var r recovery
	err = createFile(scratch, func(db *bbolt.DB) error {
		db.NoSync, r.db = true, db
		return r.gather(file)
	})
	if err != nil {
		return nil, Loss{}, fmt.Errorf("%s: %w", path, err)
	}
	s, err := Open(scratch)
	return s, r.loss, err
}

type recovery struct {
	db      *bbolt.DB
	waiting []foundRecord
	err     error
	root    *root // the latest that was found
	loss    Loss
}

type foundRecord struct {
	bucket bucket
	pendingRecord
}

func (r *recovery) gather(file *pages.File) error {
	for key, value := range file.Scavenge() {
		r.take(key, value)
	}
	// What the trees still reach is surest, so it goes in last.
	r.loss.Refs = true
	err := file.Read(func(s *pages.Snapshot) error {
		v, err := newView(s)
		if err != nil {
			return err
		}
		for _, tree := range v.trees {
			_ = tree.Ascend(nil, r.take) // as far as it goes
		}
		if latest, err := readRoot(v); err == nil && !latest.doubtful {
			r.root, r.loss.Refs = latest, false
		}
		return nil
	})
	if errors.Is(err, migrations.ErrNewer) || errors.Is(err, migrations.ErrOlder) {
		return err
	}
	if r.flush(); r.err != nil {
		return r.err
	}
	return commit(r.db, nil, func(t *txn) error {
		if t.buckets[stepsBucket].Get(numberKey(0)) == nil {
			return fmt.Errorf("%w; nothing can be saved", cmp.Or(err, damaged("its base is gone")))
		}
		return r.writeRoot(t)
	})
}

// take keeps a record if its seal shows which bucket it is from. An event is known by its key's length.
func (r *recovery) take(key, value []byte) bool {
	for _, b := range [...]bucket{eventsBucket, stepsBucket, termsBucket, snapshotsBucket, ledgersBucket} {
		if b == eventsBucket && len(key) == len(Step{}.ID) || b != eventsBucket && isSealed(b, key, value) {
			r.waiting = append(r.waiting, foundRecord{b, pendingRecord{key, value}})
			break
		}
	}
	if found := new(root); bytes.Equal(key, rootKey) && decodeSealed(metaBucket, key, value, found.fields) == nil && found.consistent() {
		if r.root == nil || cmp.Or(found.steps-r.root.steps, slices.Compare(found.chunks[:], r.root.chunks[:]), len(found.tags)-len(r.root.tags)) > 0 {
			r.root = found
		}
	}
	if len(r.waiting) >= 4096 { // bbolt is quadratic in the keys that one commit puts out of order
		r.flush()
	}
	return r.err == nil
}

func isSealed(b bucket, key, value []byte) bool {
	_, err := unseal(b, key, value)
	return err == nil
}

func (r *recovery) flush() {
	r.err = cmp.Or(r.err, commit(r.db, nil, func(t *txn) error {
		for _, record := range r.waiting {
			bucket := t.buckets[record.bucket]
			// A killed commit may have left a step whose number was later given out again.
			if old := bucket.Get(record.key); record.bucket == stepsBucket && old != nil {
				if kept, found := decodeStep(record.key, old), decodeStep(record.key, record.value); kept != nil && found != nil && kept.ID.Compare(found.ID) > 0 {
					continue
				}
			}
			bucket.FillPercent = bbolt.DefaultFillPercent
			if err := bucket.Put(record.key, record.value); err != nil {
				return err
			}
		}
		return nil
	}))
	r.waiting = r.waiting[:0]
}

func decodeStep(key, value []byte) *Step {
	var stored storedStep
	if decodeSealed(stepsBucket, key, value, stored.fields) != nil {
		return nil
	}
	return &stored.Step
}

// writeRoot makes a root that counts what was found.
func (r *recovery) writeRoot(t *txn) error {
	old := cmp.Or(r.root, &root{current: MainBranch, branches: []Branch{{Name: MainBranch, Unfinished: true}}})
	next := &root{info: old.info, counters: old.counters, current: old.current, branches: old.branches, tags: old.tags}
	for number := 0; number <= old.steps || r.loss.Refs; number++ {
		step := decodeStep(numberKey(number), t.buckets[stepsBucket].Get(numberKey(number)))
		if step == nil || step.Parent >= max(number, 1) {
			break
		}
		step.Number = number
		next.addRecovered(step, number > old.steps)
	}
	r.loss.Steps = max(old.steps, next.steps)
	for i := range next.branches {
		for branch := &next.branches[i]; branch.Head > next.steps; {
			branch.Head, branch.Unfinished = old.parentOfRun(branch.Head, next.steps), true
		}
	}
	next.tags = slices.DeleteFunc(next.tags, func(tag Tag) bool { return tag.Step > next.steps })
	for l := range ledger(ledgerCount) {
		if err := r.closeUpLedger(t, next, l, old.chunks[l]); err != nil {
			return err
		}
	}
	// The count only limits what a step may claim.
	next.events = min(next.events, int(t.buckets[eventsBucket].Tx().Size())/len(next.base))
	return next.write(t)
}

// parentOfRun returns the nearest ancestor of a step that is a fork's parent, or at most floor.
func (r *root) parentOfRun(step, floor int) int {
	for _, f := range slices.Backward(r.forks) {
		if f.step <= step && f.step > floor {
			return f.parent
		}
	}
	return floor
}

// addRecovered counts a step. One that is unlisted is later than the branches, and has to be put on one.
func (r *root) addRecovered(step *Step, unlisted bool) {
	if step.Number == 0 {
		r.base = step.ID
	} else if step.Parent != step.Number-1 {
		r.forks = append(r.forks, fork{step.Number, step.Parent})
	}
	r.steps, r.events = step.Number, r.events+step.Events
	r.counters[events.Terms] = min(max(r.counters[events.Terms], step.Terms), events.MaxIndex)
	if !unlisted {
		return
	}
	if r.branch(r.current).Head != step.Parent {
		r.current = r.freeName(step.Parent)
		r.branches = append(r.branches, Branch{Name: r.current})
	}
	branch := r.branch(r.current)
	branch.Head, branch.Cursor, branch.Unfinished, branch.Outcome = step.Number, step.Cursor, true, Outcome{}
}

// closeUpLedger renumbers the chunks that were found. Names are known by their places, so they end at a gap.
func (r *recovery) closeUpLedger(t *txn, next *root, l ledger, recorded int) error {
	var chunks [][]byte
	cursor := t.buckets[ledgersBucket].Cursor()
	for key, value := cursor.Seek(l.key(0)); len(key) == len(l.key(0)) && key[0] == byte(l); key, value = cursor.Next() {
		number := int(binary.BigEndian.Uint32(key[1:]))
		if number >= recorded && !r.loss.Refs || l == namesLedger && number != len(chunks) {
			break
		}
		if data, err := unseal(ledgersBucket, key, value); err == nil {
			chunks = append(chunks, bytes.Clone(data))
		}
	}
	next.chunks[l] = len(chunks)
	r.loss.Ledgers = r.loss.Ledgers || l != namesLedger && len(chunks) < recorded
	for number, chunk := range chunks {
		if err := t.put(ledgersBucket, l.key(number), chunk); err != nil {
			return err
		}
	}
	return nil
}
