package record

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"strings"

	"github.com/gofrs/flock"
)

const scratchPrefix, scratchLock = "sbstore-record-", "lock"

// scratch is a temporary folder that is locked while it is in use, so that
// a later run can tell one whose owner was killed.
type scratch struct {
	// dir is absolute, since a tool may change its folder.
	dir  string
	open *os.File
	lock *flock.Flock
}

func newScratch() (_ *scratch, err error) {
	s := &scratch{}
	parent, err := filepath.Abs(os.TempDir())
	if err != nil {
		return nil, err
	}
	if s.dir, err = os.MkdirTemp(parent, scratchPrefix); err != nil {
		return nil, fmt.Errorf("cannot make a folder in %s: %w; set TMPDIR", parent, errors.Unwrap(err))
	}
	// The lock gets its name only once it is held. Where that fails, the folder is just never swept.
	s.lock = flock.New(filepath.Join(s.dir, "new"))
	if err := s.lock.Lock(); err == nil {
		_ = os.Rename(s.lock.Path(), filepath.Join(s.dir, scratchLock))
	}
	return s, nil
}

// shortPath returns a name for the folder that fits the address of a socket, however long TMPDIR is.
func (s *scratch) shortPath() string {
	if runtime.GOOS != "linux" || len(s.dir) < 90 {
		return s.dir
	}
	s.open, _ = os.Open(s.dir) // if not, listening fails
	return fmt.Sprintf("/proc/%d/fd/%d", os.Getpid(), s.open.Fd())
}

func (s *scratch) remove() {
	s.open.Close()
	s.lock.Close()
	_ = os.RemoveAll(s.dir)
}

// sweepScratch removes the folders of runs that were killed.
func sweepScratch() {
	entries, _ := os.ReadDir(os.TempDir())
	for _, entry := range entries {
		if !entry.IsDir() || !strings.HasPrefix(entry.Name(), scratchPrefix) {
			continue
		}
		dir := filepath.Join(os.TempDir(), entry.Name())
		lock := flock.New(filepath.Join(dir, scratchLock), flock.SetFlag(os.O_RDONLY))
		if free, _ := lock.TryLock(); free {
			lock.Close()
			_ = os.RemoveAll(dir)
		}
	}
}
