package record

import (
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strconv"

	"github.com/sbstore/sbstore/events"
	"github.com/sbstore/sbstore/internal/ir"
	"github.com/sbstore/sbstore/internal/ir/asm"
	"github.com/sbstore/sbstore/internal/ir/reconcile"
)

// indexSlack is how far the plugin may number ahead of what it has sent.
const indexSlack = 1 << 22

// mirror makes the edits that the plugin's messages describe.
type mirror struct {
	in     *messages
	module *ir.Module
	plan   *reconcile.Plan
	shelf  *shelf
	// The plugin's indexes count from first, except those in adopted.
	first   events.Counters
	adopted map[events.ID]*ir.Node

	samples   *ir.Module
	shapes    []sample
	constants []*ir.Node
	kinds     []string
	reorders  map[events.Class][]*ir.Node
	nodes     []*ir.Node // scratch
	machine   machineMirror
}

// sample is a shape, and the operands of the text that it was read from.
type sample struct {
	class    events.Class
	shape    *ir.Shape
	operands []*ir.Node
}

func newMirror(in *messages, m *ir.Module) *mirror {
	return &mirror{
		in: in, module: m, plan: reconcile.New(m), shelf: newShelf(m), first: m.Counters(),
		samples: m.Scratch(), reorders: map[events.Class][]*ir.Node{},
	}
}

// node returns what a ref stands for, or nil for none.
func (r *mirror) node(ref events.ID) *ir.Node {
	space, index := ref.Space(), ref.Index()
	switch {
	case ref == 0:
		return nil
	case space == events.Terms:
		return entry(r.in, r.constants, index)
	case index > r.in.seen+indexSlack || index+r.first[space] > events.MaxIndex:
		r.in.bad = true
		return nil
	}
	if n := r.adopted[ref]; n != nil {
		return n
	}
	id := space.ID(index + r.first[space])
	r.shelf.takeHolderOf(id)
	return r.module.Ref(id)
}

func (r *mirror) ref() *ir.Node   { return r.node(events.ID(r.in.number())) }
func (r *mirror) value() *ir.Node { return r.node(events.Values.ID(r.in.number())) }

// list reads a list of nodes, which is good until the next.
func (r *mirror) list(item func(*mirror) *ir.Node) []*ir.Node {
	r.nodes = r.nodes[:0]
	for range r.in.count() {
		r.nodes = append(r.nodes, r.needed(item(r)))
	}
	return r.nodes
}

// needed keeps nil from the plan. What stands in for it is never applied, since the message is then bad.
func (r *mirror) needed(n *ir.Node) *ir.Node {
	if n == nil {
		r.in.bad = true
		return r.module.Root()
	}
	return n
}

func (r *mirror) handle(kind uint64) error {
	switch kind {
	case msgShape:
		return r.defineShape()
	case msgConstant:
		text := r.in.text()
		constant, err := asm.ReadValue(r.module, text, r.resolver(r.list((*mirror).ref)))
		r.constants = append(r.constants, constant)
		return err
	case msgArray:
		constant, err := readArray(r.in, r.module)
		r.constants = append(r.constants, constant)
		if errors.Is(err, io.EOF) { // the next message finds that too
			return nil
		}
		return err
	case msgNumbered:
		return r.wantText(r.needed(r.ref()), r.in.text(), r.list((*mirror).ref))
	case msgKind:
		r.kinds = append(r.kinds, spellKind(r.in.text()))
	case msgLine:
		return r.wantText(r.needed(r.value()), r.in.text(), nil)
	case msgNode:
		r.wantNode()
	case msgMachineNode:
		r.wantMachineNode()
	case msgChildren:
		r.wantChildren()
	case msgPlace:
		r.plan.Place(r.needed(r.value()), r.module.Root(), r.value())
	case msgReorder:
		class := events.Class(r.in.number())
		r.reorders[class] = slices.Clone(r.list((*mirror).value))
	case msgDrop:
		n := r.needed(r.value())
		r.shelf.take(n)
		r.plan.Drop(n, r.ref())
		r.module.Release(n)
	default:
		return errMalformed
	}
	return nil
}

// resolver finds metadata by its number, and gives out values in order.
func (r *mirror) resolver(values []*ir.Node) asm.Resolver {
	return func(s asm.Symbol) (n *ir.Node) {
		if s.Sigil == '!' {
			if index, err := strconv.ParseUint(s.Name, 10, 31); err == nil {
				n = r.node(events.MetadataNodes.ID(index))
			}
		} else if len(values) > 0 && values[0].ID().Space() == events.Values && values[0].Class() != events.Constant {
			n, values = values[0], values[1:]
		}
		return n
	}
}

