package overlay_test

import (
	"errors"
	"fmt"
	"slices"
	"testing"

	"github.com/sbstore/sbstore/overlay"
)

const classes = `
target datalayout = "e-i64:64-p1:32:32"
%S = type { i8, i64, [4 x i16] }

declare i32 @personality(...)
declare i32 @two(i32, i32)
declare i32 @pure(i32, i32) nounwind willreturn memory(none)
declare void @variadic(i32, ...)
declare void @llvm.memset.p0.i64(ptr, i8, i64, i1)
declare <2 x i32> @llvm.smax.v2i32(<2 x i32>, <2 x i32>)

define void @f(i32 %a, i32 %b, float %x, ptr %p, i1 %c, <2 x i32> %v, <2 x i32> %w) personality ptr @personality {
entry:
  %add = add nuw i32 %a, %b
  %or = or i32 %a, %b
  %div = sdiv i32 %a, %b
  %fadd = fadd nnan float %x, %x
  %zext = zext i32 %a to i64
  %far = addrspacecast ptr %p to ptr addrspace(1)
  %icmp = icmp ult i32 %a, %b
  %fcmp = fcmp fast ult float %x, 0.0
  %select = select i1 %c, i32 %a, i32 %b
  %slot = alloca %S
  %many = alloca i16, i32 %a, align 2
  %load = load i64, ptr addrspace(1) %far
  %gep = getelementptr inbounds %S, ptr %p, i64 -1, i32 2, i64 3
  %rmw = atomicrmw add ptr %p, i32 %a monotonic
  %cas = cmpxchg ptr %p, i32 %a, i32 %b release acquire, align 4
  fence acquire
  %insert = insertvalue { i32, [2 x float] } undef, float %x, 1, 0
  %element = extractelement <2 x i32> %v, i32 %a
  %shuffle = shufflevector <2 x i32> %v, <2 x i32> %w, <2 x i32> <i32 0, i32 3>
  %call = tail call noundef i32 @two(i32 noundef %a, i32 %b) nounwind [ "tag"(float %x) ]
  %pure = call i32 @pure(i32 %a, i32 %b)
  %indirect = call i32 %p()
  %max = call <2 x i32> @llvm.smax.v2i32(<2 x i32> %v, <2 x i32> %w)
  call void @llvm.memset.p0.i64(ptr %p, i8 0, i64 8, i1 true)
  br i1 %c, label %cases, label %throws, !prof !0
cases:
  switch i32 %a, label %join [ i32 1, label %one  i32 2, label %two  i32 3, label %three ], !prof !1
one:
  br label %join
two:
  br label %join
three:
  callbr void asm "", "!i"() to label %one [label %two]
join:
  %phi = phi i32 [ %a, %cases ], [ 1, %one ], [ 2, %two ]
  ret void
throws:
  %invoke = invoke i32 @two(i32 %a, i32 %b) to label %one unwind label %pad
pad:
  %landing = landingpad { ptr, i32 } catch ptr @two filter [1 x ptr] [ptr @two]
  resume { ptr, i32 } %landing
dispatch:
  %switch = catchswitch within none [label %handler] unwind label %cleanup
handler:
  %catch = catchpad within %switch [i32 %a, ptr %p]
  catchret from %catch to label %one
cleanup:
  %clean = cleanuppad within none []
  cleanupret from %clean unwind to caller
}
!0 = !{!"branch_weights", i32 1, i32 9}
!1 = !{!"branch_weights", i32 1, i32 2, i32 3, i32 4}
`

func operands(u overlay.User) (list []overlay.Value) {
	for _, v := range u.Operands() {
		list = append(list, v)
	}
	return list
}

func TestOperandsAreInLLVMsOrder(t *testing.T) {
	f := parse(t, classes)
	for i, want := range map[*overlay.Instruction]string{
		f.end("entry"): "%c %throws %cases", f.end("cases"): "%a %join %one %two %three", f.i("phi"): "%a 1 2",
		f.i("call"): "%a %b %x @two", f.i("invoke"): "%a %b %one %pad @two", f.end("three"): `%one %two asm "", "!i"`,
		f.i("shuffle"): "%v %w", f.i("slot"): "1", f.i("insert"): "undef %x", f.i("landing"): "@two [ptr @two]",
		f.i("switch"): "none %cleanup %handler", f.i("catch"): "%a %p %switch", f.end("handler"): "%catch %one", f.end("cleanup"): "%clean",
	} {
		f.is(operands(i), want)
	}
	f.is(f.b("cases").NumUses(), 1) // the phi's mention is not a use
}

