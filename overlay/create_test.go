package overlay_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/sbstore/sbstore/internal/testutil/testenv"
	"github.com/sbstore/sbstore/overlay"
)

const skeleton = `
declare i32 @personality(...)
declare i32 @__CxxFrameHandler3(...)
declare fastcc i32 @callee(i32)
declare void @variadic(i32, ...)

define i32 @values(i32 %n, float %x, <2 x i32> %v, { i32, float } %s, PTR %p) personality PERSONALITY @personality {
entry:
}

define void @funclets() personality PERSONALITY @__CxxFrameHandler3 {
start:
}
`

// builder makes an instruction of every opcode through the typed API.
type builder struct {
	fixture
	n, x, p overlay.Value
}

func buildAll(t *testing.T, pointer, personality string) builder {
	f := parse(t, strings.NewReplacer("PTR", pointer, "PERSONALITY", personality).Replace(skeleton))
	b := builder{f, f.v("n"), f.v("x"), f.v("p")}
	at := overlay.AtEnd(f.b("entry"))
	b.arithmetic(at)
	b.casts(at)
	b.memory(at)
	b.aggregates(at)
	b.control(at)
	b.funclets()
	return b
}

func (b builder) arithmetic(at overlay.Position) {
	for op := range strings.FieldsSeq("add sub mul udiv sdiv urem srem shl lshr ashr and or xor") {
		must(at.CreateBinary(overlay.Opcode(op), b.n, b.i32(3)))
	}
	for op := range strings.FieldsSeq("fadd fsub fmul fdiv frem") {
		must(at.CreateBinary(overlay.Opcode(op), b.x, b.ConstFloat(b.FloatType(), 0.1), overlay.NoNaNs))
	}
	must(at.CreateFNeg(b.x, overlay.Fast))
	must(at.CreateCmp(overlay.FCmpUEQ, b.x, b.x, overlay.NoInfs))
	must(at.CreateSelect(must(at.CreateCmp(overlay.ICmpSLE, b.n, b.i32(0))), b.x, b.x, overlay.NoSignedZeros))
	must(at.CreateFreeze(b.n))
}

func (b builder) casts(at overlay.Position) {
	i64 := b.IntType(64)
	for _, cast := range []struct {
		op   overlay.Opcode
		from overlay.Value
		to   *overlay.Type
	}{
		{overlay.OpTrunc, b.n, b.IntType(8)}, {overlay.OpZExt, b.n, i64}, {overlay.OpSExt, b.n, i64},
		{overlay.OpFPTrunc, b.x, b.HalfType()}, {overlay.OpFPExt, b.x, b.DoubleType()},
		{overlay.OpFPToUI, b.x, i64}, {overlay.OpFPToSI, b.x, i64},
		{overlay.OpUIToFP, b.n, b.FloatType()}, {overlay.OpSIToFP, b.n, b.FloatType()},
		{overlay.OpPtrToInt, b.p, i64}, {overlay.OpIntToPtr, b.n, b.p.Type()},
		{overlay.OpBitCast, b.v("v"), i64}, {overlay.OpAddrSpaceCast, b.p, b.PointerType(i64, 1)},
	} {
		must(at.CreateCast(cast.op, cast.from, cast.to))
	}
	if !b.HasTypedPointers() {
		must(at.CreateCast(overlay.OpPtrToAddr, b.p, i64))
	}
}

func (b builder) memory(at overlay.Position) {
	pair := b.v("s").Type()
	slot := must(at.CreateAlloca(pair, b.n))
	field := must(at.CreateGEP(pair, slot, []overlay.Value{b.n, b.i32(1)}, overlay.InBounds))
	must(at.CreateStore(b.x, field, overlay.Access{Volatile: true}))
	atomic := overlay.Access{Ordering: overlay.Acquire, SyncScope: "singlethread", Volatile: true}
	must(at.CreateLoad(b.FloatType(), field, atomic))
	must(at.CreateAtomicRMW(overlay.RMWUMax, b.p, b.n, atomic))
	must(at.CreateExtractValue(must(at.CreateCmpXchg(b.p, b.n, b.n, atomic, overlay.Monotonic)), 1))
	must(at.CreateFence(overlay.Release, ""))
	must(at.CreateVAArg(b.p, b.IntType(32)))
}

func (b builder) aggregates(at overlay.Position) {
	v := must(at.CreateInsertElement(b.v("v"), must(at.CreateExtractElement(b.v("v"), b.n)), b.i32(0)))
	must(at.CreateShuffleVector(v, b.v("v"), []int{3, -1, 0}))
	must(at.CreateInsertValue(b.v("s"), b.x, 1))
}

func (b builder) blocks(function, names string) (list []*overlay.Block) {
	for name := range strings.FieldsSeq(names) {
		list = append(list, must(b.Function(function).CreateBlock(name)))
	}
	return list
}

