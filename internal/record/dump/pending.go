package dump

import (
	"cmp"
	"slices"
	"strings"

	"github.com/sbstore/sbstore/internal/history"
	"github.com/sbstore/sbstore/store"
)

// The pass of a step that no pass in the dump accounts for.
const (
	// FirstDump adds what was in the module all along, when the dump first shows it.
	FirstDump = "(first dump)"
	// Unreported holds changes that LLVM made without a banner, or under several.
	Unreported = "(unreported)"
)

// run is one run of a pass.
type run struct {
	pass, function, scope string
	// wide is set for a pass on the module or on a component.
	onLoop, wide bool
	serial       int
}

func (r run) isOnModule() bool { return r.wide && r.scope == "" }

func (r run) step() store.Step { return store.Step{Pass: r.pass, Function: r.function, Scope: r.scope} }

// pendingRuns holds the runs whose results the dump has not shown yet: those that it
// printed only the input of, or only a loop of, or nothing of.
type pendingRuns struct {
	serial     int
	last       string
	byFunction map[string][]run
	// onModule may have changed any function, and shownAt says when each was last seen.
	onModule []run
	shownAt  map[string]int
	// unplaced are loop passes whose function is not named. It is likely the next to be shown.
	unplaced []run
}

// add appends r and drops an earlier run of its pass, so that a list does not grow with the dump.
func add(list []run, r run) []run {
	at := slices.IndexFunc(list, func(other run) bool { return other.pass == r.pass })
	if at < 0 {
		return append(list, r)
	}
	if list[at].scope != r.scope {
		r.scope = ""
	}
	return append(slices.Delete(list, at, at+1), r)
}

func (u *pendingRuns) add(r run, functions []string) {
	if isReadOnly(r.pass) {
		return
	}
	u.serial++
	r.serial, u.last = u.serial, r.pass
	switch {
	case len(functions) > 0:
		if u.byFunction == nil {
			u.byFunction = map[string][]run{}
		}
		for _, name := range functions {
			u.byFunction[name] = add(u.byFunction[name], r)
		}
	case r.onLoop:
		u.unplaced = add(u.unplaced, r)
	default:
		u.onModule = add(u.onModule, r)
	}
}

// take returns the runs that may have changed some functions since they were last shown.
func (u *pendingRuns) take(functions []string) []run {
	runs := u.unplaced
	u.unplaced = nil
	if u.shownAt == nil {
		u.shownAt = map[string]int{}
	}
	for _, name := range functions {
		runs = append(runs, u.byFunction[name]...)
		for _, r := range u.onModule {
			if r.serial > u.shownAt[name] {
				runs = append(runs, r)
			}
		}
		delete(u.byFunction, name)
		u.shownAt[name] = u.serial
	}
	return inOrder(runs)
}

// latest returns the last pending pass on the function, if there is only one, or else on anything.
func (u *pendingRuns) latest(functions []string) string {
	if len(functions) == 1 {
		if list := u.byFunction[functions[0]]; len(list) > 0 {
			return list[len(list)-1].pass
		}
	}
	return cmp.Or(u.last, Unreported)
}

// takeAll is take for a whole module.
func (u *pendingRuns) takeAll() []run {
	runs := append(u.unplaced, u.onModule...)
	for _, list := range u.byFunction {
		runs = append(runs, list...)
	}
	*u = pendingRuns{serial: u.serial}
	return inOrder(runs)
}

func inOrder(runs []run) []run {
	slices.SortFunc(runs, func(a, b run) int { return cmp.Compare(a.serial, b.serial) })
	return slices.Compact(runs)
}

func passNames(runs []run) (names []string) {
	for _, r := range runs {
		if !slices.Contains(names, r.pass) {
			names = append(names, r.pass)
		}
	}
	return names
}

// attribute names the step that leads to a state. Own is the run that the state
// was printed after, if there is one, and hidden are the others since the last state.
func attribute(own *run, hidden []run) store.Step {
	if own != nil {
		hidden = slices.DeleteFunc(hidden, func(r run) bool { return r.pass == own.pass })
	}
	names := passNames(hidden)
	var step store.Step
	switch {
	case own != nil:
		step = own.step()
	case len(names) == 0:
		return store.Step{Pass: Unreported, Reason: "the dump names no pass for this change"}
	case len(names) == 1:
		step = hidden[0].step()
		if slices.ContainsFunc(hidden, func(r run) bool { return r.function != step.Function }) {
			step.Function, step.Scope = "", ""
		}
		return step
	case !slices.ContainsFunc(hidden, func(r run) bool { return !r.onLoop }):
		step.Pass = "FunctionToLoopPassAdaptor"
	default:
		step.Pass = Unreported
	}
	if len(names) > 0 {
		step.Notes = []store.Note{{Key: history.MixedNote, Value: strings.Join(names, ", ")}}
	}
	return step
}
