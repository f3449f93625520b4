package lineage

import (
	"slices"
	"strings"

	"github.com/sbstore/sbstore/events"
	"github.com/sbstore/sbstore/internal/ir"
)

// maxIdiomPairs bounds the pairs of new and erased writes that one step is searched for.
const maxIdiomPairs = 1 << 20

// write is a store, or a call that fills or copies memory.
type write struct {
	// object is the pointer that its destination is an offset from.
	object   *ir.Node
	location events.ID
	isCall   bool
}

// addIdioms links a memset or a memcpy to the stores that it replaces, and a store to the one of those that it replaces.
// The two share no opcode and no uses, so they are paired by source location, or else by the object that they write to.
func (c *Change) addIdioms() {
	l, m := c.linker, c.matcher
	var erased []*ir.Node
	writes := map[*ir.Node]write{}
	for _, n := range l.erased {
		if n.Class() != events.Instruction || l.successors[n] != nil || l.copied[n] {
			continue
		}
		if w := m.writeOf(n.Shape(), n.AppendOperands(nil), n.Attachment("dbg").ID()); w.object != nil {
			erased, writes[n] = append(erased, n), w
		}
	}
	for i := 0; i < len(l.made) && len(erased) > 0 && i*len(erased) < maxIdiomPairs; i++ {
		f := l.made[i]
		own := m.writeOf(f.shape, f.operands, f.location)
		if own.object == nil || len(f.sources) > 0 && !own.isCall {
			continue
		}
		position := m.positionOf(own.location)
		var located, sameObject []*ir.Node
		for _, n := range erased {
			if old := writes[n]; own.isCall || old.isCall {
				if position.Line > 0 && position == m.positionOf(old.location) {
					located = append(located, n)
				} else if old.object == own.object {
					sameObject = append(sameObject, n)
				}
			}
		}
		for _, n := range located {
			l.add(n, Link{To: f.id, Basis: "source location"})
		}
		for _, n := range sameObject {
			// A run of stores becomes one call, which has the location of just one of them.
			if l.successors[n] == nil && (own.isCall && !writes[n].isCall || len(located) == 0) {
				l.add(n, Link{To: f.id, Basis: "the memory that it writes"})
			}
		}
	}
}

// writeOf returns a write with no object for an instruction that is none.
func (m *matcher) writeOf(shape *ir.Shape, operands []*ir.Node, location events.ID) write {
	if shape.Opcode() == "store" && len(operands) > 0 {
		return write{object: m.objectOf(operands[len(operands)-1]), location: location}
	}
	at := calleeIndex(shape)
	if at < 0 || at+1 >= len(operands) || !writesMemory(shape, operands[at]) {
		return write{}
	}
	return write{m.objectOf(operands[at+1]), location, true}
}

// writesMemory reports whether a callee is memset, memcpy or their kin. One that the step has only just
// declared has no name yet, and is known by its signature: no result, a pointer first, and "is volatile" last.
func writesMemory(call *ir.Shape, callee *ir.Node) bool {
	if callee.Class() == 0 {
		return !call.HasResult() && strings.Contains(call.Text(), ", i1 "+ir.Hole+")") && strings.Count(call.Text(), ir.Hole) >= 5
	}
	name := strings.TrimPrefix(strings.TrimPrefix(callee.Name(), "llvm."), "experimental.")
	return slices.ContainsFunc([]string{"memset", "memcpy", "memmove"}, func(prefix string) bool { return strings.HasPrefix(name, prefix) })
}

// objectOf is baseOf, and also sees through a pointer that a loop steps along.
func (m *matcher) objectOf(address *ir.Node) *ir.Node {
	address = m.baseOf(address)
	for range maxUnpacking {
		if address.Class() != events.Instruction || address.Shape().Opcode() != "phi" {
			break
		}
		var start *ir.Node
		for _, incoming := range address.AppendOperands(nil) {
			if base := m.baseOf(incoming); incoming.Class() != events.Block && base != address {
				if start != nil && start != base {
					return address
				}
				start = base
			}
		}
		if start == nil {
			break
		}
		address = start
	}
	return address
}
