package interp

import (
	"fmt"
	"slices"
	"strings"

	"github.com/sbstore/sbstore/internal/ir/asm"
	"github.com/sbstore/sbstore/internal/ir/types"
)

// contradicts reports whether a later value is certainly not one that an earlier value allows.
func contradicts(earlier, later lane, typ *types.Type) bool {
	switch {
	case earlier.state >= Unknown || later.state == Unknown || earlier.object >= firstAlloca:
		return false
	case later.state == Poison:
		return true
	case earlier.state == AnyNaN || later.state == AnyNaN:
		isNaN := func(x lane) bool { return x.state == AnyNaN || floatClass(x.bits, typ.Bits)&classNaN != 0 }
		return isNaN(earlier) != isNaN(later)
	}
	// The compiler may merge constants, or make new ones, so only the address of a buffer is certain.
	return earlier.bits != later.bits && (earlier.object == 0 || later.object == 0 || max(earlier.object, later.object) >= firstBuffer)
}

// Difference says how a later run of an input does what the first, which returned, does not allow.
// It returns "" if nothing shows that.
func Difference(in *Input, first, later *Outcome) string {
	f := first.function
	switch later.Ending {
	case GaveUp:
		return ""
	case Undefined:
		return fmt.Sprintf("the function has undefined behaviour after the step (%s), and none before it:\n  %s", later.Reason, later.Instruction())
	}
	leaves := leavesOf(f.resultType)
	for i, leaf := range leaves {
		if contradicts(first.result[i], later.result[i], leaf.typ) {
			what := "the result"
			if len(leaves) > 1 {
				what = fmt.Sprintf("element %d of the result", i)
			}
			return fmt.Sprintf("%s is %s before the step, and %s after it", what,
				f.spell(leaf.typ, first.result[i:], f.objectName), later.function.spell(leaf.typ, later.result[i:], later.function.objectName))
		}
	}
	i8 := f.layouts.Int(8)
	for _, address := range in.written(first, later) {
		if a, b := in.finalByte(first, address), in.finalByte(later, address); contradicts(a, b, i8) {
			return fmt.Sprintf("the byte at %s is %s before the step, and %s after it", f.place(address),
				f.spell(i8, []lane{a}, nil), f.spell(i8, []lane{b}, nil))
		}
	}
	return ""
}

// written returns, in order, the addresses that some runs wrote to and that the caller can see.
func (in *Input) written(outcomes ...*Outcome) (addresses []uint64) {
	for _, o := range outcomes {
		for number, p := range o.memory.pages {
			id := objectID(number * pageSize >> objectBits)
			for i := 0; i < pageSize && id < firstAlloca && !slices.Contains(in.private, id); i++ {
				if p[i].written {
					addresses = append(addresses, number*pageSize+uint64(i))
				}
			}
		}
	}
	slices.Sort(addresses)
	return slices.Compact(addresses)
}

func (in *Input) finalByte(o *Outcome, address uint64) lane {
	c := o.memory.at(address)
	if !c.written {
		c = in.memory.at(address)
	}
	return lane{uint64(c.value), c.object, c.state}
}

func (f *Function) objectName(id objectID) string {
	if g := f.globals[id]; g != nil {
		return asm.Symbol{Sigil: '@', Name: g.node.Name()}.String()
	} else if id < firstBuffer {
		return "another global"
	}
	return fmt.Sprintf("@buffer.%d", id-firstBuffer+1)
}

func (f *Function) place(address uint64) string {
	id := objectID(address >> objectBits)
	return fmt.Sprintf("%s+%d", f.objectName(id), address-id.base())
}

// maxDescribed is how many values in memory a description lists.
const maxDescribed = 24

// String lists the arguments, and the values in memory that the first run read, a line for each.
func (in *Input) String() string {
	f := in.inputs.function
	printer := asm.NewPrinter(f.node.Module())
	printer.Number(f.node)
	var text strings.Builder
	for i, p := range f.parameters {
		fmt.Fprintf(&text, "%s = %s\n", printer.Text(p.node), f.spell(p.typ, in.arguments[i], f.objectName))
	}
	for _, s := range in.stored[:min(len(in.stored), maxDescribed)] {
		fmt.Fprintf(&text, "%s at %s = %s\n", typeText(s.typ), f.place(s.address), f.spell(s.typ, []lane{s.value}, f.objectName))
	}
	if more := len(in.stored) - maxDescribed; more > 0 {
		fmt.Fprintf(&text, "and %d more values in memory\n", more)
	}
	return text.String()
}
