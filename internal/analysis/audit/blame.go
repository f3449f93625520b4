package audit

import (
	"cmp"

	"golang.org/x/sync/errgroup"

	"github.com/sbstore/sbstore/events"
	"github.com/sbstore/sbstore/internal/history"
	"github.com/sbstore/sbstore/internal/ir"
)

// BlameLine is an argument, a block's label or an instruction.
type BlameLine struct {
	Value events.ID
	Class events.Class
	// Text is as show prints it, on one line.
	Text string
	// Changed is the last step to make it, move it, or change an operand or a
	// flag. A new name or new metadata does not count.
	Created, Changed Stamp
}

// Blamed is a function with the steps that made it what it is.
type Blamed struct {
	// Header is the line that starts with "define" or "declare".
	Header string
	// Lines are in the order of the text.
	Lines []BlameLine
}

// Blame says who made each part of a function as it is at a point, and who last changed it.
func Blame(h *history.History, f *history.Function, at history.Point) (*Blamed, error) {
	state, err := h.At(at)
	if err != nil {
		return nil, err
	}
	index := newDateIndex(h, 0, at)
	var reading errgroup.Group
	if id := state.Lookup(f).ID(); id != 0 {
		reading.Go(func() error { return index.read(id) })
	}
	function, err := state.Function(f)
	if err := cmp.Or(err, reading.Wait()); err != nil {
		return nil, err
	}
	printer, stamps := state.Printer(), stamps{history: h, known: map[int]Stamp{}}
	printer.Number(function)
	blamed := &Blamed{Header: printer.Text(function)}
	for n := range function.Descendants() {
		if isLocal(n.Class()) && !isDetached(n) {
			d := index.values[n.ID()]
			blamed.Lines = append(blamed.Lines, BlameLine{n.ID(), n.Class(), printer.Text(n), stamps.of(d.created), stamps.of(d.changed)})
		}
	}
	return blamed, stamps.err
}

// isDetached reports whether n is an instruction in no block, which show leaves out.
func isDetached(n *ir.Node) bool {
	return n.Class() == events.Instruction && n.Parent().Class() != events.Block
}

// stamps reads each step once, and keeps the first error.
type stamps struct {
	history *history.History
	known   map[int]Stamp
	err     error
}

func (s *stamps) of(number int) Stamp {
	stamp, ok := s.known[number]
	if !ok && s.err == nil {
		step, err := s.history.Step(number)
		stamp, s.err = stampOf(&step), err
		s.known[number] = stamp
	}
	return stamp
}
