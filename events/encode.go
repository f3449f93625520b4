package events

import (
	"bytes"

	"github.com/vmihailenco/msgpack/v5"
)

// fieldCounts is the length of each kind's msgpack array. All begin with kind,
// class, node and function.
var fieldCounts = [...]int{Create: 10, Erase: 6, Move: 7, UseSet: 6, Reshape: 8, Rename: 5, Attach: 5}

const termFieldCount = 3

// Encoder turns events and terms into msgpack. The zero value is ready to use.
// It is not safe for concurrent use.
type Encoder struct {
	buffer  bytes.Buffer
	encoder *msgpack.Encoder
}

// AppendEvent appends the encoding of e, whose Kind must be one of this package's.
func (c *Encoder) AppendEvent(dst []byte, e *Event) []byte {
	c.begin(fieldCounts[e.Kind])
	c.uint(uint64(e.Kind))
	c.uint(uint64(e.Class))
	c.uint(uint64(e.Node))
	c.uint(uint64(e.Func))
	switch e.Kind {
	case Create:
		c.uint(uint64(e.Parent))
		c.uint(uint64(e.Before))
		c.string(e.Name)
		c.uint(uint64(e.Shape))
		c.ids(e.Operands)
		c.attachments(e.Attachments)
	case Erase:
		c.uint(uint64(e.Value))
		c.uint(uint64(e.Count))
	case Move:
		c.uint(uint64(e.Parent))
		c.uint(uint64(e.Before))
		c.uint(uint64(e.From))
	case UseSet:
		c.uint(uint64(e.Index))
		c.uint(uint64(e.Value))
	case Reshape:
		c.uint(uint64(e.Shape))
		c.uint(uint64(e.Index))
		c.uint(uint64(e.Count))
		c.ids(e.Operands)
	case Rename:
		c.string(e.Name)
	case Attach:
		c.attachments(e.Attachments)
	}
	return append(dst, c.buffer.Bytes()...)
}

// AppendTerm appends the encoding of t.
func (c *Encoder) AppendTerm(dst []byte, t *Term) []byte {
	c.begin(termFieldCount)
	c.string(t.Text)
	c.string(t.Type)
	c.ids(t.Operands)
	return append(dst, c.buffer.Bytes()...)
}

func (c *Encoder) begin(fields int) {
	if c.encoder == nil {
		c.encoder = msgpack.NewEncoder(&c.buffer)
	}
	c.buffer.Reset()
	c.array(fields)
}

// Writes to a bytes.Buffer cannot fail.
func (c *Encoder) uint(n uint64)   { _ = c.encoder.EncodeUint(n) }
func (c *Encoder) string(s string) { _ = c.encoder.EncodeString(s) }
func (c *Encoder) array(n int)     { _ = c.encoder.EncodeArrayLen(n) }

func (c *Encoder) ids(ids []ID) {
	c.array(len(ids))
	for _, id := range ids {
		c.uint(uint64(id))
	}
}

func (c *Encoder) attachments(list []Attachment) {
	c.array(2 * len(list))
	for _, a := range list {
		c.string(a.Kind)
		c.uint(uint64(a.Node))
	}
}
