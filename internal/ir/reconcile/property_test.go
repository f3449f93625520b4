package reconcile

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/sbstore/sbstore/events"
	"github.com/sbstore/sbstore/internal/ir"
	"github.com/sbstore/sbstore/internal/ir/asm"
	"github.com/sbstore/sbstore/internal/testutil/historytest"
	"github.com/sbstore/sbstore/internal/testutil/irtext"
	"github.com/sbstore/sbstore/internal/testutil/testenv"
)

// planAll wants all of m to be as goal is. The two share their IDs.
func planAll(m, goal *ir.Module) *Plan {
	var own func(n *ir.Node) *ir.Node
	ownAll := func(nodes []*ir.Node) (list []*ir.Node) {
		for _, n := range nodes {
			list = append(list, own(n))
		}
		return list
	}
	own = func(n *ir.Node) *ir.Node {
		if n.Class() == events.Constant {
			return m.Constant(n.Shape().Type(), n.Shape().Text(), ownAll(n.AppendOperands(nil))...)
		}
		return m.Ref(n.ID())
	}
	plan := New(m)
	plan.Order(m.Root(), ownAll(slices.Collect(goal.Root().Children())))
	for _, unit := range goal.Units() {
		for n := range goal.Members(unit) {
			content := ir.Content{Name: n.Name(), Shape: m.Shape(n.Shape().Text()), Operands: ownAll(n.AppendOperands(nil))}
			for _, a := range n.Attachments() {
				content.Attachments = append(content.Attachments, ir.Attachment{Kind: a.Kind, Node: own(a.Node)})
			}
			plan.Want(own(n), n.Class(), content)
			if n.Class() == events.Function || n.Class() == events.Block {
				plan.Order(own(n), ownAll(slices.Collect(n.Children())))
			}
		}
	}
	return plan
}

func TestAPlanReachesItsGoalAndThenDoesNothing(t *testing.T) {
	for seed := range uint64(testenv.Share(40, 2000)) {
		m, _ := historytest.Editable(t, seed)
		goal, edit := historytest.Editable(t, seed)
		m.SetLogging(true)
		for round := range 4 {
			for range 1 + round*8 {
				edit()
			}
			historytest.Check(t, planAll(m, goal).Apply())
			irtext.Same(t, fmt.Sprint("seed ", seed), asm.Sprint(goal), asm.Sprint(m))
			m.ClearLog()
			historytest.Check(t, planAll(m, goal).Apply())
			if len(m.Logged()) > 0 {
				t.Fatalf("seed %d: a plan that is met already makes %+v", seed, m.Logged())
			}
		}
	}
}

// fewestMoves is the length of a list less that of its longest rising subsequence, found the slow way.
func fewestMoves(order []int) int {
	longest := make([]int, len(order))
	for i := range order {
		for j := range i {
			if order[j] < order[i] {
				longest[i] = max(longest[i], longest[j])
			}
		}
		longest[i]++
	}
	return len(order) - slices.Max(longest)
}

func TestAnOrderTakesTheFewestMoves(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range testenv.Share(100, 5000) {
		m, _ := historytest.Editable(t, 0)
		block := m.Create(m.Reserve(events.Values), events.Block, m.Global("f"), nil, ir.Content{Shape: m.Shape("")})
		order := random.Perm(1 + random.IntN(12))
		wanted := make([]*ir.Node, len(order))
		for _, place := range order {
			wanted[place] = m.Create(m.Reserve(events.Values), events.Instruction, block, nil, ir.Content{Shape: m.Shape("fence seq_cst")})
		}
		m.SetLogging(true)
		plan := New(m)
		plan.Order(block, wanted)
		historytest.Check(t, plan.Apply())
		if !slices.Equal(slices.Collect(block.Children()), wanted) || len(m.Logged()) != fewestMoves(order) {
			t.Fatalf("%v took %d events, and not %d, or ends in another order", order, len(m.Logged()), fewestMoves(order))
		}
	}
}
