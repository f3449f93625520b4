package audit

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"github.com/sbstore/sbstore/events"
	"github.com/sbstore/sbstore/internal/history"
	"github.com/sbstore/sbstore/internal/llvm/passes"
	"github.com/sbstore/sbstore/store"
)

// Tally is the work of one pass, or on one function.
type Tally struct {
	// Name is the pass or the function. It is empty for what belongs to no function.
	Name string
	// Runs counts all runs, Changed those that changed something, and Reverted those that were undone.
	Runs, Changed, Reverted int
	// Events counts by [events.Kind], without those that were undone.
	Events map[events.Kind]int
	// Gained and Lost count instructions.
	Gained, Lost int
	// Duration is the time in the passes, without the cost of recording.
	Duration time.Duration
}

// Add adds another tally's counts to t.
func (t *Tally) Add(other *Tally) {
	t.Runs, t.Changed, t.Reverted = t.Runs+other.Runs, t.Changed+other.Changed, t.Reverted+other.Reverted
	t.Gained, t.Lost, t.Duration = t.Gained+other.Gained, t.Lost+other.Lost, t.Duration+other.Duration
	for kind, count := range other.Events {
		t.count(kind, count)
	}
}

func (t *Tally) count(kind events.Kind, count int) {
	if t.Events == nil {
		t.Events = map[events.Kind]int{}
	}
	t.Events[kind] += count
}

// NumEvents returns how many events there are of all kinds.
func (t *Tally) NumEvents() (sum int) {
	for _, count := range t.Events {
		sum += count
	}
	return sum
}

// Misreport is a run that changed the IR while reporting that it preserved everything.
type Misreport struct {
	Stamp
	Function string
	Events   int
}

// Stats is the work and the growth in a history.
type Stats struct {
	// Passes and Functions are by name. A run counts for the function that it ran
	// on, which alone gets its time, and for each other that it changed.
	Passes, Functions []Tally
	Misreports        []Misreport
	// Unfinished is the run that the tool died or was stopped in, if one was counted.
	Unfinished *store.PassRun
}

// Count tallies the runs and the changes that pass a filter.
func Count(h *history.History, filter Filter) (*Stats, error) {
	functions, err := functionNames(h)
	if err != nil {
		return nil, err
	}
	c := counter{Filter: filter, history: h, names: functions, passes: tallies{}, functions: tallies{}}
	for step, err := range h.Select(filter.Span, filter.Function, filter.Pass) {
		if err == nil {
			err = c.countStep(&step)
		}
		if err != nil {
			return nil, err
		}
	}
	if err := c.countIdleRuns(); err != nil {
		return nil, err
	}
	unfinished := c.countUnfinishedRun()
	return &Stats{c.passes.sorted(), c.functions.sorted(), c.misreports, unfinished}, nil
}

type tallies map[string]*Tally

func (t tallies) of(name string) *Tally {
	if t[name] == nil {
		t[name] = &Tally{Name: name}
	}
	return t[name]
}

func (t tallies) sorted() (list []Tally) {
	for _, name := range slices.Sorted(maps.Keys(t)) {
		list = append(list, *t[name])
	}
	return list
}

type counter struct {
	Filter
	history           *history.History
	names             map[events.ID]string
	passes, functions tallies
	misreports        []Misreport
}

func (c *counter) covers(function string) bool {
	return c.Function == nil || function == c.Function.Name ||
		slices.ContainsFunc(c.Function.IDs, func(id events.ID) bool { return c.names[id] == function })
}

func (c *counter) countStep(step *store.Step) error {
	parts, number := tallies{}, 0
	err := c.history.Events(step, func(e *events.Event) error {
		number++
		if c.Span.Holds(step.Number, number) {
			parts.of(c.names[e.Func]).countEvent(e)
		}
		return nil
	})
	if err != nil {
		return err
	}
	parts.of(cmp.Or(c.names[step.Func], step.Function)).Duration = step.Duration
	var whole Tally
	for name, part := range parts {
		if c.covers(name) {
			whole.Add(part)
			c.functions.of(name).Add(part.asRun(step))
		}
	}
	c.passes.of(step.Pass).Add(whole.asRun(step))
	if step.PreservedAll && whole.Changed > 0 {
		c.misreports = append(c.misreports, Misreport{stampOf(step), step.Function, whole.NumEvents()})
	}
	return nil
}

func (t *Tally) countEvent(e *events.Event) {
	t.count(e.Kind, 1)
	if e.Kind == events.Erase {
		t.Lost += int(e.Count)
	} else if e.Kind == events.Create && e.Class == events.Instruction {
		t.Gained++
	}
}

// asRun makes a tally of events into that of one run.
func (t *Tally) asRun(step *store.Step) *Tally {
	t.Runs = 1
	if step.Reverted {
		*t = Tally{Runs: 1, Reverted: 1, Duration: t.Duration}
	} else if len(t.Events) > 0 {
		t.Changed = 1
	}
	return t
}

func (c *counter) countIdleRuns() error {
	runs, err := c.history.Runs()
	holds := idleHolder(c.history, c.Span)
	for _, run := range runs {
		if c.isWanted(run.Pass) && holds(run.Step) && c.covers(run.Function) {
			c.addIdle(run.Pass, run.Function, &Tally{Runs: run.Runs, Duration: run.Duration})
		}
	}
	return err
}

// countUnfinishedRun counts the run that ended the branch. It made no step, but may have taken nearly all the time.
func (c *counter) countUnfinishedRun() *store.PassRun {
	for _, branch := range append([]store.Branch{c.history.Current()}, c.history.Branches()...) {
		if (history.Point{Step: branch.Head}) != c.Span.To {
			continue
		}
		run := &branch.Outcome.FailedIn
		if run.Pass == "" || !c.isWanted(run.Pass) || !c.covers(run.Function) {
			return nil
		}
		c.addIdle(run.Pass, run.Function, &Tally{Runs: 1, Duration: run.Duration})
		return run
	}
	return nil
}

func (c *counter) isWanted(pass string) bool {
	return c.Pass == "" || c.passes[pass] != nil || passes.Matches(c.Pass, pass)
}

func (c *counter) addIdle(pass, function string, idle *Tally) {
	c.passes.of(pass).Add(idle)
	c.functions.of(function).Add(idle)
}

// idleHolder returns a test of whether a span holds what came just after a step and changed nothing.
func idleHolder(h *history.History, span history.Span) func(step int) bool {
	line, excluded := h.Line(span.To.Step), h.Line(span.From.Step)
	return func(step int) bool {
		return line.Contains(step) && (step == span.From.Step || !excluded.Contains(step))
	}
}
