package interp

import (
	"errors"
	"fmt"
	"regexp"
	"slices"

	"github.com/sbstore/sbstore/events"
	"github.com/sbstore/sbstore/internal/ir"
	"github.com/sbstore/sbstore/internal/ir/constant"
	"github.com/sbstore/sbstore/internal/ir/opcodes"
	"github.com/sbstore/sbstore/internal/ir/opinfo"
	"github.com/sbstore/sbstore/internal/ir/types"
	"github.com/sbstore/sbstore/internal/ir/verifier"
)

// Function is a function that is ready to run. It is not safe for concurrent use.
type Function struct {
	node       *ir.Node
	layouts    *opinfo.Table
	constants  *constant.Table
	parameters []parameter
	resultType *types.Type
	entry      *block
	// registers holds the constants, and room for every other value.
	registers []lane
	globals   map[objectID]*global
	// literals are the function's own numbers, which make good inputs.
	literals map[*types.Type][]uint64
}

type parameter struct {
	operand
	node       *ir.Node
	attributes attributes
}

// operand is where a value is in the registers.
type operand struct {
	at, lanes int
	typ       *types.Type
}

// bits returns the width of one lane.
func (o operand) bits() int { return widthOf(o.typ.Scalar()) }

type block struct{ steps []step }

type step struct {
	node    *ir.Node
	execute func(*run)
}

// Globals gives a global the same address in all the functions that are compiled with it.
type Globals map[string]objectID

type compiler struct {
	*Function
	ids    Globals
	values map[*ir.Node]operand
	blocks map[*ir.Node]*block
	scopes map[*ir.Node]uint32
	// result is what the function promises of its result.
	result attributes
	// defaultFloats is unset if an attribute changes what floating-point instructions mean.
	defaultFloats bool
}

var (
	otherFloatMode = regexp.MustCompile(`strictfp|denormal|-fp-math"="true"|fpmad"="true"`)
	otherSemantics = regexp.MustCompile(`null_pointer_is_valid|naked|presplitcoroutine`)
	otherLayout    = regexp.MustCompile(`(?:^|-)(?:E|p0?:(?:16|32|128):)`)
)

// Compile prepares a function of a whole module. An instruction that is not modelled
// is no error: a run gives up if it gets there.
func Compile(function *ir.Node, globals Globals) (*Function, error) {
	layouts := opinfo.NewTable(function.Module())
	c := &compiler{
		Function: &Function{
			node: function, layouts: layouts, constants: constant.NewTable(layouts.Table),
			globals: map[objectID]*global{}, literals: map[*types.Type][]uint64{},
		},
		ids: globals, values: map[*ir.Node]operand{}, blocks: map[*ir.Node]*block{}, scopes: map[*ir.Node]uint32{},
	}
	if err := verifier.Sharing(layouts, c.constants).All(); err != nil {
		return nil, fmt.Errorf("it is not valid IR: %w", err)
	}
	if otherLayout.MatchString(layouts.Header("target datalayout")) {
		return nil, errors.New("its target is big-endian, or has pointers of other than 64 bits")
	}
	if stopped := catch(c.header); stopped != nil {
		return nil, errors.New("it has " + stopped.reason)
	}
	for b := range function.Children() {
		if b.Class() == events.Block {
			c.body(b)
		}
	}
	return c.Function, nil
}

func (c *compiler) header() {
	text := c.functionAttributes(c.node)
	if word := otherSemantics.FindString(text); word != "" {
		giveUp("the attribute %s", word)
	}
	c.defaultFloats, c.resultType = !otherFloatMode.MatchString(text), c.layouts.Of(c.node).Type.Elem
	leavesOf(c.resultType)
	var each []attributes
	c.result, each = c.signature(c.node)
	for n := range c.node.Children() {
		if n.Class() != events.Argument {
			continue
		}
		p := parameter{c.value(n), n, each[len(c.parameters)]}
		if p.typ.Is(types.Struct) || p.typ.Is(types.Array) {
			giveUp("a parameter of type %s", p.typ)
		}
		c.parameters = append(c.parameters, p)
	}
}

func (c *compiler) block(n *ir.Node) *block {
	if c.blocks[n] == nil {
		c.blocks[n] = &block{}
	}
	return c.blocks[n]
}

func (c *compiler) body(n *ir.Node) {
	b := c.block(n)
	if c.entry == nil {
		c.entry = b
	}
	for instruction := range n.Children() {
		if instruction.Class() != events.Instruction {
			continue
		}
		s := step{node: instruction}
		if stopped := catch(func() { s.execute = c.instruction(instruction) }); stopped != nil {
			s.execute = func(*run) { panic(*stopped) }
		}
		b.steps = append(b.steps, s)
	}
}

// value returns the registers of an argument, an instruction, a global or a constant.
func (c *compiler) value(n *ir.Node) operand {
	if o, known := c.values[n]; known {
		return o
	}
	typ := c.layouts.TypeOf(n)
	lanes := make([]lane, len(leavesOf(typ)))
	if n.Class() == events.Constant || n.IsGlobal() {
		lanes = c.constant(n, typ)
		if scalar := typ.Scalar(); len(lanes) > 0 && (scalar.Is(types.Int) || scalar.Is(types.Float)) && !slices.Contains(c.literals[scalar], lanes[0].bits) {
			c.literals[scalar] = append(c.literals[scalar], lanes[0].bits)
		}
	}
	if typ.Scalar().Is(types.Float) && !c.defaultFloats {
		giveUp("an attribute that changes floating-point arithmetic")
	}
	c.values[n] = operand{len(c.registers), len(lanes), typ}
	c.registers = append(c.registers, lanes...)
	return c.values[n]
}

