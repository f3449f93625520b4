// Package store keeps a history of events in a bbolt file, each event under its
// own ULID. It knows no IR: package replay turns its records into states.
//
// All that is read is checked, so an answer is right or is an error that wraps
// [ErrDamaged]. One process may write while any number read. docs/format.md
// describes the file.
package store

import (
	"fmt"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/sbstore/sbstore/events"
)

// Store reads a history as it was when it was opened or last refreshed. Reading
// takes no lock, so it neither waits for a writer nor stalls one. It is safe for
// concurrent use.
type Store struct {
	source source
	root   atomic.Pointer[root]

	refreshMu sync.Mutex // so that the root only moves forward

	mu    sync.Mutex // guards the caches
	names nameList
	terms []termChunk // sorted

	steps     bundleCache[*storedStep, stepBundle]
	snapshots bundleCache[[]byte, snapshotBundle]
}

// Open opens the store at path. Reading changes no byte of it.
func Open(path string) (*Store, error) {
	s := newStore(path)
	if err := s.load(); err != nil {
		s.Close()
		return nil, err
	}
	return s, nil
}

func newStore(path string) *Store {
	s := &Store{source: source{path: path}}
	s.steps.bucket, s.steps.open = stepsBucket, openSteps
	s.snapshots.bucket, s.snapshots.open = snapshotsBucket, openSnapshots
	return s
}

// Refresh takes in what has been written since the store was opened.
func (s *Store) Refresh() error {
	if err := s.source.checkInPlace(); err != nil {
		return s.fail(err)
	}
	return s.load()
}

func (s *Store) load() error {
	s.refreshMu.Lock()
	defer s.refreshMu.Unlock()
	r, err := s.source.latestRoot()
	if err == nil {
		s.root.Store(r)
	}
	return s.fail(err)
}

// Warning returns a sentence for the user if the store's last commit may have
// been lost, and otherwise "". What remains is an earlier state that is whole.
func (s *Store) Warning() string {
	if r := s.root.Load(); r.doubtful {
		return fmt.Sprintf("%s: its last commit may have been lost to damage, and with it any steps after step %d and the latest tags", s.Path(), r.steps)
	}
	return ""
}

// Close lets go of the file. A later read opens it again.
func (s *Store) Close() error {
	s.source.close()
	return nil
}

func (s *Store) view(read func(*view) error) error { return s.fail(s.source.read(read)) }

// fail names the file in an error.
func (s *Store) fail(err error) error {
	if err != nil {
		return fmt.Errorf("%s: %w", s.Path(), err)
	}
	return nil
}

// Path returns the path that the store was opened by.
func (s *Store) Path() string { return s.source.path }

// Info returns where the history came from. If a commit may ever have been
// lost, a note with the key "damage" says so.
func (s *Store) Info() Info { return s.root.Load().notedInfo() }

// Format returns the version of the file's format. Writing to a store raises it to the current one.
func (s *Store) Format() int { return s.root.Load().format }

// NumSteps returns how many steps all branches have, not counting the base.
func (s *Store) NumSteps() int { return s.root.Load().steps }

// NumEvents returns how many events all steps have.
func (s *Store) NumEvents() int { return s.root.Load().events }

// Counters returns the first index of each space that no branch has used.
func (s *Store) Counters() events.Counters { return s.root.Load().counters }

// Current returns the branch that was last written to or switched to.
func (s *Store) Current() Branch {
	r := s.root.Load()
	return *r.branch(r.current)
}

// Branches returns the branches, oldest first.
func (s *Store) Branches() []Branch { return slices.Clone(s.root.Load().branches) }

// Tags returns the tags, oldest first.
func (s *Store) Tags() []Tag { return slices.Clone(s.root.Load().tags) }

// Pages returns the units of metadata and attribute groups that any step has.
func (s *Store) Pages() []events.Unit { return slices.Clone(s.root.Load().pages) }
