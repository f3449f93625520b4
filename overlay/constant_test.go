package overlay_test

import (
	"fmt"
	"math"
	"math/big"
	"slices"
	"strings"
	"testing"

	"github.com/sbstore/sbstore/internal/testutil/testenv"
	"github.com/sbstore/sbstore/overlay"
)

const globals = `
source_filename = "g.c"
target triple = "x86_64-unknown-linux-gnu"
%List = type { i32, ptr }
%Hidden = type opaque
$shared = comdat any

@a = global i32 1
@b = internal thread_local constant i32 2, section "s", align 4
@shared = linkonce_odr dso_local global i8 0, comdat
@extern = external global i32
@withA = global [2 x ptr] [ptr @a, ptr @b]
@withB = global [2 x ptr] [ptr @b, ptr @b]
@nested = global { ptr, i64 } { ptr getelementptr (i8, ptr @a, i64 4), i64 ptrtoint (ptr getelementptr (i8, ptr @a, i64 4) to i64) }
@onlyA = global [1 x ptr] [ptr @a]
@alias = alias i32, ptr @extern2
@extern2 = global i32 0
@ifunc = ifunc void (), ptr @f

define ptr @f() #0 gc "shadow-stack" {
entry:
  br label %next
next:
  ret ptr @a
}
declare ptr @g()
attributes #0 = { nounwind }
!named = !{!0}
!0 = !{ptr @a}
`

func (f fixture) global(name string) *overlay.Global { return f.v(name).(*overlay.Global) }

func TestModuleLookups(t *testing.T) {
	f := parse(t, globals)
	f.is(all(f.SourceFileName(), f.TargetTriple(), f.DataLayout() == ""), "g.c x86_64-unknown-linux-gnu true")
	f.is(all(f.Variable("b"), f.Alias("alias"), f.IFunc("ifunc"), f.Function("g")), "@b @alias @ifunc @g")
	f.is(all(f.Variable("alias") == nil, f.Function("a") == nil, f.Function("missing") == nil), "true true true")
	f.is(all(f.ExternalVariable("a"), f.ExternalVariable("b") == nil), "@a true")
	b := f.Variable("b")
	f.is(all(b.Linkage(), b.IsConstant(), b.IsThreadLocal(), b.Section(), b.Alignment(), b.ValueType(), b.Type(), b.Initializer()), "internal true true s 4 i32 ptr 2")
	f.is(all(f.Alias("alias").Aliasee(), f.IFunc("ifunc").Resolver(), f.Variable("extern").IsDeclaration(), f.Function("f").HasAttribute("nounwind")), "@extern2 @f true true")
	f.is(must(f.DeclareFunction("g", f.typ("ptr ()"))), f.Function("g"))
	f.reverted(func() { f.is(must(f.DeclareFunction("h", f.typ("{ i8 } (i32, ...)"))), "declare { i8 } @h(i32, ...)") })
}

func TestGlobalSettersAndTheirRevert(t *testing.T) {
	f := parse(t, globals)
	f.reverted(func() {
		a, b, shared, extern, function := f.global("@a"), f.global("@b"), f.global("@shared"), f.global("@extern"), f.Function("f")
		f.ok(a.SetAlignment(8), a.SetSection(`"q"`), a.SetExternallyInitialized(true), a.SetConstant(true), a.SetUnnamedAddr(overlay.GlobalUnnamedAddr),
			a.SetVisibility(overlay.HiddenVisibility), a.SetInitializer(f.i32(7)))
		f.is(a, `@a = hidden unnamed_addr externally_initialized constant i32 7, section "\22q\22", align 8`)
		f.is(all(a.Section(), a.Visibility(), a.UnnamedAddr(), a.IsExternallyInitialized()), `"q" hidden unnamed_addr true`)
		f.ok(b.SetSection(""), b.SetAlignment(0), b.SetUnnamedAddr(overlay.LocalUnnamedAddr), shared.SetInitializer(nil), extern.SetInitializer(f.i32(3)))
		f.is(b, "@b = internal thread_local local_unnamed_addr constant i32 2")
		f.is(shared, "@shared = external dso_local global i8")
		f.is(extern, "@extern = global i32 3")
		f.ok(f.Alias("alias").SetAliasee(a), f.Alias("alias").SetVisibility(overlay.ProtectedVisibility), f.IFunc("ifunc").SetResolver(function))
		f.is(f.Alias("alias"), "@alias = protected alias i32, ptr @a")
		f.ok(function.SetAlignment(32), function.SetSection("t"), function.SetUnnamedAddr(overlay.GlobalUnnamedAddr), function.SetVisibility(overlay.HiddenVisibility),
			f.Function("g").SetVisibility(overlay.HiddenVisibility))
		f.is(strings.Contains(function.String(), `define hidden ptr @f() unnamed_addr #0 section "t" align 32 gc "shadow-stack" {`), true)
		f.valid("22")
	})
	f.refused(overlay.ErrArgument, func() error { return f.global("@b").SetVisibility(overlay.HiddenVisibility) })
	f.refused(overlay.ErrType, func() error { return f.global("@a").SetInitializer(f.ConstBool(true)) })
	f.refused(overlay.ErrUnsupported, func() error { return f.Alias("alias").SetSection("s") })
}

