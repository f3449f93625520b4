package history

import (
	"cmp"
	"io"
	"iter"
	"runtime"
	"slices"
	"sync/atomic"

	"github.com/sbstore/sbstore/events"
	"github.com/sbstore/sbstore/internal/base/ahead"
	"github.com/sbstore/sbstore/internal/ir"
	"github.com/sbstore/sbstore/internal/ir/asm"
)

// Each further core loads the top level for itself, so it must have this many functions to print.
const functionsPerCore = 48

// ModuleText prints whole states as [State.WriteModule] does. It shares the functions
// among the cores, and prints again only those that read differently than in the last state.
type ModuleText struct {
	history *History

	step      int
	functions map[events.ID]*functionText
	// spellings has the name of each top-level node, and the text of each attribute group.
	spellings map[events.ID]string
}

type functionText struct {
	id   events.ID
	text []byte
	// outside lists the function itself, and the globals, types, metadata and attribute groups that it refers to.
	outside []events.ID
	// foreign is set if it refers to a value of another function, or to one that is not there.
	foreign bool
}

// NewModuleText returns a printer of h's states.
func (h *History) NewModuleText() *ModuleText { return &ModuleText{history: h} }

// Write prints the module as it is after a step. It returns that state, with some of its functions loaded.
func (t *ModuleText) Write(w io.Writer, step int) (*State, error) {
	if t.history.Info().Partial {
		return nil, ErrPartial
	}
	s, err := t.history.At(Point{Step: step})
	if err != nil {
		return nil, err
	}
	stale, err := t.moveTo(s)
	if err == nil {
		err = printFunctions(s, stale)
	}
	if err != nil {
		t.functions = nil
		return nil, err
	}
	numbered, err := s.Reachable(func(yield func(*ir.Node) bool) { t.users(s.Module, yield) })
	if err != nil {
		return nil, err
	}
	for _, n := range slices.AppendSeq(slices.Clone(numbered), s.Module.Root().Children()) {
		if _, err := s.loadReferences(n, nil); err != nil {
			return nil, err
		}
	}
	return s, s.Printer().ModuleFrom(w, numbered, func(function *ir.Node) []byte { return t.functions[function.ID()].text })
}

// users yields the top level, and the metadata and attribute groups that bodies refer to.
func (t *ModuleText) users(m *ir.Module, yield func(*ir.Node) bool) {
	for n := range m.Root().Children() {
		if !n.IsMachine() && !yield(n) {
			return
		}
	}
	for _, f := range t.functions {
		for _, id := range f.outside {
			if id.Space() != events.Values && !yield(m.Ref(id)) {
				return
			}
		}
	}
}

// moveTo keeps the texts that hold in a state, and returns the others, which are yet to be filled in.
func (t *ModuleText) moveTo(s *State) (stale []*functionText, err error) {
	var changed []events.Unit
	if t.functions != nil {
		if changed, err = t.history.UnitsBetween(Point{Step: t.step}, s.Point()); err != nil {
			return nil, err
		}
	}
	spellings, err := spellOutside(s)
	if err != nil {
		return nil, err
	}
	respelled := func(id events.ID) bool { return id.Space() != events.MetadataNodes && spellings[id] != t.spellings[id] }
	step, functions := s.Point().Step, map[events.ID]*functionText{}
	if (step == 0) != (t.step == 0) { // only the base prints its directives
		t.functions = nil
	}
	for function := range s.Module.TopLevel(events.Function) {
		if function.IsMachine() {
			continue
		}
		f := t.functions[function.ID()]
		if _, edited := slices.BinarySearch(changed, events.Unit(function.ID())); f == nil || edited || f.foreign || slices.ContainsFunc(f.outside, respelled) {
			f = &functionText{id: function.ID()}
			stale = append(stale, f)
		}
		functions[f.id] = f
	}
	t.step, t.functions, t.spellings = step, functions, spellings
	return stale, nil
}

