package audit

import (
	"fmt"
	"io/fs"
	"iter"
	"os"
	"path/filepath"
	"runtime"
	"strings"

	"github.com/sbstore/sbstore/internal/history"
)

// FindStores returns the .db files in a folder and below it, in the order of their paths.
func FindStores(folder string) (paths []string, err error) {
	err = fs.WalkDir(os.DirFS(folder), ".", func(path string, entry fs.DirEntry, err error) error {
		if err != nil && path == "." {
			return fmt.Errorf("%s: %w", folder, err)
		}
		// A folder that cannot be read is listed, so that opening it reports the cause.
		if err != nil || !entry.IsDir() && strings.HasSuffix(path, ".db") && !strings.HasPrefix(entry.Name(), ".") {
			paths = append(paths, filepath.Join(folder, filepath.FromSlash(path)))
		}
		return nil
	})
	if err == nil && len(paths) == 0 {
		err = fmt.Errorf("there is no .db store in %s; 'sbstore record --dir' makes them", folder)
	}
	return paths, err
}

// Answer is what a query made of one store.
type Answer[T any] struct {
	Path   string
	Result T
	Err    error
}

// EachStore runs a query on several stores at once, and yields the answers in
// the order of the paths. It runs only a few stores ahead of what it has yielded.
func EachStore[T any](paths []string, query func(*history.History) (T, error)) iter.Seq[Answer[T]] {
	return func(yield func(Answer[T]) bool) {
		workers := runtime.GOMAXPROCS(0)
		running := make(chan struct{}, workers)
		var pending []chan Answer[T]
		for next := 0; next < len(paths) || len(pending) > 0; pending = pending[1:] {
			for ; next < len(paths) && len(pending) < 4*workers; next++ {
				path, answer := paths[next], make(chan Answer[T], 1)
				pending = append(pending, answer)
				go func() {
					running <- struct{}{}
					answer <- ask(path, query)
					<-running
				}()
			}
			if !yield(<-pending[0]) {
				return
			}
		}
	}
}

func ask[T any](path string, query func(*history.History) (T, error)) (a Answer[T]) {
	a.Path = path
	defer func() { // the command's own guard does not reach this goroutine
		if fault := recover(); fault != nil {
			a.Err = fmt.Errorf("internal error: %v", fault)
		}
	}()
	h, err := history.Open(path)
	if a.Err = err; err == nil {
		defer h.Close()
		a.Result, a.Err = query(h)
	}
	return a
}