func TestConstantKinds(t *testing.T) {
	f := parse(t, globals)
	for text, want := range map[string]string{
		"i8 1": "int ", "half 0xH3C00": "float ", "ptr null": "null ", "i8 undef": "undef ", "i8 poison": "poison ", "token none": "none ",
		`[2 x i8] c"hi"`: "data-array ", "[1 x float] [float 1.0]": "data-array ", "<2 x i16> <i16 1, i16 2>": "data-vector ",
		"[2 x ptr] [ptr @a, ptr null]": "array @a null", "<2 x i1> <i1 true, i1 undef>": "vector true undef",
		"%List { i32 1, ptr @a }": "struct 1 @a", "<{ i8, [1 x i8] }> <{ i8 1, [1 x i8] c\"a\" }>": `struct 1 c"a"`, "%List zeroinitializer": "zeroinitializer ",
		"ptr dso_local_equivalent @f": "dso_local_equivalent @f", "ptr no_cfi @f": "no_cfi @f", "ptr ptrauth (ptr @f, i32 1)": "ptrauth @f 1",
		"ptr getelementptr inbounds inrange(0, 4) ([2 x i8], ptr @a, i64 0, i64 1)": "expression @a 0 1",
		"i64 add (i64 ptrtoint (ptr @a to i64), i64 2)":                             "expression ptrtoint (ptr @a to i64) 2",
		"i8 select (i1 icmp eq (ptr @a, ptr null), i8 1, i8 2)":                     "expression icmp eq (ptr @a, ptr null) 1 2",
		"i8 extractvalue ({ i8 } { i8 1 }, 0)":                                      "expression { i8 1 }",
		"i8 novel (ptr @a)":                                                         "constant @a",
	} {
		c := f.constant(text)
		f.is(all(c.Kind(), spell(operands(c))), want)
	}
	address := must(f.ConstBlockAddress(f.b("next")))
	f.is(all(address.Kind(), spell(operands(address)), f.constant("i8 poison").IsUndef(), f.v("@f").Kind().IsConstant()), "blockaddress @f %next true true")
	f.refused(overlay.ErrUnsupported, func() error { return f.constant("[1 x ptr] [ptr @a]").SetOperand(0, f.v("@b")) })
	f.refused(overlay.ErrType, func() error { return second(f.ParseValue("[2 x i8] [i8 1]")) })
}

func TestEqualConstantsAreOne(t *testing.T) {
	f := parse(t, globals)
	i8, vector := f.IntType(8), f.VectorType(f.IntType(32), 2)
	for text, made := range map[string]overlay.Value{
		"i8 255": f.ConstInt(i8, -1), "i8 u0xFF": f.ConstInt(i8, 511), "i1 1": f.ConstBool(true), "i8 zeroinitializer": f.ConstZero(i8),
		"double 0x3FF8000000000000": f.ConstFloat(f.DoubleType(), 1.5), "half 1.0": f.ConstFloat(f.HalfType(), 1),
		"<2 x i32> splat (i32 3)": f.ConstInt(vector, 3), "<2 x i32> <i32 3, i32 3>": must(f.ConstSplat(vector, f.i32(3))),
		"<2 x i32> <i32 0, i32 0>": f.ConstZero(vector), "<2 x i32> <i32 poison, i32 poison>": f.ConstPoison(vector),
		"[2 x i8] [i8 104, i8 105]": f.ConstString("hi"), "token none": f.ConstTokenNone(),
		"%List { i32 1, ptr @a }":            must(f.ConstAggregate(f.typ("%List"), f.i32(1), f.v("@a"))),
		"ptr no_cfi @f":                      must(f.ConstNoCFI(f.v("@f"))),
		"ptr dso_local_equivalent @f":        must(f.ConstDSOLocalEquivalent(f.v("@f"))),
		"ptr ptrauth (ptr @f, i32 1, i64 2)": must(f.ConstPtrAuth(f.v("@f"), 1, 2, nil)),
		`ptr asm sideeffect "nop", ""`:       must(f.InlineAsm("nop", "", "sideeffect")),
	} {
		f.is(must(f.ParseValue(text)), made)
	}
	f.is(must(f.InlineAsm("nop", "")) == must(f.InlineAsm("nop", "", "alignstack")), false)
	f.is(f.ConstFloat(f.FloatType(), 0) == f.ConstFloat(f.FloatType(), math.Copysign(0, -1)), false)
}

