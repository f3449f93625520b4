package events

import "github.com/sbstore/sbstore/internal/storage/codec"

// fieldCounts is the length of each kind's msgpack array. All begin with kind,
// class, node and function.
var fieldCounts = [...]int{Create: 10, Erase: 6, Move: 7, UseSet: 6, Reshape: 8, Rename: 5, Attach: 5}

const termFieldCount = 3

// Encoder turns events and terms into msgpack. The zero value is ready to use.
// It is not safe for concurrent use.
type Encoder struct {
	out  codec.Writer
	last trail
}

// AppendEvent appends the full form of e, which decodes alone and which digests cover.
// Its Kind must be one of this package's.
func (c *Encoder) AppendEvent(dst []byte, e *Event) []byte {
	c.out.Begin(dst)
	c.out.Array(fieldCounts[e.Kind])
	c.out.Uint(uint64(e.Kind))
	c.out.Uint(uint64(e.Class))
	c.out.Uint(uint64(e.Node))
	c.out.Uint(uint64(e.Func))
	switch e.Kind {
	case Create:
		c.near(e.Parent, e.Node)
		c.near(e.Before, e.Node)
		c.out.String(e.Name)
		c.out.Uint(uint64(e.Shape))
		c.ids(e.Operands, e.Node)
		c.attachments(e.Attachments)
	case Erase:
		c.near(e.Value, e.Node)
		c.out.Uint(uint64(e.Count))
	case Move:
		c.near(e.Parent, e.Node)
		c.near(e.Before, e.Node)
		c.out.Uint(uint64(e.From))
	case UseSet:
		c.out.Uint(uint64(e.Index))
		c.near(e.Value, e.Node)
	case Reshape:
		c.out.Uint(uint64(e.Shape))
		c.out.Uint(uint64(e.Index))
		c.out.Uint(uint64(e.Count))
		c.ids(e.Operands, e.Node)
	case Rename:
		c.out.String(e.Name)
	case Attach:
		c.attachments(e.Attachments)
	}
	return c.out.End()
}

// AppendTerm appends the encoding of t.
func (c *Encoder) AppendTerm(dst []byte, t *Term) []byte {
	c.out.Begin(dst)
	c.out.Array(termFieldCount)
	c.out.String(t.Text)
	c.out.String(t.Type)
	c.ids(t.Operands, 0)
	return c.out.End()
}

// maxDistance is how far an index may lie from the node's and be written relative to it.
const maxDistance = 1 << 14

// near writes an ID. One that is close to the event's node, as most are, is a
// negative number: -1 is the node, -2 the index before it, -3 the one after, and so on.
func (c *Encoder) near(id, node ID) {
	distance := int64(id.Index()) - int64(node.Index())
	relative := ^(distance<<1 ^ distance>>63)
	if id.Space() != node.Space() || distance < -maxDistance || distance >= maxDistance || uint64(^relative) >= id.Index() {
		c.out.Uint(uint64(id))
	} else {
		c.out.Int(relative)
	}
}

func (c *Encoder) ids(ids []ID, node ID) {
	c.out.Array(len(ids))
	c.operands(ids, node)
}

func (c *Encoder) operands(ids []ID, node ID) {
	for _, id := range ids {
		c.near(id, node)
	}
}

func (c *Encoder) attachments(list []Attachment) {
	c.out.Array(2 * len(list))
	for _, a := range list {
		c.out.String(a.Kind)
		c.out.Uint(uint64(a.Node))
	}
}
