package audit

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/sbstore/sbstore/events"
	"github.com/sbstore/sbstore/internal/history"
	"github.com/sbstore/sbstore/internal/ir"
	"github.com/sbstore/sbstore/internal/ir/debuginfo"
	"github.com/sbstore/sbstore/internal/llvm/demangle"
	"github.com/sbstore/sbstore/store"
)

// VariableLife is the history of a source variable's debug records.
type VariableLife struct {
	// Entries has each change to a record, and a [Lost] entry where a copy of the variable loses its last location.
	Entries []Entry
	// Live counts the records that give a location at the end.
	Live int
	// Killed has, for each record that then says that there is none, the entry that made it so.
	Killed []Entry
}

// VariableHistory follows the variables of a function that have a name. Those that the function
// declares hide those that were inlined into it. If the function goes, or with Callers,
// the copies that were inlined elsewhere are followed too.
func VariableHistory(h *history.History, f *history.Function, name string, options HistoryOptions) (*VariableLife, error) {
	if h.Info().Partial {
		return nil, errNoMetadata
	}
	l, err := newLiveness(h, f, options.End)
	if err != nil {
		return nil, err
	}
	t := variableTracer{liveness: l, history: h, end: history.Point{Step: options.End}, killed: map[events.ID]int{}}
	if err := t.find(f, name); err != nil {
		return nil, err
	}
	if err := t.addCallers(f, options.Callers); err != nil {
		return nil, err
	}
	followed := &history.Function{IDs: slices.Sorted(maps.Keys(t.functions))}
	if err := t.addBase(followed.IDs); err != nil {
		return nil, err
	}
	for read, err := range h.ReadAhead(h.Select(history.Span{To: t.end}, followed, "")) {
		if err == nil && !read.Step.Reverted {
			err = t.addStep(read)
		}
		if err != nil {
			return nil, err
		}
	}
	for _, i := range slices.Sorted(maps.Values(t.killed)) {
		t.life.Killed = append(t.life.Killed, t.life.Entries[i])
	}
	if err = cmp.Or(t.debug.Err(), t.cursor.err); err == nil && options.Earlier {
		s := newStage(h, options.End)
		defer s.close()
		err = s.variableEarlier(f, name, &t.life)
	}
	return &t.life, err
}

type variableTracer struct {
	*liveness
	history   *history.History
	end       history.Point
	variables map[events.ID]bool
	life      VariableLife
	// killed has, for each record that gives no location, the index of the entry that made it so.
	killed map[events.ID]int
}

// find picks the variables, among those that the function's subprogram lists and those that its records name.
func (t *variableTracer) find(f *history.Function, name string) error {
	subprograms, candidates := map[events.ID]bool{}, map[events.ID]bool{}
	for _, id := range f.IDs {
		err := scanFunction(t.history, id, t.end, func(_ int, e *events.Event) {
			for _, operand := range e.Operands {
				if e.Kind == events.Create && operand.Space() == events.MetadataNodes {
					candidates[operand] = true
				}
			}
		})
		if err != nil {
			return err
		}
		subprogram, err := subprogramOf(t.history, id, t.end.Step)
		if err != nil {
			return err
		}
		subprograms[subprogram] = true
		for _, variable := range t.debug.Retained(subprogram) {
			candidates[variable] = true
		}
	}
	own, inlined, known := map[events.ID]bool{}, map[events.ID]bool{}, map[string]bool{}
	for id := range candidates {
		if v := t.debug.Variable(id); v != nil && v.Name != "" {
			known[v.Name] = true
			if v.Name == name && subprograms[v.Subprogram] {
				own[id] = true
			} else if v.Name == name {
				inlined[id] = true
			}
		}
	}
	t.variables = own
	if len(own) == 0 {
		t.variables = inlined
	}
	switch {
	case t.debug.Err() != nil || len(t.variables) > 0:
		return t.debug.Err()
	case len(known) == 0:
		return fmt.Errorf("%s %w", demangle.Short(f.Name), errNoVariables)
	}
	return &demangle.NotFound{What: "variable", Query: name, Candidates: demangle.Nearest(name, slices.Sorted(maps.Keys(known)))}
}

// subprogramOf returns the DISubprogram that a function has after the first step that touches it, or zero.
func subprogramOf(h *history.History, function events.ID, end int) (events.ID, error) {
	touches, err := h.Touches(events.Unit(function), h.Line(end), -1)
	if err != nil || len(touches) == 0 {
		return 0, err
	}
	for _, step := range slices.Compact([]int{0, touches[0].Step}) {
		state, err := h.At(history.Point{Step: step})
		if err != nil {
			return 0, err
		}
		if n := state.Module.Lookup(function); n != nil {
			return debuginfo.LocationID(n), nil
		}
	}
	return 0, nil
}

