%pair = type { i32, [2 x i64] }

@a = global i32 1
@b = internal global i32 2, align 4
@table = constant { ptr, [2 x ptr] } { ptr @a, [2 x ptr] [ptr @b, ptr getelementptr (i8, ptr @a, i64 2)] }

declare i32 @next(i32)

define i32 @sum(ptr %p, i32 %n) !dbg !4 {
entry:
  %slot = alloca %pair, align 8
  %empty = icmp slt i32 %n, 1, !dbg !7
  br i1 %empty, label %done, label %loop

loop:
  %i = phi i32 [ 0, %entry ], [ %step, %latch ]
  %total = phi i32 [ 0, %entry ], [ %more, %latch ]
  %at = getelementptr inbounds i32, ptr %p, i32 %i
  %item = load i32, ptr %at, align 4, !dbg !7
    #dbg_value(i32 %item, !6, !DIExpression(), !7)
  switch i32 %item, label %latch [
    i32 1, label %one
    i32 2, label %two
  ]

one:
  store i32 %i, ptr @a, align 4
  br label %latch

two:
  %0 = call i32 @next(i32 %i), !dbg !7
  br label %latch

latch:
  %extra = phi i32 [ %item, %loop ], [ 1, %one ], [ %0, %two ]
  %more = add nsw i32 %total, %extra
    #dbg_value(!DIArgList(i32 %more, i32 %i), !6, !DIExpression(DW_OP_LLVM_arg, 0, DW_OP_LLVM_arg, 1, DW_OP_plus, DW_OP_stack_value), !7)
  %step = add nuw i32 %i, 1
  %again = icmp ult i32 %step, %n
  br i1 %again, label %loop, label %done

done:
  %result = phi i32 [ 0, %entry ], [ %more, %latch ]
  ret i32 %result
}

define float @mix(<2 x float> %v, float %x, i1 %c) {
  %1 = shufflevector <2 x float> %v, <2 x float> zeroinitializer, <2 x i32> <i32 1, i32 2>
  %2 = extractelement <2 x float> %1, i32 0
  %3 = fmul nnan float %2, %x
  %4 = select i1 %c, float %3, float 1.500000e+00
  %5 = load i32, ptr @b, align 4
  %6 = lshr i32 %5, 3
  store i32 %6, ptr getelementptr (i8, ptr @a, i64 2), align 2
  ret float %4
}

!llvm.dbg.cu = !{!0}
!llvm.module.flags = !{!2, !3}

!0 = distinct !DICompileUnit(language: DW_LANG_C11, file: !1, emissionKind: FullDebug)
!1 = !DIFile(filename: "sum.c", directory: "/")
!2 = !{i32 2, !"Debug Info Version", i32 3}
!3 = !{i32 1, !"first", ptr @a}
!4 = distinct !DISubprogram(name: "sum", file: !1, line: 1, type: !5, spFlags: DISPFlagDefinition, unit: !0)
!5 = !DISubroutineType(types: !{})
!6 = !DILocalVariable(name: "item", scope: !4, file: !1, line: 2)
!7 = !DILocation(line: 2, scope: !4)
