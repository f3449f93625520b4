// Package search finds where a verdict changes along a line of candidates, and the
// few items of a set that fail together. It knows no stores and no processes.
package search

import (
	"context"

	"github.com/sbstore/sbstore/internal/analysis/oracle"
)

// Line is a row of candidates, from a good end to a bad one. A place is an index into it.
type Line struct {
	// Verdicts has the first verdict at each place, or the zero value.
	Verdicts []oracle.Verdict
	// Jobs is how many candidates may be judged at once.
	Jobs int
	// Prepare makes the candidate at a place ready.
	Prepare func(place int) (oracle.Trial, error)
	// Judged, if set, hears of each verdict, and whether it differs from what was known.
	Judged func(place int, v oracle.Verdict, news bool)
	// Flake is the first contradiction, if there was one.
	Flake *Flake
}

// Flake is a candidate that got two results.
type Flake struct {
	Place         int
	First, Second oracle.Verdict
}

// Change is two places with opposite results, and only skipped or untested ones between them.
type Change struct{ From, To int }

// Last returns the place of the bad end.
func (l *Line) Last() int { return len(l.Verdicts) - 1 }

// Tested reports whether a place has a verdict.
func (l *Line) Tested(place int) bool { return l.Verdicts[place].Result != "" }

// Learn takes in a verdict, and reports whether it differs from what was known.
func (l *Line) Learn(place int, v oracle.Verdict) bool {
	known := &l.Verdicts[place]
	switch {
	case known.Result == v.Result:
		known.Stderr = v.Stderr // a saved verdict has none
		return false
	case known.Result == "":
		*known = v
	case l.Flake == nil:
		l.Flake = &Flake{place, *known, v}
	}
	return true
}

// Judge tests places, whether or not they have a verdict.
func (l *Line) Judge(ctx context.Context, places ...int) error {
	prepare := func(i int) (oracle.Trial, error) { return l.Prepare(places[i]) }
	return oracle.Parallel(ctx, l.Jobs, len(places), prepare, func(i int, v oracle.Verdict) error {
		news := l.Learn(places[i], v)
		if l.Judged != nil {
			l.Judged(places[i], v, news)
		}
		return nil
	})
}

// Narrow closes in on the first place that is known to be bad. The first place must be good, and some other bad.
func (l *Line) Narrow(ctx context.Context) (Change, error) {
	for {
		first := l.changes()[0]
		places := spread(first.From, first.To, max(l.Jobs, 1), l.Tested)
		if len(places) == 0 {
			return first, nil
		}
		if err := l.Judge(ctx, places...); err != nil {
			return Change{}, err
		}
	}
}

// Sweep tests every place that has no verdict, and returns all changes. Nothing less can show a fault that came and went.
func (l *Line) Sweep(ctx context.Context) ([]Change, error) {
	var places []int
	for place := range l.Verdicts {
		if !l.Tested(place) {
			places = append(places, place)
		}
	}
	err := l.Judge(ctx, places...)
	return l.changes(), err
}

func (l *Line) changes() (changes []Change) {
	last := 0
	for place, v := range l.Verdicts {
		if v.Result != oracle.Good && v.Result != oracle.Bad {
			continue
		}
		if v.Result != l.Verdicts[last].Result {
			changes = append(changes, Change{last, place})
		}
		last = place
	}
	return changes
}

// spread chooses up to count untested places between low and high, evenly over
// the gaps between those that were skipped. It leaves a long stretch of skips quickly.
func spread(low, high, count int, tested func(int) bool) (places []int) {
	type gap struct{ after, width, probes int }
	var gaps []gap
	for i, last := low+1, low; i <= high; i++ {
		if i == high || tested(i) {
			gaps, last = append(gaps, gap{after: last, width: i - last}), i
		}
	}
	for range min(count, high-low) {
		var widest *gap
		for i := range gaps {
			g := &gaps[i]
			if g.probes+1 < g.width && (widest == nil || g.width*(widest.probes+1) > widest.width*(g.probes+1)) {
				widest = g
			}
		}
		if widest != nil {
			widest.probes++
		}
	}
	for _, g := range gaps {
		for i := 1; i <= g.probes; i++ {
			places = append(places, g.after+i*g.width/(g.probes+1))
		}
	}
	return places
}
