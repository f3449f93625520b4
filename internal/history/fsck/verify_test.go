package fsck_test

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"go.etcd.io/bbolt"

	"github.com/sbstore/sbstore/events"
	"github.com/sbstore/sbstore/internal/history"
	"github.com/sbstore/sbstore/internal/history/fsck"
	"github.com/sbstore/sbstore/internal/storage/boltread"
	"github.com/sbstore/sbstore/internal/storage/trust"
	"github.com/sbstore/sbstore/internal/testutil/historytest"
	"github.com/sbstore/sbstore/internal/testutil/pagestest"
	"github.com/sbstore/sbstore/internal/testutil/testenv"
	"github.com/sbstore/sbstore/store"
)

var check = historytest.Check

func quiet() {}

func isRefusal(err error) bool {
	return errors.Is(err, store.ErrDamaged) || errors.Is(err, store.ErrNotStore)
}

func read(t *testing.T, path string) []byte {
	data, err := os.ReadFile(path)
	check(t, err)
	return data
}

type fixture struct {
	path, damaged, saved string
	original             *history.History
	want                 historytest.Texts
	earlier              []byte
}

func newFixture(t *testing.T) *fixture {
	dir := t.TempDir()
	f := &fixture{path: filepath.Join(dir, "whole.db"), damaged: filepath.Join(dir, "damaged.db"), saved: filepath.Join(dir, "saved.db")}
	f.want = historytest.Random(t, f.path, 1, 60)
	f.earlier, f.original = read(t, f.path), historytest.Open(t, f.path)
	check(t, f.original.SetTag(store.Tag{Name: "early", Step: 3, Event: 1}, false))
	check(t, f.original.SetTag(store.Tag{Name: "late", Step: 70}, false))
	check(t, os.WriteFile(f.damaged, read(t, f.path), 0o666))
	return f
}

// checkStates fails on a wrong state, and reports whether any was refused.
func (f *fixture) checkStates(t *testing.T, what string, h *history.History) (refused bool) {
	for step := h.NumSteps(); step >= 0; step -= 9 {
		got, err := historytest.Text(h, history.Point{Step: step})
		if isRefusal(err) {
			refused = true
		} else if err != nil || got != f.want[history.Point{Step: step}] {
			t.Errorf("%s: step %d is wrong: %v", what, step, err)
		}
	}
	return refused
}

// salvage checks that what is saved is a sound prefix, and is whole unless a loss is reported.
func (f *fixture) salvage(t *testing.T, what string) (fsck.Salvaged, error) {
	result, err := fsck.Salvage(f.damaged, f.saved, true, quiet)
	if err != nil {
		return result, err
	}
	h := historytest.Open(t, f.saved)
	defer h.Close()
	if _, err := fsck.History(h, quiet); err != nil || h.NumSteps() != result.Kept || f.checkStates(t, what, h) {
		t.Errorf("%s: the salvaged store is not sound: %v", what, err)
	}
	got, _ := h.Step(result.Kept)
	if want, _ := f.original.Step(result.Kept); got.Digest != want.Digest || got.ID != want.ID {
		t.Errorf("%s: step %d was saved with another digest", what, result.Kept)
	}
	if len(result.Losses()) == 0 && historytest.Records(t, h) != historytest.Records(t, f.original) {
		t.Errorf("%s: something was lost without a word", what)
	}
	return result, nil
}

func TestDamagedCopiesGiveRightStatesAndSalvage(t *testing.T) {
	f := newFixture(t)
	whole, hopeless, copies := read(t, f.path), 0, testenv.Share(42, 1000)
	for seed := range copies {
		what, err := pagestest.Damage(f.damaged, whole, f.earlier, seed)
		check(t, err)
		h, err := history.Open(f.damaged)
		if err == nil {
			refused := f.checkStates(t, what, h)
			if _, err = fsck.History(h, quiet); err == nil && (refused || historytest.Records(t, h) != historytest.Records(t, f.original)) {
				t.Errorf("%s: verify passes", what)
			}
			h.Close()
		}
		if err != nil && !isRefusal(err) {
			t.Errorf("%s: %v", what, err)
		}
		if _, err := f.salvage(t, what); isRefusal(err) {
			hopeless++
		} else if err != nil {
			t.Errorf("%s: salvage: %v", what, err)
		}
	}
	if t.Logf("nothing could be saved of %d of %d copies", hopeless, copies); hopeless > copies/5 {
		t.Error("too many")
	}
}

