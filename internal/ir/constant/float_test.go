package constant_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"testing"

	"github.com/sbstore/sbstore/internal/ir"
	"github.com/sbstore/sbstore/internal/ir/constant"
	"github.com/sbstore/sbstore/internal/ir/types"
)

func TestEverySpellingOfAFloatHasOneCanonicalForm(t *testing.T) {
	m := ir.NewModule()
	table := constant.NewTable(types.NewTable(m))
	for _, c := range [][3]string{
		{"float", "f0x3F490FDB", "0x3FE921FB60000000"},
		{"float", "1.000000e-01", "0x3FB99999A0000000"},
		{"float", "+qnan", "0x7FF8000000000000"},
		{"float", "+snan(0x200000)", "0x7FF4000000000000"},
		{"float", "f0x7FA00000", "0x7FF4000000000000"},
		{"float", "0x7FF4000000000000", "0x7FF4000000000000"},
		{"float", "-0x1.8p1", "-3.000000e+00"},
		{"double", "f0x400921FB54442D18", "0x400921FB54442D18"},
		{"double", "-nan(0x2A)", "0xFFF800000000002A"},
		{"double", "-inf", "0xFFF0000000000000"},
		{"double", "-0.0", "-0.000000e+00"},
		{"half", "f0x3C00", "0xH3C00"},
		{"half", "6.550400e+04", "0xH7BFF"},
		{"half", "5.960460e-08", "0xH0001"},
		{"bfloat", "-qnan", "0xRFFC0"},
		{"x86_fp80", "+inf", "0xK7FFF8000000000000000"},
		{"x86_fp80", "1.000000e-01", "0xK3FFBCCCCCCCCCCCCCCCD"},
		{"fp128", "1.000000e-01", "0xL999999999999999A3FFB999999999999"},
		{"fp128", "f0x3FFF0000000000000000000000000001", "0xL00000000000000013FFF000000000000"},
		{"ppc_fp128", "1.000000e+00", "0xM3FF00000000000000000000000000000"},
		{"ppc_fp128", "f0x3C900000000000003FF0000000000000", "0xM3FF00000000000003C90000000000000"},
	} {
		n := m.Constant(c[0], c[1])
		if got := table.Canonical(n).Shape().Text(); got != c[2] || !table.WellTyped(n) {
			t.Errorf("%s %s: got %s, want %s; well typed: %t", c[0], c[1], got, c[2], table.WellTyped(n))
		}
	}
	for _, c := range [][2]string{{"double", "f0x3F490FDB"}, {"i32", "f0x3F490FDB"}, {"i64", "+inf"}, {"ptr", "-qnan"}} {
		if table.WellTyped(m.Constant(c[0], c[1])) {
			t.Errorf("%s %s passes for well typed", c[0], c[1])
		}
	}
}

func TestFloatsRoundAsTheHardwareDoes(t *testing.T) {
	m := ir.NewModule()
	typeTable := types.NewTable(m)
	table, random := constant.NewTable(typeTable), rand.New(rand.NewPCG(1, 2))
	for range 2000 {
		value := math.Ldexp(float64(random.Int32()-1<<30), random.IntN(320)-200)
		rounded := table.Float(typeTable.Parse("float"), value)
		bits := m.Constant("float", fmt.Sprintf("f0x%08X", math.Float32bits(float32(value))))
		if got, _, _ := table.FloatValue(rounded); got != float64(float32(value)) || table.Canonical(bits) != rounded {
			t.Fatalf("%g became %s, and its bits %s", value, rounded.Shape().Text(), table.Canonical(bits).Shape().Text())
		}
	}
}