func TestGetters(t *testing.T) {
	f := parse(t, classes)
	i := f.i
	memset, fence, cases := f.end("entry").Prev(), i("cas").Next(), f.end("cases")
	for want, got := range map[string][]any{
		"true true false true true":   all(i("add").IsAssociative(), i("add").IsCommutative(), i("add").IsIdempotent(), i("or").IsIdempotent(), i("div").IsIntDivRem()),
		"false true true false true":  all(i("fadd").IsAssociative(), i("fadd").IsFPMathOp(), i("add").IsOverflowingOp(), i("icmp").IsCommutative(), i("max").IsCommutative()),
		"i32 i64 0 1":                 all(i("zext").SourceType(), i("zext").Type(), i("far").SourceType().AddressSpace(), i("far").Type().AddressSpace()),
		"true true fast":              all(i("icmp").Predicate() == overlay.ICmpULT, i("fcmp").Predicate() == overlay.FCmpULT, i("fcmp").Flags()),
		"%c %a %b":                    all(i("select").Condition(), i("select").TrueValue(), i("select").FalseValue()),
		"%S 8 true false false true":  all(i("slot").AllocatedType(), i("slot").Alignment(), i("slot").IsStaticAlloca(), i("slot").IsArrayAllocation(), i("many").IsStaticAlloca(), i("many").IsArrayAllocation()),
		"24 true 0 false":             append(all(i("slot").AllocationSize()), all(i("many").AllocationSize())...),
		"%far 1 8 i64 true":           all(i("load").PointerOperand(), i("load").AddressSpace(), i("load").Alignment(), i("load").AccessType(), i("load").IsSimple()),
		"true false false":            all(i("load").MayReadFromMemory(), i("load").MayWriteToMemory(), i("load").MayHaveSideEffects()),
		"%S i16 inbounds true true":   all(i("gep").SourceElementType(), i("gep").ResultElementType(), i("gep").Flags(), i("gep").Flags().Has(overlay.NoUnsignedSignedWrap), i("gep").HasAllConstantIndices()),
		"-2 true":                     all(i("gep").ConstantOffset()),
		"add monotonic 4 %a acquire":  all(i("rmw").RMWOperation(), i("rmw").Ordering(), i("rmw").Alignment(), i("rmw").ValueOperand(), fence.Ordering()),
		"%a %b acq_rel { i32, i1 }":   all(i("cas").CompareOperand(), i("cas").ValueOperand(), i("cas").MergedOrdering(), i("cas").Type()),
		"[1 0] undef %x %v %a":        all(i("insert").Indices(), i("insert").AggregateOperand(), i("insert").ValueOperand(), i("element").AggregateOperand(), i("element").IndexOperands()[0]),
		"i32 (i32, i32) @two true %x": all(i("call").Signature(), i("call").CalledFunction(), i("call").IsTailCall(), i("call").BundleOperands()[0]),
		"false true false true":       all(i("call").MayThrow(), i("call").MayWriteToMemory(), i("pure").MayHaveSideEffects(), i("indirect").MayThrow()),
		"true false true @f":          all(i("indirect").IsIndirectCall(), i("call").IsIndirectCall(), f.end("three").IsInlineAsm(), i("call").Function()),
		"llvm.memset llvm.smax  true": all(memset.Intrinsic(), i("max").Intrinsic(), i("call").Intrinsic(), memset.IsVolatile()),
		"%cases %throws %c":           all(f.end("entry").Successor(0), f.end("entry").Successor(1), f.end("entry").Condition()),
		"%join 3 1 -1 3":              all(cases.DefaultDest(), cases.NumCases(), cases.FindCase(f.i32(2)), cases.FindCase(f.i32(9)), cases.FindCaseDest(f.b("three"))),
		"2 true <nil> false":          all(i("phi").IncomingValueFor(f.b("two")), i("phi").IsComplete(), i("phi").SingleValue(), i("phi").HasSingleValueOrUndef()),
		"%one %pad %landing true":     all(i("invoke").NormalDest(), i("invoke").UnwindDest(), i("invoke").LandingPad(), i("invoke").MayThrow()),
		"%one %two":                   all(f.end("three").DefaultDest(), f.end("three").IndirectDests()[0]),
		"false true true %landing":    all(i("landing").IsCleanup(), i("landing").IsCatch(0), i("landing").IsFilter(1), f.end("pad").ValueOperand()),
		"%switch 2 %cleanup %handler": all(i("catch").ParentPad(), i("catch").NumArgs(), i("switch").UnwindDest(), i("switch").Handlers()[0]),
		"%clean true true":            all(f.end("cleanup").ParentPad(), f.end("cleanup").UnwindDest() == nil, f.end("cleanup").MayThrow()),
	} {
		f.is(got, want)
	}
}

