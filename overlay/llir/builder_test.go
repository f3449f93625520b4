package llir

import (
	"errors"
	"strings"
	"testing"

	llasm "github.com/llir/llvm/asm"

	"github.com/sbstore/sbstore/overlay"
)

// checkBuilder creates an instruction of most classes at a position, where the builder adds types, alignments and a location of its own.
func checkBuilder(t *testing.T, l *Link) {
	t.Helper()
	c := l.Context()
	f, i32 := c.Function("f"), c.IntType(32)
	at, x := overlay.Before(f.EntryBlock().Terminator()), f.Arg(0)
	made := func(v overlay.Value, err error) overlay.Value {
		t.Helper()
		check(t, err)
		return v
	}
	atomic := overlay.Access{Ordering: overlay.Monotonic}
	slot := made(at.CreateAlloca(i32, nil))
	made(at.CreateStore(x, slot, overlay.Access{}))
	made(at.CreateStore(x, slot, atomic))
	made(at.CreateLoad(i32, slot, atomic))
	made(at.CreateAtomicRMW(overlay.RMWAdd, slot, x, atomic))
	pair := made(at.CreateCmpXchg(slot, x, x, atomic, overlay.Monotonic))
	made(at.CreateInsertValue(pair, made(at.CreateExtractValue(pair, 0)), 0))
	pointers := made(at.CreateAlloca(slot.Type(), nil))
	made(at.CreateCmpXchg(pointers, slot, slot, atomic, overlay.Monotonic))
	made(at.CreateFence(overlay.Acquire, ""))
	made(at.CreateStore(made(at.CreateFreeze(made(at.CreateFreeze(x)))), slot, overlay.Access{}))
	made(at.CreateVAArg(slot, i32))
	made(at.CreateGEP(i32, slot, []overlay.Value{x}))
	made(at.CreateFNeg(made(at.CreateCast(overlay.OpSIToFP, x, c.FloatType()))))
	same := made(at.CreateCmp(overlay.ICmpEQ, x, made(at.CreateBinary(overlay.OpMul, x, x))))
	made(at.CreateSelect(same, x, x))
	vector := made(at.CreateInsertElement(c.ConstZero(c.VectorType(i32, 2)), x, x))
	made(at.CreateExtractElement(made(at.CreateShuffleVector(vector, vector, []int{1, 0})), x))
	made(at.CreateCall(nil, f, x))
	tail := must(f.EntryBlock().SplitBefore(f.EntryBlock().Terminator(), "tail"))
	phi := must(overlay.AtStart(tail).CreatePhi(i32))
	check(t, errors.Join(phi.CopyDebugLoc(tail.Terminator()), phi.AddIncoming(x, f.EntryBlock()), c.Verify()))
	for _, create := range []func(overlay.Position) (*overlay.Instruction, error){
		func(p overlay.Position) (*overlay.Instruction, error) { return p.CreateUnreachable() },
		func(p overlay.Position) (*overlay.Instruction, error) { return p.CreateRet(x) },
		func(p overlay.Position) (*overlay.Instruction, error) { return p.CreateSwitch(x, tail) },
		func(p overlay.Position) (*overlay.Instruction, error) { return p.CreateCondBr(same, tail, tail) },
		func(p overlay.Position) (*overlay.Instruction, error) { return p.CreateIndirectBr(slot, tail) },
		func(p overlay.Position) (*overlay.Instruction, error) { return p.CreateResume(x) },
		func(p overlay.Position) (*overlay.Instruction, error) { return p.CreateInvoke(nil, f, tail, tail, x) },
		func(p overlay.Position) (*overlay.Instruction, error) { return p.CreateLandingPad(i32, true) },
		func(p overlay.Position) (*overlay.Instruction, error) { return p.CreateCleanupPad(nil) },
		func(p overlay.Position) (*overlay.Instruction, error) { return p.CreateCatchSwitch(nil, nil, tail) },
	} {
		check(t, made(create(overlay.AtEnd(tail))).(*overlay.Instruction).EraseFromParent())
	}
	sameIR(t, l.Module().String(), c.String())
	sameIR(t, must(Export(c)).String(), c.String())
}

func TestWhatTheBuilderAddsIsMirrored(t *testing.T) {
	const plain = "define i32 @f(i32 %x) {\nentry:\n  ret i32 %x\n}\n"
	for name, text := range map[string]string{
		"no pointers yet": plain,
		"named integer":   "%word = type i32\n" + strings.ReplaceAll(plain, "i32", "%word"),
		"locations": `define i32 @f(i32 %x) !dbg !2 {
entry:
  ret i32 %x, !dbg !4
}
!llvm.dbg.cu = !{!0}
!llvm.module.flags = !{!5}
!0 = distinct !DICompileUnit(language: DW_LANG_C99, file: !1, emissionKind: FullDebug)
!1 = !DIFile(filename: "f.c", directory: "/")
!2 = distinct !DISubprogram(name: "f", file: !1, line: 1, type: !3, spFlags: DISPFlagDefinition, unit: !0)
!3 = !DISubroutineType(types: !{})
!4 = !DILocation(line: 2, scope: !2)
!5 = !{i32 2, !"Debug Info Version", i32 3}
`} {
		t.Run(name+", attached", func(t *testing.T) { checkBuilder(t, must(Attach(must(llasm.ParseString("", text))))) })
		t.Run(name+", followed", func(t *testing.T) { checkBuilder(t, must(Follow(must(overlay.Parse(text))))) })
	}
}
