package compare

import (
	"cmp"
	"maps"
	"slices"

	"github.com/sbstore/sbstore/internal/ir/match"
)

// trace follows the differences of one function through its aligned runs.
type trace struct {
	runs []Run
	// apart is the run from which the two are never again the same code.
	apart int
	// origins are the runs that the differences at the end descend from, in order.
	origins []origin
	// firstToAct is the first run that treated the two differently because of a difference in the input, or zero.
	firstToAct int
}

type origin struct {
	run int
	// weight counts the instructions that differ at the end because of it, and cost those of them that differ in cost.
	weight, cost int
}

// surplus is how many more of a feature A has than B, and the run that this descends from.
type surplus struct {
	count, origin int
	cost          match.Hash
}

var signOf = [2]int{A: 1, B: -1}

// trace aligns a function's versions up to a step of each side.
func (c *Comparison) trace(name string, upTo [2]int) (*trace, error) {
	timelines, err := c.timelines(name)
	if err != nil {
		return nil, err
	}
	t := &trace{runs: alignVersions(timelines[A].upTo(upTo[A]), timelines[B].upTo(upTo[B]))}
	f := follower{features: map[match.Hash]surplus{}, costs: map[match.Hash]int{}}
	now := [2]*version{{}, {}}
	for i := range t.runs {
		run := &t.runs[i]
		run.Pass, run.Function, run.was = InputPass, name, now
		for side, v := range run.versions {
			run.Before[side] = now[side].number()
			if v != nil {
				now[side], run.Steps[side] = v, v.number()
			}
			if v != nil && v.step != nil {
				run.Pass, run.Stage = v.step.Pass, v.step.Stage
				run.Lacking[1-side] = run.versions[1-side] == nil && c.sides[1-side].lacks(v.step)
			}
			run.Sizes[side] = now[side].size
		}
		before := f.costDistance
		actsOnInput := f.follow(i, run.versions)
		if actsOnInput && i > 0 && t.firstToAct == 0 {
			t.firstToAct = i
		}
		run.now, run.Same, run.Distance, run.growth = now, now[A].sameCode(now[B]), f.distance, f.costDistance-before
		if run.Same {
			t.apart, t.firstToAct = i+1, 0
		}
	}
	t.origins = f.origins()
	if at := slices.IndexFunc(t.origins, func(o origin) bool { return o.run > 0 && o.cost > 0 }); t.firstToAct == 0 && at >= 0 {
		t.firstToAct = t.origins[at].run // it left what differs alone, and made copies of it
	}
	return t, nil
}

type follower struct {
	features               map[match.Hash]surplus
	costs                  map[match.Hash]int
	distance, costDistance int
}

// follow applies one run. An edit that rewrites what only its side has hands that difference's origin on to
// all that it makes. It reports whether the sides differed in cost in such an edit of a difference in the input.
func (f *follower) follow(run int, versions [2]*version) (actsOnInput bool) {
	var changes [2][]change
	var inherited [2]map[int32]int
	for side, v := range versions {
		if v == nil || len(v.changes) == 0 {
			continue
		}
		changes[side], inherited[side] = v.changes, map[int32]int{}
		for _, c := range v.changes {
			if s := f.features[c.feature]; c.count < 0 && s.count*signOf[side] > 0 {
				if known, ok := inherited[side][c.edit]; !ok || s.origin < known {
					inherited[side][c.edit] = s.origin
				}
			}
		}
	}
	features, costs := difference(changes[A], changes[B], byFeature), difference(changes[A], changes[B], byCost)
	for side := range changes {
		for _, c := range changes[side] {
			net := features[c.feature]
			if net*int(c.count)*signOf[side] <= 0 { // the other side did as much, or more
				continue
			}
			delete(features, c.feature)
			from, ok := inherited[side][c.edit]
			if !ok {
				from = run
			}
			actsOnInput = actsOnInput || from == 0 && costs[c.cost] != 0
			f.add(c, net, from)
		}
	}
	for cost, net := range costs {
		f.costDistance += abs(f.costs[cost]+net) - abs(f.costs[cost])
		f.costs[cost] += net
	}
	return actsOnInput
}

func (f *follower) add(c change, net, origin int) {
	was := f.features[c.feature]
	now := surplus{was.count + net, was.origin, c.cost}
	f.distance += abs(now.count) - abs(was.count)
	if was.count*now.count <= 0 {
		now.origin = origin
	}
	if now.count == 0 {
		delete(f.features, c.feature)
	} else {
		f.features[c.feature] = now
	}
}

func (f *follower) origins() []origin {
	type originCost struct {
		run  int
		cost match.Hash
	}
	byRun, costs := map[int]origin{}, map[originCost]int{}
	for _, s := range f.features {
		byRun[s.origin] = origin{run: s.origin, weight: byRun[s.origin].weight + abs(s.count)}
		costs[originCost{s.origin, s.cost}] += s.count
	}
	for key, count := range costs {
		o := byRun[key.run]
		o.cost += abs(count)
		byRun[key.run] = o
	}
	return slices.SortedFunc(maps.Values(byRun), func(a, b origin) int { return cmp.Compare(a.run, b.run) })
}

// negligible is how many times smaller than the largest a lasting difference must be, to be passed over as the cause.
const negligible = 16

// likelyCause returns the earliest run before a limit that made a lasting difference, passing
// over those that only traded instructions for others of the same cost while a later one did more.
func (t *trace) likelyCause(limit int) int {
	origins := slices.DeleteFunc(slices.Clone(t.origins), func(o origin) bool { return o.run >= limit })
	largest := 0
	for _, o := range origins {
		largest = max(largest, o.cost)
	}
	for _, o := range origins {
		if largest > 0 && o.cost*negligible >= largest {
			return o.run
		}
	}
	if len(origins) == 0 || t.runs[t.apart].Distance == 0 { // the same instructions, in other places
		return t.apart
	}
	return origins[0].run
}

// largestGrowth returns the run before a limit that moved the two furthest apart for good, or -1.
func (t *trace) largestGrowth(from, limit int) int {
	best, bestGrowth := -1, 0
	distance := 0
	for _, run := range t.runs {
		distance += run.growth
	}
	// What a run added lasts only as far as the distance never falls below it again.
	for i, floor := len(t.runs)-1, distance; i >= max(from, 1); i-- {
		floor = min(floor, distance)
		distance -= t.runs[i].growth
		if lasting := floor - distance; i < limit && lasting > 0 && lasting >= bestGrowth {
			best, bestGrowth = i, lasting
		}
	}
	return best
}
