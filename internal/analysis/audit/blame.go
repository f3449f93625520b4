package audit

import (
	"cmp"
	"fmt"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/sbstore/sbstore/events"
	"github.com/sbstore/sbstore/internal/history"
	"github.com/sbstore/sbstore/internal/ir"
	"github.com/sbstore/sbstore/internal/ir/asm"
	"github.com/sbstore/sbstore/internal/ir/debuginfo"
	"github.com/sbstore/sbstore/internal/llvm/demangle"
)

// BlameLine is an argument, a block's label or an instruction.
type BlameLine struct {
	Value events.ID
	Class events.Class
	// Text is as show prints it, on one line.
	Text string
	// Changed is the last step to make it, move it, or change an operand or a flag.
	Created, Changed Stamp
	Source           debuginfo.Location
	// Debug is set for a call of a debug intrinsic.
	Debug bool
	// Ancestry is set, if asked, for a link-time instruction that goes back to the link's input.
	Ancestry *Ancestry
	// Machine is set for a machine instruction.
	Machine *MachineOrigin
}

// BlameOptions say what [BlameIn] looks at.
type BlameOptions struct {
	Dialect Dialect
	// All counts as a change a new name, new metadata, and a block that was moved, split or merged around an instruction.
	All bool
	// Earlier goes on from a link-time store into those that it follows.
	Earlier bool
}

// Blamed is a function with the steps that made it what it is.
type Blamed struct {
	// Header is the line that starts with "define" or "declare".
	Header string
	// Lines are in the order of the text.
	Lines []BlameLine
	// HasMachineCode is set if instruction selection has run on the function.
	HasMachineCode bool
	// Joined says what the function was found by in the store of its compile, if it was.
	Joined string
}

// Dialect picks between a function's IR and its machine code.
type Dialect uint8

// The dialects.
const (
	Latest Dialect = iota // machine code if there is any, as show has it
	IR
	Machine
)

// Blame says who made each part of a function as it is at a point, and who last changed it.
func Blame(h *history.History, f *history.Function, at history.Point) (*Blamed, error) {
	return BlameIn(h, f, at, BlameOptions{})
}

// BlameIn is [Blame] with options.
func BlameIn(h *history.History, f *history.Function, at history.Point, options BlameOptions) (*Blamed, error) {
	state, err := h.At(at)
	if err != nil {
		return nil, err
	}
	blamed := &Blamed{HasMachineCode: state.Lookup(f).IsMachine()}
	function, err := functionIn(state, f, options.Dialect)
	if err != nil {
		return nil, err
	}
	index, id := newBlameIndex(h, function.IsMachine()), function.ID()
	var reading errgroup.Group
	reading.Go(func() error { return index.read(id, at) })
	err = state.LoadFunction(function)
	var nodes []*ir.Node
	if err == nil {
		nodes, err = blamed.describe(state, function)
	}
	if err := cmp.Or(err, reading.Wait()); err != nil {
		return nil, err
	}
	stamps := stamps{history: h, known: map[int]Stamp{}}
	for i, n := range nodes {
		line, steps := &blamed.Lines[i], index.stepsOf(n)
		if options.All {
			steps.changed = steps.touched
		}
		line.Created, line.Changed = stamps.of(int(steps.created)), stamps.of(int(steps.changed))
	}
	if stamps.err == nil && function.IsMachine() {
		return blamed, blameMachine(h, f, function, at, options, blamed)
	}
	if stamps.err != nil || !options.Earlier || !StartsAtLink(h) {
		return blamed, stamps.err
	}
	s := newStage(h, at.Step)
	defer s.close()
	return blamed, cmp.Or(s.blameEarlier(f, options.All, blamed), s.addAncestries(id, blamed))
}

// functionIn returns a function in one dialect, not yet loaded.
func functionIn(state *history.State, f *history.Function, dialect Dialect) (*ir.Node, error) {
	function := state.Lookup(f)
	switch {
	case function == nil:
		return state.Function(f) // for its error
	case dialect == Machine && !function.IsMachine():
		return nil, fmt.Errorf("%s has no machine code at revision %s; 'sbstore record --codegen' records it, and 'sbstore log --stage codegen' lists its steps",
			demangle.Short(f.Name), state.Point())
	case dialect == IR && function.IsMachine():
		return cmp.Or(state.Module.Global(function.Name()), function), nil
	}
	return function, nil
}

func (b *Blamed) byValue() map[events.ID]*BlameLine {
	lines := make(map[events.ID]*BlameLine, len(b.Lines))
	for i := range b.Lines {
		lines[b.Lines[i].Value] = &b.Lines[i]
	}
	return lines
}

// describe fills in all but the steps, and returns the node of each line.
func (b *Blamed) describe(state *history.State, function *ir.Node) (nodes []*ir.Node, err error) {
	printer, debug := state.Printer(), state.History().DebugInfo(state.Point().Step)
	printer.Number(function)
	b.Header = lineOf(function, string(printer.AppendNode(nil, function)))
	for n := range function.Descendants() {
		if isLocal(n.Class()) && !isDetached(n) {
			nodes = append(nodes, n)
		}
	}
	b.Lines = make([]BlameLine, len(nodes))
	var text []byte
	for i, n := range nodes {
		text = printer.AppendNode(text[:0], n)
		b.Lines[i] = BlameLine{Value: n.ID(), Class: n.Class(), Text: lineOf(n, string(text)), Source: debug.Of(n), Debug: debuginfo.IsRecord(n)}
	}
	return nodes, debug.Err()
}

// lineOf puts a node's text on one line. Of a machine function or block, whose facts follow its name, it keeps the first.
func lineOf(n *ir.Node, text string) string {
	if n.IsMachine() && n.Class() != events.Instruction {
		text, _, _ = strings.Cut(text, "\n")
	}
	return asm.OneLine(text)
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
