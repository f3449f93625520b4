package search

import (
	"math/bits"
	"math/rand/v2"
	"slices"
	"testing"
)

func TestSpreadClosesInOnEveryAnswer(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	for range 2000 {
		steps, jobs := 1+random.IntN(300), 1+random.IntN(4)
		guilty, skipFrom, skips := 1+random.IntN(steps), 1+random.IntN(steps), random.IntN(2)*random.IntN(40)
		skipped := func(place int) bool { return place >= skipFrom && place < skipFrom+skips && place < steps }
		low, high, tested, turns := 0, steps, map[int]bool{}, 0
		for ; ; turns++ {
			places := spread(low, high, jobs, func(place int) bool { return tested[place] })
			if len(places) == 0 {
				break
			}
			for _, place := range places {
				if tested[place] || len(places) > jobs {
					t.Fatalf("%v for %d jobs, after %v", places, jobs, tested)
				}
				if tested[place] = true; !skipped(place) && place >= guilty {
					high = min(high, place)
				} else if !skipped(place) {
					low = place
				}
			}
		}
		for place := low + 1; place < high; place++ {
			if !skipped(place) {
				t.Fatalf("stopped at %d..%d, though %d can be tested", low, high, place)
			}
		}
		if guilty <= low || guilty > high || skips == 0 && turns > bits.Len(uint(steps-1)) {
			t.Fatalf("%d..%d after %d turns, want %d of %d", low, high, turns, guilty, steps)
		}
	}
}

func TestMinimizeFindsItemsThatFailOnlyTogether(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	for range 500 {
		items := random.Perm(1 + random.IntN(200))
		want := slices.Sorted(slices.Values(items[:1+random.IntN(min(4, len(items)))]))
		slices.Sort(items)
		tests := 0
		got := Minimize(items, func(some []int) bool {
			tests++
			return !slices.ContainsFunc(want, func(item int) bool { return !slices.Contains(some, item) })
		})
		if most := len(want) * (bits.Len(uint(len(items))) + 2); !slices.Equal(got, want) || tests > most {
			t.Fatalf("%v in %d tests, want %v in %d", got, tests, want, most)
		}
	}
}