// Each edit must give its text, and be undone. Among them are those that Sandbox IR does not undo or gets wrong:
// the operation of an atomicrmw, fast over nnan, a callee with another signature, and an invoke with two arguments.
func TestSettersAndTheirRevert(t *testing.T) {
	f := parse(t, classes)
	type I = *overlay.Instruction
	i, b, a, join := f.i, f.b, f.v("a"), errors.Join
	for _, test := range []struct {
		on   I
		edit func(I) error
		want string
	}{
		{i("add"), func(i I) error { return i.AddFlags(overlay.NoSignedWrap) }, "%add = add nuw nsw i32 %a, %b"},
		{i("add"), func(i I) error { return join(i.CopyFlags(f.i("fadd")), i.SwapOperands()) }, "%add = add i32 %b, %a"},
		{i("or"), func(i I) error { return i.SetFlags(overlay.Disjoint) }, "%or = or disjoint i32 %a, %b"},
		{i("div"), func(i I) error { return i.SetFlags(overlay.Exact) }, "%div = sdiv exact i32 %a, %b"},
		{i("zext"), func(i I) error { return i.SetFlags(overlay.NonNeg) }, "%zext = zext nneg i32 %a to i64"},
		{i("fadd"), func(i I) error { return i.AddFlags(overlay.Fast) }, "%fadd = fadd fast float %x, %x"},
		{i("fadd"), func(i I) error { return i.AddFlags(overlay.AllowReassoc) }, "%fadd = fadd reassoc nnan float %x, %x"},
		{i("fcmp"), func(i I) error { return join(i.ClearFlags(overlay.NoInfs), i.SetPredicate(overlay.FCmpORD)) }, "%fcmp = fcmp reassoc nnan nsz arcp contract afn ord float %x, 0.0"},
		{i("icmp"), I.SwapOperands, "%icmp = icmp ugt i32 %b, %a"},
		{i("gep"), func(i I) error { return i.ClearFlags(overlay.InBounds) }, "%gep = getelementptr nusw %S, ptr %p, i64 -1, i32 2, i64 3"},
		{i("select"), I.SwapValues, "%select = select i1 %c, i32 %b, i32 %a"},
		{i("select"), func(i I) error {
			return join(i.SetCondition(f.i("icmp")), i.SetTrueValue(f.i32(1)), i.SetFalseValue(a))
		}, "%select = select i1 %icmp, i32 1, i32 %a"},
		{i("slot"), func(i I) error {
			return join(i.SetAllocatedType(f.IntType(8)), i.SetAlignment(16), i.SetUsedWithInAlloca(true), i.SetOperand(0, a))
		}, "%slot = alloca inalloca i8, i32 %a, align 16"},
		{i("load"), func(i I) error { return join(i.SetVolatile(true), i.SetOrdering(overlay.Acquire), i.SetSyncScope("s")) },
			`%load = load atomic volatile i64, ptr addrspace(1) %far syncscope("s") acquire, align 8`},
		{i("rmw"), func(i I) error { return i.SetRMWOperation(overlay.RMWNand) }, "%rmw = atomicrmw nand ptr %p, i32 %a monotonic"},
		{i("rmw"), func(i I) error {
			return join(i.SetVolatile(true), i.SetAlignment(8), i.SetSyncScope("s"), i.SetOrdering(overlay.Release))
		}, `%rmw = atomicrmw volatile add ptr %p, i32 %a syncscope("s") release, align 8`},
		{i("cas"), func(i I) error {
			return join(i.SetVolatile(true), i.SetWeak(true), i.SetOrdering(overlay.Monotonic), i.SetFailureOrdering(overlay.Monotonic))
		}, "%cas = cmpxchg weak volatile ptr %p, i32 %a, i32 %b monotonic monotonic, align 4"},
		{i("cas").Next(), func(i I) error { return join(i.SetSyncScope("s"), i.SetOrdering(overlay.Release)) }, `fence syncscope("s") release`},
		{i("shuffle"), I.SwapOperands, "%shuffle = shufflevector <2 x i32> %w, <2 x i32> %v, <2 x i32> <i32 2, i32 1>"},
		{i("shuffle"), func(i I) error { return i.SetShuffleMask([]int{-1}) }, "%shuffle = shufflevector <2 x i32> %v, <2 x i32> %w, <1 x i32> poison"},
		{i("call"), func(i I) error {
			return join(i.SetArg(1, a), i.SetTailCall(false), i.SetCallingConv("cc 10"), i.SetCallee(f.v("p")))
		},
			`%call = call cc 10 noundef i32 %p(i32 noundef %a, i32 %a) nounwind [ "tag"(float %x) ]`},
		{i("call"), func(i I) error { return i.SetCalledFunction(f.Function("variadic")) },
			`tail call void (i32, ...) @variadic(i32 noundef %a, i32 %b) nounwind [ "tag"(float %x) ]`},
		{f.end("entry"), I.SwapSuccessors, "br i1 %c, label %throws, label %cases, !prof !0"},
		{f.end("entry"), func(i I) error { return join(i.SetSuccessor(0, b("one")), i.SetCondition(f.i("icmp"))) }, "br i1 %icmp, label %one, label %throws, !prof !0"},
		{f.end("three"), func(i I) error { return join(i.SetDefaultDest(b("join")), i.SetIndirectDest(0, b("one"))) }, `callbr void asm "", "!i"() to label %join [label %one]`},
		{i("invoke"), func(i I) error { return join(i.SetNormalDest(b("two")), i.SetUnwindDest(b("cleanup"))) },
			"%invoke = invoke i32 @two(i32 %a, i32 %b) to label %two unwind label %cleanup"},
		{i("landing"), func(i I) error { return i.SetCleanup(true) }, "%landing = landingpad { ptr, i32 } cleanup catch ptr @two filter [1 x ptr] [ptr @two]"},
		{i("switch"), func(i I) error { return join(i.AddHandler(b("one")), i.SetSuccessor(1, b("two"))) }, "%switch = catchswitch within none [label %two, label %one] unwind label %cleanup"},
		{i("switch"), func(i I) error { return join(i.SetUnwindDest(nil), i.SetParentPad(f.i("clean"))) }, "%switch = catchswitch within %clean [label %handler] unwind to caller"},
		{i("catch"), func(i I) error { return i.SetArg(0, f.i32(5)) }, "%catch = catchpad within %switch [i32 5, ptr %p]"},
		{i("clean"), func(i I) error { return i.SetParentPad(f.i("catch")) }, "%clean = cleanuppad within %catch []"},
		{f.end("handler"), func(i I) error { return i.SetSuccessor(0, b("two")) }, "catchret from %catch to label %two"},
		{f.end("cleanup"), func(i I) error { return i.SetUnwindDest(b("dispatch")) }, "cleanupret from %clean unwind label %dispatch"},
	} {
		f.reverted(func() {
			f.ok(test.edit(test.on))
			f.is(test.on, test.want)
		})
	}
	f.is(i("call").Signature(), "i32 (i32, i32)")
}