func (r *mirror) defineShape() (err error) {
	class, text := events.Class(r.in.number()), r.in.text()
	anything := func(asm.Symbol) *ir.Node { return r.samples.Root() }
	f := asm.Fragment{Class: class}
	switch class {
	case events.Block:
		f.Shape = r.module.Shape("")
	case events.Argument:
		text, err = asm.ReadType(text)
		f.Shape = r.module.Shape(text)
	case events.Instruction, events.DebugRecord:
		f, err = asm.ReadInstruction(r.samples, text, anything)
	default:
		f, err = asm.ReadTopLevel(r.samples, text, anything)
	}
	r.shapes = append(r.shapes, sample{f.Class, f.Shape, f.Operands})
	return err
}

func (r *mirror) wantNode() {
	n, s := r.needed(r.value()), entry(r.in, r.shapes, r.in.number())
	content := ir.Content{Shape: s.shape, Name: r.in.text(), Operands: r.list((*mirror).ref)}
	// A shuffle's mask is a part of its shape to the plugin, and an operand in the text.
	if last := len(s.operands) - 1; len(content.Operands) == last && s.shape.Opcode() == "shufflevector" {
		content.Operands = append(content.Operands, s.operands[last])
	}
	if count := r.in.count() / 2; count > 0 {
		content.Attachments = make([]ir.Attachment, count)
		for i := range content.Attachments {
			content.Attachments[i] = ir.Attachment{Kind: entry(r.in, r.kinds, r.in.number()), Node: r.needed(r.ref())}
		}
	}
	r.plan.Want(n, s.class, content)
}

func (r *mirror) wantChildren() {
	parent, after, before := r.needed(r.value()), r.value(), r.value()
	r.shelf.take(parent)
	if after != nil && after.Parent() != parent || before != nil && before.Parent() != parent {
		r.in.bad = true
		return
	}
	r.nodes = r.nodes[:0]
	for n := parent.First(); after != nil && n != after.Next(); n = n.Next() {
		r.nodes = append(r.nodes, n)
	}
	for range r.in.count() {
		r.nodes = append(r.nodes, r.needed(r.value()))
	}
	for n := before; n != nil; n = n.Next() {
		r.nodes = append(r.nodes, n)
	}
	r.plan.Order(parent, r.nodes)
}

func (r *mirror) wantText(n *ir.Node, text string, values []*ir.Node) error {
	f, err := asm.ReadTopLevel(r.module, text, r.resolver(values))
	if err != nil {
		return err
	}
	if n.Class() == 0 && ir.SpaceOf(f.Class) == events.Values {
		// A resumed module may hold an unused type or comdat, of which LLVM knows nothing.
		if r.adopted != nil {
			if unused := r.module.Named(f.Class, f.Name); unused != nil {
				r.plan.Drop(unused, nil)
			}
		}
		r.plan.Place(n, r.module.Root(), nil)
	}
	r.plan.Want(n, f.Class, f.Content)
	return nil
}

// apply makes the edits that have been described since the last call.
func (r *mirror) apply() error {
	err := r.plan.Apply()
	if err == nil && len(r.reorders) > 0 {
		err = r.reorder()
	}
	if err != nil {
		return inconsistent(err)
	}
	return nil
}

func inconsistent(err error) error {
	return fmt.Errorf("the plugin's account of the module does not add up: %w", err)
}

// reorder puts the globals of each class in order, in the places that the class has.
func (r *mirror) reorder() error {
	defer clear(r.reorders)
	order := slices.Collect(r.module.Root().Children())
	for class, wanted := range r.reorders {
		left := map[*ir.Node]bool{}
		for _, n := range wanted {
			left[n] = true
		}
		for i, n := range order {
			if n.Class() == class && !n.IsMachine() {
				if !left[n] {
					return fmt.Errorf("%s %s is not in the module", class, n.ID())
				}
				order[i], wanted = wanted[0], wanted[1:]
			}
		}
		if len(wanted) > 0 {
			return fmt.Errorf("%s %s was never described", class, wanted[0].ID())
		}
	}
	r.plan.Order(r.module.Root(), order)
	return r.plan.Apply()
}

// moveTo carries on in another module, given the node there for each that is here.
func (r *mirror) moveTo(m *ir.Module, counterpart map[*ir.Node]*ir.Node) {
	r.adopted = make(map[events.ID]*ir.Node, len(counterpart))
	for here, there := range counterpart {
		space := here.ID().Space()
		r.adopted[space.ID(here.ID().Index()-r.first[space])] = there
	}
	for i, constant := range r.constants {
		operands := constant.AppendOperands(nil)
		for j, operand := range operands {
			if operands[j] = counterpart[operand]; operands[j] == nil {
				operands[j] = m.Reserve(operand.ID().Space())
			}
		}
		r.constants[i] = m.ConstantOf(constant.Shape(), operands)
	}
	r.module, r.plan, r.first = m, reconcile.New(m), m.Counters()
}

var escapedInKind = regexp.MustCompile(`^[0-9]|[^-a-zA-Z0-9$._]`)

// spellKind escapes an attachment kind's name as the IR does.
func spellKind(name string) string {
	return escapedInKind.ReplaceAllStringFunc(name, func(raw string) (escaped string) {
		for _, c := range []byte(raw) {
			escaped += fmt.Sprintf(`\%02X`, c)
		}
		return escaped
	})
}
