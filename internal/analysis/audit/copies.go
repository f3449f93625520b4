package audit

import (
	"slices"
	"strings"

	"github.com/sbstore/sbstore/events"
	"github.com/sbstore/sbstore/internal/ir"
)

// LLVM reports no cloning, and its vectorizers replace no value. So each new
// instruction is matched to the old one that it is most like, among those that
// the pass could have copied.

// offerSources gives an inquiry a matcher that knows what the pass could have copied.
func (t *tracer) offerSources(q *inquiry, callees bool) error {
	l, step, body := q.linker, &q.step, q.body
	if len(l.made) == 0 {
		return nil
	}
	m := newMatcher(l.delta, t.sources)
	switch {
	case body == nil:
	case copiesWithin(step):
		m.offerFunction(body)
		m.layOut(body)
	case !isInliner(step):
		for _, n := range l.erased {
			if l.successors[n] == nil {
				m.offer(n)
			}
		}
	}
	if q.matcher = m; callees && copiesAcross(step) {
		return t.offerCallees(m)
	}
	return nil
}

// findCopies adds the links from old instructions to the new ones that were made after their pattern.
func (q *inquiry) findCopies(only []events.ID) {
	l, m, body := q.linker, q.matcher, q.body
	m.match(around(l.made, only))
	for _, f := range l.made {
		for _, source := range f.sources {
			k := link{from: source.ID(), to: f.id, relation: m.relation(f, source, body), basis: m.basis(f, source)}
			if k.relation == replaced {
				l.add(source, k)
			} else if k.relation == inlined || !slices.Contains(l.successors[source], f.id) {
				l.links, l.copied[source] = append(l.links, k), true
			}
		}
	}
}

// clueSpan is how many instructions on each side of one are matched for the clues that they give.
const clueSpan = 256

// around returns the new instructions that are near some of them; or all, given none.
func around(made []*fresh, wanted []events.ID) (near []*fresh) {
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

// A call in code that the inliner pruned leads to bodies that it never copied. So
// calls within callees are followed only until this much more is on offer than was made.
const (
	maxSurplus   = 2
	surplusSlack = 200
)

// offerCallees offers the bodies of the functions whose calls were erased, and
// then of those that they call, unless the step made such a call again.
func (t *tracer) offerCallees(m *matcher) error {
	remade := map[*ir.Node]int{}
	for _, f := range m.made {
		remade[calleeOf(f.shape, f.operands)]++
	}
	copies, own := map[*ir.Node]bool{}, len(m.offered)
	calls := slices.Clone(m.erased)
	for i := 0; i < len(calls); i++ {
		call := calls[i]
		operands := call.AppendOperands(nil)
		callee := calleeOf(call.Shape(), operands)
		if callee == nil || callee.Shape().Opcode() != "define" {
			continue
		}
		if i >= len(m.erased) && (remade[callee] > 0 || len(m.offered)-own > maxSurplus*len(m.made)+surplusSlack) {
			continue
		}
		if err := t.cursor.state.Load(events.Unit(callee.ID())); err != nil {
			return err
		}
		t.cursor.crowded = true
		if m.bind(callee, operands[slices.Index(operands, callee)+1:]); !copies[callee] {
			copies[callee] = true
			m.offerFunction(callee)
			calls = slices.AppendSeq(calls, callee.Descendants())
		}
	}
	return nil
}

// calleeOf returns the function that a direct call or invoke calls, or nil.
func calleeOf(shape *ir.Shape, operands []*ir.Node) *ir.Node {
	if opcode := shape.Opcode(); opcode != "call" && opcode != "invoke" {
		return nil
	}
	before, _, found := strings.Cut(shape.Text(), ir.Hole+"(")
	if at := strings.Count(before, ir.Hole); found && at < len(operands) && operands[at].Class() == events.Function {
		return operands[at]
	}
	return nil
}

func (m *matcher) relation(f *fresh, source, body *ir.Node) relation {
	switch {
	case source.Function() != body && !m.gone[source]:
		return inlined
	case m.formOf(f.shape).lanes > m.formOf(source.Shape()).lanes:
		return vectorized
	case m.gone[source] && !m.copying:
		return replaced
	}
	return copied
}

func (m *matcher) basis(f *fresh, source *ir.Node) string {
	switch {
	case m.placeOf(f.location) != (Position{}) && m.placeOf(f.location) == m.placeOf(source.Attachment("dbg").ID()):
		return "source location"
	case extendsName(f.name, source.Name()):
		return "name"
	}
	return "structure"
}