func TestSettersRefuseWhatLLVMWould(t *testing.T) {
	f := parse(t, classes)
	f.ok(f.i("max").SetArg(0, f.i("shuffle")), f.i("add").SetOperand(0, f.i("call")))
	for _, call := range []func() error{
		func() error { return f.i("rmw").SetRMWOperation(overlay.RMWFAdd) },
		func() error { return f.i("rmw").SetOrdering(overlay.NotAtomic) },
		func() error { return f.i("cas").SetFailureOrdering(overlay.Release) },
		func() error { return f.i("shuffle").SetShuffleMask([]int{0, 4}) },
		func() error { return f.i("shuffle").SetShuffleMask([]int{0}) },
		func() error { return f.i("call").SetCalledFunction(f.Function("variadic")) },
		func() error { return f.i("indirect").SetCalledFunction(f.Function("two")) },
		func() error { return f.i("gep").SetOperand(2, f.v("a")) },
		func() error { return f.i("slot").SetAllocatedType(f.VoidType()) },
		func() error { return f.i("catch").SetParentPad(f.i("clean")) },
		func() error { return f.end("cases").AddCase(f.ConstBool(true), f.b("one")) },
	} {
		f.refused(overlay.ErrType, call)
	}
	f.refused(overlay.ErrArgument, func() error { return f.end("cases").AddCase(f.i32(1), f.b("one")) })
	f.refused(overlay.ErrArgument, func() error { return f.i("icmp").SetPredicate(overlay.FCmpULT) })
}

