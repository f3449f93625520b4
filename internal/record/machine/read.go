// Package machine reads LLVM's print of machine code into shapes and operands, a node at a time.
//
// It knows no target and no opcode. Whatever it takes out of the text prints back as it was, and
// whatever it does not recognise stays in the shape, so no text is lost.
package machine

import (
	"bytes"
	"fmt"
	"slices"

	"github.com/sbstore/sbstore/events"
	"github.com/sbstore/sbstore/internal/ir"
)

// Printed is one node as LLVM prints it.
type Printed struct {
	Class events.Class
	// Name is that of a function or a block. Text is what follows the name, or all of an instruction.
	Name, Text []byte
	// Origin is the IR function, the IR block, or the pointer of an instruction's memory operand. It may be nil.
	Origin *ir.Node
	// BundledBefore and BundledAfter say whether an instruction is in a bundle with its neighbours.
	BundledBefore, BundledAfter bool
	References                  []Reference
}

// Reference says which block, global or metadata node a word such as %bb.3 stands for.
type Reference struct {
	Spelling []byte
	Node     *ir.Node
}

// Reader keeps the buffers of [Reader.Read].
type Reader struct {
	Module *ir.Module

	references  []Reference
	next        int // the reference that is likely to come next
	shape       []byte
	operands    []*ir.Node
	attachments []ir.Attachment
	memory      []byte
	inMemory    []*ir.Node
}

// Read returns what a node holds. The operands and attachments are good until the next call.
func (r *Reader) Read(p *Printed) ir.Content {
	r.references, r.next = p.References, 0
	r.shape, r.operands, r.attachments = append(r.shape[:0], ir.Machine...), r.operands[:0], r.attachments[:0]
	text, origin := escapeControls(p.Text), ir.AttachedIR
	switch p.Class {
	case events.Function:
		r.shape = append(r.shape, "# Machine code for function "+ir.OwnName+": "...)
		r.header(text)
	case events.Block:
		r.shape = append(r.shape, ir.OwnName...)
		r.header(r.blockName(text))
	default:
		origin = ir.AttachedPointer
		r.bundled(p, text)
	}
	if p.Origin != nil {
		r.attachments = append(r.attachments, ir.Attachment{Kind: origin, Node: p.Origin})
	}
	return ir.Content{Name: string(p.Name), Shape: r.Module.ShapeBytes(r.shape), Operands: r.operands, Attachments: r.attachments}
}

// escapeControls keeps a name that LLVM prints raw from being taken for holes.
func escapeControls(text []byte) []byte {
	if !slices.ContainsFunc(text, func(c byte) bool { return c <= ir.Machine[0] }) {
		return text
	}
	var escaped []byte
	for _, c := range text {
		if c <= ir.Machine[0] {
			escaped = fmt.Appendf(escaped, `\%02X`, c)
		} else {
			escaped = append(escaped, c)
		}
	}
	return escaped
}

func (r *Reader) operand(n *ir.Node) {
	r.shape, r.operands = append(r.shape, ir.Hole...), append(r.operands, n)
}

func (r *Reader) constant(typ string, text []byte) *ir.Node {
	return r.Module.ConstantBytes([]byte(typ), text, nil)
}

// referent returns the node that a word stands for, or nil.
func (r *Reader) referent(word []byte) *ir.Node {
	for range r.references {
		at := r.next % len(r.references)
		if r.next++; bytes.Equal(r.references[at].Spelling, word) {
			return r.references[at].Node
		}
	}
	return nil
}

// symbol adds the node that a word stands for, or else the word.
func (r *Reader) symbol(word []byte) {
	n := r.referent(word)
	if n == nil {
		n = r.constant(ir.SymbolType, word)
	}
	r.operand(n)
}

// blockName takes the IR block's name, as in bb.3.for.body, out of the shape.
func (r *Reader) blockName(text []byte) (rest []byte) {
	end := endOfName(text, 0)
	if end > 0 {
		r.operand(r.constant(ir.SymbolType, text[:end]))
	}
	return text[end:]
}

// header reads the lines before a function's blocks or a block's instructions.
func (r *Reader) header(text []byte) {
	for at := 0; at < len(text); {
		if c := text[at]; c == '%' || c == '$' {
			at = r.local(text, at)
		} else {
			r.shape = append(r.shape, c)
			at++
		}
	}
}

