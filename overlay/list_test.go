package overlay_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/sbstore/sbstore/internal/overlayaccess"
	"github.com/sbstore/sbstore/internal/testutil/overlaytest"
	"github.com/sbstore/sbstore/overlay"
)

func TestNavigation(t *testing.T) {
	f := parse(t, overlaytest.Sample)
	latch, more, step := f.b("latch"), f.i("more"), f.i("step")
	f.is(all(more.Next() == step, step.Prev() == more, latch.First().Prev() == nil, latch.Last().Next() == nil), "true true true true")
	f.is(all(more.ComesBefore(step), step.ComesBefore(more), more.ComesBefore(more), f.i("i").ComesBefore(more)), "true false false false")
	f.is(all(latch.First().ComesBefore(latch.Last()), latch.Last().ComesBefore(latch.First())), "true false")
	f.is(slices.Collect(latch.Backward())[1:], "%again %step %more %extra")
	f.is(all(latch.Prev(), latch.Next(), latch.Parent(), latch.Parent().EntryBlock()), "%two %done @sum %entry")
	f.is(latch.Predecessors(), "%two %one %loop")
	f.is(latch.Successors(), "%loop %done")
	f.is(f.b("loop").Phis(), "%i %total")
	f.is(overlay.AfterPhis(f.b("loop")).Instruction(), f.i("at"))
	f.is(all(f.Function("sum").Arg(1), f.Function("sum").Arg(1).Index(), f.Function("sum").Signature()), "%n 1 i32 (ptr, i32)")
	f.is(more.Dump(), "%more = add nsw i32 %total, %extra ; instruction "+more.ID().String())
	f.is(f.b("one"), "one:\n  store i32 %i, ptr @a, align 4\n  br label %latch")
}

func TestLoopsSurviveAnyErasure(t *testing.T) {
	f := parse(t, straight)
	var seen []*overlay.Instruction
	for i := range f.Function("f").Instructions() {
		if seen = append(seen, i); i.Name() == "y" {
			must(overlay.After(f.i("dead")).CreateFreeze(f.v("a")))
			f.ok(f.i("z").ReplaceAllUsesWith(f.v("a")), overlay.Run{f.i("x"), i, f.i("z")}.EraseFromParent())
		}
	}
	f.is(all(seen[0], seen[1], seen[2], len(seen)), "%x %y %dead 5")
	for user := range f.v("a").Users() {
		f.ok(user.(*overlay.Instruction).EraseFromParent())
	}
	f.is(f.b("entry").First() == nil, true)
}

func TestMovingToTheSamePlaceRecordsNothing(t *testing.T) {
	f := parse(t, overlaytest.Sample)
	overlayaccess.Module(f.Context).SetLogging(true)
	f.OnMove(func(*overlay.Instruction, overlay.Position) { t.Error("the callback ran") })
	more, step := f.i("more"), f.i("step")
	f.ok(more.MoveBefore(step), step.MoveAfter(more), more.MoveBefore(more), more.MoveAfter(more), f.end("latch").MoveTo(overlay.AtEnd(f.b("latch"))))
	f.is(len(overlayaccess.Module(f.Context).Logged()), 0)
}

func TestRunsAreAUnit(t *testing.T) {
	f := parse(t, straight)
	run := must(overlay.NewRun(f.i("x"), f.i("z")))
	f.reverted(func() {
		f.ok(run.MoveTo(overlay.After(f.i("dead"))))
		f.is(f.order("entry"), "xor add mul sub store ret")
		f.ok(run.RemoveFromParent())
		f.is(f.order("entry"), "xor store ret")
		f.ok(run.InsertAt(overlay.Before(f.end("entry"))))
		f.is(f.order("entry"), "xor store add mul sub ret")
		f.ok(f.i("z").ReplaceAllUsesWith(f.v("a")), run.EraseFromParent())
		f.is(f.order("entry"), "xor store ret")
	})
	f.refused(overlay.ErrArgument, func() error { return run.MoveTo(overlay.Before(f.i("y"))) })
	f.refused(overlay.ErrArgument, func() error { return second(overlay.NewRun(f.i("z"), f.i("x"))) })
}

