@factor = internal global i32 8

define void @scale(ptr %values, i32 %count, i32 %by) #0 {
entry:
  %i = alloca i32, align 4
  store i32 0, ptr %i, align 4
  br label %loop

loop:
  %0 = load i32, ptr %i, align 4
  %1 = mul i32 %by, 4
  %2 = getelementptr i32, ptr %values, i32 %0
  store i32 %1, ptr %2, align 4, !nontemporal !1
  %3 = add i32 %0, 1
  store i32 %3, ptr %i, align 4
  %4 = icmp slt i32 %3, %count
  br i1 %4, label %loop, label %exit, !llvm.loop !2

exit:
  ret void
}

define i32 @twice() #0 {
  %1 = load i32, ptr @factor, align 4
  %2 = add i32 %1, %1
  ret i32 %2
}

attributes #0 = { nounwind }

!llvm.ident = !{!0}

!0 = !{!"by hand"}
!1 = !{i32 1}
!2 = distinct !{!2}
