package overlay

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/sbstore/sbstore/events"
	"github.com/sbstore/sbstore/internal/ir"
	"github.com/sbstore/sbstore/internal/ir/debuginfo"
)

// DebugLoc is an instruction's place in the source. The zero value is none.
type DebugLoc struct {
	Line, Column int
	// Scope is a DISubprogram or a lexical block. InlinedAt is the DILocation of the call that the code was inlined at, or nil.
	Scope, InlinedAt *Opaque
}

// File returns the name of the scope's file, or "".
func (l DebugLoc) File() string {
	if l.Scope == nil {
		return ""
	}
	m := l.Scope.n.Module()
	location := debuginfo.NewReader(func(id events.ID) (*ir.Node, error) { return m.Lookup(id), nil }).Location(l.Scope.ID())
	return at(location, 0).File
}

// DebugLoc returns the instruction's source location.
func (i *Instruction) DebugLoc() (l DebugLoc) {
	if node := i.Metadata("dbg"); node != nil {
		line, _ := node.Field("line")
		column, _ := node.Field("column")
		l.Line, _ = strconv.Atoi(line)
		l.Column, _ = strconv.Atoi(column)
		_, l.Scope = node.Field("scope")
		_, l.InlinedAt = node.Field("inlinedAt")
	}
	return l
}

// SetDebugLoc sets it. A nil scope is the subprogram of the instruction's function.
func (i *Instruction) SetDebugLoc(l DebugLoc) error {
	c := i.context()
	if l == (DebugLoc{}) {
		return i.SetMetadata("dbg", nil)
	}
	if err := c.checkLive(&i.n); err != nil {
		return err
	}
	l.Scope = cmp.Or(l.Scope, i.Function().Metadata("dbg"))
	if l.Scope == nil {
		return misuse(ErrUnsupported, "%s has no debug information, so the location needs a scope", i.n.Function())
	}
	if l.Line < 0 || int64(l.Line) > math.MaxUint32 || l.Column < 0 || l.Column > math.MaxUint16 {
		return misuse(ErrArgument, "LLVM has no line %d, column %d", l.Line, l.Column)
	}
	text := fmt.Sprintf("!DILocation(line: %d%s, scope: %s", l.Line, when(l.Column != 0, fmt.Sprint(", column: ", l.Column)), ir.Hole)
	operands, err := []*ir.Node{l.Scope.node()}, c.checkMetadataNode(l.Scope)
	if l.InlinedAt != nil {
		text += ", inlinedAt: " + ir.Hole
		operands, err = append(operands, l.InlinedAt.node()), firstError(err, c.checkMetadataNode(l.InlinedAt))
	}
	if err != nil {
		return err
	}
	return c.edit(func() {
		content := ir.Content{Shape: c.module.Shape(result + text + ")"), Operands: operands}
		c.attach(&i.n, "dbg", c.module.Create(c.module.Reserve(events.MetadataNodes), events.Metadata, nil, nil, content))
	})
}

// CopyDebugLoc gives i the source location of another instruction of its
// function, or none if that has none.
func (i *Instruction) CopyDebugLoc(from *Instruction) error {
	c := i.context()
	if err := firstError(c.checkLive(&i.n), c.checkOperand(from.node(), i.n.Function())); err != nil {
		return err
	}
	return c.edit(func() { c.attach(&i.n, "dbg", from.n.Attachment("dbg")) })
}

// StripDebugInfo erases all debug records and calls of llvm.dbg intrinsics, and
// takes away all source locations and the list of compile units.
func (c *Context) StripDebugInfo() error {
	if c.module.Partial {
		return errPartial
	}
	return c.edit(func() {
		for _, n := range slices.Collect(c.module.Root().Descendants()) {
			switch {
			case n.Class() == events.NamedMetadata && (strings.HasPrefix(n.Name(), "llvm.dbg.") || n.Name() == "llvm.gcov"), n.Class() == events.DebugRecord:
				c.module.Erase(n, nil)
			case debuginfo.IsRecord(n):
				c.erase(n)
			case len(n.Attachments()) > 0:
				asUser(n).dropMetadata("dbg", "DIAssignID", "heapallocsite")
				if loop := n.Attachment("llvm.loop"); loop != nil {
					c.stripLocations(loop, map[*ir.Node]bool{})
				}
			}
		}
	})
}

// stripLocations takes the DILocations out of a loop's ID, and out of the tuples in it. It is part of an edit.
func (c *Context) stripLocations(tuple *ir.Node, seen map[*ir.Node]bool) {
	if seen[tuple] || tuple.Class() != events.Metadata || tuple.Shape().Opcode() != "!" {
		return
	}
	seen[tuple] = true
	for k := tuple.NumOperands() - 1; k >= 0; k-- {
		element := tuple.Operand(k)
		if element.Shape() == nil || element.Shape().Opcode() != "!DILocation" {
			c.stripLocations(element, seen)
			continue
		}
		pieces := strings.SplitN(tuple.Shape().Text(), ir.Hole, k+2)
		if before, ok := strings.CutSuffix(strings.Join(pieces[:k+1], ir.Hole), ", "); ok {
			c.module.Reshape(tuple, c.module.Shape(before+pieces[k+1]), k, 1, nil)
		}
	}
}
