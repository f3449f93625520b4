package ir

import (
	"iter"

	"github.com/sbstore/sbstore/events"
)

// Module is an LLVM module, or those of its units that have been loaded.
type Module struct {
	// Observer, if set, hears of every edit and every undo.
	Observer Observer
	// Overlay is the *overlay.Context that edits the module, if one does. It lets a handle be a bare node.
	Overlay any
	// Dictionary gives [Module.Apply] the terms that events name.
	Dictionary func(events.ID) (events.Term, error)
	// Partial is set when some units were left out for good.
	Partial bool

	root      *Node
	nodes     [events.Terms]table[Node] // by space; live nodes and stubs
	next      events.Counters
	shapes    *shapeTable
	constants map[string]*Node           // those with operands, by shape and operand IDs
	symbols   map[symbol]*Node           // built on demand; nil when out of date
	locals    map[*Node]map[string]*Node // by function and name; built on demand
	ranks     map[*Node]uint64           // see [Node.Precedes]
	version   uint64

	bulk *bulk // nil unless nodes are made many at a time
	// What the last [Module.InBulk] left of its memory serves the next.
	spareNodes []Node
	spareUses  []Use

	undo  []change
	saved []savedContent
	saves int // open calls of Save
	log   eventLog

	termShapes    table[Shape]
	termConstants table[Node]

	warmed int     // keeps the reads of warm from being optimized away
	key    []byte  // scratch for interning
	values []*Node // scratch for operand lists
}

// symbol is a top-level name. All globals share the namespace of class Function,
// and machine functions have one of their own.
type symbol struct {
	class   events.Class
	name    string
	machine bool
}

// NewModule returns an empty module.
func NewModule() *Module {
	m := newModule(&shapeTable{byKey: map[string]*Shape{}})
	m.shapes.owner = m
	return m
}

// Scratch returns an empty module that shares m's shapes and its constants
// without operands, so that those compare by pointer across the two. It is for
// reading text that m is to be compared with. It must never log or apply
// events, nor be used concurrently with m.
func (m *Module) Scratch() *Module { return newModule(m.shapes) }

func newModule(shapes *shapeTable) *Module {
	m := &Module{shapes: shapes, constants: map[string]*Node{}}
	m.root = m.Ref(events.ModuleID)
	m.root.class = events.Module
	return m
}

// Version changes with every edit and every undo.
func (m *Module) Version() uint64 { return m.version }

// Root returns the parent of all top-level nodes.
func (m *Module) Root() *Node { return m.root }

// Lookup returns the live node with an ID, or nil.
func (m *Module) Lookup(id events.ID) *Node {
	if id.Space() != events.Terms {
		if n := m.nodes[id.Space()].get(id.Index()); n != nil && n.class != 0 {
			return n
		}
	}
	return nil
}

// Ref returns the node with an ID, which is not a term's, or a stub for it.
func (m *Module) Ref(id events.ID) *Node {
	space, index := id.Space(), id.Index()
	n := m.nodes[space].get(index)
	if n == nil {
		n = m.newNode(id)
		m.nodes[space].put(index, n)
		m.next[space] = max(m.next[space], index+1)
	}
	return n
}

// Reserve returns a stub with a fresh ID, to be used as an operand or passed to [Module.Create].
func (m *Module) Reserve(space events.Space) *Node { return m.Ref(space.ID(m.next[space])) }

// ReservePair is Reserve for a value that will have two operands, as most
// instructions do. They share its memory, which saves an allocation.
func (m *Module) ReservePair() *Node {
	pair := new(struct {
		Node
		uses [2]Use
	})
	n, index := &pair.Node, m.next[events.Values]
	n.id, n.module, n.keepsUses, n.operands = events.Values.ID(index), m, true, pair.uses[:0]
	m.nodes[events.Values].put(index, n)
	m.next[events.Values]++
	return n
}

// Release forgets a stub that was reserved and will never be created or used.
func (m *Module) Release(stub *Node) {
	if nodes := &m.nodes[stub.id.Space()]; stub.class == 0 && nodes.get(stub.id.Index()) == stub {
		nodes.remove(stub.id.Index())
	}
}

// Counters returns the first unused index of each space.
func (m *Module) Counters() events.Counters { return m.next }

// Advance makes sure that no ID below the counters is given out. Call it with a
// store's counters before editing a state that was replayed.
func (m *Module) Advance(counters events.Counters) {
	for space, next := range counters {
		m.next[space] = max(m.next[space], next)
	}
}

// TopLevel yields the top-level nodes of one class, in order.
func (m *Module) TopLevel(class events.Class) iter.Seq[*Node] {
	return func(yield func(*Node) bool) {
		for n := range m.root.Children() {
			if n.class == class && !yield(n) {
				return
			}
		}
	}
}

// Global returns the function, variable, alias or ifunc with a name, or nil. It is never a machine function.
func (m *Module) Global(name string) *Node { return m.Named(events.Function, name) }

// Named returns the type definition, comdat or named metadata with a name, or nil.
func (m *Module) Named(class events.Class, name string) *Node {
	return m.symbol(symbol{class: class, name: name})
}

func (m *Module) symbol(key symbol) *Node {
	if m.symbols == nil {
		m.symbols = map[symbol]*Node{}
		for n := range m.root.Children() {
			m.addSymbol(n)
		}
	}
	return m.symbols[key]
}

func (m *Module) addSymbol(n *Node) {
	switch {
	case n.name == "" || m.symbols == nil:
	case n.IsGlobal():
		m.symbols[symbol{events.Function, n.name, n.IsMachine()}] = n
	default:
		m.symbols[symbol{class: n.class, name: n.name}] = n
	}
}
