package events

import (
	"math"

	"github.com/sbstore/sbstore/internal/storage/codec"
)

// ErrMalformed is wrapped by every error of a [Decoder].
var ErrMalformed = codec.ErrMalformed

// Decoder reads what an [Encoder] wrote. It checks every length against the
// bytes that remain before it allocates, and every number against its range.
// The zero value is ready to use. It is not safe for concurrent use.
type Decoder struct {
	in   codec.Reader
	last trail
}

// Event decodes the first event of data into e and returns the bytes after it.
// It reuses the memory of e's slices, and keeps no reference to data. Events in
// the short form must come to one decoder in the order that they were written.
func (c *Decoder) Event(data []byte, e *Event) (rest []byte, err error) {
	fields := c.begin(data)
	*e = Event{Operands: e.Operands[:0], Attachments: e.Attachments[:0]}
	if head := c.in.Uint(maxHead); head > uint64(Attach) {
		c.short(e, head, fields-1)
	} else {
		c.full(e, Kind(head), fields)
	}
	return c.in.End()
}

func (c *Decoder) full(e *Event, kind Kind, fields int) {
	c.last.open = false
	e.Kind = kind
	e.Class = Class(c.in.Uint(uint64(Attributes)))
	if e.Kind == 0 || e.Class == 0 || fields != fieldCounts[e.Kind] {
		c.in.Fail("%d fields for %s of %s", fields, e.Kind, e.Class)
	}
	e.Node, e.Func = c.id(), c.id()
	switch e.Kind {
	case Create:
		e.Parent, e.Before, e.Name, e.Shape = c.near(e.Node), c.near(e.Node), c.string(), c.id()
		e.Operands = c.ids(e.Operands, e.Node)
		e.Attachments = c.attachments(e.Attachments)
	case Erase:
		e.Value, e.Count = c.near(e.Node), c.uint32()
	case Move:
		e.Parent, e.Before, e.From = c.near(e.Node), c.near(e.Node), c.id()
	case UseSet:
		e.Index, e.Value = c.uint32(), c.near(e.Node)
	case Reshape:
		e.Shape, e.Index, e.Count = c.id(), c.uint32(), c.uint32()
		e.Operands = c.ids(e.Operands, e.Node)
	case Rename:
		e.Name = c.string()
	case Attach:
		e.Attachments = c.attachments(e.Attachments)
	}
}

// Term decodes the first term of data into t and returns the bytes after it.
func (c *Decoder) Term(data []byte, t *Term) (rest []byte, err error) {
	if fields := c.begin(data); fields != termFieldCount {
		c.in.Fail("%d fields for a term", fields)
	}
	*t = Term{Text: c.string(), Type: c.string(), Operands: c.ids(nil, 0)}
	return c.in.End()
}

func (c *Decoder) begin(data []byte) (fields int) {
	c.in.Begin(data)
	return c.in.Array()
}

func (c *Decoder) uint32() uint32 { return uint32(c.in.Uint(math.MaxUint32)) }
func (c *Decoder) id() ID         { return ID(c.in.Uint(MaxIndex<<2 | 3)) }

func (c *Decoder) string() string { return string(c.in.Bytes()) }

func (c *Decoder) near(node ID) ID {
	relative, ok := c.in.Negative()
	if !ok {
		return c.id()
	}
	return c.offset(node, ^relative>>1^-(^relative&1))
}

// offset returns the ID at a distance from another, in the same space.
func (c *Decoder) offset(node ID, distance int64) ID {
	index := int64(node.Index()) + distance
	if index < 0 || index > MaxIndex {
		c.in.Fail("an ID is out of range")
		return 0
	}
	return node.Space().ID(uint64(index))
}

func (c *Decoder) ids(dst []ID, node ID) []ID { return c.operands(dst, c.in.Array(), node) }

func (c *Decoder) operands(dst []ID, n int, node ID) []ID {
	for ; n > 0 && !c.in.Failed(); n-- {
		dst = append(dst, c.near(node))
	}
	return dst
}

// pairs reads the length of a list of attachments.
func (c *Decoder) pairs() int {
	n := c.in.Array()
	if n%2 != 0 {
		c.in.Fail("an attachment has no node")
	}
	return n / 2
}

func (c *Decoder) attachments(dst []Attachment) []Attachment {
	for n := c.pairs(); n > 0 && !c.in.Failed(); n-- {
		dst = append(dst, Attachment{Kind: attachmentKind(c.in.Bytes()), Node: c.id()})
	}
	return dst
}

// attachmentKind spares an allocation for the kinds that most instructions carry.
func attachmentKind(text []byte) string {
	switch string(text) {
	case "dbg":
		return "dbg"
	case "tbaa":
		return "tbaa"
	}
	return string(text)
}