func TestSwitchCases(t *testing.T) {
	f := parse(t, classes)
	s := f.end("cases")
	for want, edit := range map[string]func() error{
		"3 %three 2 %two": func() error { return s.RemoveCase(0) },
		"1 %one 2 %two":   func() error { return s.RemoveCase(2) },
		"":                func() error { return errors.Join(s.RemoveCase(0), s.RemoveCase(0), s.RemoveCase(0)) },

		"1 %one 2 %two 3 %three 4 %one": func() error { return s.AddCase(f.i32(4), f.b("one")) },
		"9 %two 2 %two 3 %three":        func() error { return errors.Join(s.SetCaseValue(0, f.i32(9)), s.SetSuccessor(1, f.b("two"))) },
	} {
		f.reverted(func() {
			f.ok(edit())
			var cases []any
			for k := range s.NumCases() {
				cases = append(cases, all(s.Case(k))...)
			}
			f.is(cases, want)
			f.is(s.HasMetadata("prof"), s.NumCases() == 3)
		})
	}
}

func TestPhiEntries(t *testing.T) {
	f := parse(t, classes)
	phi, heard := f.i("phi"), listen(f)
	for want, edit := range map[string]func() error{
		"2 %two 1 %one":    func() error { return phi.RemoveIncoming(0) },
		"%a %cases 1 %one": func() error { return phi.RemoveIncoming(2) },
		"%a %cases 2 %two": func() error { return phi.RemoveIncomingBlock(f.b("one")) },
		"1 %one":           func() error { return phi.RemoveIncomingIf(func(k int) bool { return k != 1 }) },
		"":                 func() error { return errors.Join(phi.RemoveIncoming(0), phi.RemoveIncoming(0), phi.RemoveIncoming(0)) },

		"%a %cases 1 %one 2 %two %b %three": func() error { return phi.AddIncoming(f.v("b"), f.b("three")) },
		"%b %three 1 %entry 2 %two": func() error {
			return errors.Join(phi.SetIncomingValue(0, f.v("b")), phi.SetIncomingBlock(0, f.b("three")), phi.ReplaceIncomingBlock(f.b("one"), f.b("entry")))
		},
	} {
		f.reverted(func() {
			f.ok(edit())
			var entries []any
			for v, b := range phi.Incoming() {
				entries = append(entries, v, b)
			}
			f.is(entries, want)
			f.is(slices.Contains(f.b("join").Phis(), phi), true)
		})
	}
	f.is(heard(), "")
	f.ok(phi.SetIncomingValue(1, phi), phi.SetIncomingValue(2, f.ConstUndef(phi.Type())))
	f.is(all(phi.SingleValue(), phi.HasSingleValueOrUndef()), "<nil> true")
	f.ok(phi.RemoveIncoming(2))
	f.is(all(phi.SingleValue(), phi.IsComplete()), "%a false")
}

