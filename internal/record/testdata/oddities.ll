; What compilers seldom emit, and LLVM prints in ways of its own.
module asm "# one"
module asm "# \22two\22"

%0 = type { i32, %1 }
%1 = type { i8, [2 x i16] }
%"odd \22name\22 <badref>" = type { ptr }
%hidden = type opaque

$group = comdat any
$own = comdat largest

@0 = internal global %0 { i32 1, %1 zeroinitializer }
@1 = global ptr getelementptr (%0, ptr @0, i32 0, i32 1)
@own = global %"odd \22name\22 <badref>" { ptr @1 }, comdat, section "own", !odd\20kind !0
@text = linkonce_odr constant [14 x i8] c"<badref> #-1 %", comdat($group), align 1 #0
@far = external addrspace(1) global %hidden
@same = internal alias i32, ptr @0
@inner = alias i8, getelementptr (i8, ptr @0, i64 4)
@chosen = ifunc void (), ptr @choose

declare i32 @catch(...)
declare void @sink(...)
declare void @llvm.assume(i1)
declare double @llvm.experimental.constrained.fadd.f64(double, double, metadata, metadata)

define internal ptr @choose() {
  ret ptr @sink
}

define internal i32 @2(ptr byval(%0) %0) prefix i32 7 {
  %2 = getelementptr %0, ptr %0, i32 0, i32 0
  %3 = load atomic i32, ptr %2 syncscope("agent") acquire, align 4, !odd\20kind !0
  %4 = load i32, ptr @same
  %5 = add i32 %3, %4
  ret i32 %5
}

define void @forward(ptr %p, ...) {
  musttail call void (ptr, ...) @forward(ptr %p, ...)
  ret void
}

define <4 x i32> @mix(<4 x i32> %a, ptr %p, i64 %n) {
  %room = alloca i32, i64 %n
  call void @llvm.assume(i1 true) [ "align"(ptr %p, i64 16), "nonnull"(ptr %room) ]
  %first = call i32 @2(ptr byval(%0) %p)
  %b = insertelement <4 x i32> %a, i32 %first, i32 1
  %c = shufflevector <4 x i32> %b, <4 x i32> %a, <4 x i32> <i32 1, i32 1, i32 1, i32 1>
  %d = shufflevector <4 x i32> %c, <4 x i32> %a, <4 x i32> <i32 0, i32 poison, i32 5, i32 7>
  call void asm sideeffect "# %0", "r"(i32 %first)
  ret <4 x i32> %d
}

define double @strict(double %x) strictfp {
  %y = call double @llvm.experimental.constrained.fadd.f64(double %x, double 1.0, metadata !"round.dynamic", metadata !"fpexcept.strict") strictfp
  ret double %y
}

define void @funclets() personality ptr @catch {
entry:
  invoke void (...) @sink() to label %done unwind label %dispatch
dispatch:
  %switch = catchswitch within none [label %handler] unwind label %cleanup
handler:
  %pad = catchpad within %switch [ptr @0, i32 64]
  catchret from %pad to label %done
cleanup:
  %last = cleanuppad within none []
  call void (...) @sink() [ "funclet"(token %last) ]
  cleanupret from %last unwind to caller
done:
  ret void
}

attributes #0 = { "key"="value" }

!named = !{!0, !1}
!0 = distinct !{!0, !"<badref> %0", ptr @same, null}
!1 = !{ptr @2, %1 zeroinitializer}
