package lineage

import (
	"slices"
	"strings"

	"github.com/sbstore/sbstore/events"
	"github.com/sbstore/sbstore/internal/history"
	"github.com/sbstore/sbstore/internal/ir"
	"github.com/sbstore/sbstore/internal/ir/debuginfo"
	"github.com/sbstore/sbstore/store"
)

// LLVM reports no cloning, and its vectorizers replace no value. So each new
// instruction is matched to the old one that it is most like, among those that
// the pass could have copied.

// addCandidates gives the change a matcher that knows what the pass could have copied.
func (c *Change) addCandidates(state *history.State, step *store.Step, options Options) error {
	l := c.linker
	if len(l.made) == 0 {
		return nil
	}
	m := newMatcher(l.delta, options.Debug)
	c.matcher = m
	switch {
	case c.function == nil:
	case CopiesWithin(step):
		m.addFunction(c.function)
		m.rankBlocks(c.function)
	case !IsInliner(step):
		for _, n := range l.erased {
			if l.successors[n] == nil {
				m.addSource(n)
			}
		}
	}
	if options.Callees && CopiesAcross(step) {
		return c.addCallees(state)
	}
	return nil
}

// findCopies adds the links from old instructions to the new ones that were made from them.
func (c *Change) findCopies(only []events.ID) {
	l, m := c.linker, c.matcher
	m.match(around(l.made, only))
	for _, f := range l.made {
		for _, source := range f.sources {
			k := Link{From: source.ID(), To: f.id, Relation: m.relation(f, source, c.function), Basis: m.basis(f, source)}
			if k.Relation == Replaced {
				l.add(source, k)
			} else if k.Relation == Inlined || !slices.Contains(l.successors[source], f.id) {
				l.links, l.copied[source] = append(l.links, k), true
			}
		}
	}
}

// clueSpan is how many instructions on each side of a wanted one are matched too, since their sources point to its own.
const clueSpan = 256

// around returns the new instructions within clueSpan of the wanted ones; or all, if none is named.
func around(made []*newInst, wanted []events.ID) (near []*newInst) {
	if len(wanted) == 0 {
		return made
	}
	end := 0
	for i, f := range made {
		if slices.Contains(wanted, f.id) {
			start := max(end, i-clueSpan)
			end = min(len(made), i+clueSpan)
			near = append(near, made[start:end]...)
		}
	}
	return near
}

// The inliner prunes dead code as it copies, so a call in a callee may lead to a body that was never
// copied. Nested callees are added only while the candidates number at most maxSurplus times
// the new instructions, plus surplusSlack.
const (
	maxSurplus   = 2
	surplusSlack = 200
)

// addCallees adds the bodies of the functions whose calls were erased, and then of those
// that they call. A nested callee is skipped if the step made a call of it, since that was not inlined.
func (c *Change) addCallees(state *history.State) error {
	m := c.matcher
	remade := map[*ir.Node]int{}
	for _, f := range m.made {
		remade[Callee(f.shape, f.operands)]++
	}
	copies, own := map[*ir.Node]bool{}, len(m.sources)
	calls := slices.Clone(m.erased)
	for i := 0; i < len(calls); i++ {
		call := calls[i]
		operands := call.AppendOperands(nil)
		callee := Callee(call.Shape(), operands)
		if callee == nil || callee.Shape().Opcode() != "define" {
			continue
		}
		if i >= len(m.erased) && (remade[callee] > 0 || len(m.sources)-own > maxSurplus*len(m.made)+surplusSlack) {
			continue
		}
		if err := state.Load(events.Unit(callee.ID())); err != nil {
			return err
		}
		c.LoadedCallees = true
		m.bind(callee, operands[slices.Index(operands, callee)+1:])
		if !copies[callee] {
			copies[callee] = true
			m.addFunction(callee)
			calls = slices.AppendSeq(calls, callee.Descendants())
		}
	}
	return nil
}

// Callee returns the function that a direct call or invoke calls, or nil.
func Callee(shape *ir.Shape, operands []*ir.Node) *ir.Node {
	if at := calleeIndex(shape); at >= 0 && at < len(operands) && operands[at].Class() == events.Function {
		return operands[at]
	}
	return nil
}

// calleeIndex returns which operand of a call or an invoke is called, or -1.
func calleeIndex(shape *ir.Shape) int {
	if opcode := shape.Opcode(); opcode != "call" && opcode != "invoke" {
		return -1
	}
	before, _, found := strings.Cut(shape.Text(), ir.Hole+"(")
	if !found {
		return -1
	}
	return strings.Count(before, ir.Hole)
}

func (m *matcher) relation(f *newInst, source, body *ir.Node) Relation {
	switch {
	case source.Function() != body && !m.isErased[source]:
		return Inlined
	case m.operationOf(f.shape).lanes > m.operationOf(source.Shape()).lanes:
		return Vectorized
	case m.isErased[source] && !m.copying:
		return Replaced
	}
	return Copied
}

func (m *matcher) basis(f *newInst, source *ir.Node) string {
	switch {
	case m.positionOf(f.location) != (debuginfo.Position{}) && m.positionOf(f.location) == m.positionOf(source.Attachment("dbg").ID()):
		return "source location"
	case extendsName(f.name, source.Name()):
		return "name"
	}
	return "structure"
}
