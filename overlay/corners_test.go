package overlay_test

import (
	"strings"
	"testing"

	"github.com/sbstore/sbstore/internal/testutil/overlaytest"
	"github.com/sbstore/sbstore/overlay"
)

func TestAnAliasWhoseTextHasNoPointerType(t *testing.T) {
	f := parse(t, `
@v = addrspace(1) global [2 x i32] zeroinitializer
@w = addrspace(1) global i32 0
@a = alias i32, getelementptr inbounds (i8, ptr addrspace(1) @v, i64 4)
define i32 @f() {
  %x = load i32, ptr addrspace(1) @a
  ret i32 %x
}`)
	a := f.Alias("a")
	f.is(all(a.Type(), a.AddressSpace(), a.Aliasee().Type()), "ptr addrspace(1) 1 ptr addrspace(1)")
	f.valid("22")
	f.refused(overlay.ErrType, func() error { return a.SetAliasee(f.Function("f")) })
	for _, edit := range []func(overlay.Value) error{a.SetAliasee, a.Aliasee().ReplaceAllUsesWith} {
		f.reverted(func() {
			f.ok(edit(f.v("@w")))
			f.is(a, "@a = alias i32, ptr addrspace(1) @w")
			f.valid("22")
		})
	}

	f = parse(t, "@v = global i64 0\n@w = global i32 0\n@a = alias i32, bitcast (i64* @v to i32*)")
	f.ok(f.Alias("a").SetAliasee(f.v("@w")))
	f.valid("14")
}

func TestAFailedConstantIsNotTakenForNone(t *testing.T) {
	f := parse(t, "@g = global i32 1\ndefine void @f() {\nentry:\n  ret void\n}")
	failed, at := f.ConstInt(f.FloatType(), 1), overlay.Before(f.end("entry"))
	for _, call := range []func() error{
		func() error { return f.Variable("g").SetInitializer(failed) },
		func() error { return second(at.CreateAlloca(f.IntType(8), failed)) },
		func() error { return second(at.CreateRet(failed)) },
		func() error { return second(at.CreateCleanupPad(failed)) },
		func() error { return second(f.ConstPtrAuth(f.v("@g"), 0, 0, failed)) },
	} {
		f.refused(overlay.ErrArgument, call)
	}
}

func TestANilFunctionIsAnError(t *testing.T) {
	f := parse(t, overlaytest.Sample)
	f.refused(overlay.ErrArgument, func() error { return f.Update("", nil) })
	f.refused(overlay.ErrArgument, func() error { return f.i("extra").RemoveIncomingIf(nil) })
	f.refused(overlay.ErrArgument, func() error { return f.i("extra").ReplaceUsesWithIf(f.v("n"), nil) })
}

func TestGlobalSettersKeepTheModuleValid(t *testing.T) {
	f := parse(t, "%hidden = type opaque\n@common = common global i32 0\n@imported = external dllimport global i32")
	f.refused(overlay.ErrArgument, func() error { return f.Variable("common").SetConstant(true) })
	f.refused(overlay.ErrArgument, func() error { return f.Variable("imported").SetVisibility(overlay.HiddenVisibility) })
	f.is(f.ConstZero(f.typ("%hidden")) == nil, true)
	f.ok(f.Variable("imported").SetInitializer(f.i32(1)))
	f.valid("22")
}

func TestCornersOfInstructions(t *testing.T) {
	f := parse(t, `
declare i32 @pure() nounwind willreturn memory(none)
declare void @nothing()
define void @f(<vscale x 1 x i64> %v, ptr addrspace(1) %p, ptr %q, float %x) {
  %bundled = call i32 @pure() [ "deopt"() ], !range !{i32 0, i32 2}
  %splat = shufflevector <vscale x 1 x i64> %v, <vscale x 1 x i64> poison, <vscale x 1 x i32> zeroinitializer
  %cast = addrspacecast ptr addrspace(1) %p to ptr
  %product = fmul reassoc float %x, %x
  %sum = fadd reassoc float %x, %x
  ret void
}`)
	mask, call, at := f.i("splat").ShuffleMask(), f.i("bundled"), overlay.Before(f.i("cast"))
	f.is(all(mask.IsZeroSplat(), mask.IsSingleSource(), mask.IsIdentity()), "true true false")
	f.is(all(f.i("cast").PointerOperand(), f.i("cast").AddressSpace()), "%p 1")
	f.is(all(f.i("product").IsAssociative(), f.i("sum").IsAssociative()), "true false")
	f.is(all(call.MayReadFromMemory(), call.HasMetadataOtherThanDebugLoc(), f.i("cast").HasMetadataOtherThanDebugLoc()), "true true false")
	f.refused(overlay.ErrType, func() error { return second(at.CreateCmp(overlay.ICmpEQ, f.v("q"), must(f.InlineAsm("", "")))) })
	f.refused(overlay.ErrType, func() error {
		return second(at.CreateStore(f.v("v"), f.v("q"), overlay.Access{Ordering: overlay.Release}))
	})
	f.ok(call.SetCalledFunction(f.Function("nothing")))
	f.valid("22")
}

func TestDebugRecordsStayWhenWhatFollowsLeaves(t *testing.T) {
	f := parse(t, overlaytest.Sample)
	step, latch := f.i("step"), f.b("latch")
	for _, edit := range []func() error{
		func() error { return step.MoveBefore(f.end("loop")) },
		func() error { return second(latch.SplitBefore(step, "")) },
	} {
		f.reverted(func() {
			f.ok(edit())
			f.is(strings.Contains(latch.String(), "#dbg_value"), true)
			f.valid("22")
		})
	}
}