func (b builder) control(at overlay.Position) {
	b.blocks("values", "cases jump asm invoke pad plain dead exit")
	end := func(name string) overlay.Position { return overlay.AtEnd(b.b(name)) }
	called := must(at.CreateCall(nil, b.v("@callee"), b.n))
	must(at.CreateCall(nil, b.v("@variadic"), b.n, b.x))
	must(at.CreateCondBr(b.ConstBool(true), b.b("cases"), b.b("exit")))
	b.ok(must(end("cases").CreateSwitch(b.n, b.b("jump"))).AddCase(b.i32(7), b.b("dead")))
	must(end("jump").CreateIndirectBr(must(b.ConstBlockAddress(b.b("asm"))), b.b("asm"), b.b("dead")))
	constraints, args := "!i", []overlay.Value(nil)
	var params []*overlay.Type
	if b.HasTypedPointers() {
		constraints, args = "i", []overlay.Value{must(b.ConstBlockAddress(b.b("dead")))}
		params = append(params, args[0].Type())
	}
	must(end("asm").CreateCallBr(b.FunctionType(b.VoidType(), params, false), must(b.InlineAsm("", constraints, "sideeffect")),
		b.b("invoke"), []*overlay.Block{b.b("dead")}, args...))
	invoked := must(end("invoke").CreateInvoke(nil, b.v("@callee"), b.b("plain"), b.b("pad"), b.n))
	bytes := b.PointerType(nil, 0)
	must(end("pad").CreateResume(must(end("pad").CreateLandingPad(b.StructType([]*overlay.Type{bytes, b.IntType(32)}, false), true,
		b.ConstZero(bytes), b.ConstZero(b.ArrayType(bytes, 0))))))
	must(end("plain").CreateBr(b.b("exit")))
	must(end("dead").CreateUnreachable())
	phi := must(end("exit").CreatePhi(b.IntType(32)))
	b.ok(phi.AddIncoming(called, b.b("entry")), phi.AddIncoming(invoked, b.b("plain")))
	must(end("exit").CreateRet(phi))
}

func (b builder) funclets() {
	blocks := b.blocks("funclets", "dispatch handler cleanup out")
	dispatch, handler, cleanup, out := blocks[0], blocks[1], blocks[2], blocks[3]
	must(overlay.AtEnd(b.b("start")).CreateInvoke(nil, b.v("@variadic"), out, dispatch, b.i32(0)))
	catchSwitch := must(overlay.AtEnd(dispatch).CreateCatchSwitch(nil, cleanup, handler))
	must(overlay.AtEnd(handler).CreateCatchRet(must(overlay.AtEnd(handler).CreateCatchPad(catchSwitch, b.i32(64))), out))
	must(overlay.AtEnd(cleanup).CreateCleanupRet(must(overlay.AtEnd(cleanup).CreateCleanupPad(nil)), nil))
	must(overlay.AtEnd(out).CreateRet(nil))
}

func TestEveryClassIsBuiltAndVerifies(t *testing.T) {
	for _, test := range []struct {
		release, pointer, personality string
		opcodes                       int
	}{{"22", "ptr", "ptr", 66}, {"14", "i32*", "i32 (...)*", 65}} {
		t.Run(test.release, func(t *testing.T) {
			b, opcodes := buildAll(t, test.pointer, test.personality), map[overlay.Opcode]bool{}
			for f := range b.Functions() {
				for i := range f.Instructions() {
					opcodes[i.Opcode()] = true
				}
			}
			b.is(len(opcodes), test.opcodes)
			b.valid(test.release)
			// Otherwise a diff with the same IR from a compiler would show changes.
			b.is(must(overlay.Parse(b.String())).String(), b.String())
		})
	}
}

func TestCreateFromText(t *testing.T) {
	f := parse(t, "%T = type { i8 }\n@0 = global i32 0\ndefine i32 @f(i32 %a, i32 %0) {\nentry:\n  %x = add i32 %a, 1\n  ret i32 %x\n}")
	at := overlay.Before(f.end("entry"))
	f.reverted(func() {
		f.is(must(at.CreateFromText("%x = mul nsw i32 %x, %0")), "%x1 = mul nsw i32 %x, %0")
		f.is(must(at.CreateFromText("load %T, ptr @0")).Type(), "%T")
		f.valid("22")
	})
	for text, kind := range map[string]error{
		"add i64 %x, 1": overlay.ErrType, "add i32 %x, 1.5": overlay.ErrType, "fadd i32 %x, %x": overlay.ErrType,
		"alloca %Missing": overlay.ErrArgument, "#dbg_value(i32 %x, !{}, !{}, !{})": overlay.ErrArgument,
	} {
		f.refused(kind, func() error { return second(at.CreateFromText(text)) })
	}
	if _, err := at.CreateFromText("add i32 %nope, 1"); err == nil || !strings.Contains(err.Error(), "%nope is not defined") {
		t.Errorf("got %v", err)
	}
}

