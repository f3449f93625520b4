package store

import (
	"bytes"
	"encoding/binary"
	"errors"
	"os"
	"reflect"
	"testing"

	"go.etcd.io/bbolt"

	"github.com/sbstore/sbstore/internal/storage/boltread"
	"github.com/sbstore/sbstore/internal/storage/codec"
	"github.com/sbstore/sbstore/internal/testutil/pagestest"
	"github.com/sbstore/sbstore/internal/testutil/testenv"
)

func isRefusal(err error) bool { return errors.Is(err, ErrDamaged) || errors.Is(err, ErrNotStore) }

// rightAnswers fails the test on a wrong answer, and returns the questions that got a right one.
func rightAnswers(t *testing.T, what string, s *Store, want map[string]any) (right map[string]bool, refused bool) {
	right = map[string]bool{}
	for name, ask := range questions(s) {
		got, err := ask()
		switch _, known := want[name]; {
		case isRefusal(err):
			refused = true
		case err != nil:
			t.Errorf("%s: %s: %v", what, name, err)
		case reflect.DeepEqual(got, want[name]):
			right[name] = true
		case s.Warning() == "" || known && name != "root" && !isList(name):
			t.Errorf("%s: %s is answered wrongly", what, name)
		}
	}
	return right, refused
}

// isList is true of answers that a lost commit may shorten.
func isList(question string) bool {
	return question == "remarks" || question == "runs" || question == "verdicts" || question == "functions"
}

func TestDamageNeverGivesAWrongAnswer(t *testing.T) {
	if testing.Short() {
		t.Skip("slow under the race detector, and has one goroutine")
	}
	path := tempPath(t)
	buildForked(t, path)
	earlier := must(os.ReadFile(path))
	w := must(open(t, path).Continue(Continuation{}))
	grow(w, 30)
	check(w.Close(Outcome{}))
	whole, want := must(os.ReadFile(path)), answers(open(t, path))

	noticed, copies := 0, testenv.Share(56, 1000)
	for seed := range copies {
		what := must(pagestest.Damage(path, whole, earlier, seed))
		s, err := Open(path)
		if err != nil {
			if noticed++; !isRefusal(err) {
				t.Errorf("%s: %v", what, err)
			}
			continue
		}
		right, refused := rightAnswers(t, what, s, want)
		if err := checkAll(s); err != nil || s.Warning() != "" {
			noticed++
		} else if refused {
			t.Errorf("%s: a question is refused, and yet the check passes", what)
		}
		writeToDamaged(t, what, s, right)
		s.Close()
	}
	if t.Logf("%d of %d copies had damage that matters", noticed, copies); noticed < copies/2 {
		t.Error("too few for the test to mean anything")
	}
}

// writeToDamaged sees that a writer is refused, or else harms nothing that was whole.
func writeToDamaged(t *testing.T, what string, s *Store, right map[string]bool) {
	before := must(Open(s.Path()))
	defer before.Close()
	w, err := s.Continue(Continuation{})
	if err == nil {
		if _, err = w.Append(testStep(w.steps + 1)); err == nil {
			err = w.Close(Outcome{})
		}
		w.Abandon()
	}
	if err != nil && !isRefusal(err) {
		t.Errorf("%s: writing: %v", what, err)
	}
	before.Close() // so that it reads the pages anew
	for name, ask := range questions(before) {
		if _, err := ask(); err != nil && right[name] {
			t.Errorf("%s: writing spoiled %s: %v", what, name, err)
		}
	}
}

