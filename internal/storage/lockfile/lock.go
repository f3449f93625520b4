// Package lockfile gives a file one writer at a time, and replaces it whole or not at all.
package lockfile

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/gofrs/flock"
)

// ErrBusy means that another writer holds the lock.
var ErrBusy = errors.New("another process is writing to it")

// ErrExists means that something would have been overwritten.
var ErrExists = errors.New("already exists")

// CheckAbsent returns an error that wraps [ErrExists] if there is a file at path.
func CheckAbsent(path string) error {
	if _, err := os.Lstat(path); err == nil {
		return fmt.Errorf("%s %w", path, ErrExists)
	}
	return nil
}

// Lock is the right to write a file. It is held on a hidden file beside it, so
// it outlasts a replacement and is given up when its process dies.
type Lock struct {
	target string
	file   *flock.Flock
}

// Acquire takes the lock for path, or fails at once. An error does not name the file.
func Acquire(path string) (*Lock, error) {
	path, err := filepath.Abs(path)
	if err != nil {
		return nil, err
	}
	if resolved, err := filepath.EvalSymlinks(path); err == nil {
		path = resolved
	}
	if info, err := os.Stat(path); err == nil && !info.Mode().IsRegular() {
		return nil, errors.New("what is there is not a regular file")
	}
	for l := (&Lock{target: path}); ; {
		l.file = flock.New(l.sidecar(".lock"), flock.SetPermissions(0o666))
		locked, err := l.file.TryLock()
		if pathError, ok := errors.AsType[*fs.PathError](err); ok {
			return nil, fmt.Errorf("cannot write in its folder: %w", pathError.Err)
		} else if err != nil {
			return nil, err
		} else if !locked {
			return nil, ErrBusy
		}
		// The last holder may have removed the file between our opening and locking it.
		held, err := l.file.Stat()
		if named, statErr := os.Stat(l.file.Path()); err == nil && statErr == nil && os.SameFile(held, named) {
			_ = os.Remove(l.TempPath()) // of a holder that was killed
			return l, nil
		}
		if err := errors.Join(err, l.file.Close()); err != nil {
			return nil, err
		}
	}
}

func (l *Lock) sidecar(suffix string) string {
	return filepath.Join(filepath.Dir(l.target), "."+filepath.Base(l.target)+suffix)
}

// Target returns a path of the file that holds whatever the working directory becomes.
func (l *Lock) Target() string { return l.target }

// TempPath returns where to write the file's replacement.
func (l *Lock) TempPath() string { return l.sidecar(".new") }

// Install puts the temporary file, which its writer has synced, in the file's place.
func (l *Lock) Install() error {
	if info, err := os.Stat(l.target); err == nil {
		_ = os.Chmod(l.TempPath(), info.Mode().Perm()|0o200) // a private file stays private
	}
	if err := os.Rename(l.TempPath(), l.target); err != nil {
		return err
	}
	if folder, err := os.Open(filepath.Dir(l.target)); err == nil {
		_ = folder.Sync() // not every system can sync a folder
		folder.Close()
	}
	return nil
}

// Release removes a temporary file that was not installed, and lets another writer in. Call it once.
func (l *Lock) Release() {
	_ = os.Remove(l.TempPath())
	_ = os.Remove(l.file.Path())
	_ = l.file.Close()
}