// LLVM folds the same operations. Where we fold it must agree, and where it gives a number without dropping a flag we must fold.
func TestFoldingAgreesWithLLVM(t *testing.T) {
	f := parse(t, "define void @f() {\nentry:\n  ret void\n}")
	at, i8 := overlay.Before(f.end("entry")), f.IntType(8)
	var program, want strings.Builder
	program.WriteString("declare void @see(...)\ndefine void @f() {\n")
	expect := func(v overlay.Value, text string) {
		if folded, ok := v.(*overlay.Constant); ok {
			fmt.Fprintf(&program, "  %%v%d = %s\n  call void (...) @see(%s %%v%[1]d)\n", program.Len(), text, v.Type())
			fmt.Fprintf(&want, "  call void (...) @see(%s)\n", folded)
		}
	}
	values := []int64{0, 1, -1, 3, 7, 8, -7, 127, -128}
	for _, a := range values {
		x := f.ConstInt(i8, a)
		expect(must(at.CreateCast(overlay.OpZExt, x, f.IntType(70))), fmt.Sprintf("zext %s to i70", x))
		expect(must(at.CreateCast(overlay.OpSExt, x, f.IntType(70))), fmt.Sprintf("sext %s to i70", x))
		expect(must(at.CreateCast(overlay.OpTrunc, x, f.IntType(1))), fmt.Sprintf("trunc %s to i1", x))
		for _, b := range values {
			for op := range strings.FieldsSeq("add sub mul udiv sdiv urem srem shl lshr ashr and or xor") {
				expect(must(at.CreateBinary(overlay.Opcode(op), x, f.ConstInt(i8, b))), fmt.Sprintf("%s %s, %d", op, x, b))
			}
			for _, p := range []overlay.Predicate{overlay.ICmpNE, overlay.ICmpULE, overlay.ICmpSGT} {
				expect(must(at.CreateCmp(p, x, f.ConstInt(i8, b))), fmt.Sprintf("icmp %s %s, %d", p, x, b))
			}
		}
	}
	got := testenv.Run(t, program.String()+"  ret void\n}", "opt-22", "-S", "-passes=instsimplify")
	if !strings.Contains(got, want.String()) || strings.Count(want.String(), "\n") < 1000 {
		t.Errorf("LLVM folds to:\n%s\nand we to:\n%s", got, &want)
	}
}

func TestOnlyExactResultsFold(t *testing.T) {
	f := parse(t, "define void @f() {\nentry:\n  ret void\n}")
	at, i8 := overlay.Before(f.end("entry")), f.IntType(8)
	for _, test := range []struct {
		op          overlay.Opcode
		flags       overlay.Flags
		x, bad, fit int64
	}{
		{overlay.OpUDiv, 0, 1, 0, 1}, {overlay.OpSRem, 0, -128, -1, 2}, {overlay.OpShl, 0, 1, 8, 7},
		{overlay.OpAdd, overlay.NoSignedWrap, 127, 1, -1}, {overlay.OpSub, overlay.NoUnsignedWrap, 1, 2, 1},
		{overlay.OpShl, overlay.NoSignedWrap, 1, 7, 6}, {overlay.OpAShr, overlay.Exact, -6, 2, 1}, {overlay.OpOr, overlay.Disjoint, 3, 1, 4},
	} {
		f.is(must(at.CreateBinary(test.op, f.ConstInt(i8, test.x), f.ConstInt(i8, test.bad), test.flags)).Kind(), overlay.KindInstruction)
		f.is(must(at.CreateBinary(test.op, f.ConstInt(i8, test.x), f.ConstInt(i8, test.fit), test.flags)).Kind(), overlay.KindInt)
	}
	one := f.ConstFloat(f.FloatType(), 1)
	f.is(must(at.CreateBinary(overlay.OpFAdd, one, one)).Kind(), overlay.KindInstruction)
	f.is(must(at.CreateCast(overlay.OpTrunc, f.i32(256), i8, overlay.NoUnsignedWrap)).Kind(), overlay.KindInstruction)
	f.is(must(at.CreateSelect(f.ConstBool(false), f.i32(1), f.i32(2))), f.i32(2))
	f.is(must(at.CreateExtractElement(f.constant("<2 x i32> <i32 4, i32 5>"), f.i32(1))), f.i32(5))
	f.is(must(at.CreateExtractElement(f.constant("<2 x i32> <i32 4, i32 5>"), f.i32(2))).Kind(), overlay.KindInstruction)
	f.is(must(at.CreateExtractValue(f.constant("{ [2 x i32] } zeroinitializer"), 0, 1)), f.i32(0))
}
