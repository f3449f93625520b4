package audit

import (
	"cmp"
	"maps"
	"slices"

	"github.com/sbstore/sbstore/events"
	"github.com/sbstore/sbstore/internal/history"
	"github.com/sbstore/sbstore/internal/ir"
	"github.com/sbstore/sbstore/internal/ir/debuginfo"
)

// DebugLoss is the debug info that one pass lost.
type DebugLoss struct {
	Pass string
	// Variables lists those that lost their last location. Each inlined copy of a variable counts.
	Variables []LostVariable
	// Locations counts the instructions that stayed, and were left with no line or with line 0.
	Locations int
	// Unlocated counts the instructions, other than phis and allocas, that it made with no location in a function that has debug info.
	Unlocated int
}

// LostVariable is a variable that a step left with no location.
type LostVariable struct {
	Step           int
	Name, Function string
	// Source is where it is declared, and then the calls that this copy was inlined through.
	Source debuginfo.Location
	// InCopy is set if the inliner made a copy of it with no location. The callee keeps its own.
	InCopy bool
}

// debugState is what debug info says of an instruction or a record in one state.
type debugState struct {
	record   recordState
	location events.ID
	// present is set for an instruction that is no debug intrinsic, and needsLocation if it should have one.
	present, needsLocation bool
}

// CountDebugLoss returns what each pass lost, by name, for those that lost anything.
func CountDebugLoss(h *history.History, filter Filter) ([]DebugLoss, error) {
	if h.Info().Partial {
		return nil, errNoMetadata
	}
	l, err := newLiveness(h, filter.Function, filter.Span.To.Step)
	if err != nil {
		return nil, err
	}
	c := lossCounter{liveness: l, passes: map[string]*DebugLoss{}}
	ofPass := false
	for read, err := range h.ReadAhead(h.Select(filter.Span, filter.Function, "")) { // the counts need the steps of every pass
		if err != nil {
			return nil, err
		}
		wanted := filter.Pass == "" || history.IsPass(&read.Step, filter.Pass)
		ofPass = ofPass || wanted
		if !read.Step.Reverted {
			err = c.countStep(read, wanted)
		}
		if err != nil {
			return nil, err
		}
	}
	if filter.Pass != "" && !ofPass {
		return nil, h.CheckPass(filter.Pass)
	}
	var losses []DebugLoss
	for _, name := range slices.Sorted(maps.Keys(c.passes)) {
		if loss := c.passes[name]; len(loss.Variables)+loss.Locations+loss.Unlocated > 0 {
			losses = append(losses, *loss)
		}
	}
	return losses, l.debug.Err()
}

type lossCounter struct {
	*liveness
	passes map[string]*DebugLoss

	// These are of one step, and their memory is reused.
	changes []transition[debugState]
	records []transition[recordState]
}

func (c *lossCounter) look(n *ir.Node) debugState {
	if n.Class() == events.DebugRecord || debuginfo.IsRecord(n) {
		return debugState{record: c.recordOf(n)}
	}
	opcode := n.Shape().Opcode()
	return debugState{location: debuginfo.LocationID(n), present: true, needsLocation: opcode != "phi" && opcode != "alloca" && debuginfo.LocationID(n.Function()) != 0}
}

func (c *lossCounter) countStep(read *history.ReadStep, wanted bool) error {
	step := &read.Step
	err := c.prepare(read)
	if err == nil {
		c.changes, err = crossStep(c.stepWalker, read, c.changes, c.look)
	}
	if err != nil {
		return err
	}
	loss := cmp.Or(c.passes[step.Pass], &DebugLoss{Pass: step.Pass})
	if wanted {
		c.passes[step.Pass] = loss
	}
	c.records = c.records[:0]
	for i := range c.changes {
		switch before, after := &c.changes[i].before, &c.changes[i].after; {
		case before.record != after.record:
			c.records = append(c.records, transition[recordState]{before: before.record, after: after.record})
		case !after.present || before.present && before.location == after.location:
		case before.present && c.debug.Location(before.location).HasLine() && !c.debug.Location(after.location).HasLine():
			loss.Locations++
		case !before.present && after.needsLocation && after.location == 0:
			loss.Unlocated++
		}
	}
	for _, i := range c.update(step, c.records) {
		r := cmp.Or(c.records[i].before, c.records[i].after)
		if variable := c.debug.Variable(r.variable); variable != nil {
			source := declaredAt(variable, c.debug.Location(r.location))
			loss.Variables = append(loss.Variables, LostVariable{step.Number, variable.Name, c.names[r.function], source, !c.records[i].before.live})
		}
	}
	return nil
}

// declaredAt returns where a variable is declared, and then the calls that a record of it was inlined through.
func declaredAt(variable *debuginfo.Variable, record debuginfo.Location) debuginfo.Location {
	return append(debuginfo.Location{variable.Declared}, record[min(1, len(record)):]...)
}
