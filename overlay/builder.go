package overlay

import (
	"strings"

	"github.com/sbstore/sbstore/events"
	"github.com/sbstore/sbstore/internal/ir"
	"github.com/sbstore/sbstore/internal/ir/opcodes"
)

// builder collects the text and the operands of a new instruction. After an error it only keeps that error.
type builder struct {
	*Context
	at       Position
	block    *ir.Node
	text     []byte
	operands []*ir.Node
	err      error
}

func (p Position) build(pieces ...string) *builder {
	d := &builder{at: p}
	d.Context, d.block, d.err = p.resolve()
	return d.write(pieces...)
}

func (d *builder) write(pieces ...string) *builder {
	for _, piece := range pieces {
		d.text = append(d.text, piece...)
	}
	return d
}

func (d *builder) check(err error) *builder {
	d.err = firstError(d.err, err)
	return d
}

// typ writes a type.
func (d *builder) typ(t *Type) *builder {
	if d.err == nil {
		d.err = d.checkTypes(t)
	}
	return d.write(t.String())
}

// bare writes an operand without its type.
func (d *builder) bare(v Value) *builder {
	if d.err == nil {
		d.err = d.checkOperand(nodeOf(v), d.block.Parent())
	}
	d.operands = append(d.operands, nodeOf(v))
	return d.write(ir.Hole)
}

// typed writes operands with their types, and commas between them.
func (d *builder) typed(values ...Value) *builder {
	for k, v := range values {
		d.write(when(k > 0, ", "), d.typeOf(v).String(), " ").bare(v)
	}
	return d
}

// typeOf returns nil after an error.
func (d *builder) typeOf(v Value) *Type {
	if d.err == nil {
		d.err = d.checkLive(nodeOf(v))
	}
	if d.err != nil {
		return nil
	}
	t := v.Type()
	if t == nil || v.Kind() == KindInlineAsm {
		d.err = misuse(ErrType, "the type of %s is not known; use Position.CreateFromText", v.node())
	}
	return t
}

func blockValues(blocks []*Block) []Value { return convert(blocks, func(b *Block) Value { return b }) }

// shape checks the instruction.
func (d *builder) shape() (*ir.Shape, error) {
	if d.err != nil {
		return nil, d.err
	}
	shape := d.module.ShapeBytes(d.text)
	return shape, d.checkNew(shape, d.operands, d.block.Parent())
}

func (c *Context) checkNew(shape *ir.Shape, operands []*ir.Node, function *ir.Node) error {
	l := c.layouts.OfShape(events.Instruction, shape)
	for k, operand := range operands {
		if err := firstError(c.checkFits(operand, l.TypeAt(k)), checkAsm(operand, l, k)); err != nil {
			return err
		}
	}
	if err := c.verifier().Instruction(shape, operands, function); err != nil {
		return misuse(ErrType, "%v", err)
	}
	return nil
}

// create checks the instruction and inserts it.
func (d *builder) create() (*Instruction, error) {
	shape, err := d.shape()
	if err != nil {
		return nil, err
	}
	return d.place(d.at, d.block, ir.Content{Shape: shape, Operands: d.operands})
}

// fold checks the instruction, and inserts it unless folded returns a constant.
func (d *builder) fold(folded func() *ir.Node) (Value, error) {
	shape, err := d.shape()
	if err != nil {
		return nil, err
	}
	if n := folded(); n != nil {
		return wrap(n), nil
	}
	return asValue(d.place(d.at, d.block, ir.Content{Shape: shape, Operands: d.operands}))
}

func asValue(i *Instruction, err error) (Value, error) {
	if err != nil {
		return nil, err
	}
	return i, nil
}

// place inserts an instruction that has been checked.
func (c *Context) place(at Position, block *ir.Node, content ir.Content) (*Instruction, error) {
	op := c.layouts.OfShape(events.Instruction, content.Shape).Op
	if content.Attachments == nil && op.Form != opcodes.Phi {
		content.Attachments = at.location(block)
	}
	if at.name != "" && content.Shape.HasResult() {
		if err := checkName(at.name); err != nil {
			return nil, err
		}
		content.Name = freeName(block.Parent(), nil, at.name)
	}
	var n *ir.Node
	if err := c.edit(func() { n = c.insert(block, at.amongRecords(block, op), content) }); err != nil {
		return nil, err
	}
	return asInstruction(n), nil
}

// location returns the !dbg of the instruction at the position, or at the end of a block that of the last.
func (p Position) location(block *ir.Node) []ir.Attachment {
	beside := instructionFrom(p.before)
	if beside == nil {
		beside = instructionUpTo(block.Last())
		if beside == nil {
			return nil
		}
	}
	list := beside.Attachments()
	for k := range list {
		if list[k].Kind == "dbg" {
			return list[k : k+1 : k+1]
		}
	}
	return nil
}

// head starts the shape of an instruction that has a value, up to its first type.
func head(op Opcode, flags []Flags) string {
	return strings.Join([]string{result, string(op), union(flags).inner().String(), " "}, "")
}

func checkOpcode(op Opcode, form opcodes.Form, what string) error {
	if opcodes.Lookup(string(op)).Form != form {
		return misuse(ErrArgument, "%q is not %s", op, what)
	}
	return nil
}
