package audit

import (
	"bytes"
	"iter"
	"slices"

	"github.com/sbstore/sbstore/events"
	"github.com/sbstore/sbstore/internal/base/ahead"
	"github.com/sbstore/sbstore/internal/history"
	"github.com/sbstore/sbstore/internal/ir"
	"github.com/sbstore/sbstore/internal/ir/asm"
	"github.com/sbstore/sbstore/internal/ir/debuginfo"
)

// textChange is a change in how an instruction, a debug record or a header reads.
type textChange struct {
	transition[version]
	stamp             Stamp
	reverted, inPlace bool
}

// version is an instruction, a debug record or a header in one state. It is zero if that is not there.
type version struct {
	function, location, variable events.ID
	header                       bool
	text                         []byte
	shape, group                 *ir.Shape
	operands                     []operandKey // good only within the step
}

// operandKey is how a name, an operand or an attachment is spelled, apart from numbering.
type operandKey struct {
	name string
	node *ir.Node
}

// A batch ends at whichever of these it reaches first, so that a rare hit is not kept waiting.
const batchChanges, batchSteps = 512, 256

type changeBatch struct {
	changes []textChange
	text    []byte
	err     error // comes after the changes
}

// textChanges yields the changes that a search may match, each good until the next. It ends after
// an error. Reading events, replaying them and the caller's matching all go on side by side.
func textChanges(h *history.History, options *SearchOptions, names map[events.ID]string) iter.Seq2[*textChange, error] {
	return func(yield func(*textChange, error) bool) {
		next, stop := iter.Pull2(h.ReadAhead(h.Select(options.Span, options.Function, options.Pass)))
		defer stop()
		p := changePrinter{walker: newStepWalker(h, options.Function), names: names, groups: h.AttributePages(), reverted: options.Reverted, next: next}
		p.walker.span, p.walker.text = &options.Span, true
		p.walker.filter = newWordFilter(options.Pattern, h.DebugInfo(options.Span.To.Step))
		for batch := range ahead.Batches(p.fill) {
			for i := range batch.changes {
				if !yield(&batch.changes[i], nil) {
					return
				}
			}
			if batch.err != nil {
				yield(nil, batch.err)
			}
		}
	}
}

// changePrinter replays steps, and prints both sides of what they change.
type changePrinter struct {
	walker   *stepWalker
	names    map[events.ID]string
	groups   []events.Unit
	reverted bool
	next     func() (*history.ReadStep, error, bool)
	batch    *changeBatch

	// These are of one step, and their memory is reused.
	transitions []transition[version]
	operands    []operandKey
}

func (p *changePrinter) fill(b *changeBatch) (more bool) {
	p.batch, b.changes, b.text = b, b.changes[:0], b.text[:0]
	for steps := 0; steps < batchSteps && len(b.changes) < batchChanges; steps++ {
		read, err, ok := p.next()
		if ok && err == nil && (!read.Step.Reverted || p.reverted) {
			err = p.addStep(read)
		}
		if err == nil && p.walker.filter != nil {
			err = p.walker.filter.debug.Err()
		}
		if b.err = err; !ok || err != nil {
			return false
		}
	}
	return true
}

func (p *changePrinter) addStep(read *history.ReadStep) error {
	err := p.walker.cursor.seek(read.Step.Parent)
	if err == nil {
		err = p.walker.cursor.state.Load(p.groups...)
	}
	if err == nil {
		err = p.walker.prepare(read)
	}
	if err == nil {
		p.operands = p.operands[:0]
		p.transitions, err = crossStep(p.walker, read, p.transitions, p.look)
	}
	if err != nil {
		return err
	}
	stamp := stampOf(&read.Step)
	for i := range p.transitions {
		before, after := &p.transitions[i].before, &p.transitions[i].after
		inPlace := before.text != nil && after.text != nil && (before.header || before.function == after.function || p.names[before.function] == p.names[after.function])
		if inPlace && (bytes.Equal(before.text, after.text) || before.shape == after.shape && slices.Equal(before.operands, after.operands)) {
			continue
		}
		p.batch.changes = append(p.batch.changes, textChange{p.transitions[i], stamp, read.Step.Reverted, inPlace})
	}
	return nil
}

func (p *changePrinter) look(n *ir.Node) version {
	if n.Class() == events.Function && n.IsMachine() { // its header is a table of the frame, and has no attributes
		return version{}
	}
	b := p.batch
	textStart, operandStart := len(b.text), len(p.operands)
	b.text = p.walker.cursor.printerFor(n).AppendNode(append(b.text, asm.Indent(n)...), n)
	p.addKeys(n)
	for _, a := range n.Attachments() {
		p.operands = append(p.operands, operandKey{a.Kind, a.Node})
	}
	record, _ := debuginfo.RecordOf(n)
	return version{
		function: n.Function().ID(), location: debuginfo.LocationID(n), variable: record.Variable, header: n.Class() == events.Function,
		text: b.text[textStart:], shape: n.Shape(), group: groupOf(n), operands: p.operands[operandStart:],
	}
}

func (p *changePrinter) addKeys(n *ir.Node) {
	p.operands = append(p.operands, operandKey{n.Name(), n})
	for i := range n.NumOperands() {
		if operand := n.Operand(i); operand.Class() == events.Constant {
			p.addKeys(operand)
		} else if operand.Name() != "" {
			p.operands = append(p.operands, operandKey{name: operand.Name()})
		} else {
			p.operands = append(p.operands, operandKey{node: operand})
		}
	}
}