func spellOutside(s *State) (map[events.ID]string, error) {
	spellings, printer := map[events.ID]string{}, s.Printer()
	for n := range s.Module.Root().Children() {
		spellings[n.ID()] = string(printer.AppendOperand(nil, n))
	}
	for _, page := range s.history.AttributePages() {
		if err := s.Load(page); err != nil {
			return nil, err
		}
		for group := range s.Module.Members(page) {
			spellings[group.ID()] = group.Shape().Text()
		}
	}
	return spellings, nil
}

// printFunctions fills in texts. A state is not safe for concurrent use, so each further core has its own.
func printFunctions(s *State, texts []*functionText) error {
	var taken atomic.Int64
	work := func(own *State) error {
		p := functionPrinter{state: own, printer: own.Printer()}
		for i := int(taken.Add(1)); i <= len(texts); i = int(taken.Add(1)) {
			if err := p.print(texts[i-1], own == s); err != nil {
				taken.Store(int64(len(texts)))
				return err
			}
		}
		return nil
	}
	var waits []func() error
	point := s.Point()
	for range min(runtime.GOMAXPROCS(0)-1, len(texts)/functionsPerCore) {
		waits = append(waits, ahead.Start(func() error {
			own, err := s.history.At(point)
			if err != nil {
				return err
			}
			return work(own)
		}))
	}
	err := work(s)
	for _, wait := range waits {
		err = cmp.Or(err, wait())
	}
	return err
}

type functionPrinter struct {
	state   *State
	printer *asm.Printer
	buffer  []byte
	seen    ir.NodeSet
}

// print fills in a text. With metadata it loads what that refers to, which the state that prints the rest would do later, alone.
func (p *functionPrinter) print(f *functionText, metadata bool) error {
	s, seen := p.state, p.seen.Emptied()
	function := s.Module.Lookup(f.id)
	if err := s.Load(events.Unit(f.id)); err != nil {
		return err
	}
	var outside []*ir.Node
	note := func(n *ir.Node) {
		if !seen.Has(n) {
			seen.Add(n)
			outside = append(outside, n)
		}
	}
	note(function)
	for user := range withBody(function) {
		foreign, err := s.loadReferences(user, note)
		if err != nil {
			return err
		}
		f.foreign = f.foreign || foreign
	}
	f.outside = make([]events.ID, len(outside))
	for i, n := range outside {
		if f.outside[i] = n.ID(); metadata || n.ID().Space() == events.AttributeGroups {
			if err := s.LoadNode(n); err != nil {
				return err
			}
		}
	}
	p.buffer = p.printer.AppendFunction(p.buffer[:0], function)
	f.text = slices.Clone(p.buffer)
	return nil
}

func withBody(function *ir.Node) iter.Seq[*ir.Node] {
	return func(yield func(*ir.Node) bool) {
		if yield(function) {
			function.Descendants()(yield)
		}
	}
}

// loadReferences reports whether a user refers to a value that is in neither its own function nor the top level,
// as a block's address or broken IR does, and then loads that. Outside, if set, hears of all that is in no function.
func (s *State) loadReferences(user *ir.Node, outside func(*ir.Node)) (foreign bool, err error) {
	missing, function := false, user.Function()
	asm.EachReference(user, func(n *ir.Node) {
		switch {
		case n.ID().Space() != events.Values || n.Parent() == s.Module.Root():
			if outside != nil {
				outside(n)
			}
		case !n.Live() || n.Function() != function:
			foreign, missing = true, missing || n.Class() == 0
		}
	})
	if !missing || s.allBodies || user.IsMachine() {
		return foreign, nil
	}
	err = s.LoadAddressed(user)
	asm.EachReference(user, func(n *ir.Node) {
		if err == nil && n.Class() == 0 && n.ID().Space() == events.Values {
			err = s.LoadBodies()
		}
	})
	return foreign, err
}
