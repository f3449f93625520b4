package build

import (
	"fmt"
	"iter"
	"runtime"

	"github.com/sbstore/sbstore/internal/history"
)

// Answer is what a query made of one store.
type Answer[T any] struct {
	Path   string
	Result T
	Err    error
}

// Each runs a query on several stores at once, and yields the answers in
// the order of the paths. It runs only a few stores ahead of what it has yielded.
func Each[T any](paths []string, query func(*history.History) (T, error)) iter.Seq[Answer[T]] {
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
