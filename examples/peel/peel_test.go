package main

import (
	"fmt"
	"testing"

	"github.com/sbstore/sbstore/internal/testutil/testenv"
	"github.com/sbstore/sbstore/overlay"
)

func TestAProgramPrintsTheSameAfterPeeling(t *testing.T) {
	for _, release := range []string{"14", "22"} {
		plain := testenv.Run(t, "", "clang-"+release, "-g", "-O1", "-Xclang", "-disable-llvm-passes", "-S", "-emit-llvm", "-o", "-", "testdata/loops.c")
		want := testenv.Run(t, plain, "lli-"+release)
		for _, passes := range []string{"verify", "sroa", "sroa,simplifycfg,loop(loop-rotate)"} {
			c, err := overlay.Parse(testenv.Run(t, plain, "opt-"+release, "-S", "-passes="+passes))
			if err != nil {
				t.Fatal(err)
			}
			peeled, loops, err := peelAll(c)
			if err != nil || peeled < 4 {
				t.Fatalf("LLVM %s, %s: peeled %d of %d: %v", release, passes, peeled, loops, err)
			}
			if got := testenv.Run(t, c.String(), "lli-"+release); got != want {
				t.Errorf("LLVM %s, %s: it prints\n%s\nand did print\n%s", release, passes, got, want)
			}
		}
	}
}

func Example() {
	c, _ := overlay.Parse(`define i32 @count(i32 %n) {
entry:
  br label %loop
loop:
  %i = phi i32 [ 0, %entry ], [ %next, %loop ]
  %next = add i32 %i, 1
  %more = icmp slt i32 %next, %n
  br i1 %more, label %loop, label %done
done:
  ret i32 %next
}`)
	fmt.Println(peelAll(c))
	for i := range c.Function("count").Instructions() {
		if i.Opcode() == overlay.OpPhi {
			fmt.Println(i)
		}
	}
	// Output:
	// 1 1 <nil>
	// %i = phi i32 [ %next.peel, %loop.peel ], [ %next, %loop ]
	// %i.peel = phi i32 [ 0, %entry ]
	// %0 = phi i32 [ %next, %loop ], [ %next.peel, %loop.peel ]
}
