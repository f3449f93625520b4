package oracle

import (
	"cmp"
	"context"
	"sync"

	"golang.org/x/sync/errgroup"
)

// Parallel judges count candidates, up to jobs at once, and stops at the first error.
// It calls prepare in order on the caller's goroutine, so that one replayed state can
// serve them all; a nil trial leaves a candidate out. It calls done as each trial ends,
// one call at a time, but maybe while prepare runs. With one job no two calls overlap.
func Parallel(ctx context.Context, jobs, count int, prepare func(i int) (Trial, error), done func(i int, v Verdict) error) error {
	running, stopped := errgroup.WithContext(ctx)
	free := make(chan struct{}, max(jobs, 1))
	var mu sync.Mutex
	var unprepared error
	for i := range count {
		select {
		case free <- struct{}{}:
		case <-stopped.Done():
		}
		if stopped.Err() != nil {
			break
		}
		trial, err := prepare(i)
		if err != nil {
			unprepared = err
			break
		}
		if trial == nil {
			<-free
			continue
		}
		running.Go(func() error {
			v, err := trial(stopped)
			if err == nil {
				mu.Lock()
				defer mu.Unlock()
				err = done(i, v)
			}
			if err == nil { // after an error, no other may start
				<-free
			}
			return err
		})
	}
	return cmp.Or(running.Wait(), unprepared, ctx.Err())
}
