package types_test

import (
	"fmt"
	"math/rand/v2"
	"regexp"
	"strings"
	"testing"

	"github.com/sbstore/sbstore/internal/ir"
	"github.com/sbstore/sbstore/internal/ir/asm"
	"github.com/sbstore/sbstore/internal/ir/types"
	"github.com/sbstore/sbstore/internal/testutil/testenv"
)

var dataLayouts = []string{
	"",
	"e-m:e-p270:32:32-p271:32:32-p272:64:64-i64:64-i128:128-f80:128-n8:16:32:64-S128",
	"e-m:e-p:32:32-Fi8-i64:64-v128:64:128-a:0:32-n32-S64",
	"E-p:16:16-i32:16-i64:16-f32:16-f64:16-a:8-n8:16",
}

func newTable(t *testing.T, dataLayout string) *types.Table {
	t.Helper()
	m := ir.NewModule()
	if err := asm.Read(m, "test", header(dataLayout), asm.Options{}); err != nil {
		t.Fatal(err)
	}
	return types.NewTable(m)
}

func header(dataLayout string) string {
	return fmt.Sprintf("target datalayout = %q\n%%list = type { i8, ptr }\n", dataLayout)
}

func randomScalar(t *types.Table, random *rand.Rand) *types.Type {
	switch random.IntN(3) {
	case 0:
		return t.Int(1 + random.IntN(130))
	case 1:
		return t.Pointer(nil, []int{0, 1, 270}[random.IntN(3)])
	}
	return t.Parse([]string{"half", "float", "double", "fp128", "x86_fp80"}[random.IntN(5)])
}

// randomType returns a type of a fixed size.
func randomType(t *types.Table, random *rand.Rand, depth int) *types.Type {
	switch kind := random.IntN(6); {
	case depth == 0 || kind == 0:
		return randomScalar(t, random)
	case kind == 1:
		return t.Vector(randomScalar(t, random), 1+random.IntN(9), false)
	case kind == 2:
		return t.Array(randomType(t, random, depth-1), random.IntN(5))
	case kind == 3:
		return t.Parse("%list")
	}
	fields := make([]*types.Type, random.IntN(5))
	for i := range fields {
		fields[i] = randomType(t, random, depth-1)
	}
	return t.Struct(fields, random.IntN(4) == 0)
}

func TestATypeIsReadBackFromItsText(t *testing.T) {
	random, table := rand.New(rand.NewPCG(1, 0)), newTable(t, "")
	for range 2000 {
		typ := randomType(table, random, 3)
		if random.IntN(4) == 0 {
			typ = table.Function(typ, []*types.Type{randomType(table, random, 1)}, random.IntN(2) == 0)
		}
		if got := table.Parse(strings.ReplaceAll(typ.Text, " ", "  ") + " "); got != typ {
			t.Fatalf("%s was read as %s", typ, got)
		}
		if got := table.Parse(typ.Text + " ]"); got != nil {
			t.Fatalf("%s with a stray bracket was read as %s", typ, got)
		}
	}
}

func TestFieldsAreAlignedAndDoNotOverlap(t *testing.T) {
	random := rand.New(rand.NewPCG(2, 0))
	for _, dataLayout := range dataLayouts {
		table := newTable(t, dataLayout)
		for range 1000 {
			typ, end := randomType(table, random, 3), uint64(0)
			for i, field := range typ.Fields() {
				if offset := typ.Offset(i); offset < end || !typ.Packed && offset%field.Align() != 0 {
					t.Fatalf("%q: field %d of %s is at %d", dataLayout, i, typ, offset)
				}
				size, _ := field.AllocSize()
				end = typ.Offset(i) + size
			}
			if size, ok := typ.AllocSize(); !ok || size < max(end, typ.StoreSize()) || size%typ.Align() != 0 {
				t.Fatalf("%q: %s has size %d and alignment %d", dataLayout, typ, size, typ.Align())
			}
		}
	}
}

// LLVM folds an address past one element to the size, and gives a bare load the alignment.
func TestSizesAndAlignmentsAreLLVMs(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 0))
	for _, dataLayout := range dataLayouts {
		table, text := newTable(t, dataLayout), header(dataLayout)
		var list []*types.Type
		for i := range 200 {
			list = append(list, randomType(table, random, 2))
			text += fmt.Sprintf(`define i64 @f%d(ptr %%p) {
				load volatile %s, ptr %%p
				%%end = getelementptr %[2]s, ptr null, i32 1
				%%size = ptrtoint ptr %%end to i64
				ret i64 %%size
			}
			`, i, list[i])
		}
		out := testenv.Run(t, text, "opt-22", "-S", "-passes=instsimplify")
		found := regexp.MustCompile(`align (\d+)\s+ret i64 (\d+)`).FindAllStringSubmatch(out, -1)
		if len(found) != len(list) {
			t.Fatalf("LLVM folded %d of %d:\n%s", len(found), len(list), out)
		}
		for i, typ := range list {
			size, _ := typ.AllocSize()
			if got, want := fmt.Sprint(typ.Align(), size), found[i][1]+" "+found[i][2]; got != want {
				t.Errorf("%q: %s has alignment and size %s, and in LLVM %s", dataLayout, typ, got, want)
			}
		}
	}
}
