package overlay

import (
	"slices"

	"github.com/sbstore/sbstore/events"
	"github.com/sbstore/sbstore/internal/ir"
)

// HasMetadata reports whether metadata of a kind, such as "dbg", is attached; or any, if kind is empty.
func (i *Instruction) HasMetadata(kind string) bool { return hasMetadata(&i.n, kind) }

// HasMetadataOtherThanDebugLoc reports whether anything but !dbg is attached.
func (i *Instruction) HasMetadataOtherThanDebugLoc() bool {
	return slices.ContainsFunc(i.n.Attachments(), func(a ir.Attachment) bool { return a.Kind != "dbg" })
}

// HasMetadata reports whether metadata of a kind, such as "dbg", is attached; or any, if kind is empty.
func (g *global) HasMetadata(kind string) bool { return hasMetadata(&g.n, kind) }

func hasMetadata(n *ir.Node, kind string) bool {
	return n.Attachment(kind) != nil || kind == "" && len(n.Attachments()) > 0
}

// Metadata returns what is attached to the instruction under a kind, such as "tbaa", or nil.
func (i *Instruction) Metadata(kind string) *Opaque { return asOpaque(i.n.Attachment(kind)) }

// Metadata returns the first node that is attached under a kind, such as "dbg", or nil.
func (g *global) Metadata(kind string) *Opaque { return asOpaque(g.n.Attachment(kind)) }

// MetadataKinds returns the kinds that are attached, in order.
func (i *Instruction) MetadataKinds() []string { return attachedKinds(&i.n) }

// MetadataKinds returns the kinds that are attached, in order.
func (g *global) MetadataKinds() []string { return attachedKinds(&g.n) }

func attachedKinds(n *ir.Node) []string {
	return slices.Compact(convert(n.Attachments(), func(a ir.Attachment) string { return a.Kind }))
}

// SetMetadata attaches a node under a kind, in the place of what was there. Nil takes that away.
func (i *Instruction) SetMetadata(kind string, node *Opaque) error { return i.setMetadata(kind, node) }

// SetMetadata attaches a node to a function or a variable, in the place of all of its kind. Nil takes those away.
func (g *global) SetMetadata(kind string, node *Opaque) error {
	if g.n.Class() != events.Function && g.n.Class() != events.Variable {
		return misuse(ErrUnsupported, "%s is not a function or a variable", &g.n)
	}
	return g.setMetadata(kind, node)
}

func (v *value) setMetadata(kind string, node *Opaque) error {
	c := v.context()
	err := c.checkDeclared(&v.n)
	if node != nil {
		err = firstError(err, checkMetadataName(kind), c.checkMetadataNode(node))
	}
	if err != nil {
		return err
	}
	return c.edit(func() { c.attach(&v.n, kind, node.node()) })
}

// attach puts !dbg first, as LLVM does. It is part of an edit.
func (c *Context) attach(n *ir.Node, kind string, node *ir.Node) {
	list := withoutKinds(n.Attachments(), kind)
	at := slices.IndexFunc(n.Attachments(), func(a ir.Attachment) bool { return a.Kind == kind })
	if kind == "dbg" {
		at = 0
	} else if at < 0 {
		at = len(list)
	}
	if node != nil {
		list = slices.Insert(list, at, ir.Attachment{Kind: kind, Node: node})
	}
	c.module.Attach(n, list)
}

// dropMetadata takes away attachments of some kinds. It is part of an edit.
func (v *value) dropMetadata(kinds ...string) {
	v.n.Module().Attach(&v.n, withoutKinds(v.n.Attachments(), kinds...))
}

func withoutKinds(list []ir.Attachment, kinds ...string) []ir.Attachment {
	return slices.DeleteFunc(slices.Clone(list), func(a ir.Attachment) bool { return slices.Contains(kinds, a.Kind) })
}
