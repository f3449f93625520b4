package llir

import (
	"math"
	"slices"

	llvm "github.com/llir/llvm/ir"

	"github.com/sbstore/sbstore/events"
	"github.com/sbstore/sbstore/internal/ir"
	"github.com/sbstore/sbstore/internal/ir/asm"
	"github.com/sbstore/sbstore/internal/ir/opinfo"
)

// mirror keeps an llir/llvm module in step with ours. It hears of each edit,
// and catches up in sync, when a whole call of the overlay is done: halfway
// through one, the IR may be something that llir/llvm cannot read.
//
// A revert does not translate anything, so it cannot fail. It puts back what
// the journal holds.
type mirror struct {
	pairs
	ours    *ir.Module
	layouts *opinfo.Table
	theirs  *llvm.Module

	edits   int    // made and not undone
	pending []edit // the last of them, which sync has not seen
	journal []undo
	erased  []*ir.Node // still paired, in case a revert brings them back
}

type edit struct {
	kind       events.Kind
	node, from *ir.Node
}

// undo takes back a write to theirs, once the count of edits falls below edits.
type undo struct {
	edits int
	run   func()
}

func (m *mirror) onRevert(run func()) { m.journal = append(m.journal, undo{m.edits, run}) }

// set writes to a field of theirs, until a revert.
func set[T any](m *mirror, field *T, content T) {
	old := *field
	m.onRevert(func() { *field = old })
	*field = content
}

// Before implements ir.Observer.
func (m *mirror) Before(c ir.Change) {
	if !c.Undoing {
		m.edits++
		m.pending = append(m.pending, edit{c.Kind, c.Node, c.Node.Parent()})
		return
	}
	m.edits--
	m.pending = m.pending[:max(len(m.pending)-1, 0)]
	for last := len(m.journal) - 1; last >= 0 && m.journal[last].edits > m.edits; last-- {
		m.journal[last].run()
		m.journal = slices.Delete(m.journal, last, last+1)
	}
}

// After implements ir.Observer.
func (m *mirror) After(ir.Change) {}

// settle forgets what only a revert would need. No transaction may be open.
func (m *mirror) settle() {
	for _, n := range m.erased {
		if n.Erased() {
			m.remove(n)
			for held := range n.Descendants() {
				m.remove(held)
			}
		}
	}
	m.journal, m.erased = nil, nil
}

// queue is a set that keeps the order in which its members first came.
type queue[T comparable] struct {
	list []T
	has  map[T]bool
}

func (q *queue[T]) add(x T) {
	if q.has == nil {
		q.has = map[T]bool{}
	}
	if !q.has[x] {
		q.has[x], q.list = true, append(q.list, x)
	}
}

// work is what one sync has left to do.
type work struct {
	stale queue[*ir.Node] // to be translated
	// early holds those that were translated before an operand, as one of each new cycle must be.
	early    []*ir.Node
	parents  queue[*ir.Node]
	topLevel queue[events.Class]
	numbered queue[*llvm.Func] // nil stands for the globals
}

// sync brings theirs up to date. After an error, the caller must revert the edits since the last sync.
func (m *mirror) sync() error {
	if len(m.pending) == 0 {
		return nil
	}
	var w work
	m.onRevert(func() { m.renumber(w.numbered.list) })
	edits := m.pending
	m.pending = nil
	for _, e := range edits {
		m.plan(&w, e)
	}
	if err := m.refreshAll(&w); err != nil {
		return err
	}
	for _, n := range w.early {
		w.stale.add(n)
	}
	if err := m.refreshAll(&w); err != nil {
		return err
	}
	for _, parent := range w.parents.list {
		m.arrange(parent)
	}
	for _, class := range w.topLevel.list {
		if err := m.arrangeTopLevel(class); err != nil {
			return err
		}
	}
	for _, e := range edits {
		m.unnumberIfDetached(e.node)
	}
	m.renumber(w.numbered.list)
	return nil
}

// unnumberIfDetached keeps a use of a detached instruction from printing as a use of whatever has taken its number.
func (m *mirror) unnumberIfDetached(n *ir.Node) {
	x, ok := m.objects[n].(named)
	if !ok || n.Class() != events.Instruction || !n.Live() {
		return
	}
	old := x.ID()
	m.onRevert(func() { x.SetID(old) })
	if isDetached(n) {
		x.SetID(math.MaxInt32)
	}
}

func (m *mirror) renumber(functions []*llvm.Func) {
	for _, function := range functions {
		if function == nil {
			renumberGlobals(m.theirs)
		} else {
			renumberLocals(function)
		}
	}
}

func (m *mirror) plan(w *work, e edit) {
	n := e.node
	if e.kind == events.Erase {
		m.erased = append(m.erased, n)
	}
	if e.kind != events.Erase && (e.kind != events.Move || m.objects[n] == nil) {
		w.stale.add(n)
	}
	if e.kind <= events.Move || e.kind == events.Rename || n.Class() == events.Header {
		m.planLayout(w, n, e.from)
		m.planLayout(w, n, n.Parent())
	}
}

// planLayout notes that n has come to or gone from parent, or has another name or object there.
func (m *mirror) planLayout(w *work, n, parent *ir.Node) {
	switch {
	case parent == nil:
	case parent == m.ours.Root():
		w.topLevel.add(n.Class())
		w.numbered.add(nil)
	default:
		w.parents.add(parent)
		if n.Class() == events.Argument {
			w.stale.add(parent)
		}
		if function, ok := m.objects[parent.Function()].(*llvm.Func); ok {
			w.numbered.add(function)
		}
	}
}

func (m *mirror) refreshAll(w *work) error {
	for i := 0; i < len(w.stale.list); i++ {
		if err := m.refresh(w, w.stale.list[i]); err != nil {
			return err
		}
	}
	return nil
}

// refresh makes n's object say what n says, if it is stale.
func (m *mirror) refresh(w *work, n *ir.Node) error {
	if !w.stale.has[n] || !isMirrored(n) {
		return nil
	}
	delete(w.stale.has, n)
	if n.Class() == events.Argument {
		w.stale.add(n.Parent())
		return m.refresh(w, n.Parent())
	}
	if n.Class() == events.Block {
		return m.refreshBlock(n)
	}
	f := newFragment(m, n)
	for _, operand := range f.operands {
		if f.isParameter(operand) {
			continue
		}
		// What was detached or unreachable when the link was made has no object yet.
		if m.objects[operand] == nil && !slices.Contains(w.stale.list, operand) {
			w.stale.add(operand)
		}
		if err := m.refresh(w, operand); err != nil {
			return err
		}
		if m.objects[operand] == nil {
			w.early = append(w.early, n)
		}
	}
	if err := guarded(func() error { return m.translate(w, f) }); err != nil {
		return m.refuse(n, err)
	}
	return nil
}

func (m *mirror) refuse(n *ir.Node, cause error) error {
	printer := asm.NewPrinter(m.ours)
	printer.Number(n.Function())
	return refusal(printer.Text(n), cause)
}

func (m *mirror) refreshBlock(n *ir.Node) error {
	block := &llvm.Block{}
	if err := setName(block, n); err != nil {
		return m.refuse(n, err)
	}
	if old, ok := m.objects[n].(*llvm.Block); ok {
		set(m, &old.LocalIdent, block.LocalIdent)
	} else {
		m.bind(n, block)
	}
	return nil
}

func (m *mirror) bind(n *ir.Node, x object) {
	old := m.objects[n]
	m.remove(n)
	m.add(n, x)
	m.onRevert(func() {
		m.remove(n)
		if old != nil {
			m.add(n, old)
		}
	})
}
