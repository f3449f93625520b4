package overlay_test

import (
	"errors"
	"fmt"
	"log"
	"math/bits"
	"os"

	"github.com/sbstore/sbstore/overlay"
)

const scale = `
define i32 @scale(i32 %n) {
entry:
  %wide = mul i32 %n, 8
  %sum = add i32 %wide, 1
  ret i32 %sum
}`

// A pass that turns multiplications by a power of two into shifts.
func Example() {
	c, err := overlay.Parse(scale)
	if err != nil {
		log.Fatal(err)
	}
	for mul := range c.Function("scale").Instructions() {
		factor, ok := mul.Operand(1).(*overlay.Constant)
		if !ok || mul.Opcode() != overlay.OpMul {
			continue
		}
		n, _ := factor.Uint64()
		if bits.OnesCount64(n) != 1 {
			continue
		}
		err := c.Update("mul-to-shl", func(tx *overlay.Tx) error {
			tx.SetReason("a shift is cheaper")
			amount := c.ConstInt(mul.Type(), int64(bits.TrailingZeros64(n)))
			shift, err := overlay.Before(mul).CreateBinary(overlay.OpShl, mul.Operand(0), amount)
			if err != nil {
				return err
			}
			return errors.Join(mul.ReplaceAllUsesWith(shift), mul.EraseFromParent())
		})
		if err != nil {
			log.Fatal(err)
		}
	}
	if _, err := c.WriteTo(os.Stdout); err != nil {
		log.Fatal(err)
	}
	// Output:
	// define i32 @scale(i32 %n) {
	// entry:
	//   %0 = shl i32 %n, 3
	//   %sum = add i32 %0, 1
	//   ret i32 %sum
	// }
}

func ExampleContext_Save() {
	c, _ := overlay.Parse(scale)
	sum := c.Function("scale").Lookup("sum").(*overlay.Instruction)

	outer := c.Save("try")
	_ = sum.AddFlags(overlay.NoSignedWrap)
	inner := c.Save("")
	_ = sum.SwapOperands()
	fmt.Println(sum)
	_ = inner.Revert()
	fmt.Println(sum)
	_ = outer.Revert()
	fmt.Println(sum)
	// Output:
	// %sum = add nsw i32 1, %wide
	// %sum = add nsw i32 %wide, 1
	// %sum = add i32 %wide, 1
}

func ExampleContext_Verify() {
	c, _ := overlay.Parse(scale)
	entry := c.Function("scale").EntryBlock()

	err := c.Update("sink", func(*overlay.Tx) error {
		return errors.Join(entry.First().MoveBefore(entry.Last()), c.Verify())
	})
	fmt.Println(err)
	fmt.Println(entry.First())
	// Output:
	// invalid IR: %wide does not dominate this use, in @scale: %sum = add i32 %wide, 1
	// %wide = mul i32 %n, 8
}

func ExampleContext_OnErase() {
	c, _ := overlay.Parse(scale)
	f := c.Function("scale")
	c.OnErase(func(i *overlay.Instruction) { fmt.Println("erasing", i) })

	wide := f.EntryBlock().First()
	fmt.Println(wide.EraseFromParent())
	_ = wide.ReplaceAllUsesWith(f.Arg(0))
	fmt.Println(wide.EraseFromParent())
	// Output:
	// value is in use: %wide is used by %sum; replace its uses first
	// erasing %wide = mul i32 %n, 8
	// <nil>
}

func ExampleBlock_SplitBefore() {
	c, _ := overlay.Parse(scale)
	f := c.Function("scale")
	entry := f.EntryBlock()

	rest, _ := entry.SplitBefore(entry.First(), "rest")
	zero, _ := f.CreateBlock("zero")
	_, _ = overlay.AtEnd(zero).CreateRet(c.ConstInt(c.IntType(32), 1))
	_ = entry.Terminator().EraseFromParent()
	isZero, _ := overlay.AtEnd(entry).CreateCmp(overlay.ICmpEQ, f.Arg(0), c.ConstZero(f.Arg(0).Type()))
	_, _ = overlay.AtEnd(entry).CreateCondBr(isZero, zero, rest)

	fmt.Println(entry)
	fmt.Println(f.Verify())
	// Output:
	// entry:
	//   %0 = icmp eq i32 %n, 0
	//   br i1 %0, label %zero, label %rest
	// <nil>
}

func ExamplePosition_CreateFromText() {
	c, _ := overlay.Parse(scale)
	ret := c.Function("scale").EntryBlock().Terminator()

	frozen, _ := overlay.Before(ret).CreateFromText("%safe = freeze i32 " + ret.Operand(0).Ident())
	_ = ret.SetOperand(0, frozen)
	fmt.Println(frozen)
	fmt.Println(ret)
	// Output:
	// %safe = freeze i32 %sum
	// ret i32 %safe
}