func TestConstantReaders(t *testing.T) {
	f := parse(t, globals)
	wide := new(big.Int).Lsh(big.NewInt(1), 100)
	f.is(f.ConstBigInt(f.IntType(128), wide).BigInt(), wide.String())
	f.is(append(all(f.i32(-1).Uint64()), all(f.ConstBigInt(f.IntType(128), wide).Int64())...), "4294967295 true 0 false")
	f.is(all(f.i32(1).IsOne(), f.i32(-1).IsAllOnes(), f.i32(-1).IsNegative(), f.i32(0).IsZero(), f.constant("<2 x i8> splat (i8 1)").IsOne()), "true true true true true")
	f.is(append(all(f.ConstString("a\x00").CString()), all(f.ConstString("a\x00b").CString())...), "a true  false")
	f.is(all(f.ConstString("ab").Element(1), f.constant("%List undef").Element(1), f.constant("%List zeroinitializer").Element(1), f.i32(0).Element(0)), "98 undef null <nil>")
	f.is(all(f.constant("<2 x i8> <i8 1, i8 2>").SplatValue(), f.ConstInt(f.ScalableVectorType(f.IntType(8), 2), 5).SplatValue()), "<nil> 5")
}

// LLVM rounds the same doubles to each type.
func TestFloatsAreSpelledAsLLVMDoes(t *testing.T) {
	f := parse(t, "")
	var program, want strings.Builder
	for name := range strings.FieldsSeq("half bfloat float x86_fp80 fp128 ppc_fp128") {
		for _, x := range []float64{0, math.Copysign(0, -1), 1, -0.1, 1e-7, 65519, 65520, 2049, 1e300, 5e-324, math.Inf(-1), math.NaN()} {
			typ, cast := f.typ(name), "fpext"
			if typ.Bits() < 64 {
				cast = "fptrunc"
			}
			c := f.ConstFloat(typ, x)
			fmt.Fprintf(&program, "%%v%d = %s %s to %s\ncall void (...) @see(%[4]s %%v%[1]d)\n", program.Len(), cast, f.ConstFloat(f.DoubleType(), x), typ)
			fmt.Fprintf(&want, "  call void (...) @see(%s)\n", c)
			if back, exact := c.Float64(); !exact || f.ConstFloat(typ, back) != c || c.IsNaN() != math.IsNaN(x) || c.IsNegative() != math.Signbit(x) {
				t.Errorf("%s reads back as %g", c, back)
			}
		}
	}
	got := testenv.Run(t, "declare void @see(...)\ndefine void @f() {\n"+program.String()+"ret void\n}", "opt-22", "-S", "-passes=instsimplify")
	for line := range strings.Lines(want.String()) {
		if !strings.Contains(got, line) {
			t.Errorf("LLVM has no%s", line)
		}
	}
}

func TestUsesInsideConstants(t *testing.T) {
	f := parse(t, globals)
	a, gep := f.v("@a"), f.constant("ptr getelementptr (i8, ptr @a, i64 4)")
	f.constant("[3 x ptr] [ptr @a, ptr @a, ptr @a]") // nothing uses it
	for use := range a.Uses() {
		f.is(use.Get(), a)
	}
	f.is(slices.Collect(a.Users())[1:], "[ptr @a] [ptr @a, ptr @b] getelementptr (i8, ptr @a, i64 4)")
	f.is(gep.NumUses(), 2)
	f.reverted(func() {
		f.ok(gep.ReplaceAllUsesWith(f.v("@b")))
		f.is(f.global("@nested").Initializer().Ident(), "{ ptr @b, i64 ptrtoint (ptr @b to i64) }")
	})
	f.reverted(func() {
		f.ok(a.ReplaceUsesWithIf(f.v("@b"), func(u overlay.Use) bool { return u.User() == gep }))
		f.is(all(a.NumUses(), strings.Contains(f.global("@nested").String(), "@a")), "3 false")
	})
}

