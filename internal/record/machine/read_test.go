package machine

import (
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/sbstore/sbstore/events"
	"github.com/sbstore/sbstore/internal/ir"
	"github.com/sbstore/sbstore/internal/ir/asm"
	"github.com/sbstore/sbstore/internal/ir/reconcile"
)

// fixture is a machine function of one block, and what its instructions may name.
type fixture struct {
	Reader
	block      *ir.Node
	references []Reference
}

func newFixture() *fixture {
	m := ir.NewModule()
	f := &fixture{Reader: Reader{Module: m}}
	function := m.Create(m.Reserve(events.Values), events.Function, m.Root(), nil, f.Read(&Printed{Class: events.Function, Name: []byte("f")}))
	f.block = m.Create(m.Reserve(events.Values), events.Block, function, nil, f.Read(&Printed{Class: events.Block, Name: []byte("bb.0")}))
	global := m.Create(m.Reserve(events.Values), events.Variable, m.Root(), nil, ir.Content{Name: "a b", Shape: m.Shape("")})
	f.references = []Reference{{[]byte("%bb.0"), f.block}, {[]byte(`@"a b"`), global}, {[]byte("!7"), m.Ref(events.MetadataNodes.ID(7))}}
	return f
}

// set makes n, or a new instruction if that is nil, read as the text.
func (f *fixture) set(t *testing.T, n *ir.Node, text string) *ir.Node {
	t.Helper()
	plan := reconcile.New(f.Module)
	if n == nil {
		n = f.Module.Reserve(events.Values)
		plan.Place(n, f.block, nil)
	}
	f.Want(plan, n, &Printed{Class: events.Instruction, Text: []byte(text), References: f.references})
	if err := plan.Apply(); err != nil {
		t.Fatalf("%q: %v", text, err)
	}
	return n
}

func (f *fixture) print(n *ir.Node) string {
	return string(asm.NewPrinter(f.Module).AppendNode(nil, n))
}

var instructions = []struct{ text, opcode, operands string }{
	{`%1:gr64 = nuw nsw SHL64ri killed %2:gr64(tied-def 0), -3, implicit-def dead $eflags`, "SHL64ri", "reg reg imm reg"},
	{`%3:_(<4 x s32>) = G_FCONSTANT double 1.5e+00`, "G_FCONSTANT", "reg imm"},
	{`undef %4.sub_32:gpr64 = t2MOVi target-flags(arm-hi16) @"a b" + 4, &memcpy, <regmask $bh $bl>`, "t2MOVi", "reg variable imm sym sym"},
	{`JMP_1 %bb.0, debug-location !7; a.c:2:3 @[ a.c:9 ]`, "JMP_1", "block"},
	{`frame-destroy RET debug-location !7; a.c:0`, "RET", ""},
	{`MOV32mr %stack.0.x, $eax :: (store (s32) into @"a b", !tbaa !7), (load (s8) from %ir."x;)")`, "MOV32mr", "sym reg mem mem"},
	{`DBG_VALUE $noreg, !"x", !DIExpression(DW_OP_LLVM_arg, 0), debug-location !7; a.c:0 line no:9`, "DBG_VALUE", "reg sym sym"},
}

func TestOperandsComeOutOfTheShape(t *testing.T) {
	f := newFixture()
	for _, c := range instructions {
		n := f.set(t, nil, c.text)
		var kinds []string
		for _, operand := range n.AppendOperands(nil) {
			if operand.Class() == events.Constant {
				kinds = append(kinds, operand.Shape().Type())
			} else {
				kinds = append(kinds, operand.Class().String())
			}
		}
		if got := strings.Join(kinds, " "); got != c.operands || n.Shape().Opcode() != c.opcode || f.print(n) != c.text {
			t.Errorf("%s\nhas opcode %q and operands %q, and prints as\n%s", c.text, n.Shape().Opcode(), got, f.print(n))
		}
	}
}

func TestAnyTextPrintsBack(t *testing.T) {
	f, random := newFixture(), rand.New(rand.NewPCG(1, 2))
	piece := func() string {
		text := strings.Replace(instructions[random.IntN(len(instructions))].text, "debug-location", "", 1)
		start := random.IntN(len(text))
		return text[start : start+random.IntN(len(text)-start+1)]
	}
	for range 5000 {
		text := piece() + piece() + piece()
		if got := f.print(f.set(t, nil, text)); got != text {
			t.Fatalf("%q prints as %q", text, got)
		}
	}
	if got := f.print(f.set(t, nil, "LEA %stack.0.\x01x")); got != `LEA %stack.0.\01x` {
		t.Errorf("a control byte prints as %q", got)
	}
}

func TestAChangeToAnInstructionIsOneEvent(t *testing.T) {
	f := newFixture()
	n := f.set(t, nil, "%1:gr32 = ADD32rr %1:gr32, %2:gr32")
	f.Module.SetLogging(true)
	for _, c := range []struct {
		text string
		want []events.Kind
	}{
		{"%1:gr32 = ADD32rr %1:gr32, %2:gr32", nil},
		{"%1:gr32 = ADD32rr %1:gr32, %3:gr32", []events.Kind{events.UseSet}},
		{"%1:gr32 = ADD32rr %1:gr32, killed %3:gr32", []events.Kind{events.Reshape}},
		{"$eax = ADD32rr $eax, killed $ecx", []events.Kind{events.Reshape}},
		{"$eax = ADD32rr $eax, killed $ecx, debug-location !7; a.c:1", []events.Kind{events.Attach}},
	} {
		f.Module.ClearLog()
		f.set(t, n, c.text)
		var got []events.Kind
		for _, e := range f.Module.Logged() {
			got = append(got, e.Kind)
		}
		if !slices.Equal(got, c.want) || f.print(n) != c.text {
			t.Errorf("%s: made %v, want %v; prints as %s", c.text, got, c.want, f.print(n))
		}
	}
}
