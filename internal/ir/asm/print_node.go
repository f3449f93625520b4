package asm

import (
	"cmp"
	"strconv"
	"strings"

	"github.com/sbstore/sbstore/events"
	"github.com/sbstore/sbstore/internal/ir"
)

// BadRef is printed, after the sigil, for an operand that is erased, not yet
// created, or unnamed and in no block. LLVM spells it so too.
const BadRef = "<badref>"

// AppendNode appends the text of a node, without indent or final line break: an
// instruction, a block's label, a function's header, a global, a metadata
// node; a constant or an argument with its type. A switch, an invoke and a
// landingpad span lines, as do the headers of a machine function and its blocks.
// Call [Printer.Number] first for the node's function.
func (p *Printer) AppendNode(dst []byte, n *ir.Node) []byte {
	switch n.Class() {
	case 0, events.Module:
		return p.AppendOperand(dst, n)
	case events.Block:
		if n.IsMachine() {
			break
		}
		start := len(dst)
		dst = p.AppendOperand(dst, n)
		return append(append(dst[:start], dst[start+1:]...), ':')
	case events.Argument:
		return p.AppendOperand(append(append(dst, n.Shape().Text()...), ' '), n)
	case events.Constant:
		return p.AppendOperand(append(append(dst, n.Shape().Type()...), ' '), n)
	}
	return p.expand(dst, n)
}

// Text is [Printer.AppendNode] as a string on one line.
func (p *Printer) Text(n *ir.Node) string { return OneLine(string(p.AppendNode(nil, n))) }

// OneLine joins the lines of a node's text.
func OneLine(text string) string {
	if !strings.Contains(text, "\n") {
		return text
	}
	lines := strings.Split(text, "\n")
	for i, line := range lines {
		lines[i] = strings.TrimLeft(line, " ")
	}
	return strings.Join(lines, " ")
}

// expand fills in n's shape. A shape from a damaged store cannot make it loop or panic.
func (p *Printer) expand(dst []byte, n *ir.Node) []byte {
	text, count := n.Shape().Text(), n.NumOperands()
	operand, group, groupOperand, attached := 0, 0, 0, false
	argument, machine := n.First(), n.IsMachine()
	for at := 0; at < len(text); {
		start := at
		for at < len(text) && text[at] > ir.Machine[0] {
			at++
		}
		if dst = append(dst, text[start:at]...); at == len(text) {
			break
		}
		control := text[at]
		at++
		switch control {
		case ir.Hole[0]:
			if operand < count {
				dst = p.appendMarked(dst, n, operand)
				operand++
			}
		case ir.GroupStart[0], ir.GroupSeparator[0]:
			if operand == count {
				at += strings.Index(text[at:], ir.GroupEnd) + 1
			} else if control == ir.GroupStart[0] {
				group, groupOperand = at, operand
			}
		case ir.GroupEnd[0]:
			if operand < count && operand > groupOperand {
				at, groupOperand = group, operand
			}
		case ir.OwnName[0]:
			if machine {
				dst = append(dst, cmp.Or(p.renamed[n], n.Name())...)
			} else {
				dst = p.AppendOperand(dst, n)
			}
		case ir.ArgumentName[0]:
			for argument != nil && argument.Class() != events.Argument {
				argument = argument.Next()
			}
			if argument != nil {
				dst, argument = p.AppendOperand(append(dst, ' '), argument), argument.Next()
			}
		case ir.AttachmentsHere[0]:
			if machine {
				dst = p.appendMachineAttachment(dst, n, attached)
			} else {
				dst = p.appendAttachments(dst, n)
			}
			attached = true
		}
	}
	if !attached && !machine {
		dst = p.appendAttachments(dst, n)
	}
	return dst
}

func (p *Printer) appendMarked(dst []byte, user *ir.Node, index int) []byte {
	start := len(dst)
	dst = p.AppendOperand(dst, user.Operand(index))
	if p.OnOperand != nil && user.Class() != events.Constant {
		p.OnOperand(index, start, len(dst))
	}
	return dst
}

func (p *Printer) appendAttachments(dst []byte, n *ir.Node) []byte {
	for _, a := range n.Attachments() {
		if n.Class() != events.Function {
			dst = append(dst, ',')
		}
		dst = append(append(append(dst, " !"...), a.Kind...), ' ')
		dst = p.AppendOperand(dst, a.Node)
	}
	return dst
}

// AppendOperand appends n as a user spells it, without its type: %x, @g, !3, #0 or a constant's text.
func (p *Printer) AppendOperand(dst []byte, n *ir.Node) []byte {
	if n.Class() == events.Constant {
		if n.NumOperands() == 0 {
			return append(dst, n.Shape().Text()...)
		}
		return p.expand(dst, n)
	}
	if p.Spell != nil {
		if spelled, ok := p.Spell(dst, n); ok {
			return spelled
		}
	}
	switch id := n.ID(); id.Space() {
	case events.MetadataNodes:
		return strconv.AppendUint(append(dst, '!'), id.Index(), 10)
	case events.AttributeGroups:
		return strconv.AppendUint(append(dst, '#'), id.Index(), 10)
	}
	switch n.Class() {
	case events.TypeDef:
		return append(append(dst, '%'), n.Name()...)
	case events.Comdat:
		return append(append(dst, '$'), n.Name()...)
	case events.NamedMetadata:
		return append(append(dst, '!'), n.Name()...)
	case events.Function, events.Variable, events.Alias, events.IFunc:
		if n.Name() == "" {
			p.numberGlobals()
		}
		return p.appendValueName(append(dst, '@'), n)
	}
	if n.Name() == "" && n.Live() && n.Function() != p.function && !p.numberOther(n) {
		return append(dst, "%"+BadRef...)
	}
	return p.appendValueName(append(dst, '%'), n)
}

func (p *Printer) appendValueName(dst []byte, n *ir.Node) []byte {
	switch {
	case !n.Live() || n.Name() == "" && n.Slot < 0:
		return append(dst, BadRef...)
	case n.Name() == "":
		return strconv.AppendInt(dst, int64(n.Slot), 10)
	}
	if name, ok := p.renamed[n]; ok {
		return AppendName(dst, name)
	}
	return AppendName(dst, n.Name())
}
