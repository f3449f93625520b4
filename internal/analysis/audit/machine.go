package audit

import (
	"cmp"
	"slices"

	"github.com/sbstore/sbstore/events"
	"github.com/sbstore/sbstore/internal/analysis/lineage"
	"github.com/sbstore/sbstore/internal/history"
	"github.com/sbstore/sbstore/internal/ir"
)

// MachineOrigin says where a machine instruction comes from. All of it is inferred.
type MachineOrigin struct {
	// First is the step that made the earliest instruction that this one stands for, and FirstOpcode is that one's.
	First       Stamp
	FirstOpcode string
	// IR is the instruction that it was selected from, if one fits best, and Basis says why.
	IR    *BlameLine
	Basis string
	// Spill is set for an access to a stack slot that instruction selection did not make.
	Spill *Spill

	irValue events.ID
}

// machineTracer replays a machine function once, and hands each instruction's origin on to those that are made from it.
type machineTracer struct {
	*tracer
	function, irFunction events.ID
	selection            *lineage.Selection
	selected             *ir.Module // the module that selection is of
	origins              map[events.ID]*MachineOrigin
	// rewritten is the last step to change an instruction in more than its flags and the names of its virtual registers.
	rewritten map[events.ID]Stamp
	// ownSlots are the stack slots that instruction selection used. It is nil until that step is replayed.
	ownSlots map[string]bool
}

// blameMachine adds the origins to the lines of a machine function.
func blameMachine(h *history.History, f *history.Function, function *ir.Node, at history.Point, options BlameOptions, blamed *Blamed) error {
	t, err := newTracer(h, at.Step)
	if err != nil {
		return err
	}
	m := machineTracer{
		tracer: t, function: function.ID(), irFunction: function.Attachment(ir.AttachedIR).ID(),
		origins: map[events.ID]*MachineOrigin{}, rewritten: map[events.ID]Stamp{},
	}
	if err := m.replay(at); err != nil {
		return err
	}
	options.Dialect = IR
	source, err := BlameIn(h, f, at, options)
	if err != nil {
		return err
	}
	irLines := source.byValue()
	for i := range blamed.Lines {
		line := &blamed.Lines[i]
		if stamp := m.rewritten[line.Value]; stamp.Step > line.Changed.Step {
			line.Changed = stamp
		}
		line.Machine = m.origins[line.Value]
		if line.Machine == nil {
			continue
		}
		line.Machine.IR = irLines[line.Machine.irValue]
		if line.Machine.IR != nil {
			line.Ancestry = line.Machine.IR.Ancestry
		}
		if spill := line.Machine.Spill; spill != nil {
			m.describeSpill(spill, irLines)
		}
	}
	return cmp.Or(t.debug.Err(), t.cursor.err)
}

// replay takes the whole steps up to a point.
func (m *machineTracer) replay(at history.Point) error {
	touches, err := m.history.Touches(events.Unit(m.function), m.line, 0)
	for i := 0; i < len(touches) && err == nil; i++ {
		if touch := &touches[i]; !touch.Reverted && touch.Events > 0 && (touch.Step < at.Step || at.Event == 0) {
			err = m.replayStep(touch.Step)
		}
	}
	return err
}

func (m *machineTracer) replayStep(number int) error {
	change, err := m.changeAt(number, m.function)
	if err != nil {
		return err
	}
	sources, before := chiefSources(change.Links(nil)), map[events.ID]ir.Content{}
	var made []events.ID
	for i := range m.edits.Events {
		switch e := &m.edits.Events[i]; {
		case e.Class != events.Instruction:
		case e.Kind == events.Create:
			made = append(made, e.Node)
		case (e.Kind == events.UseSet || e.Kind == events.Reshape) && m.cursor.lookup(e.Node) != nil:
			before[e.Node] = m.cursor.lookup(e.Node).Content()
		}
	}
	if err := m.cursor.seek(number, m.function, m.irFunction); err != nil {
		return err
	}
	stamp := stampOf(&change.step)
	for id, was := range before {
		if n := m.cursor.lookup(id); n != nil && isRewritten(was, n.Content()) {
			m.rewritten[id] = stamp
		}
	}
	var nodes []*ir.Node
	for _, id := range made {
		if n := m.cursor.lookup(id); n != nil {
			nodes = append(nodes, n)
			m.origins[id] = m.originOf(n, stamp, m.origins[sources[id].From])
		}
	}
	if m.ownSlots == nil {
		m.noteOwnSlots(nodes)
	} else {
		m.findSpills(nodes)
	}
	return nil
}

// isRewritten reports whether an instruction differs in more than flags, implicit operands, and which register a virtual one has become.
func isRewritten(before, after ir.Content) bool {
	a, b := lineage.OperandsOf(before.Shape, before.Operands), lineage.OperandsOf(after.Shape, after.Operands)
	if before.Shape.Opcode() != after.Shape.Opcode() || !slices.Equal(a.Rest, b.Rest) {
		return true
	}
	was, is := append(a.Defs, a.Uses...), append(b.Defs, b.Uses...)
	return len(was) == len(is) && !slices.EqualFunc(was, is, func(was, is string) bool { return was == is || was[0] == '%' })
}

func (m *machineTracer) originOf(n *ir.Node, step Stamp, source *MachineOrigin) *MachineOrigin {
	origin := MachineOrigin{First: step, FirstOpcode: n.Shape().Opcode()}
	if source != nil {
		origin = *source
	}
	// What a later pass adds has an IR instruction only if it was given that one's location.
	function, isSelecting := m.cursor.lookup(m.irFunction), m.ownSlots == nil
	if origin.irValue == 0 && function != nil && (isSelecting || n.Attachment("dbg") != nil) {
		if m.selected != function.Module() {
			m.selection, m.selected = lineage.NewSelection(function, m.debug), function.Module()
		}
		if selected, basis := m.selection.SourceOf(n); selected != nil {
			origin.irValue, origin.Basis = selected.ID(), basis
		}
	}
	return &origin
}
