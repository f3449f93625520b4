package interp

import (
	"math"
	"math/rand/v2"
	"slices"

	"github.com/sbstore/sbstore/internal/ir/types"
)

// Input is a function's arguments, and the contents of the memory that it can
// reach. Those are drawn when the first run loads them, in the type that it
// loads, so that a length is often small and a pointer points somewhere.
type Input struct {
	inputs    *Inputs
	random    *rand.Rand
	style     style
	arguments [][]lane
	// memory holds the bytes that were drawn. All others are zero.
	memory memory
	stored []storedValue
	// drawn is set after the first run.
	drawn bool
	// shareable are the buffers that more pointers may point into, and private those that the caller cannot see.
	buffers            objectID
	shareable, private []objectID
	// recent are the numbers drawn so far.
	recent []uint64
}

type storedValue struct {
	address uint64
	typ     *types.Type
	value   lane
}

// style is how an input's numbers are chosen.
type style uint8

const (
	sweeping style = iota // the next of the boundary values, and after that any of them
	boundary
	small
	mixed    // any of the others, or random bits
	repeated // a number that was drawn before
)

// Inputs makes a sequence of inputs that is the same every time: boundary values first, then random ones.
type Inputs struct {
	function   *Function
	literals   func(*types.Type) []uint64
	boundaries map[*types.Type][]uint64
	count      int
	swept      int
}

// NewInputs returns inputs for a function. The numbers in its text, in that of others, and hints count as boundary values.
func NewInputs(f *Function, hints []uint64, others ...*Function) *Inputs {
	literals := func(typ *types.Type) (list []uint64) {
		for _, source := range append([]*Function{f}, others...) {
			list = append(list, source.literals[source.layouts.Parse(typ.Text)]...)
		}
		return slices.Concat(hints, list)
	}
	return &Inputs{function: f, literals: literals, boundaries: map[*types.Type][]uint64{}}
}

// firstSweep is how many inputs in a row hold only boundary values. After those, one in four does.
const firstSweep = 32

// Next returns another input.
func (s *Inputs) Next() *Input {
	in := &Input{inputs: s, random: rand.New(rand.NewPCG(uint64(s.count), 1)), memory: newMemory()}
	if s.count >= firstSweep {
		in.style = [...]style{sweeping, small, mixed, mixed}[s.count%4]
	}
	s.count++
	for _, p := range s.function.parameters {
		value := make([]lane, p.lanes)
		for i := range value {
			if p.typ.Scalar().Is(types.Pointer) {
				value[i] = in.pointer(p.attributes)
				continue
			}
			value[i] = in.number(p.typ.Scalar())
			if ranges := p.attributes.ranges; len(ranges) > 0 && p.attributes.excludes(value[i].bits) {
				value[i] = integer(ranges[0]+value[i].bits%max(truncate(ranges[1]-ranges[0], p.bits()), 1), p.bits())
			}
		}
		in.arguments = append(in.arguments, value)
	}
	return in
}

// Varies reports whether another input could differ from this one.
func (in *Input) Varies() bool { return len(in.arguments) > 0 || len(in.stored) > 0 }

func (s *Inputs) boundaryValues(typ *types.Type) []uint64 {
	if list, known := s.boundaries[typ]; known {
		return list
	}
	sign := uint64(1) << (typ.Bits - 1)
	var list []uint64
	add := func(values ...uint64) {
		for _, value := range values {
			if value = truncate(value, typ.Bits); !slices.Contains(list, value) {
				list = append(list, value)
			}
		}
	}
	if typ.Is(types.Float) {
		infinity, quiet := fromFloat(math.Inf(1), typ.Bits).bits, uint64(1)<<(fractionBits(typ.Bits)-1)
		for _, bits := range append([]uint64{0, fromFloat(1, typ.Bits).bits, infinity, infinity | quiet, infinity - 1, 1}, s.literals(typ)...) {
			add(bits, bits^sign)
		}
	} else {
		add(0, 1, ^uint64(0), 2, sign, sign-1, sign+1, 3, 4, 7, 8, 16, 17, 31, 32, 33, 64, 100, 255, 256)
		for _, value := range s.literals(typ) {
			add(value, -value, value+1, value-1)
		}
		// Integers often carry the bits of floats.
		if typ.Bits == 32 || typ.Bits == 64 {
			nan := fromFloat(math.Inf(1), typ.Bits).bits | 1<<(fractionBits(typ.Bits)-1)
			add(nan, nan|sign)
		}
	}
	s.boundaries[typ] = list
	return list
}

func (in *Input) number(typ *types.Type) lane {
	values, style := in.inputs.boundaryValues(typ), in.style
	if style == mixed {
		style = pick(in.random, boundary, boundary, small, small, small, mixed, mixed, repeated)
	}
	var bits uint64
	switch {
	case style == sweeping:
		bits, in.style = values[in.inputs.swept%len(values)], boundary
		in.inputs.swept++
	case style == boundary:
		bits = pick(in.random, values...)
	case style == small && typ.Is(types.Float):
		bits = fromFloat(float64(in.random.IntN(41)-16)/4, typ.Bits).bits
	case style == small:
		bits = uint64(in.random.IntN(pick(in.random, 4, 12, 70)) - pick(in.random, 0, 0, 0, 4))
	case style == mixed || len(in.recent) == 0:
		bits = in.random.Uint64() >> pick(in.random, 0, 0, in.random.IntN(64))
	default:
		bits = pick(in.random, in.recent...)
	}
	in.recent = append(in.recent, bits)
	return integer(bits, typ.Bits)
}

func pick[T any](random *rand.Rand, choices ...T) T { return choices[random.IntN(len(choices))] }

// pointer returns null, a pointer into a buffer that another points to, or most often one to a new buffer.
func (in *Input) pointer(a attributes) lane {
	switch roll := in.random.IntN(16); {
	case a.exclusive:
	case roll == 0 && !a.nonnull && a.dereferenced == 0:
		return lane{}
	case roll < 5 && len(in.shareable) > 0:
		id := pick(in.random, in.shareable...)
		return lane{bits: id.base() + pick[uint64](in.random, 0, 0, 1, 2, 8)*max(a.alignment, 8), object: id}
	}
	id := firstBuffer + in.buffers
	in.buffers++
	if !a.exclusive {
		in.shareable = append(in.shareable, id)
	} else if a.private {
		in.private = append(in.private, id)
	}
	return lane{bits: id.base(), object: id}
}

// drawAt draws a value in memory, unless some of its bytes have been drawn.
func (in *Input) drawAt(address uint64, typ *types.Type) {
	for i := range bytesOf(typ) {
		if in.memory.at(address + i).written {
			return
		}
	}
	var value lane
	if typ.Is(types.Pointer) {
		// LLVM may know that a global holds the only pointer to some memory.
		value = in.pointer(attributes{exclusive: address < firstBuffer.base()})
	} else {
		value = in.number(typ)
	}
	for i := range bytesOf(typ) {
		*in.memory.at(address + i) = byteOf(value, i)
	}
	in.stored = append(in.stored, storedValue{address, typ, value})
}

func (in *Input) byteAt(address uint64) cell {
	if !in.drawn && !in.memory.at(address).written {
		in.drawAt(address, in.inputs.function.layouts.Int(8))
	}
	return *in.memory.at(address)
}
