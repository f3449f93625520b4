// Package events defines the records that make up a history of LLVM IR, and
// their msgpack encoding. It knows neither how IR is held nor how records are
// stored.
//
// A module is a tree of nodes. Each has a [Class], a name, a shape (its text,
// with a hole for every reference), operands that fill the holes, and metadata
// attachments. An [Event] changes one node. Shapes and constants are [Term]s,
// spelled once in a dictionary and then named by ID.
package events

import "strconv"

// Kind says what an event does.
type Kind uint8

// The numbers are on disk; do not renumber.
const (
	// Create makes a node and inserts it.
	Create Kind = 1
	// Erase removes a node for good, with all that it holds.
	Erase Kind = 2
	// Move gives a node another place.
	Move Kind = 3
	// UseSet replaces one operand.
	UseSet Kind = 4
	// Reshape changes a node's flags, attributes or types, or the length of its operand list.
	Reshape Kind = 5
	// Rename changes a node's name.
	Rename Kind = 6
	// Attach replaces a node's metadata attachments.
	Attach Kind = 7
)

var kindNames = [...]string{
	Create: "create", Erase: "erase", Move: "move", UseSet: "use-set",
	Reshape: "reshape", Rename: "rename", Attach: "attach",
}

// String returns the name that the command line prints for k.
func (k Kind) String() string { return spell(kindNames[:], uint8(k)) }

// Class says what sort of node an event is about.
type Class uint8

// The numbers are on disk; do not renumber.
const (
	Instruction   Class = 1  // in a block; or, while detached, directly in its function
	DebugRecord   Class = 2  // #dbg_value and its kin, in a block before their instruction
	Block         Class = 3  // in a function, after the arguments
	Argument      Class = 4  // in a function that has a body
	Function      Class = 5  // a definition or a declaration
	Variable      Class = 6  // a global variable
	Alias         Class = 7  // a global alias
	IFunc         Class = 8  // an indirect function
	TypeDef       Class = 9  // %name = type ...
	Comdat        Class = 10 // $name = comdat ...
	Header        Class = 11 // source_filename, target ..., module asm
	NamedMetadata Class = 12 // !name = !{...}
	Directive     Class = 13 // uselistorder and summary entries, true of the input text alone
	Metadata      Class = 14 // !12 = ...; has no parent
	Attributes    Class = 15 // attributes #12 = {...}; has no parent
	Constant      Class = 16 // a term, so never the subject of an event
	Module        Class = 17 // the root, so never the subject of an event
)

var classNames = [...]string{
	Instruction: "instruction", DebugRecord: "debug-record", Block: "block", Argument: "argument",
	Function: "function", Variable: "variable", Alias: "alias", IFunc: "ifunc", TypeDef: "type",
	Comdat: "comdat", Header: "header", NamedMetadata: "named-metadata", Directive: "directive",
	Metadata: "metadata", Attributes: "attributes", Constant: "constant", Module: "module",
}

// String returns the name that the command line prints for c.
func (c Class) String() string { return spell(classNames[:], uint8(c)) }

func spell(names []string, number uint8) string {
	if int(number) < len(names) && names[number] != "" {
		return names[number]
	}
	return "unknown-" + strconv.Itoa(int(number))
}

// Event is one primitive change. It holds the new state alone; the old one is
// what replay has reached. Each field says which kinds use it.
//
// An operand may name a node that a later event of the same step creates, or
// that an earlier one erased: values refer to each other in cycles.
type Event struct {
	Kind  Kind
	Class Class
	// Node is what the event changes.
	Node ID
	// Func is the function that Node is, or is in after the event; else zero.
	Func ID

	// Parent and Before give the place, for Create and Move. A zero Before means last.
	Parent, Before ID
	// From is the function that a Move leaves, when that is not Func.
	From ID
	// Name is for Create and Rename, without sigil or quotes. Empty means unnamed.
	Name string
	// Shape is a term, for Create and Reshape.
	Shape ID
	// Operands are those of a Create, or those that a Reshape inserts at Index.
	Operands []ID
	// Attachments are for Create and Attach, in print order.
	Attachments []Attachment
	// Index is the operand that a UseSet replaces, or where a Reshape splices.
	Index uint32
	// Count is how many operands a Reshape drops, or how many instructions an Erase takes.
	Count uint32
	// Value is the new operand of a UseSet. For Erase it is the value that was
	// seen to replace Node in all its uses, or zero.
	Value ID
}

// Attachment is one piece of attached metadata, such as !dbg !12.
type Attachment struct {
	// Kind is spelled as in the IR, without the leading "!".
	Kind string
	Node ID
}

// Unit returns the part of the module that e changes. A Move with a From
// changes that function's body as well.
func (e *Event) Unit() Unit {
	switch {
	case e.Node.Space() != Values:
		return PageOf(e.Node)
	case e.Func == 0 || e.Class == Function:
		return TopLevel
	}
	return Unit(e.Func)
}

// Term is an immutable dictionary entry: a shape, or a constant if it has a Type.
type Term struct {
	// Text is IR with a control byte for each hole; docs/format.md lists them.
	Text string
	// Type is a constant's type. Metadata written in place has type "metadata".
	Type string
	// Operands fill a constant's holes. None of them is a term.
	Operands []ID
}
