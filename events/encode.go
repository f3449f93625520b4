package events

import "github.com/sbstore/sbstore/internal/wire"

// fieldCounts is the length of each kind's msgpack array. All begin with kind,
// class, node and function.
var fieldCounts = [...]int{Create: 10, Erase: 6, Move: 7, UseSet: 6, Reshape: 8, Rename: 5, Attach: 5}

const termFieldCount = 3

// Encoder turns events and terms into msgpack. The zero value is ready to use.
// It is not safe for concurrent use.
type Encoder struct{ out wire.Writer }

// AppendEvent appends the encoding of e, whose Kind must be one of this package's.
func (c *Encoder) AppendEvent(dst []byte, e *Event) []byte {
	c.out.Begin(dst)
	c.out.Array(fieldCounts[e.Kind])
	c.out.Uint(uint64(e.Kind))
	c.out.Uint(uint64(e.Class))
	c.out.Uint(uint64(e.Node))
	c.out.Uint(uint64(e.Func))
	switch e.Kind {
	case Create:
		c.out.Uint(uint64(e.Parent))
		c.out.Uint(uint64(e.Before))
		c.out.String(e.Name)
		c.out.Uint(uint64(e.Shape))
		c.ids(e.Operands)
		c.attachments(e.Attachments)
	case Erase:
		c.out.Uint(uint64(e.Value))
		c.out.Uint(uint64(e.Count))
	case Move:
		c.out.Uint(uint64(e.Parent))
		c.out.Uint(uint64(e.Before))
		c.out.Uint(uint64(e.From))
	case UseSet:
		c.out.Uint(uint64(e.Index))
		c.out.Uint(uint64(e.Value))
	case Reshape:
		c.out.Uint(uint64(e.Shape))
		c.out.Uint(uint64(e.Index))
		c.out.Uint(uint64(e.Count))
		c.ids(e.Operands)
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
	c.ids(t.Operands)
	return c.out.End()
}

func (c *Encoder) ids(ids []ID) {
	c.out.Array(len(ids))
	for _, id := range ids {
		c.out.Uint(uint64(id))
	}
}

func (c *Encoder) attachments(list []Attachment) {
	c.out.Array(2 * len(list))
	for _, a := range list {
		c.out.String(a.Kind)
		c.out.Uint(uint64(a.Node))
	}
}
