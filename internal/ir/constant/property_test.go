package constant

import (
	"fmt"
	"math"
	"math/big"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/sbstore/sbstore/internal/ir"
	"github.com/sbstore/sbstore/internal/ir/opcodes"
	"github.com/sbstore/sbstore/internal/ir/types"
	"github.com/sbstore/sbstore/internal/testutil/testenv"
)

type generator struct {
	*rand.Rand
	*Table
	module *ir.Module
	types  *types.Table
}

func newGenerator() generator {
	m := ir.NewModule()
	known := types.NewTable(m)
	return generator{rand.New(rand.NewPCG(3, 4)), NewTable(known), m, known}
}

// integer is often at a boundary.
func (g generator) integer(typ *types.Type) *ir.Node {
	value := big.NewInt(g.Int64N(7) - 3)
	switch g.IntN(3) {
	case 0:
		value.Add(value, powerOfTwo(typ.Bits-1))
	case 1:
		value.Mul(big.NewInt(g.Rand.Int64()), big.NewInt(g.Rand.Int64()))
	}
	return g.Table.Int(typ, value)
}

func (g generator) integerType() *types.Type {
	return g.types.Int([]int{2, 7, 8, 32, 64, 100}[g.IntN(6)])
}

func TestEqualIntegersHaveOneSpelling(t *testing.T) {
	g := newGenerator()
	for range 500 {
		typ := g.integerType()
		n := g.integer(typ)
		value, _ := g.IntValue(n)
		unsigned := g.module.Constant(n.Shape().Type(), Unsigned(value, typ.Bits).String())
		if g.Canonical(unsigned) != n || g.Canonical(n) != n || Signed(value, typ.Bits).Cmp(value) != 0 || g.IsZero(n) != (value.Sign() == 0) {
			t.Fatalf("%s %s is spelled in two ways, or misread", n.Shape().Type(), n.Shape().Text())
		}
	}
}

func TestAggregatesAndFloatsGiveBackWhatWentIn(t *testing.T) {
	g := newGenerator()
	for range 300 {
		element := g.integerType()
		members := make([]*ir.Node, 1+g.IntN(4))
		for i := range members {
			members[i] = []*ir.Node{g.Zero(element), g.integer(element)}[g.IntN(2)]
		}
		form := []string{"[%d x i%d]", "<%d x i%d>"}[g.IntN(2)]
		whole := g.Aggregate(g.types.Parse(fmt.Sprintf(form, len(members), element.Bits)), members)
		for i, member := range members {
			if g.Element(whole, i) != member || !g.WellTyped(whole) {
				t.Fatalf("member %d of %s %s", i, whole.Shape().Type(), whole.Shape().Text())
			}
		}
		value := math.Float64frombits(g.Uint64())
		if got, exact, _ := g.FloatValue(g.Float(g.types.Parse("double"), value)); !math.IsNaN(value) && (got != value || !exact) {
			t.Fatalf("%g comes back as %g", value, got)
		}
	}
}

// A fold may decline. What it does give must be what LLVM gives.
func TestFoldsAgreeWithOpt(t *testing.T) {
	g := newGenerator()
	names := strings.Fields("add sub mul udiv sdiv urem srem shl lshr ashr and or xor")
	var module strings.Builder
	var folded []string
	for range testenv.Share(1500, 50000) {
		typ, opcode := g.integerType(), names[g.IntN(len(names))]
		x, y := g.integer(typ), g.integer(typ)
		if result := g.FoldBinary(opcode, opcodes.Flags(0), x, y); result != nil {
			fmt.Fprintf(&module, "define i%d @f%d() {\n %%r = %s i%[1]d %[4]s, %s\n ret i%[1]d %%r\n}\n", typ.Bits, len(folded), opcode, x.Shape().Text(), y.Shape().Text())
			folded = append(folded, fmt.Sprintf("  ret i%d %s\n", typ.Bits, result.Shape().Text()))
		}
	}
	at := 0
	for line := range strings.Lines(testenv.Run(t, module.String(), "opt-22", "-S", "-passes=instsimplify")) {
		if strings.HasPrefix(line, "  ret ") {
			if line != folded[at] {
				t.Errorf("f%d: opt gives %q, and the fold %q", at, line, folded[at])
			}
			at++
		}
	}
	if at != len(folded) || at < 1000 {
		t.Errorf("%d of %d folds were compared", at, len(folded))
	}
}
