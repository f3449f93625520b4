package store

import (
	"bytes"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"sync"
	"testing"

	"go.etcd.io/bbolt"

	"github.com/sbstore/sbstore/events"
)

func TestReadersSeeWholeStepsWhileAWriterCommits(t *testing.T) {
	path := tempPath(t)
	w := create(path)
	done := make(chan struct{})
	var readers sync.WaitGroup
	for reader := range 3 {
		readers.Go(func() {
			for round := 0; ; round++ {
				if err := readEverything(path, fmt.Sprint("r", reader, "-", round)); err != nil {
					t.Error(err)
					return
				}
				select {
				case <-done:
					return
				default:
				}
			}
		})
	}
	for range 150 {
		grow(w, 1)
		check(w.Flush())
	}
	close(done)
	readers.Wait()
	check(w.Close(Outcome{}))
	s := open(t, path)
	check(checkAll(s))
	if len(s.Tags()) < 3 {
		t.Errorf("the writer lost tags that were set beside it: %v", s.Tags())
	}
}

func readEverything(path, tag string) error {
	s, err := Open(path)
	if err != nil {
		return err
	}
	defer s.Close()
	for name, ask := range questions(s) {
		if _, err := ask(); err != nil {
			return fmt.Errorf("%s: %w", name, err)
		}
	}
	if warning := s.Warning(); warning != "" {
		return errors.New(warning)
	}
	return errors.Join(s.SetTag(Tag{Name: tag}, false), checkAll(s))
}

func TestAStalledReaderKeepsItsViewAndStallsNoOne(t *testing.T) {
	path := tempPath(t)
	buildForked(t, path)
	want, s := answers(open(t, path)), open(t, path)
	check(s.view(func(*view) error {
		w := must(open(t, path).Continue(Continuation{}))
		grow(w, 100)
		return w.Close(Outcome{})
	}))
	equal(t, "answers", answers(s), want)
	check(s.Refresh())
	equal(t, "steps", s.NumSteps(), 220)
}

// A leaf of large snapshots is rewritten, and split, into the pages that the reader still points to.
func TestSnapshotsReadWholeFromPagesThatTheWriterReuses(t *testing.T) {
	path := tempPath(t)
	w := create(path)
	defer w.Abandon()
	random := rand.NewChaCha8([32]byte{})
	sizes, noise := rand.New(random), make([]byte, 3000)
	for range 120 {
		s := open(t, path)
		last := s.NumSteps()
		for range 2 + sizes.IntN(2) {
			step, change := testStep(w.steps + 1)
			change.Snapshots = nil
			for _, f := range testFunctions {
				must(random.Read(noise))
				block := events.Event{Kind: events.Create, Class: events.Block, Node: 400, Func: f, Name: string(noise[:sizes.IntN(len(noise))])}
				change.Snapshots = append(change.Snapshots, snapshotOf(events.Unit(f), block))
			}
			must(w.Append(step, change))
			check(w.Flush())
		}
		if got := must(s.newWalker(true).snapshotsOf(last)); last > 0 && len(got) != len(testFunctions) {
			t.Fatalf("step %d has %d snapshots", last, len(got))
		}
	}
}

func TestAStalledCommitStallsNoReader(t *testing.T) {
	path := tempPath(t)
	buildForked(t, path)
	want := answers(open(t, path))
	edit(path, func(*bbolt.Tx) error {
		equal(t, "answers", answers(open(t, path)), want)
		return nil
	})
}

func TestASecondWriterIsRefused(t *testing.T) {
	path := tempPath(t)
	w := create(path)
	_, continuing := open(t, path).Continue(Continuation{})
	_, replacing := Create(path, Info{}, testBase(), true)
	if !errors.Is(continuing, ErrBusy) || !errors.Is(replacing, ErrBusy) {
		t.Errorf("got %v and %v", continuing, replacing)
	}
	w.Abandon()
	must(open(t, path).Continue(Continuation{})).Abandon()
}

func TestReadingChangesNoByte(t *testing.T) {
	path := tempPath(t)
	buildForked(t, path)
	check(os.Chmod(path, 0o444))
	before, info := must(os.ReadFile(path)), must(os.Stat(path))
	s := open(t, path)
	answers(s)
	check(checkAll(s))
	if !bytes.Equal(must(os.ReadFile(path)), before) || !must(os.Stat(path)).ModTime().Equal(info.ModTime()) {
		t.Error("the file changed")
	}
}
