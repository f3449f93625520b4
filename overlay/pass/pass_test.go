package pass_test

import (
	"errors"
	"fmt"
	"testing"

	"github.com/sbstore/sbstore/overlay"
	"github.com/sbstore/sbstore/overlay/pass"
)

type (
	function = *overlay.Function
	region   = *overlay.Region
)

// double turns each member x*2 into x+x, and with the argument "padded" wastes an instruction too.
func double(args string) (pass.Pass[region], error) {
	return func(r region) (bool, error) {
		mul := r.Instructions()[0]
		at, x := overlay.Before(mul), mul.Operand(0)
		sum, err := at.CreateBinary(overlay.OpAdd, x, x)
		if err == nil && args == "padded" {
			sum, err = at.CreateBinary(overlay.OpOr, sum, sum)
		}
		if err != nil {
			return false, err
		}
		return true, errors.Join(mul.ReplaceAllUsesWith(sum), mul.EraseFromParent())
	}, nil
}

func multiplications(f function) (seeds [][]*overlay.Instruction) {
	for i := range f.Instructions() {
		if i.Opcode() == overlay.OpMul {
			seeds = append(seeds, []*overlay.Instruction{i})
		}
	}
	return seeds
}

func cost(i *overlay.Instruction) int {
	if i.Opcode() == overlay.OpMul {
		return 2
	}
	return 1
}

var registry = pass.Registry[function]{
	"try": func(pipeline string) (pass.Pass[function], error) {
		inner, err := pass.Registry[region]{"double": double}.Parse(pipeline)
		if err != nil {
			return nil, err
		}
		return pass.ForEachRegion(multiplications, cost, pass.IfCheaper(inner.Run)), nil
	},
}

func Example() {
	c, _ := overlay.Parse("define i32 @f(i32 %x) {\n  %y = mul i32 %x, 2\n  ret i32 %y\n}")
	for _, pipeline := range []string{"try<double<padded>>", " try<>, try<double>"} {
		manager, _ := registry.Parse(pipeline)
		changed, err := pass.RunOnModule(c, manager.Run)
		fmt.Println(manager, changed, err, c.Function("f").EntryBlock().First())
	}
	// Output:
	// try<double<padded>> false <nil> %y = mul i32 %x, 2
	// try,try<double> true <nil> %1 = add i32 %x, %x
}

func TestBadPipelines(t *testing.T) {
	for _, pipeline := range []string{"nosuch", "try,", ",try", "try<", "try>", "try<>x", "try<<>", "<double>", "try<nosuch>"} {
		if _, err := registry.Parse(pipeline); !errors.Is(err, pass.ErrPipeline) {
			t.Errorf("%q: %v", pipeline, err)
		}
	}
}

func TestAPassThatFailsIsReverted(t *testing.T) {
	c, err := overlay.Parse("define void @f(i32 %x) {\n  ret void\n}")
	if err != nil {
		t.Fatal(err)
	}
	var m pass.Manager[function]
	failure := errors.New("failed")
	m.Add("first", func(f function) (bool, error) { return true, f.Arg(0).SetName("kept") })
	m.Add("second", func(f function) (bool, error) { return true, errors.Join(f.Arg(0).SetName("lost"), failure) })
	changed, err := pass.RunOnModule(c, m.Run)
	if name := c.Function("f").Arg(0).Name(); !changed || !errors.Is(err, failure) || name != "kept" {
		t.Errorf("changed %t, %v, and the argument is %s", changed, err, name)
	}
}