func TestPredicates(t *testing.T) {
	f := fixture{t: t}
	for p, want := range map[overlay.Predicate]string{
		overlay.ICmpEQ:  "ne eq eq eq eq eq true false",
		overlay.ICmpULT: "uge ugt ult ule slt ult false true",
		overlay.ICmpSGE: "slt sle sgt sge uge sge true false",
		overlay.FCmpOGE: "ult ole ogt oge oge uge false false",
		overlay.FCmpUNE: "oeq une une une une une false false",
		overlay.FCmpORD: "uno ord ord ord ord true false false",
	} {
		f.is(all(p.Inverse(), p.Swapped(), p.Strict(), p.NonStrict(), p.FlipSignedness(), p.Unordered(), p.IsTrueWhenEqual(), p.IsFalseWhenEqual()), want)
	}
	f.is(all(overlay.ICmpSLT.Implies(overlay.ICmpNE), overlay.ICmpEQ.Implies(overlay.ICmpSGE), overlay.ICmpSLT.Implies(overlay.ICmpULE)), "true true false")
	f.is(all(overlay.ICmpULT.Signed(), overlay.ICmpSLT.Unsigned(), overlay.ICmpEQ.Signed(), overlay.FCmpULT.Ordered()), "slt ult eq olt")
	f.is(all(overlay.FCmpOEQ.IsOrdered(), overlay.FCmpUNO.IsUnordered(), overlay.ICmpUGT.IsUnordered(), overlay.ICmpNE.IsUnsigned()), "true true false false")
}

func TestShuffleMaskClasses(t *testing.T) {
	for want, elements := range map[string][]int{
		"single identity splice(0) replicate(1) rotate(0)": {0, -1, 2, 3},
		"single identity":                     {4, 5, 6, 7},
		"single reverse":                      {3, 2, -1, 0},
		"single splat":                        {4, 4, -1, 4},
		"select":                              {0, 5, 2, 7},
		"transpose":                           {1, 5, 3, 7},
		"splice(1)":                           {1, 2, 3, 4},
		"insert(1,2)":                         {0, 4, 5, 3},
		"interleave[0 4]":                     {0, 4, 1, 5},
		"deinterleave(1)":                     {1, 3, 5, 7},
		"single rotate(1)":                    {1, 0, 3, 2},
		"single extract(1)":                   {5, 6, 7},
		"single prefix extract(0)":            {0, 1, 2},
		"single padded":                       {0, 1, 2, 3, -1},
		"concat insert(4,4) rotate(0)":        {0, 1, 2, 3, 4, 5, 6, 7},
		"single replicate(2) interleave[0 0]": {0, 0, 1, 1, 2, -1, 3, 3},
	} {
		m := overlay.ShuffleMask{Elements: elements, InputLen: 4}
		var got []string
		for _, class := range []struct {
			format  string
			results []any
		}{
			{"single", all(m.IsSingleSource())}, {"identity", all(m.IsIdentity())}, {"padded", all(m.IsIdentityWithPadding())},
			{"prefix", all(m.IsIdentityWithExtract())}, {"concat", all(m.IsConcat())}, {"reverse", all(m.IsReverse())},
			{"splat", all(m.IsZeroSplat())}, {"select", all(m.IsSelect())}, {"transpose", all(m.IsTranspose())},
			{"splice(%d)", all(m.Splice())}, {"extract(%d)", all(m.ExtractSubvector())}, {"insert(%d,%d)", all(m.InsertSubvector())},
			{"replicate(%d)", all(m.Replication())}, {"interleave%d", all(m.Interleave(2))},
			{"deinterleave(%d)", all(m.Deinterleave(2))}, {"rotate(%d)", all(m.Rotation(2))},
		} {
			if last := len(class.results) - 1; class.results[last].(bool) {
				got = append(got, fmt.Sprintf(class.format, class.results[:last]...))
			}
		}
		fixture{t: t}.is(got, want)
	}
}
