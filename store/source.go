package store

import (
	"sync"

	"github.com/oklog/ulid/v2"

	"github.com/sbstore/sbstore/internal/storage/boltread"
)

// source reads a store's file, without a lock. Nearly all records are written
// once, so reads from different commits agree.
type source struct {
	path string

	mu   sync.Mutex // guards the rest
	file *boltread.File
	last *view
	base ulid.ULID // of the store that was opened; zero before that
}

// read runs read, again if a writer got in its way. So read must start afresh, and be brief.
func (s *source) read(read func(*view) error) error {
	file, err := s.open()
	if err != nil {
		return err
	}
	return file.Read(func(snapshot *boltread.Snapshot) error {
		v, err := s.viewOf(snapshot)
		if err != nil {
			return err
		}
		return read(v)
	})
}

func (s *source) open() (_ *boltread.File, err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.file == nil {
		s.file, err = boltread.Open(s.path)
	}
	return s.file, err
}

func (s *source) viewOf(snapshot *boltread.Snapshot) (*view, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.last != nil && s.last.snapshot == snapshot {
		return s.last, nil
	}
	v, err := newView(snapshot)
	if err != nil {
		return nil, err
	}
	r, err := readRoot(v)
	if err != nil {
		return nil, err
	}
	if !s.base.IsZero() && r.base != s.base {
		return nil, ErrReplaced
	}
	s.last, s.base = v, r.base
	return v, nil
}

// latestRoot returns the root of the last commit.
func (s *source) latestRoot() (r *root, err error) {
	file, err := s.open()
	if err != nil {
		return nil, err
	}
	if _, err := file.Latest(); err != nil {
		return nil, err
	}
	err = s.read(func(v *view) (err error) {
		if r, err = readRoot(v); err != nil || v.stamp.Commit == v.snapshot.Commit {
			return err
		}
		// The root's page was reused by a commit that may yet fail, unless the file stands still.
		if latest, err := file.Latest(); err != nil || latest != v.snapshot {
			return damaged("its root record keeps changing")
		}
		return nil
	})
	return r, err
}

// checkInPlace fails if the path has come to name another file.
func (s *source) checkInPlace() error {
	file, err := s.open()
	if err == nil && !file.IsAt(s.path) {
		return ErrReplaced
	}
	return err
}

func (s *source) close() {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.file != nil {
		s.file.Close()
	}
	s.file, s.last = nil, nil
}
