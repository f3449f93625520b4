package store

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/gofrs/flock"
)

// writeLock keeps out a second writer. bbolt's own lock cannot, since a writer
// gives that up between commits to let readers in.
type writeLock struct{ file *flock.Flock }

// sidecar names a hidden file beside the store.
func sidecar(path, suffix string) string {
	if resolved, err := filepath.EvalSymlinks(path); err == nil {
		path = resolved
	}
	return filepath.Join(filepath.Dir(path), "."+filepath.Base(path)+suffix)
}

func lockForWriting(path string) (writeLock, error) {
	for {
		file := flock.New(sidecar(path, ".lock"), flock.SetPermissions(0o666))
		locked, err := file.TryLock()
		if pathError := new(fs.PathError); errors.As(err, &pathError) {
			return writeLock{}, fmt.Errorf("cannot write in its folder: %w", pathError.Err)
		} else if err != nil {
			return writeLock{}, err
		} else if !locked {
			return writeLock{}, fmt.Errorf("%w; wait for that to end, or use another store", ErrBusy)
		}
		// The last holder may have removed the file between our opening and locking it.
		held, err := file.Stat()
		if named, statErr := os.Stat(file.Path()); err == nil && statErr == nil && os.SameFile(held, named) {
			return writeLock{file}, nil
		}
		if err := errors.Join(err, file.Close()); err != nil {
			return writeLock{}, err
		}
	}
}

func (l writeLock) release() {
	_ = os.Remove(l.file.Path())
	_ = l.file.Close()
}
