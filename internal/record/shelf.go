package record

import (
	"fmt"
	"iter"
	"math"
	"slices"

	"github.com/sbstore/sbstore/events"
	"github.com/sbstore/sbstore/internal/ir"
	"github.com/sbstore/sbstore/store"
)

// shelfRoom is how many nodes may be added to a module before its idle bodies are shelved. Tests lower it.
var shelfRoom = 40_000

// shelf keeps the bodies that no pass is working on as their encoded snapshots,
// which take a tenth of the memory of their nodes.
type shelf struct {
	module *ir.Module
	bodies map[*ir.Node][]byte
	// holders has, by a value's index, that of the function with which it was last shelved.
	holders []uint32
	limit   int

	encoder events.Encoder
	buffer  []byte
}

func newShelf(m *ir.Module) *shelf {
	return &shelf{module: m, bodies: map[*ir.Node][]byte{}, limit: shelfRoom}
}

// tidy shelves all bodies but one, if the module has grown enough. No plan may hold their nodes.
func (s *shelf) tidy(busy *ir.Node) {
	if s.module.NumValues() <= s.limit {
		return
	}
	for function := range s.module.TopLevel(events.Function) {
		if function != busy && function.First() != nil && function.SelfContained() {
			s.put(function)
		}
	}
	s.limit = s.module.NumValues() + shelfRoom
}

func (s *shelf) put(function *ir.Node) {
	if more := int(s.module.Counters()[events.Values]) - len(s.holders); more > 0 {
		s.holders = append(s.holders, make([]uint32, more)...)
	}
	s.buffer = s.buffer[:0]
	for e := range s.module.Snapshot(events.Unit(function.ID())) {
		s.buffer = s.encoder.AppendEvent(s.buffer, e)
		s.holders[e.Node.Index()] = uint32(function.ID().Index())
	}
	s.bodies[function] = slices.Clone(s.buffer)
	defer s.unlogged()()
	eraseBody(function)
}

func eraseBody(function *ir.Node) {
	for part := range function.Children() {
		function.Module().Erase(part, nil)
	}
}

// unlogged keeps edits out of the history until restore is called.
func (s *shelf) unlogged() (restore func()) {
	was := s.module.Logging()
	s.module.SetLogging(false)
	return func() { s.module.SetLogging(was) }
}

// take gives a function its body back, if that is shelved.
func (s *shelf) take(function *ir.Node) {
	body, shelved := s.bodies[function]
	if !shelved {
		return
	}
	delete(s.bodies, function)
	defer s.unlogged()()
	for e := range decodeBody(body) {
		s.holders[e.Node.Index()] = 0
		if err := s.module.Apply(e); err != nil {
			panic(fmt.Errorf("the shelved body of %s does not load: %w", function.Name(), err))
		}
	}
}

// takeHolderOf takes the body that has a node, if that is shelved.
func (s *shelf) takeHolderOf(id events.ID) {
	if index := id.Index(); id.Space() == events.Values && index < uint64(len(s.holders)) && s.holders[index] != 0 {
		s.take(s.module.Lookup(events.Values.ID(uint64(s.holders[index]))))
	}
}

// close makes the module whole, for good.
func (s *shelf) close() {
	for function := range s.bodies {
		s.take(function)
	}
	s.limit, s.holders = math.MaxInt, nil
}

func (s *shelf) snapshots() (all []store.Snapshot) {
	for function, body := range s.bodies {
		all = append(all, store.Snapshot{Unit: events.Unit(function.ID()), Events: decodeBody(body)})
	}
	return all
}

func decodeBody(body []byte) iter.Seq[*events.Event] {
	return func(yield func(*events.Event) bool) {
		var decoder events.Decoder
		var e events.Event
		for rest := body; len(rest) > 0; {
			var err error
			if rest, err = decoder.Event(rest, &e); err != nil {
				panic(err) // put encoded it
			} else if !yield(&e) {
				return
			}
		}
	}
}