// addCallers adds the functions that get a record of the variables, if asked or if f ends with no body.
func (t *variableTracer) addCallers(f *history.Function, asked bool) error {
	state, err := t.history.At(t.end)
	if err == nil {
		err = state.Load(f.Units()...)
	}
	if err != nil || !asked && hasBody(state.Lookup(f)) {
		return err
	}
	return scanModule(t.history, t.history.Line(t.end.Step), func(_ *store.Step, e *events.Event) {
		if e.Func != 0 && slices.ContainsFunc(e.Operands, func(id events.ID) bool { return t.variables[id] }) {
			t.functions[e.Func] = true
		}
	})
}

// variableState is a record of a followed variable in one state. It is zero for anything else.
type variableState struct {
	record recordState
	value  valueState
	shape  *ir.Shape
	// operands spells them by ID, which unlike the text does not change when values are renumbered.
	operands string
}

func (t *variableTracer) look(n *ir.Node) variableState {
	if record, ok := debuginfo.RecordOf(n); !ok || !t.variables[record.Variable] {
		return variableState{}
	}
	operands := ""
	for _, operand := range n.AppendOperands(nil) {
		if operand.Class() == events.Constant {
			operands += t.cursor.stateOf(operand).text
		}
		operands += operand.ID().String()
	}
	return variableState{t.recordOf(n), t.cursor.stateOf(n), n.Shape(), operands}
}

func (t *variableTracer) addBase(functions []events.ID) error {
	if err := t.cursor.seek(0, functions...); err != nil {
		return err
	}
	for _, id := range functions {
		if function := t.cursor.lookup(id); function != nil {
			for n := range function.Descendants() {
				t.addChange(&store.Step{}, transition[variableState]{after: t.look(n)})
			}
		}
	}
	return nil
}

func (t *variableTracer) addStep(read *history.ReadStep) error {
	step := &read.Step
	if err := t.prepare(read); err != nil {
		return err
	}
	changes, err := crossStep(t.stepWalker, read, nil, t.look)
	if err != nil || t.isPastSelection(step) {
		return err
	}
	changes = slices.DeleteFunc(changes, func(c transition[variableState]) bool { return c.before == c.after })
	records := make([]transition[recordState], len(changes))
	for i, c := range changes {
		records[i] = transition[recordState]{before: c.before.record, after: c.after.record}
		t.addChange(step, c)
	}
	for _, i := range t.update(step, records) {
		last := cmp.Or(changes[i].after, changes[i].before)
		e := t.addEntry(step, Lost, last)
		e.Source, e.Live = declaredAt(e.Variable, e.Source), false
	}
	return nil
}

func (t *variableTracer) addChange(step *store.Step, c transition[variableState]) {
	before, after := c.before, c.after
	id := cmp.Or(before.value.value, after.value.value)
	if before.record.live {
		t.life.Live--
	}
	if after.record.live {
		t.life.Live++
	}
	if after.record.live || after.shape == nil {
		delete(t.killed, id)
	} else if before.record.live || before.shape == nil {
		t.killed[id] = len(t.life.Entries) // the entry that is about to be added
	}
	switch {
	case before.shape == after.shape && before.operands == after.operands:
	case after.shape == nil:
		t.addEntry(step, Kind(events.Erase.String()), before)
	case before.shape == nil:
		t.addEntry(step, Kind(events.Create.String()), after)
	case before.shape == after.shape:
		t.addEntry(step, Kind(events.UseSet.String()), after).Was = before.value.text
	default:
		t.addEntry(step, Kind(events.Reshape.String()), after).Was = before.value.text
	}
}

func (t *variableTracer) addEntry(step *store.Step, kind Kind, s variableState) *Entry {
	variable := t.debug.Variable(s.record.variable)
	t.life.Entries = append(t.life.Entries, Entry{
		Stamp: stampOf(step), Kind: kind, Role: Self, Value: s.value.value, Function: t.names[s.value.function], Text: s.value.text, Block: s.value.block,
		Source: sourceOf(t.debug.Location(s.record.location), variable), Reason: step.Reason, Variable: variable, Live: s.record.live,
	})
	return &t.life.Entries[len(t.life.Entries)-1]
}

var errNoVariables = errors.New("has no variables in its debug info; compile with -g, which -gline-tables-only is not, and record again")

var errNoMetadata = errors.New("a function-scope dump does not define its debug info; dump again with -print-module-scope, or use record")
