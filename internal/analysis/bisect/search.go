package bisect

import (
	"cmp"
	"context"
	"slices"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/sbstore/sbstore/internal/history"
	"github.com/sbstore/sbstore/store"
)

// search is one bisection. A place is an index into its states.
type search struct {
	Options
	history *history.History
	runner  *Runner
	journal *journal
	states  []int          // step numbers, from the good end to the bad
	state   *history.State // the last one that was printed
	changes []change

	mu       sync.Mutex // guards what follows, and the journal, while tests run
	verdicts []Verdict  // the first at each place
	report   Report
}

// change is two places with opposite results, and only skips between them.
type change struct{ from, to int }

func newSearch(h *history.History, o Options) (s *search, err error) {
	if o.Jobs = max(o.Jobs, 1); o.Notef == nil {
		o.Notef = func(string, ...any) {}
	}
	if o.Progress == nil {
		o.Progress = func(string, Verdict) {}
	}
	s = &search{Options: o, history: h}
	if s.states, err = statesBetween(h, &o); err != nil {
		return nil, err
	}
	s.verdicts, s.report.Steps = make([]Verdict, len(s.states)), len(s.states)-1
	var saved []store.Verdict
	if s.journal, saved, err = openJournal(h, &o); err != nil {
		return nil, err
	}
	for _, v := range saved {
		place, found := slices.BinarySearch(s.states, v.Step)
		if result := Result(v.Result); found && slices.Contains([]Result{Good, Bad, Skip}, result) {
			s.learn(place, Verdict{Result: result, Detail: v.Detail})
			s.report.Reused++
		}
	}
	s.runner, err = NewRunner(o.Test)
	return s, err
}

func (s *search) tested(place int) bool { return s.verdicts[place].Result != "" }

func (s *search) untested(first, last int) (places []int) {
	for place := first; place <= last; place++ {
		if !s.tested(place) {
			places = append(places, place)
		}
	}
	return places
}

// learn takes in a verdict, and reports whether it is news.
func (s *search) learn(place int, v Verdict) bool {
	known := &s.verdicts[place]
	switch known.Result {
	case "":
		*known = v
	case v.Result:
		known.Stderr = v.Stderr // a saved verdict has none
		return false
	default:
		s.report.Flake = cmp.Or(s.report.Flake, &Flake{stateName(s.states[place]), *known, v})
	}
	return true
}

// judge tests places. One state prints them in turn, which is cheap going forward.
func (s *search) judge(ctx context.Context, places ...int) error {
	running, stopped := errgroup.WithContext(ctx)
	running.SetLimit(s.Jobs)
	var err error
	for _, place := range places {
		var path string
		if stopped.Err() != nil {
			break
		}
		if path, err = s.print(s.states[place]); err != nil {
			break
		}
		running.Go(func() error { return s.test(stopped, place, path) })
	}
	return cmp.Or(running.Wait(), err, ctx.Err())
}

func (s *search) print(step int) (path string, err error) {
	if s.state == nil {
		s.state, err = s.history.At(history.Point{Step: step})
	} else {
		err = s.state.Seek(step)
	}
	if err != nil {
		return "", err
	}
	return s.runner.prepare(s.state.WriteModule)
}

func (s *search) test(ctx context.Context, place int, path string) error {
	v, err := s.runner.run(ctx, path, 0)
	if err != nil {
		return err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.learn(place, v) {
		s.journal.save(s.states[place], v)
	}
	s.Progress(stateName(s.states[place]), v)
	return nil
}

// narrow closes in on the first state that is known to be bad.
func (s *search) narrow(ctx context.Context) error {
	for {
		first := s.knownChanges()[0]
		places := spread(first.from, first.to, s.Jobs, s.tested)
		if len(places) == 0 {
			s.changes = []change{first}
			return nil
		}
		if err := s.judge(ctx, places...); err != nil {
			return err
		}
	}
}

// sweep tests every state, since nothing less can show that a fault did not come and go.
func (s *search) sweep(ctx context.Context) error {
	err := s.judge(ctx, s.untested(0, len(s.states)-1)...)
	s.changes = s.knownChanges()
	return err
}

func (s *search) knownChanges() (changes []change) {
	last := 0
	for place, v := range s.verdicts {
		if v.Result != Good && v.Result != Bad {
			continue
		}
		if v.Result != s.verdicts[last].Result {
			changes = append(changes, change{last, place})
		}
		last = place
	}
	return changes
}
