package historytest

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/sbstore/sbstore/events"
	"github.com/sbstore/sbstore/internal/ir"
	"github.com/sbstore/sbstore/internal/ir/asm"
)

const sample = `@g = global i32 0

define i32 @f(i32 %a) {
entry:
  %0 = add nsw i32 %a, 1, !note !0
  br label %next

next:
  %x = mul i32 %0, %0
  ret i32 %x
}

define i32 @h(i32 %0) #0 {
  %2 = load i32, ptr getelementptr (i8, ptr @g, i64 4)
  %3 = call i32 @f(i32 %2)
  ret i32 %3
}

attributes #0 = { nounwind }

!0 = !{!"zero"}
`

// editor makes edits of every kind, with no regard for types or dominance. Unlike
// the overlay it also moves blocks between functions, as LLVM's passes do.
type editor struct {
	*rand.Rand
	m *ir.Module
}

func (e editor) pick(from *ir.Node, class events.Class) *ir.Node {
	nodes := slices.DeleteFunc(slices.Collect(from.Descendants()), func(n *ir.Node) bool { return n.Class() != class })
	if len(nodes) == 0 {
		return nil
	}
	return nodes[e.IntN(len(nodes))]
}

func (e editor) constant() *ir.Node {
	if e.IntN(4) == 0 {
		return e.m.Constant("i32", "ptrtoint (ptr "+ir.Hole+" to i32)", e.m.Global("g"))
	}
	return e.m.Constant("i32", fmt.Sprint(e.IntN(50)))
}

func (e editor) binary() *ir.Shape {
	return e.m.Shape(ir.OwnName + " = " + []string{"add", "sub nuw", "xor"}[e.IntN(3)] + " i32 " + ir.Hole + ", " + ir.Hole)
}

func (e editor) create(class events.Class, parent, before *ir.Node, content ir.Content) *ir.Node {
	return e.m.Create(e.m.Reserve(ir.SpaceOf(class)), class, parent, before, content)
}

// isSelfContained reports whether n can leave its function with no use crossing from one to another.
func isSelfContained(n *ir.Node) bool {
	for _, member := range slices.AppendSeq([]*ir.Node{n}, n.Descendants()) {
		isLocal := func(operand *ir.Node) bool { return operand.Class() <= events.Argument }
		if member.FirstUse() != nil || slices.ContainsFunc(member.AppendOperands(nil), isLocal) {
			return false
		}
	}
	return true
}

// edit makes at most one event.
func (e editor) edit() {
	m, root := e.m, e.m.Root()
	function, block, instruction := e.pick(root, events.Function), e.pick(root, events.Block), e.pick(root, events.Instruction)
	switch e.IntN(14) {
	case 0, 1, 2:
		e.create(events.Instruction, block, block.First(), ir.Content{Shape: e.binary(), Operands: []*ir.Node{e.constant(), e.constant()}})
	case 3:
		if instruction.FirstUse() == nil && instruction.Shape().HasResult() {
			m.Erase(instruction, nil)
		}
	case 4:
		m.Move(instruction, e.pick(instruction.Function(), events.Block), nil)
	case 5:
		m.SetOperand(instruction, 0, e.constant())
	case 6:
		if instruction.NumOperands() == 2 {
			m.Reshape(instruction, e.binary(), 1, 1, []*ir.Node{e.constant()})
		}
	case 7:
		m.Rename(instruction, fmt.Sprint("n", m.Reserve(events.Values).ID().Index()))
	case 8:
		e.create(events.Metadata, nil, nil, ir.Content{Shape: m.Shape(fmt.Sprintf("%s = !{i32 %d}", ir.OwnName, e.IntN(99)))})
	case 9:
		if note := m.Lookup(events.MetadataNodes.ID(m.Counters()[events.MetadataNodes] - 1)); note != nil {
			m.Attach(instruction, []ir.Attachment{{Kind: "note", Node: note}})
		}
	case 10:
		e.create(events.Block, function, nil, ir.Content{Shape: m.Shape("")})
	case 11:
		if isSelfContained(block) {
			m.Move(block, function, nil)
		}
	case 12:
		name := fmt.Sprint("made", m.Counters()[events.Values])
		e.create(events.Function, root, nil, ir.Content{Name: name, Shape: m.Shape("define void " + ir.OwnName + "()")})
	case 13:
		if len(function.Name()) > 1 {
			m.Erase(function, nil)
		}
	}
}

// Editable returns a small module, and a function that makes one random edit of it, or none.
func Editable(tb testing.TB, seed uint64) (m *ir.Module, edit func()) {
	m = ir.NewModule()
	Check(tb, asm.Read(m, "sample.ll", sample, asm.Options{}))
	return m, editor{rand.New(rand.NewPCG(seed, 0)), m}.edit
}
