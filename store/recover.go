package store

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"slices"

	"go.etcd.io/bbolt"

	"github.com/sbstore/sbstore/internal/storage/boltread"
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
// lies, into a new file at scratch. The result has no index and lists no functions: it serves for
// [Store.Walk], which says where the intact steps end, and for its refs and ledgers.
//
// Deprecated: it serves sbstore's own salvage, and keeps working. Run sbstore verify --salvage instead.
func Recover(path, scratch string) (*Store, Loss, error) {
	file, err := boltread.Open(path)
	if err != nil {
		return nil, Loss{}, fmt.Errorf("%s: %w", path, err)
	}
	defer file.Close()
	r := recovery{steps: map[int]*storedStep{}}
	err = createFile(scratch, 0, func(db *bbolt.DB) error {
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
	steps   map[int]*storedStep
	err     error
	root    *root // the latest that was found
	loss    Loss
}

type foundRecord struct {
	bucket bucket
	record
}

func (r *recovery) gather(file *boltread.File) error {
	for key, value := range file.Scavenge() {
		r.take(key, value)
	}
	// What the trees still reach is surest, so it goes in last.
	r.loss.Refs = true
	err := file.Read(func(s *boltread.Snapshot) error {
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
		if base := r.steps[0]; base == nil || base.Parent != 0 {
			return fmt.Errorf("%w; nothing can be saved", cmp.Or(err, damaged("its base is gone")))
		}
		return r.writeRoot(t)
	})
}

// take keeps a record if its seal shows which bucket it is from. An event is known by its key's length.
func (r *recovery) take(key, value []byte) bool {
	for _, b := range [...]bucket{eventsBucket, termsBucket, snapshotsBucket, ledgersBucket} {
		if b == eventsBucket && len(key) == len(Step{}.ID) || b != eventsBucket && isSealed(b, key, value) {
			r.waiting = append(r.waiting, foundRecord{b, record{key, value}})
			break
		}
	}
	if len(key) != len(Step{}.ID) {
		r.takeSteps(key, value)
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

func (r *recovery) takeSteps(key, value []byte) {
	steps, err := openSteps(key, value)
	for i := 0; i < len(steps) && err == nil; i++ {
		// A killed commit may have left a step whose number was later given out again.
		if found, kept := &steps[i], r.steps[steps[i].Number]; kept == nil || kept.ID.Compare(found.ID) <= 0 {
			r.steps[found.Number] = found
		}
	}
}

func isSealed(b bucket, key, value []byte) bool {
	_, err := unseal(b, key, value)
	return err == nil
}

func (r *recovery) flush() {
	r.err = cmp.Or(r.err, commit(r.db, nil, func(t *txn) error {
		for _, record := range r.waiting {
			bucket := t.buckets[record.bucket]
			bucket.FillPercent = bbolt.DefaultFillPercent
			if err := bucket.Put(record.key, record.value); err != nil {
				return err
			}
		}
		return nil
	}))
	r.waiting = r.waiting[:0]
}
