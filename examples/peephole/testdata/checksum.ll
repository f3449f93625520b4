; Prints a checksum of the numbers below 1000. Each rule of the example applies
; to it, and two of them also where they do not pay.

@format = private constant [4 x i8] c"%u\0A\00"

declare i32 @printf(ptr, ...)

define i32 @mix(i32 %sum, i32 %n) {
entry:
  %slot = alloca i32
  store i32 %n, ptr %slot
  %again = load i32, ptr %slot
  %times9 = mul i32 %again, 9
  %times31 = mul i32 %sum, 31
  %plus1 = add i32 %times9, 1
  %plus3 = add i32 %plus1, 2
  %flipped = xor i32 %times31, 85
  %flipped.more = xor i32 %flipped, 15
  %high = udiv i32 %flipped, 256
  %low = urem i32 %plus3, 64
  %both = add i32 %high, %low
  %mixed = xor i32 %both, %flipped.more
  ret i32 %mixed
}

define i32 @main() {
entry:
  br label %loop

loop:
  %n = phi i32 [ 0, %entry ], [ %next, %loop ]
  %sum = phi i32 [ 1, %entry ], [ %mixed, %loop ]
  %mixed = call i32 @mix(i32 %sum, i32 %n)
  %next = add i32 %n, 1
  %done = icmp eq i32 %next, 1000
  br i1 %done, label %exit, label %loop

exit:
  %printed = call i32 (ptr, ...) @printf(ptr @format, i32 %mixed)
  ret i32 0
}
