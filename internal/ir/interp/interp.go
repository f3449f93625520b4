// Package interp executes one function of LLVM IR, and tracks what machine code
// cannot show: poison, undefined behaviour, and values that LLVM leaves open.
//
// It errs one way only. What it calls defined, poison or undefined behaviour is
// so. Where it is not sure, a value is [Unknown] or the run gives up. It covers
// integers of up to 64 bits, float, double, pointers, and vectors and structs of
// those, on little-endian targets with 64-bit pointers. It calls only intrinsics.
package interp

import (
	"fmt"
	"slices"

	"github.com/sbstore/sbstore/internal/ir"
	"github.com/sbstore/sbstore/internal/ir/asm"
)

// State says how much is known of a value. Later states override earlier ones.
type State uint8

const (
	// Defined is the one value that LLVM allows.
	Defined State = iota
	// AnyNaN is a NaN whose sign and payload LLVM leaves open.
	AnyNaN
	// Unknown is one of several allowed values, which may include poison: undef, or what fast-math gives.
	Unknown
	// Poison is certainly poison.
	Poison
)

// lane is one scalar. A vector or a struct is a run of them.
type lane struct {
	// bits are zero-extended. Those of a pointer are its address.
	bits uint64
	// object is what a pointer may access, or zero.
	object objectID
	state  State
}

var (
	unknown = lane{state: Unknown}
	poison  = lane{state: Poison}
)

func boolean(truth bool) lane {
	if truth {
		return lane{bits: 1}
	}
	return lane{}
}

// Ending is how a run ended.
type Ending uint8

const (
	// Returned is a run with no undefined behaviour.
	Returned Ending = iota
	// Undefined is a run that certainly has undefined behaviour.
	Undefined
	// GaveUp is a run that met what is not modelled, or took too long.
	GaveUp
)

// Outcome is what one run did.
type Outcome struct {
	Ending Ending
	// Reason says why the run did not return.
	Reason string
	// Steps counts the instructions that were executed, and adds for the memory that they read.
	Steps int

	function *Function
	at       *ir.Node
	result   []lane
	memory   memory
}

// Instruction returns the text of the instruction at which a run that did not return ended.
func (o *Outcome) Instruction() string {
	printer := asm.NewPrinter(o.function.node.Module())
	printer.Number(o.function.node)
	return printer.Text(o.at)
}

// run is an execution in progress.
type run struct {
	Outcome
	input     *Input
	registers []lane
	scratch   []lane
	objects   map[objectID]*object
	allocas   objectID
	// next is the block to execute, or nil after a return.
	next *block
	// first is set for the run that draws the input. It is the one whose behaviour must be certain.
	first bool
}

// stop is the panic that ends a run early.
type stop struct {
	ending Ending
	reason string
}

func undefined(reason string) { panic(stop{Undefined, reason}) }

func giveUp(format string, args ...any) { panic(stop{GaveUp, fmt.Sprintf(format, args...)}) }

// catch calls f, and returns the stop that ended it, if one did.
func catch(f func()) (stopped *stop) {
	defer func() {
		switch fault := recover().(type) {
		case nil:
		case stop:
			stopped = &fault
		default:
			panic(fault)
		}
	}()
	f()
	return nil
}

// need returns the bits of a value for a use where poison is undefined behaviour.
func need(x lane, use string) uint64 {
	switch x.state {
	case Poison:
		undefined("poison as " + use)
	case Unknown:
		panic(stop{GaveUp, "an undetermined value as " + use})
	}
	return x.bits
}

// Run executes the function for at most so many instructions. The first run of
// an input draws the contents of its memory; later runs see the same contents.
func (f *Function) Run(input *Input, limit int) *Outcome {
	r := &run{
		Outcome: Outcome{function: f, at: f.node, memory: newMemory()},
		input:   input, registers: slices.Clone(f.registers), objects: map[objectID]*object{}, next: f.entry, first: !input.drawn,
	}
	stopped := catch(func() {
		for i, p := range f.parameters {
			p.attributes.apply(r, r.set(p.operand, input.arguments[i]))
		}
		for r.next != nil {
			steps := r.next.steps
			r.Steps += len(steps)
			if r.Steps > limit {
				giveUp("the limit on instructions")
			}
			for _, s := range steps {
				r.at = s.node
				s.execute(r)
			}
		}
	})
	input.drawn = true
	if stopped != nil {
		r.Ending, r.Reason = stopped.ending, stopped.reason
	}
	return &r.Outcome
}

func (r *run) get(o operand) []lane { return r.registers[o.at : o.at+o.lanes] }

func (r *run) set(o operand, value []lane) []lane {
	copy(r.get(o), value)
	return r.get(o)
}

// laneOf returns a lane of a vector, or a scalar whatever i is.
func (r *run) laneOf(o operand, i int) lane { return r.registers[o.at+min(i, o.lanes-1)] }
