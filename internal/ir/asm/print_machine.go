package asm

import (
	"bytes"
	"strings"

	"github.com/sbstore/sbstore/events"
	"github.com/sbstore/sbstore/internal/ir"
)

// MachineFooter returns the line that ends a machine function.
func MachineFooter(function *ir.Node) string {
	return "# End machine code for function " + function.Name() + "."
}

// appendMachineFunction lays a machine function out as LLVM's dumps do.
func (p *Printer) appendMachineFunction(dst []byte, function *ir.Node) []byte {
	dst = append(p.expand(dst, function), '\n')
	for block := range function.Children() {
		dst = append(p.expand(append(dst, '\n'), block), '\n')
		// LLVM ends the lines about a block with a line break, and all but that of live-ins with one of their own.
		if header := block.Shape().Text(); strings.Contains(header, "\n") && !strings.Contains(header, "\n  liveins: ") {
			dst = append(dst, '\n')
		}
		for n := range block.Children() {
			dst = p.appendStatement(dst, n)
		}
	}
	return append(append(append(dst, '\n'), MachineFooter(function)...), '\n')
}

// appendMachineAttachment fills the first place for attachments in a machine
// instruction with its debug location, and the second with its comment.
func (p *Printer) appendMachineAttachment(dst []byte, n *ir.Node, second bool) []byte {
	if comment := n.Attachment(ir.AttachedComment); second && comment != nil {
		return p.AppendOperand(append(dst, "; "...), comment)
	}
	location := n.Attachment("dbg")
	if second || location == nil {
		return dst
	}
	if !bytes.HasSuffix(dst, []byte(n.Shape().Opcode())) {
		dst = append(dst, ',')
	}
	return p.AppendOperand(append(dst, " debug-location "...), location)
}

// MachineSuccessors returns the blocks that control may pass to from a machine block.
func MachineSuccessors(block *ir.Node) (successors []*ir.Node) {
	before, list, _ := strings.Cut(block.Shape().Text(), "\n  successors: ")
	if end := strings.IndexAny(list, ";\n"); end >= 0 {
		list = list[:end]
	}
	first := strings.Count(before, ir.Hole)
	for i := first; i < min(first+strings.Count(list, ir.Hole), block.NumOperands()); i++ {
		if target := block.Operand(i); target.Class() == events.Block {
			successors = append(successors, target)
		}
	}
	return successors
}
