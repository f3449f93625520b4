package audit

import (
	"github.com/sbstore/sbstore/events"
	"github.com/sbstore/sbstore/internal/analysis/lineage"
	"github.com/sbstore/sbstore/internal/history"
	"github.com/sbstore/sbstore/internal/ir"
	"github.com/sbstore/sbstore/internal/ir/debuginfo"
	"github.com/sbstore/sbstore/store"
)

// instance is one copy of a source variable: the function's own, or one that was inlined through some call.
type instance struct{ variable, inlinedAt events.ID }

// recordState is a debug record in one state. It is zero for anything else.
type recordState struct {
	instance
	function, location events.ID
	live               bool
}

// liveness counts the live records of each variable as a walker goes over the steps.
type liveness struct {
	*stepWalker
	debug *debuginfo.Reader
	names map[events.ID]string
	// live has an entry for each instance that has had a record.
	live map[instance]int
	// everLive and everLost hold variables, for any of their instances.
	everLive, everLost map[events.ID]bool
	counted            map[events.ID]bool // functions
}

func newLiveness(h *history.History, f *history.Function, end int) (*liveness, error) {
	names, err := functionNames(h)
	return &liveness{
		stepWalker: newStepWalker(h, f), debug: h.DebugInfo(end), names: names, live: map[instance]int{},
		everLive: map[events.ID]bool{}, everLost: map[events.ID]bool{}, counted: map[events.ID]bool{},
	}, err
}

func (l *liveness) recordOf(n *ir.Node) recordState {
	record, ok := debuginfo.RecordOf(n)
	if !ok {
		return recordState{}
	}
	return recordState{instance{record.Variable, l.debug.InlinedAt(record.Location)}, n.Function().ID(), record.Location, record.Live}
}

// prepare is the walker's, and also counts the records of the functions that it sees for the first time.
func (l *liveness) prepare(read *history.ReadStep) error {
	if err := l.stepWalker.prepare(read); err != nil {
		return err
	}
	for _, unit := range read.Step.Units {
		id := events.ID(unit)
		if id.Space() != events.Values || unit == events.TopLevel || l.counted[id] || !l.covers(id) {
			continue
		}
		l.counted[id] = true
		if function := l.cursor.lookup(id); function != nil {
			for n := range function.Descendants() {
				l.count(l.recordOf(n), 1)
			}
		}
	}
	return nil
}

func (l *liveness) count(r recordState, sign int) {
	if r.live {
		l.everLive[r.variable] = true
	} else {
		sign = 0
	}
	if r.variable != 0 {
		l.live[r.instance] += sign
	}
}

// update takes in a step's changes, with the cursor after the step. For each instance that lost its last
// location it returns the index of a change that shows it. One that goes with its function is not lost.
func (l *liveness) update(step *store.Step, records []transition[recordState]) (losses []int) {
	suspects := map[instance]int{}
	for i, r := range records {
		_, known := l.live[r.after.instance]
		// The inliner loses a variable if the copy that it makes has no location, though the callee's has.
		copiedDead := r.after.inlinedAt != 0 && !known && l.everLive[r.after.variable] && !l.everLost[r.after.variable] && lineage.IsInliner(step)
		if copiedDead {
			suspects[r.after.instance] = i
		} else if r.before.live && (r.after.instance == r.before.instance || l.outlivesStep(r.before.function)) {
			suspects[r.before.instance] = i
		}
	}
	for _, r := range records {
		l.count(r.before, -1)
		l.count(r.after, 1)
	}
	for i, r := range records {
		for _, candidate := range [...]instance{r.before.instance, r.after.instance} {
			if at, ok := suspects[candidate]; ok && at == i && l.live[candidate] == 0 && !l.isPastSelection(step) {
				l.everLost[candidate.variable], losses = true, append(losses, i)
				break
			}
		}
	}
	return losses
}

// isPastSelection reports whether a step ran on machine code. What it does to the IR's records then has no effect. The cursor is at the step.
func (l *liveness) isPastSelection(step *store.Step) bool {
	return l.cursor.lookup(step.Func).IsMachine()
}

// outlivesStep reports whether a function, or one that was remade under its name, still has a body.
func (l *liveness) outlivesStep(function events.ID) bool {
	return hasBody(l.cursor.lookup(function)) || hasBody(l.cursor.state.Module.Global(l.names[function]))
}
