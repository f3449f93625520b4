source_filename = "a \22quoted\22 name\\.c"
target datalayout = "e-p:64:64-i64:64"
target triple = "x86_64-unknown-linux-gnu"

module asm "nop"

%pair = type { i32, ptr }
%"a type" = type <{ i8, [2 x <4 x float>] }>
%0 = type { %pair }
%hidden = type opaque

$shared = comdat any

$"a comdat" = comdat largest

@0 = private unnamed_addr constant [3 x i8] c"a\0A\00", align 1
@shared = linkonce_odr dso_local thread_local(initialexec) addrspace(1) externally_initialized global %pair { i32 -1, ptr @0 }, section "s", partition "p", code_model "small", no_sanitize_address, comdat, align 8, !note !0 #0
@"1 odd" = global %"a type" <{ i8 1, [2 x <4 x float>] [<4 x float> splat (float 1.500000e+00), <4 x float> <float 0x7FF0000000000000, float poison, float undef, float -0.000000e+00>] }>, comdat($"a comdat")
@nested = global %0 zeroinitializer
@outside = extern_weak global %hidden
@floats = global { half, bfloat, x86_fp80, fp128, ppc_fp128 } { half 0xH3C00, bfloat 0xR3F80, x86_fp80 0xK3FFF8000000000000000, fp128 0xL00000000000000003FFF000000000000, ppc_fp128 0xM3FF00000000000000000000000000000 }
@expressions = global { ptr, i32, ptr, ptr, ptr, ptr } { ptr getelementptr inbounds nuw inrange(-1, 2) (i8, ptr @0, i64 1), i32 trunc (i64 sub (i64 ptrtoint (ptr @0 to i64), i64 ptrtoint (ptr @nested to i64)) to i32), ptr blockaddress(@control, %target), ptr dso_local_equivalent @values, ptr no_cfi @values, ptr ptrauth (ptr @0, i32 2, i64 7) }

@alias = weak hidden alias i8, getelementptr (i8, ptr @0, i64 2)

@indirect = ifunc void (), ptr @resolver

define ptr @resolver() prefix i32 1 prologue i8 -112 {
  ret ptr null
}

declare !note !0 cc 10 noundef range(i32 0, 9) i32 @attributes(ptr noalias byval(%pair) align 8 captures(address, ret: address, provenance), ptr initializes((0, 4), (8, 12)) "key"="value", float nofpclass(nan inf), target("spirv.Image", float, 1, 0)) #1

declare void @variadic(i32, ...)

define <vscale x 4 x i32> @values(i32 %a, float %0, ptr %"p q", <4 x i32> %v) section "t" align 16 gc "shadow-stack" !dbg !5 {
entry:
  %slot = alloca %pair, i32 %a, align 8, !DIAssignID !9
    #dbg_assign(i1 poison, !7, !DIExpression(), !9, ptr %slot, !DIExpression(), !8)
  %1 = add nuw nsw i32 %a, 1, !dbg !8
    #dbg_value(!DIArgList(i32 %1, i32 2), !7, !DIExpression(DW_OP_LLVM_arg, 0, DW_OP_LLVM_arg, 1, DW_OP_plus, DW_OP_stack_value), !8)
    #dbg_label(!10, !8)
  %2 = or disjoint i32 %1, %a
  %3 = fneg nnan ninf float %0
  %4 = fcmp fast true float %3, 0.000000e+00
  %5 = icmp samesign ult i32 %2, 7
  %6 = select i1 %5, i32 %1, i32 poison
  %7 = zext nneg i32 %6 to i64
  %8 = getelementptr inbounds nuw %pair, ptr %"p q", i64 %7, i32 1
  %9 = load atomic volatile i32, ptr %8 syncscope("singlethread") acquire, align 4, !note !0
  store atomic i32 %9, ptr %8 release, align 4
  %10 = cmpxchg weak ptr %8, i32 0, i32 1 acq_rel monotonic, align 4
  %11 = atomicrmw volatile add ptr %8, i32 1 seq_cst, align 4
  fence syncscope("agent") seq_cst
  %12 = extractvalue { i32, i1 } %10, 1
  %13 = insertvalue { i32, { i1 } } undef, i1 %12, 1, 0
  %14 = extractelement <4 x i32> %v, i64 0
  %15 = insertelement <4 x i32> %v, i32 %14, i64 1
  %16 = shufflevector <4 x i32> %15, <4 x i32> poison, <2 x i32> <i32 0, i32 poison>
  %17 = freeze <2 x i32> %16
  %18 = va_arg ptr %slot, i32
  %19 = ptrtoaddr ptr %slot to i64
  notail call void (i32, ...) @variadic(i32 signext %18, ptr nonnull @0) #2 [ "deopt"(i32 %a), "empty"() ]
  %20 = tail call i32 asm sideeffect inteldialect "mov $0, 1", "=r"()
  ret <vscale x 4 x i32> zeroinitializer
}

define i32 @control(i32 %x, ptr %to) personality ptr @variadic {
  switch i32 %x, label %1 [
    i32 0, label %target
    i32 -1, label %"odd label"
  ]

1:                                                ; preds = %0
  indirectbr ptr %to, [label %target]

target:                                           ; preds = %1, %0
  %merged = phi i32 [ 0, %0 ], [ %x, %1 ]
  invoke void %to()
          to label %"odd label" unwind label %pad

"odd label":                                      ; preds = %target, %0
  callbr void asm "", "!i"()
          to label %2 [label %3]

2:                                                ; preds = %"odd label"
  ret i32 0

3:                                                ; preds = %"odd label"
  unreachable

pad:                                              ; preds = %target
  %caught = landingpad { ptr, i32 }
          cleanup
          catch ptr null
          filter [0 x ptr] zeroinitializer
  resume { ptr, i32 } %caught
}

define void @funclets() personality ptr @variadic {
  invoke void @funclets()
          to label %done unwind label %dispatch

dispatch:                                         ; preds = %0
  %choice = catchswitch within none [label %handler] unwind label %cleanup

handler:                                          ; preds = %dispatch
  %catch = catchpad within %choice [ptr null, i32 64]
  catchret from %catch to label %done

cleanup:                                          ; preds = %dispatch
  %clean = cleanuppad within none []
  cleanupret from %clean unwind to caller

done:                                             ; preds = %handler, %0
  ret void
}

attributes #0 = { "data-section"="d" }
attributes #1 = { nounwind memory(read, argmem: readwrite) alignstack=8 uwtable(sync) }
attributes #2 = { cold }

!llvm.module.flags = !{!1}
!llvm.dbg.cu = !{!2}
!odd\20name = !{!0, !4}

!0 = !{!"text", null, ptr @0, !0}
!1 = !{i32 2, !"Debug Info Version", i32 3}
!2 = distinct !DICompileUnit(language: DW_LANG_C11, file: !3, isOptimized: true, runtimeVersion: 0, emissionKind: FullDebug)
!3 = !DIFile(filename: "a.c", directory: "")
!4 = !GenericDINode(tag: DW_TAG_entry_point, header: "h", operands: {!3, null})
!5 = distinct !DISubprogram(name: "values", scope: !3, file: !3, type: !6, flags: DIFlagPrototyped | DIFlagArtificial, spFlags: DISPFlagDefinition, unit: !2)
!6 = !DISubroutineType(types: !{})
!7 = !DILocalVariable(name: "x", scope: !5)
!8 = !DILocation(line: 1, column: 2, scope: !5)
!9 = distinct !DIAssignID()
!10 = !DILabel(scope: !5, name: "l", file: !3, line: 1)
