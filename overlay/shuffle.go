package overlay

import (
	"math"
	"slices"

	"github.com/sbstore/sbstore/internal/ir"
	"github.com/sbstore/sbstore/internal/ir/opcodes"
	"github.com/sbstore/sbstore/internal/ir/opinfo"
)

const maskHole = 2

// ShuffleMask returns that of a shufflevector. For scalable vectors the lengths are the least.
func (i *Instruction) ShuffleMask() ShuffleMask {
	if i.form() != opcodes.ShuffleVector {
		return ShuffleMask{}
	}
	elements, _ := i.context().constants.Mask(i.n.Operand(maskHole))
	return ShuffleMask{elements, i.layout().Operand(0).Type.Count(), i.Type().IsScalable()}
}

// SetShuffleMask sets the elements. Their number can change only while nothing uses the result.
func (i *Instruction) SetShuffleMask(elements []int) error {
	if err := i.require(i.form() == opcodes.ShuffleVector, "mask"); err != nil {
		return err
	}
	mask, err := i.context().maskConstant(elements, i.Type().IsScalable())
	if err != nil {
		return err
	}
	return i.change(i.layout().With(opinfo.Mask, " "+mask.Shape().Type()), maskHole, 1, mask)
}

func (c *Context) maskConstant(elements []int, scalable bool) (*ir.Node, error) {
	if len(elements) == 0 || slices.Min(elements) < -1 || slices.Max(elements) > math.MaxInt32 {
		return nil, misuse(ErrArgument, "a mask needs elements, each an index or -1")
	}
	i32 := c.layouts.Int(32)
	members := convert(elements, func(element int) *ir.Node {
		if element < 0 {
			return c.poison(i32)
		}
		return c.constants.Int64(i32, int64(element))
	})
	if scalable && (slices.Min(elements) != slices.Max(elements) || elements[0] > 0) {
		return nil, misuse(ErrArgument, "the mask of scalable vectors must be all 0 or all -1")
	}
	return c.constants.Aggregate(c.layouts.Vector(i32, len(elements), scalable), members), nil
}

func (i *Instruction) commute() error {
	c := i.context()
	mask, err := c.maskConstant(i.ShuffleMask().Commuted().Elements, i.Type().IsScalable())
	if err != nil {
		return err
	}
	return i.swap(0, 1, func() { c.module.SetOperand(&i.n, maskHole, mask) })
}
