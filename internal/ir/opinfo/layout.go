// Package opinfo reads meaning into the shapes of instructions and globals:
// which holes are operands and in what order LLVM counts them, their types, and
// where in the text each flag and option is, so that a setter can splice it.
package opinfo

import (
	"cmp"
	"maps"
	"slices"

	"github.com/sbstore/sbstore/events"
	"github.com/sbstore/sbstore/internal/ir"
	"github.com/sbstore/sbstore/internal/ir/opcodes"
	"github.com/sbstore/sbstore/internal/ir/types"
)

// Field names a part of a shape that can be read and replaced.
type Field uint8

// A field that the text leaves out is empty, at the place where it would go.
const (
	FlagWords Field = iota
	Tail
	CallingConv
	ReturnAttributes
	Operator // a predicate, or the operation of an atomicrmw
	MainType // what an alloca allocates; the type that a call spells; what a function returns
	Scope
	Ordering
	FailureOrdering
	Align
	Cleanup
	Optional   // an operand that may be absent: a count, an initializer, an unwind destination
	Mask       // the type of a shufflevector's mask
	Handlers   // the end of a catchswitch's list
	Attributes // of a call or a function, after the parentheses
	Linkage
	Visibility
	DLLStorage
	UnnamedAddr
	ExternallyInitialized
	Mutability // "global" or "constant"
	Section
	ThreadLocal
	Comdat
	GC
	FunctionData // a function's prefix, prologue and personality
	fieldCount
)

// span includes the space or comma before the field.
type span struct{ start, end int }

// Operand is an operand as LLVM counts them.
type Operand struct {
	// Hole is the node's operand that holds it. It is NoHole for the count that an alloca leaves out.
	Hole int
	// Type is nil if the text does not say.
	Type *types.Type
	// Wrapper is the text of a metadata operand that wraps values, whose holes start at Hole.
	Wrapper string
}

// NoHole and NoOperand are the answers where a hole and an operand do not correspond.
const (
	NoHole    = -1
	NoOperand = -1
)

type hole struct {
	typ     *types.Type
	operand int
}

// Layout is what one shape says. It is immutable.
type Layout struct {
	Op    *opcodes.Op
	Flags opcodes.Flags
	// InOrder counts the first holes, which are the operands of the same number.
	InOrder int
	// Result is nil if it is unknown, or depends on the operands; see [Table.TypeOf].
	Result *types.Type
	// Type is what is loaded, allocated, indexed or cast to, a signature, or a global's value type.
	Type         *types.Type
	AddressSpace int
	// Indices are those of an extractvalue or an insertvalue.
	Indices []int
	// Arguments counts those of a call or a pad, and Bundled the inputs of a call's bundles.
	Arguments, Bundled int
	// HasBundles is set even if they have no inputs.
	HasBundles bool
	// Filters says for each clause of a landingpad whether it is a filter.
	Filters []bool

	text     string
	spans    [fieldCount]span
	params   []param   // of a function or a call
	operands []Operand // without those of a repeating group
	holes    []hole    // with one round of the group
	group    int       // the first hole of the group, or len(holes)
}

// Table holds the layouts of one module's shapes.
type Table struct {
	*types.Table
	// Label and Void are the types of blocks and of instructions without a value.
	Label, Void *types.Type

	layouts []*Layout // by the shape's serial
}

// NewTable returns a table that is good while m's type definitions and data layout stay as they are.
func NewTable(m *ir.Module) *Table {
	t := types.NewTable(m)
	return &Table{Table: t, Label: t.Parse("label"), Void: t.Parse("void")}
}

// UseTypedPointers settles the spelling of pointers for a module that spells none yet.
func (t *Table) UseTypedPointers() {
	if !t.TypedPointers {
		t.TypedPointers, t.layouts = true, nil
	}
}

// Of returns the layout of a node. What has no operands in LLVM's sense gets an empty one.
func (t *Table) Of(n *ir.Node) *Layout { return t.OfShape(n.Class(), n.Shape()) }

var empty = &Layout{Op: opcodes.None}