func TestBlocksAreSplitCreatedAndErased(t *testing.T) {
	f := parse(t, overlaytest.Sample)
	f.reverted(func() {
		tail := must(f.b("latch").SplitBefore(f.i("step"), "latch"))
		f.is(all(tail, f.order("latch"), f.order("latch1"), f.i("i").IncomingBlock(1)), "%latch1 phi add br add icmp br %latch1")
		f.valid("22")
		f.refused(overlay.ErrInUse, f.b("two").EraseFromParent)
		f.ok(f.end("loop").RemoveCase(1), f.b("two").EraseFromParent())
		f.is(f.i("extra"), "%extra = phi i32 [ %item, %loop ], [ 1, %one ]")
		f.ok(f.b("one").MoveAfter(f.b("done")))
		f.valid("22")
	})
	f.refused(overlay.ErrArgument, func() error { return second(f.b("loop").SplitBefore(f.i("total"), "")) })
	f.refused(overlay.ErrUnsupported, func() error { return second(f.Function("next").CreateBlock("")) })
}

func TestADeadLoopIsErasedAfterDroppingReferences(t *testing.T) {
	f := parse(t, overlaytest.Sample)
	f.reverted(func() {
		must(overlay.Before(f.end("entry")).CreateBr(f.b("done")))
		f.ok(f.end("entry").EraseFromParent())
		dead := []*overlay.Block{f.b("loop"), f.b("one"), f.b("two"), f.b("latch")}
		for _, b := range dead {
			for i := range b.Instructions() {
				f.ok(i.DropAllReferences())
			}
		}
		for _, b := range dead {
			f.ok(b.EraseFromParent())
		}
		f.is(slices.Collect(f.Function("sum").Blocks()), "%entry %done")
		f.valid("22")
	})
}

func TestDebugInformationFollowsAndIsNoUse(t *testing.T) {
	for release, record := range map[string]string{
		"22": "#dbg_value(i32 %x, !4, !DIExpression(), !5)",
		"14": "call void @llvm.dbg.value(metadata i32 %x, metadata !4, metadata !DIExpression()), !dbg !5",
	} {
		f := parse(t, `
declare void @llvm.dbg.value(metadata, metadata, metadata)
define void @f(i32 %a) !dbg !3 {
entry:
  %x = add i32 %a, 1, !dbg !5
  `+record+`
  ret void, !dbg !5
}
!llvm.dbg.cu = !{!0}
!llvm.module.flags = !{!2}
!0 = distinct !DICompileUnit(language: DW_LANG_C11, file: !1, emissionKind: FullDebug)
!1 = !DIFile(filename: "f.c", directory: "/")
!2 = !{i32 2, !"Debug Info Version", i32 3}
!3 = distinct !DISubprogram(name: "f", file: !1, spFlags: DISPFlagDefinition, unit: !0)
!4 = !DILocalVariable(name: "x", scope: !3)
!5 = !DILocation(line: 1, scope: !3)`)
		x := f.i("x")
		f.is(x.NumUses(), 0)
		if call := x.Next(); call.IsCall() {
			f.is(all(call.NumArgs(), call.Arg(0).Kind(), call.Arg(0).Ident(), x.NumUses()), "3 metadata i32 %x 0")
		}
		for want, edit := range map[string]func() error{"i32 %a, ": func() error { return x.ReplaceAllUsesWith(f.v("a")) }, "i32 poison, ": x.EraseFromParent} {
			f.reverted(func() {
				f.ok(edit())
				f.is(strings.Contains(f.String(), strings.Replace(record, "i32 %x, ", want, 1)), true)
				f.valid(release)
			})
		}
		// A call needs a location, and a terminator must follow the records.
		f.is(must(overlay.After(x).CreateCall(nil, f.Function("f"), x)).HasMetadata("dbg"), true)
		f.ok(f.end("entry").EraseFromParent())
		must(overlay.After(f.b("entry").Last()).CreateRet(nil))
		f.valid(release)
	}
}

func TestUnknownInstructionsAreMovedErasedAndRewired(t *testing.T) {
	f := parse(t, `
define i32 @f(i32 %a, i32 %b) {
entry:
  %u = frobnicate quickly i32 %a, %b
  %unused = frobnicate i32 %a, i32 7
  %sum = add i32 %u, 1
  leap label %exit
exit:
  ret i32 %sum
}`)
	u := f.i("u")
	f.is(all(u.IsOpaque(), u.Opcode(), u.NumOperands(), u.Type(), f.i("unused").Type() == nil, u.MayHaveSideEffects()), "true frobnicate 2 i32 true true")
	f.is(f.b("entry").Successors(), "%exit")
	f.ok(f.Verify())
	f.refused(overlay.ErrType, func() error { return u.SetOperand(1, f.ConstBool(true)) })
	f.reverted(func() {
		f.ok(u.SetOperand(1, f.v("a")), u.MoveAfter(f.i("unused")), f.i("unused").EraseFromParent())
		f.is(u, "%u = frobnicate quickly i32 %a, %a")
		f.ok(u.ReplaceAllUsesWith(f.v("b")), u.EraseFromParent())
	})
}