func TestReplacingAGlobalMergesEqualConstants(t *testing.T) {
	f := parse(t, globals)
	a, old, existing := f.v("@a"), f.global("@withA").Initializer(), f.global("@withB").Initializer()
	f.reverted(func() {
		f.ok(a.ReplaceAllUsesWith(f.v("@b")))
		f.is(f.global("@withA").Initializer(), existing)
		f.is(f.global("@onlyA").Initializer(), f.constant("[1 x ptr] [ptr @b]"))
		f.is(all(old, old.NumUses(), existing.NumUses(), a.NumUses(), strings.Count(f.String(), "@a ")), "[ptr @a, ptr @b] 0 2 0 1")
		f.valid("22")
	})
	f.reverted(func() {
		f.ok(a.ReplaceAllUsesWith(f.ConstZero(a.Type())))
		f.is(all(f.global("@onlyA").Initializer(), strings.Contains(f.String(), "!0 = !{ptr null}")), "zeroinitializer true")
		f.valid("22")
	})
	local := must(overlay.Before(f.end("next")).CreateAlloca(f.IntType(8), nil))
	f.refused(overlay.ErrForeign, func() error { return a.ReplaceAllUsesWith(local) })
}

func TestSpellingsOfAConstantShareTheirUses(t *testing.T) {
	f := parse(t, `
@a = global i8 0
@b = global i8 0
@x = global { ptr, <2 x i8> } { ptr @a, <2 x i8> splat (i8 -1) }
@y = global { ptr, <2 x i8> } { ptr @a, <2 x i8> <i8 255, i8 -1> }
@z = global { ptr, <2 x i8> } { ptr @b, <2 x i8> splat (i8 -1) }`)
	shared := f.global("@x").Initializer()
	f.is(f.global("@y").Initializer(), shared)
	f.is(all(spell(slices.Collect(shared.Users())), f.v("@a").NumUses()), "@y @x 1")
	for _, replace := range []func() error{
		func() error { return f.v("@a").ReplaceAllUsesWith(f.v("@b")) },
		func() error { return shared.ReplaceAllUsesWith(f.global("@z").Initializer()) },
	} {
		f.reverted(func() {
			f.ok(replace())
			f.is(slices.Collect(f.global("@z").Initializer().Users()), "@z @y @x")
		})
	}
}

func TestTypes(t *testing.T) {
	f := parse(t, globals)
	i8, list := f.IntType(8), f.typ("%List")
	f.is(f.typ("{i8,[2 x<4 x i8>]}"), f.StructType([]*overlay.Type{i8, f.ArrayType(f.VectorType(i8, 4), 2)}, false))
	f.is(f.typ("void(i8,...)"), f.FunctionType(f.VoidType(), []*overlay.Type{i8}, true))
	f.is(f.typ("ptr addrspace(3)"), f.PointerType(i8, 3))
	f.is(all(list.Name(), list.Len(), list.Fields(), list.Alignment(), f.typ("%Hidden").IsOpaque(), f.typ("%Hidden").IsSized()), "List 2 [i32 ptr] 8 true false")
	f.is(slices.Concat(all(list.Size()), all(f.typ("<{ i8, i32 }>").Size()), all(f.typ("<3 x i32>").Size()), all(f.typ("<vscale x 1 x i8>").Size())), "16 true 5 true 16 true 0 false")
	f.is(all(f.IntType(0) == nil, f.VectorType(list, 2) == nil, f.ArrayType(f.VoidType(), 1) == nil), "true true true")

	typed := parse(t, "%L = type { %L* }\n@g = addrspace(1) global %L zeroinitializer\ndeclare i8 @f(%L)")
	f.is(all(typed.v("@g").Type(), typed.v("@f").Type(), typed.typ("%L").Fields()[0].Elem(), typed.PointerType(nil, 0)), "%L addrspace(1)* i8 (%L)* %L i8*")
}
