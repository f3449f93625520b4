package history

import (
	"slices"
	"time"

	"github.com/sbstore/sbstore/store"
)

// maxTallies is how many tallies of idle runs may wait in memory.
const maxTallies = 1 << 14

// tallies holds a list of passes for each function. Lists that follow one
// pipeline look alike, and so compress well in the order that they were made.
type tallies struct {
	lists [][]store.Run
	at    map[string]int
	count int
}

// Tally counts runs of a pass that changed nothing.
func (w *Writer) Tally(pass, function string, runs int, duration time.Duration) {
	t := &w.tallies
	at, ok := t.at[function]
	if !ok {
		if t.at == nil {
			t.at = map[string]int{}
		}
		at, t.at[function] = len(t.lists), len(t.lists)
		t.lists = append(t.lists, nil)
	}
	list := t.lists[at]
	i := 0
	for i < len(list) && list[i].Pass != pass {
		i++
	}
	if i == len(list) {
		list = append(list, store.Run{Pass: pass, Function: function})
		t.lists[at] = list
		t.count++
	}
	list[i].Runs += runs
	list[i].Duration += duration
}

func (w *Writer) writeTallies() error {
	if w.tallies.count == 0 {
		return nil
	}
	runs := slices.Concat(w.tallies.lists...)
	w.tallies = tallies{}
	for i := range runs {
		runs[i].Duration = roundTally(runs[i].Duration)
	}
	return w.AddRuns(runs...)
}

// roundTally keeps three significant digits. The rest is the clock's noise, which does not compress.
func roundTally(d time.Duration) time.Duration {
	unit := time.Duration(1)
	for d/unit >= 1000 {
		unit *= 10
	}
	return d.Round(unit)
}