func TestALostCommitGetsAWarning(t *testing.T) {
	path := tempPath(t)
	w := create(path)
	for range 3 {
		must(w.Append(testStep(w.steps + 1)))
		check(w.Flush())
	}
	w.Abandon()
	equal(t, "warning", open(t, path).Warning(), "")
	whole, steps := must(os.ReadFile(path)), 0
	for page := range 2 {
		data := bytes.Clone(whole)
		data[page*boltread.Size+40]++
		check(os.WriteFile(path, data, 0o666))
		s := open(t, path)
		if steps += s.NumSteps(); s.Warning() == "" {
			t.Errorf("no warning with %d steps", s.NumSteps())
		}
		equal(t, "the note that a copy takes along", s.Info().Notes[0].Key, "damage")
		check(must(s.Continue(Continuation{})).Close(Outcome{}))
		equal(t, "the note that outlasts the next commit", open(t, path).Info().Notes[0].Key, "damage")
	}
	equal(t, "steps in the two copies", steps, 2+3)
}

func TestAFreePageThatIsInUseStopsAWriter(t *testing.T) {
	path := tempPath(t)
	buildForked(t, path)
	whole := must(os.ReadFile(path))
	free, list := map[uint64]bool{}, 0
	db := must(bbolt.Open(path, 0, &bbolt.Options{ReadOnly: true, PreLoadFreelist: true}))
	check(db.View(func(tx *bbolt.Tx) error {
		for id := range len(whole) / boltread.Size {
			if info := must(tx.Page(id)); info == nil || info.Type == "free" {
				free[uint64(id)] = true
			} else if info.Type == "freelist" {
				list = id
			}
		}
		return nil
	}))
	db.Close()
	for id := uint64(2); id < uint64(len(whole)/boltread.Size); id++ {
		data := bytes.Clone(whole)
		binary.NativeEndian.PutUint16(data[list*boltread.Size+10:], 1)
		binary.NativeEndian.PutUint64(data[list*boltread.Size+16:], id)
		check(os.WriteFile(path, data, 0o666))
		s := must(Open(path))
		if err := s.checkWritable(); !free[id] && !errors.Is(err, ErrDamaged) {
			t.Errorf("page %d could be overwritten: %v", id, err)
		}
		s.Close()
	}
}

// These records are sealed as a writer would, so only their meaning gives them away.
func TestCheckFindsRecordsThatContradictTheEvents(t *testing.T) {
	for name, forge := range map[string]func(*Store, *txn, *root) error{
		"an index entry": func(_ *Store, t *txn, _ *root) error {
			record := must(t.indexRecordBelow(8, 60))
			record[1].Gained++
			return t.put(indexBucket, indexKey(8, record[0].Step), codec.Append(nil, record.fields))
		},
		"an index entry's checksum": func(_ *Store, t *txn, _ *root) error {
			record := must(t.indexRecordBelow(8, 60))
			record[1].checksum++
			return t.put(indexBucket, indexKey(8, record[0].Step), codec.Append(nil, record.fields))
		},
		"a step's reason": func(_ *Store, t *txn, _ *root) error {
			key, value, err := t.first(stepsBucket, numberKey(9))
			steps := must(openSteps(key, value))
			steps[0].Reason = "another"
			return errors.Join(err, t.putSteps(steps))
		},
		"an event too many": func(_ *Store, t *txn, r *root) error { return t.buckets[eventsBucket].Put(r.base[:], []byte{0}) },
		"a name too many":   func(_ *Store, t *txn, r *root) error { return appendToLedger(t, r, namesLedger, []Function{{"x", 8}}) },
		"a page too few":    func(_ *Store, _ *txn, r *root) error { r.pages = r.pages[1:]; return nil },
		"a count of events": func(_ *Store, _ *txn, r *root) error { r.events++; return nil },
		"a tag's event":     func(_ *Store, _ *txn, r *root) error { r.tags[0].Event = 999; return nil },
	} {
		path := tempPath(t)
		buildForked(t, path)
		s := open(t, path)
		check(update(path, 0, func(t *txn, r *root) error { return forge(s, t, r) }))
		if err := checkAll(s); !errors.Is(err, ErrDamaged) {
			t.Errorf("%s: %v", name, err)
		}
	}
}
