package overlay

import (
	"strconv"

	"github.com/sbstore/sbstore/events"
	"github.com/sbstore/sbstore/internal/ir"
	"github.com/sbstore/sbstore/internal/ir/opcodes"
)

// operator is all that the shape of a binary operator depends on.
type operator struct {
	typ   *Type
	flags Flags
	name  [4]byte // all 18 fit, and an array is quicker to hash than a string
}

// CreateBinary creates one of the 18 binary operators, such as [OpAdd].
//
// Like each Create method that returns a [Value], it creates nothing and returns
// a [Constant] if its operands are integer constants and the result is one. It
// does not fold what would be poison or undefined, such as a division by zero.
func (p Position) CreateBinary(op Opcode, x, y Value, flags ...Flags) (Value, error) {
	c, block, err := p.resolve()
	if err != nil {
		return nil, err
	}
	left, right, function := nodeOf(x), nodeOf(y), block.Parent()
	if err := firstError(c.checkOperand(left, function), c.checkOperand(right, function)); err != nil {
		return nil, err
	}
	key := operator{typ: asType(c.layouts.TypeOf(left)), flags: union(flags)}
	copy(key.name[:], op)
	shape := c.operators[key]
	if shape == nil || shape.Opcode() != string(op) || asType(c.layouts.TypeOf(right)) != key.typ {
		d := p.build(head(op, flags)).check(checkOpcode(op, opcodes.Binary, "a binary operator"))
		if shape, err = d.typed(x).write(", ").bare(y).shape(); err != nil {
			return nil, err
		}
		c.operators[key] = shape
	}
	if left.Class() == events.Constant && right.Class() == events.Constant {
		if folded := c.constants.FoldBinary(string(op), key.flags.inner(), left, right); folded != nil {
			return wrap(folded), nil
		}
	}
	c.pair = [2]*ir.Node{left, right}
	return asValue(c.place(p, block, ir.Content{Shape: shape, Operands: c.pair[:]}))
}

// CreateBinaryWithCopiedFlags is [Position.CreateBinary] with those of another instruction's flags that op can have.
func (p Position) CreateBinaryWithCopiedFlags(op Opcode, x, y Value, from *Instruction) (Value, error) {
	c, _, err := p.resolve()
	if err == nil {
		err = c.checkLive(from.node())
	}
	if err != nil {
		return nil, err
	}
	return p.CreateBinary(op, x, y, from.Flags()&Flags(opcodes.Lookup(string(op)).Flags))
}

// CreateFNeg creates an fneg.
func (p Position) CreateFNeg(x Value, flags ...Flags) (*Instruction, error) {
	return p.build(head(OpFNeg, flags)).typed(x).create()
}

// CreateCast creates a cast, such as [OpZExt].
func (p Position) CreateCast(op Opcode, x Value, to *Type, flags ...Flags) (Value, error) {
	d := p.build(head(op, flags)).check(checkOpcode(op, opcodes.Cast, "a cast"))
	return d.typed(x).write(" to ").typ(to).fold(func() *ir.Node {
		return d.constants.FoldCast(string(op), union(flags).inner(), x.node(), to.inner())
	})
}

// CreateCmp creates an icmp or an fcmp, as the predicate says.
func (p Position) CreateCmp(predicate Predicate, x, y Value, flags ...Flags) (Value, error) {
	d := p.build(head(predicate.Opcode(), flags), predicate.String(), " ")
	if predicate.Opcode() == "" {
		d.check(misuse(ErrArgument, "%d is no predicate", predicate))
	}
	return d.typed(x).write(", ").bare(y).fold(func() *ir.Node {
		order, ok := d.constants.Compare(x.node(), y.node(), predicate.IsSigned(), union(flags).inner())
		if !ok {
			return nil
		}
		return d.ConstBool(predicate&[...]Predicate{ifLess, ifEqual, ifGreater}[order+1] != 0).node()
	})
}

// CreateSelect creates a select.
func (p Position) CreateSelect(condition, ifTrue, ifFalse Value, flags ...Flags) (Value, error) {
	return p.build(head(OpSelect, flags)).typed(condition, ifTrue, ifFalse).fold(func() *ir.Node {
		if condition.Kind() != KindInt || ifTrue.Kind() != KindInt || ifFalse.Kind() != KindInt {
			return nil
		} else if condition.(*Constant).IsZero() {
			return ifFalse.node()
		}
		return ifTrue.node()
	})
}

// CreateFreeze creates a freeze.
func (p Position) CreateFreeze(x Value) (*Instruction, error) {
	return p.build(result, "freeze ").typed(x).create()
}

// CreatePhi creates a phi with no entries; see [Instruction.AddIncoming].
func (p Position) CreatePhi(t *Type, flags ...Flags) (*Instruction, error) {
	return p.build(head(OpPhi, flags)).typ(t).
		write(" ", ir.GroupStart, "[ ", ir.Hole, ", ", ir.Hole, " ]", ir.GroupSeparator, ", ", ir.GroupEnd).create()
}

// CreateExtractElement creates an extractelement.
func (p Position) CreateExtractElement(vector, index Value) (Value, error) {
	d := p.build(result, "extractelement ").typed(vector, index)
	return d.fold(func() *ir.Node {
		if constant, ok := index.(*Constant); ok {
			if at, ok := constant.Uint64(); ok && at < uint64(vector.Type().Len()) {
				return d.constants.FoldExtract(vector.node(), int(at))
			}
		}
		return nil
	})
}

// CreateInsertElement creates an insertelement.
func (p Position) CreateInsertElement(vector, element, index Value) (*Instruction, error) {
	return p.build(result, "insertelement ").typed(vector, element, index).create()
}

// CreateShuffleVector creates a shufflevector. In the mask, -1 is poison.
func (p Position) CreateShuffleVector(x, y Value, mask []int) (*Instruction, error) {
	d := p.build(result, "shufflevector ").typed(x, y).write(", ")
	if d.err != nil {
		return nil, d.err
	}
	constant, err := d.maskConstant(mask, x.Type().IsScalable())
	return d.check(err).typed(asConstant(constant)).create()
}

// CreateExtractValue creates an extractvalue.
func (p Position) CreateExtractValue(aggregate Value, indices ...int) (Value, error) {
	d := p.build(result, "extractvalue ").typed(aggregate).indices(indices)
	return d.fold(func() *ir.Node { return d.constants.FoldExtract(aggregate.node(), indices...) })
}

// CreateInsertValue creates an insertvalue.
func (p Position) CreateInsertValue(aggregate, member Value, indices ...int) (*Instruction, error) {
	return p.build(result, "insertvalue ").typed(aggregate, member).indices(indices).create()
}

func (d *builder) indices(list []int) *builder {
	for _, index := range list {
		d.write(", ", strconv.Itoa(index))
	}
	return d
}