// operands returns the registers of some of a node's holes.
func (c *compiler) operands(n *ir.Node, first, end int) (list []operand) {
	for i := first; i < end; i++ {
		list = append(list, c.value(n.Operand(i)))
	}
	return list
}

func (c *compiler) instruction(n *ir.Node) func(*run) {
	l := c.layouts.Of(n)
	switch l.Op.Form {
	case opcodes.Br, opcodes.Switch:
		return c.branch(n, l)
	case opcodes.Ret:
		return c.ret(n)
	case opcodes.Unreachable:
		return func(*run) { undefined("it is reached") }
	case opcodes.Store:
		return c.store(n, l)
	case opcodes.Call:
		return c.call(n, l)
	case opcodes.Phi: // the edge has set its value
		result := c.value(n)
		return c.lanewise(result, fastMath(l.Flags, result, []operand{result}, passOn, func(x lanes) lane { return x[0] }), result)
	case opcodes.Alloca:
		return c.alloca(n, l)
	case opcodes.Load:
		return c.load(n, l)
	case opcodes.GEP:
		return c.address(n, l)
	case opcodes.Unary, opcodes.Binary, opcodes.Compare, opcodes.Cast, opcodes.Select, opcodes.Freeze:
		return c.arithmetic(l, c.value(n), c.operands(n, 0, n.NumOperands()))
	case opcodes.ExtractElement, opcodes.InsertElement, opcodes.ShuffleVector, opcodes.ExtractValue, opcodes.InsertValue:
		return c.rearrange(n, l)
	}
	giveUp("the instruction %s", n.Shape().Opcode())
	return nil
}

// edge returns what goes from one block to another, and sets the phis there all at once.
func (c *compiler) edge(from, to *ir.Node) func(*run) {
	var sources, targets []operand
	for phi := range to.Children() {
		for i := 0; phi.Shape().Opcode() == "phi" && i < phi.NumOperands(); i += 2 {
			if phi.Operand(i+1) == from {
				sources, targets = append(sources, c.value(phi.Operand(i))), append(targets, c.value(phi))
				break
			}
		}
	}
	next := c.block(to)
	return func(r *run) {
		r.next, r.scratch = next, r.scratch[:0]
		for _, source := range sources {
			r.scratch = append(r.scratch, r.get(source)...)
		}
		values := r.scratch
		for _, target := range targets {
			values = values[copy(r.get(target), values):]
		}
	}
}

func (c *compiler) branch(n *ir.Node, l *opinfo.Layout) func(*run) {
	edge := func(hole int) func(*run) { return c.edge(n.Parent(), n.Operand(hole)) }
	if n.NumOperands() == 1 {
		return edge(0)
	}
	condition, otherwise, cases := c.value(n.Operand(0)), edge(1), map[uint64]func(*run){}
	if l.Op.Form == opcodes.Br {
		cases[0] = edge(2)
	}
	for i := 2; l.Op.Form == opcodes.Switch && i < n.NumOperands(); i += 2 {
		at := c.value(n.Operand(i)).at
		cases[c.registers[at].bits] = edge(i + 1)
	}
	return func(r *run) {
		if taken := cases[need(r.laneOf(condition, 0), "a branch's condition")]; taken != nil {
			taken(r)
		} else {
			otherwise(r)
		}
	}
}

func (c *compiler) ret(n *ir.Node) func(*run) {
	if _, never := c.layouts.Attribute(c.node, "noreturn"); never {
		return func(*run) { undefined("the function is noreturn") }
	}
	var value operand
	if n.NumOperands() > 0 {
		value = c.value(n.Operand(0))
	}
	promise := c.result
	return func(r *run) {
		r.next, r.result = nil, slices.Clone(r.get(value))
		promise.apply(r, r.result)
	}
}

// rearrange compiles the instructions that move the members of vectors and aggregates.
func (c *compiler) rearrange(n *ir.Node, l *opinfo.Layout) func(*run) {
	result, from := c.value(n), c.value(n.Operand(0))
	switch l.Op.Form {
	case opcodes.ExtractValue:
		member := operand{at: from.at + laneOffset(from.typ, l.Indices), lanes: result.lanes}
		return func(r *run) { r.set(result, r.get(member)) }
	case opcodes.InsertValue:
		offset, member := laneOffset(from.typ, l.Indices), c.value(n.Operand(1))
		return func(r *run) { copy(r.set(result, r.get(from))[offset:], r.get(member)) }
	case opcodes.ShuffleVector:
		second, mask := c.value(n.Operand(1)), c.value(n.Operand(2))
		return func(r *run) {
			for i, index := range r.get(mask) {
				picked := lane{state: index.state}
				if at := int(index.bits); index.state == Defined && at < from.lanes {
					picked = r.laneOf(from, at)
				} else if index.state == Defined {
					picked = r.laneOf(second, at-from.lanes)
				}
				r.get(result)[i] = picked
			}
		}
	}
	index, inserted, inserts := c.value(n.Operand(n.NumOperands()-1)), c.value(n.Operand(1)), l.Op.Form == opcodes.InsertElement
	return func(r *run) {
		switch at := r.laneOf(index, 0); {
		case at.state != Defined:
			fill(r.get(result), lane{state: at.state})
		case at.bits >= uint64(from.lanes):
			fill(r.get(result), poison)
		case inserts:
			r.set(result, r.get(from))[at.bits] = r.laneOf(inserted, 0)
		default:
			r.set(result, r.get(from)[at.bits:])
		}
	}
}

func fill[T any](list []T, value T) {
	for i := range list {
		list[i] = value
	}
}