// local reads a register, or another word that starts with a percent sign, and returns where it ends.
func (r *Reader) local(text []byte, at int) int {
	end := endOfName(text, at+1)
	switch {
	case end == at+1:
		r.shape = append(r.shape, text[at])
	case text[at] == '$' || isDigit(text[at+1]) || byteAt(text, end) == ':' && isNameByte(byteAt(text, end+1)):
		if byteAt(text, end) == ':' {
			end = endOfName(text, end+1) // its class
		}
		if byteAt(text, end) == '(' && !bytes.HasPrefix(text[end:], []byte("(tied-def")) {
			end = endOfBrackets(text, end, '(', ')') // its type
		}
		r.operand(r.constant(ir.RegisterType, text[at:end]))
	default:
		r.symbol(text[at:end])
	}
	return end
}

// bundled reads an instruction, and adds the indent and braces of its bundle.
func (r *Reader) bundled(p *Printed, text []byte) {
	if p.BundledBefore {
		r.shape = append(r.shape, "  "...)
	}
	text = r.operandList(text)
	r.shape = append(r.shape, ir.AttachmentsHere...)
	text = r.memoryOperands(text)
	if comment, found := bytes.CutPrefix(text, []byte("; ")); found {
		r.attachments = append(r.attachments, ir.Attachment{Kind: ir.AttachedComment, Node: r.constant(ir.SymbolType, comment)})
	} else {
		r.shape = append(r.shape, text...)
	}
	r.shape = append(r.shape, ir.AttachmentsHere...)
	switch {
	case p.BundledAfter && !p.BundledBefore:
		r.shape = append(r.shape, " {"...)
	case p.BundledBefore && !p.BundledAfter:
		r.shape = append(r.shape, "\n  }"...)
	}
}

const (
	locationLead = " debug-location "
	memoryLead   = " :: "
)

// operandList reads an instruction up to its memory operands or its comment.
func (r *Reader) operandList(text []byte) (rest []byte) {
	for at, end := 0, 0; at < len(text); at = end {
		switch c := text[at]; {
		case c == ';', c == ' ' && bytes.HasPrefix(text[at:], []byte(memoryLead)):
			return text[at:]
		case c == ' ' && bytes.HasPrefix(text[at:], []byte(locationLead)):
			end = r.location(text, at)
		case c == '%' || c == '$':
			end = r.local(text, at)
		case c == '@' || c == '&' || c == '!':
			if end = endOfName(text, at+1); c == '!' && byteAt(text, end) == '(' {
				end = endOfBrackets(text, end, '(', ')')
			}
			r.symbol(text[at:end])
		case c == '<':
			end = endOfBrackets(text, at, '<', '>')
			r.symbol(text[at:end])
		case c == '(':
			end = endOfBrackets(text, at, '(', ')')
			r.shape = append(r.shape, text[at:end]...)
		case isDigit(c) || c == '-' && isDigit(byteAt(text, at+1)):
			for end = at; isNameByte(byteAt(text, end)) || byteAt(text, end) == '+'; {
				end++
			}
			r.operand(r.constant(ir.ImmediateType, text[at:end]))
		default:
			end = max(endOfName(text, at), at+1)
			r.shape = append(r.shape, text[at:end]...)
		}
	}
	return nil
}

// location makes an attachment of the debug location, and returns where it ends.
func (r *Reader) location(text []byte, at int) int {
	start := at + len(locationLead)
	end := min(endOfName(text, start+1), len(text))
	n := r.referent(text[start:end])
	if n == nil {
		r.shape = append(r.shape, locationLead...)
		return start
	}
	r.shape = bytes.TrimSuffix(r.shape, []byte(","))
	r.attachments = append(r.attachments, ir.Attachment{Kind: "dbg", Node: n})
	return end
}

// memoryOperands reads the list after "::", if text starts with one.
func (r *Reader) memoryOperands(text []byte) (rest []byte) {
	for lead := memoryLead; bytes.HasPrefix(text, []byte(lead)) && byteAt(text, len(lead)) == '('; lead = ", " {
		end := endOfBrackets(text, len(lead), '(', ')')
		r.shape = append(r.shape, lead...)
		r.operand(r.memoryOperand(text[len(lead):end]))
		text = text[end:]
	}
	return text
}

// memoryOperand returns a constant with a hole for each global and metadata node.
func (r *Reader) memoryOperand(text []byte) *ir.Node {
	r.memory, r.inMemory = r.memory[:0], r.inMemory[:0]
	for at, end := 0, 0; at < len(text); at = end {
		var n *ir.Node
		if c := text[at]; c == '@' || c == '!' {
			end = endOfName(text, at+1)
			n = r.referent(text[at:end])
		} else {
			end = max(endOfName(text, at), at+1)
		}
		if n != nil && n.Class() != events.Constant {
			r.memory, r.inMemory = append(r.memory, ir.Hole...), append(r.inMemory, n)
		} else {
			r.memory = append(r.memory, text[at:end]...)
		}
	}
	return r.Module.ConstantBytes([]byte(ir.MemoryType), r.memory, r.inMemory)
}