func (f *fixture) edit(t *testing.T, change func(*bbolt.Tx) error) {
	db, err := bbolt.Open(f.damaged, 0, nil)
	check(t, err)
	check(t, errors.Join(db.Update(change), db.Close()))
}

func TestSalvageEndsJustBeforeALostEvent(t *testing.T) {
	f := newFixture(t)
	step, err := f.original.Step(50)
	check(t, err)
	f.edit(t, func(tx *bbolt.Tx) error {
		return tx.Bucket([]byte("events")).Put(step.EventID(1).Bytes(), []byte("other"))
	})
	if _, err := fsck.History(historytest.Open(t, f.damaged), quiet); err == nil || !strings.Contains(err.Error(), "step 50") {
		t.Errorf("verify says: %v", err)
	}
	result, err := f.salvage(t, "an event")
	check(t, err)
	h := historytest.Open(t, f.saved)
	if result.Kept != 49 || result.Loss.Steps != f.original.NumSteps() || len(h.Tags()) != 1 || h.Info().Notes[0].Key != "salvaged" {
		t.Errorf("got %+v, with %v", result, h.Tags())
	}
	var heads []int
	for _, branch := range h.Branches() {
		if heads = append(heads, branch.Head); !branch.Unfinished {
			t.Errorf("%s is not unfinished", branch.Name)
		}
	}
	if !slices.Equal(heads, []int{49, 26, 45}) {
		t.Errorf("the heads are %v", heads)
	}
}

func TestSalvageNeedsNoDerivedRecordAndNoMetaPage(t *testing.T) {
	f := newFixture(t)
	f.edit(t, func(tx *bbolt.Tx) error { return tx.DeleteBucket([]byte("index")) })
	data := read(t, f.damaged)
	clear(data[:2*boltread.Size])
	check(t, os.WriteFile(f.damaged, data, 0o666))
	result, err := f.salvage(t, "no index")
	if check(t, err); result.Kept != f.original.NumSteps() || len(historytest.Open(t, f.saved).Tags()) != 2 {
		t.Errorf("got %+v", result)
	}
}

// A writer with a bug seals what it writes, so only replay can tell.
func TestVerifyFindsWhatOnlyReplayShows(t *testing.T) {
	for want, spoil := range map[string]func(*history.Writer, *store.Change){
		"not what replay gives": func(w *history.Writer, change *store.Change) {
			f := w.Module.Global("f")
			w.Module.Rename(f.Last().First(), "unlogged")
			change.Events, change.Snapshots = nil, []store.Snapshot{{Unit: events.Unit(f.ID()), Events: w.Module.Snapshot(events.Unit(f.ID()))}}
		},
		"no such node":   func(_ *history.Writer, change *store.Change) { change.Events[0].Node = 4000 },
		"wrong function": func(w *history.Writer, change *store.Change) { change.Events[0].Func = w.Module.Global("h").ID() },
		"lacks a snapshot": func(w *history.Writer, change *store.Change) {
			w.Module.Move(w.Module.Global("f").Last(), w.Module.Global("h"), nil)
			change.Events = w.Module.Logged()
		},
	} {
		path := filepath.Join(t.TempDir(), "s.db")
		w := historytest.Create(t, path)
		w.Module.Rename(w.Module.Global("f").Last().First(), "y")
		change := store.Change{Events: w.Module.Logged()}
		spoil(w, &change)
		trust.Grant(&change)
		_, err := w.Append(store.Step{}, change)
		check(t, errors.Join(err, w.Close(store.Outcome{})))
		if _, err := fsck.History(historytest.Open(t, path), quiet); !isRefusal(err) || !strings.Contains(err.Error(), want) {
			t.Errorf("want %q, got %v", want, err)
		}
	}
}
