// Package ahead does the first stage of some work on another core.
package ahead

import (
	"iter"
	"sync"
)

// depth is how many batches there are. The stages are seldom in step, and the batches in hand even that out.
const depth = 8

// Batches yields the batches that fill makes on another goroutine, in order, until it reports no more.
// A batch is good until the next, and fill then gets it again, to reuse its memory.
// Fill has returned when the loop ends, and a panic of its own happens in the loop.
func Batches[B any](fill func(batch *B) (more bool)) iter.Seq[*B] {
	return func(yield func(*B) bool) {
		free, full, stop := make(chan *B, depth), make(chan *B, depth), make(chan struct{})
		for range depth {
			free <- new(B)
		}
		wait := Start(func() error {
			defer close(full)
			for more := true; more; {
				select {
				case <-stop:
					return nil
				case batch := <-free:
					more = fill(batch)
					full <- batch
				}
			}
			return nil
		})
		defer func() {
			close(stop)
			_ = wait()
		}()
		for batch := range full {
			if !yield(batch) {
				return
			}
			free <- batch
		}
	}
}

// Start runs work on another goroutine, and returns a function that waits for its result.
// A panic of work happens in that function, where the caller can recover from it.
func Start(work func() error) (wait func() error) {
	wait = sync.OnceValue(work)
	go func() {
		defer func() { _ = recover() }() // wait panics again
		_ = wait()
	}()
	return wait
}
