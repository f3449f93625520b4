package ir_test

import (
	"slices"
	"testing"

	"github.com/sbstore/sbstore/events"
	"github.com/sbstore/sbstore/internal/ir"
	"github.com/sbstore/sbstore/internal/ir/asm"
	"github.com/sbstore/sbstore/internal/testutil/historytest"
	"github.com/sbstore/sbstore/internal/testutil/irtext"
	"github.com/sbstore/sbstore/internal/testutil/testenv"
)

func eachSeed(t *testing.T, test func(m *ir.Module, edit func(times int))) {
	for seed := range testenv.Share(25, 1000) {
		m, edit := historytest.Editable(t, uint64(seed))
		test(m, func(times int) {
			for range times {
				edit()
			}
			checkLinks(t, m)
		})
		if t.Failed() {
			t.Fatalf("seed %d", seed)
		}
	}
}

// checkLinks holds the lists of children and of uses, and the indexes, against a walk of the tree.
func checkLinks(t *testing.T, m *ir.Module) {
	uses := map[*ir.Node]int{}
	for n := range m.Root().Descendants() {
		if m.Lookup(n.ID()) != n || !slices.Contains(slices.Collect(n.Parent().Children()), n) {
			t.Errorf("%s is not found by its ID, or in its parent", n.ID())
		}
		if next := n.Next(); next != nil && (next.Prev() != n || !n.Precedes(next) || next.Precedes(n)) {
			t.Errorf("%s and %s disagree about their order", n.ID(), next.ID())
		}
		if n.Name() != "" && (n.IsGlobal() && m.Global(n.Name()) != n || !n.IsGlobal() && m.Local(n.Function(), n.Name()) == nil) {
			t.Errorf("%s is not found by its name", n.ID())
		}
		for _, operand := range n.AppendOperands(nil) {
			uses[operand]++
		}
	}
	for n := range m.Root().Descendants() {
		if n.IsGlobal() { // constants use these too
			continue
		}
		for use := n.FirstUse(); use != nil; use = use.Next() {
			if uses[n]--; use.User().Operand(use.Index()) != n {
				t.Errorf("%s lists a use that is not of it", n.ID())
			}
		}
		if uses[n] != 0 {
			t.Errorf("%s lists %d uses too few", n.ID(), uses[n])
		}
	}
}

func TestRevertRestoresEachLevel(t *testing.T) {
	eachSeed(t, func(m *ir.Module, edit func(int)) {
		base, outer := asm.Sprint(m), m.Save()
		edit(15)
		between, inner := asm.Sprint(m), m.Save()
		edit(15)
		m.Revert(inner)
		irtext.Same(t, "after the inner revert", between, asm.Sprint(m))
		m.Save()
		edit(15)
		m.Accept()
		used := m.Counters()
		m.Revert(outer)
		irtext.Same(t, "after the outer revert", base, asm.Sprint(m))
		edit(0)
		if m.Reserve(events.Values).ID().Index() < used[events.Values] {
			t.Error("an ID of a reverted node is given out again")
		}
	})
}

// replica applies events to a module of its own, as a reader of a store does.
type replica struct {
	*ir.Module
	from  *ir.Module
	terms []events.Term
}

func replicaOf(t *testing.T, m *ir.Module) *replica {
	r := &replica{Module: ir.NewModule(), from: m}
	r.Dictionary = func(id events.ID) (events.Term, error) { return r.terms[id.Index()], nil }
	m.ForgetTerms()
	for _, unit := range m.Units() {
		for e := range m.Snapshot(unit) {
			r.apply(t, e)
		}
	}
	return r
}

func (r *replica) apply(t *testing.T, e *events.Event) {
	r.terms = append(r.terms, r.from.TakeTerms()...)
	historytest.Check(t, r.Apply(e))
}

func TestTheLogAndTheSnapshotsRebuildTheModule(t *testing.T) {
	eachSeed(t, func(m *ir.Module, edit func(int)) {
		follower := replicaOf(t, m)
		m.SetLogging(true)
		edit(20)
		mark := m.Save()
		edit(10)
		m.Revert(mark) // and with it that part of the log
		edit(20)
		for _, e := range m.Logged() {
			follower.apply(t, &e)
		}
		irtext.Same(t, "replayed", asm.Sprint(m), asm.Sprint(follower.Module))
		checkLinks(t, follower.Module)
		irtext.Same(t, "from snapshots", asm.Sprint(m), asm.Sprint(replicaOf(t, m).Module))
	})
}