// OfShape returns the layout that a node of a class has with a shape.
func (t *Table) OfShape(class events.Class, shape *ir.Shape) *Layout {
	if shape == nil {
		return empty
	}
	if serial := shape.Serial(); serial < len(t.layouts) && t.layouts[serial] != nil {
		return t.layouts[serial]
	}
	return t.add(class, shape)
}

func (t *Table) add(class events.Class, shape *ir.Shape) *Layout {
	if missing := shape.Serial() + 1 - len(t.layouts); missing > 0 {
		t.layouts = append(t.layouts, make([]*Layout, missing)...)
	}
	l := t.read(class, shape)
	t.layouts[shape.Serial()] = l
	return l
}

// NumOperands returns how many operands LLVM sees in a node with that many holes filled.
func (l *Layout) NumOperands(holes int) int {
	if l.group == len(l.holes) {
		return len(l.operands)
	}
	return len(l.operands) + (holes-l.group)/2
}

// Operand returns the i'th operand. A group is a pair of holes of which one is an operand.
func (l *Layout) Operand(i int) Operand {
	if i < len(l.operands) {
		return l.operands[i]
	}
	at := l.group
	if l.holes[at].operand == NoOperand {
		at++
	}
	return Operand{Hole: at + 2*(i-len(l.operands)), Type: l.holes[at].typ}
}

// OperandAt returns which operand fills a hole. It is NoOperand for a phi's
// block, a case's value, a mask, an attribute group and a value inside metadata.
func (l *Layout) OperandAt(at int) int {
	switch {
	case at < l.InOrder:
		return at
	case at < l.group:
		return l.holes[at].operand
	case l.group == len(l.holes) || l.holes[l.group+(at-l.group)%2].operand == NoOperand:
		return NoOperand
	}
	return len(l.operands) + (at-l.group)/2
}

// TypeAt returns the type that the text gives a hole, or nil.
func (l *Layout) TypeAt(at int) *types.Type {
	switch {
	case at < l.group:
		return l.holes[at].typ
	case l.group == len(l.holes):
		return nil
	}
	return l.holes[l.group+(at-l.group)%2].typ
}

// Field returns the text of a field, without the space or comma before it.
func (l *Layout) Field(f Field) string {
	text := l.text[l.spans[f].start:l.spans[f].end]
	for text != "" && (text[0] == ',' || text[0] <= ' ' && text[0] >= '\n') {
		text = text[1:]
	}
	return text
}

// With returns the shape's text with a field replaced. The text brings its own leading space or comma.
func (l *Layout) With(f Field, text string) string {
	return l.text[:l.spans[f].start] + text + l.text[l.spans[f].end:]
}

// WithAll is [Layout.With] for several fields. Empty ones at one place go in the order of their numbers.
func (l *Layout) WithAll(texts map[Field]string) string {
	text := l.text
	for _, f := range slices.SortedFunc(maps.Keys(texts), func(a, b Field) int {
		return cmp.Or(cmp.Compare(l.spans[b].start, l.spans[a].start), cmp.Compare(l.spans[b].end, l.spans[a].end), cmp.Compare(b, a))
	}) {
		text = text[:l.spans[f].start] + texts[f] + text[l.spans[f].end:]
	}
	return text
}

// Successors returns the holes of a terminator that name blocks, in LLVM's order of successors.
func (l *Layout) Successors(n *ir.Node) []int {
	var holes []int
	if !l.Op.Is(opcodes.Terminator) && l.Op.Form != opcodes.Unknown {
		return nil
	}
	for i := range l.NumOperands(n.NumOperands()) {
		if o := l.Operand(i); o.Type.Is(types.Label) {
			holes = append(holes, o.Hole)
		}
	}
	if l.Op.Form == opcodes.Br && len(holes) == 2 {
		holes[0], holes[1] = holes[1], holes[0]
	}
	return holes
}

// IsTerminator reports whether an instruction ends its block. One from a later LLVM does if it names a block.
func (t *Table) IsTerminator(n *ir.Node) bool {
	l := t.Of(n)
	return l.Op.Is(opcodes.Terminator) || l.Op.Form == opcodes.Unknown && len(l.Successors(n)) > 0
}
