package events

import (
	"errors"
	"fmt"
	"io"
	"math"

	"github.com/vmihailenco/msgpack/v5"
	"github.com/vmihailenco/msgpack/v5/msgpcode"
)

// ErrMalformed is wrapped by every error of a [Decoder].
var ErrMalformed = errors.New("malformed record")

// Decoder reads what an [Encoder] wrote. It checks every length against the
// bytes that remain before it allocates, and every number against its range.
// The zero value is ready to use. It is not safe for concurrent use.
type Decoder struct {
	input   input
	decoder *msgpack.Decoder
	err     error
}

// Event decodes the first event of data into e and returns the bytes after it.
// It reuses the memory of e's slices, and keeps no reference to data.
func (c *Decoder) Event(data []byte, e *Event) (rest []byte, err error) {
	fields := c.begin(data)
	*e = Event{Operands: e.Operands[:0], Attachments: e.Attachments[:0]}
	e.Kind = Kind(c.uint(uint64(Attach)))
	e.Class = Class(c.uint(uint64(Attributes)))
	if e.Kind == 0 || e.Class == 0 || fields != fieldCounts[e.Kind] {
		c.fail("%d fields for %s of %s", fields, e.Kind, e.Class)
	}
	e.Node, e.Func = c.id(), c.id()
	switch e.Kind {
	case Create:
		e.Parent, e.Before, e.Name, e.Shape = c.id(), c.id(), c.string(), c.id()
		e.Operands = c.ids(e.Operands)
		e.Attachments = c.attachments(e.Attachments)
	case Erase:
		e.Value, e.Count = c.id(), c.uint32()
	case Move:
		e.Parent, e.Before, e.From = c.id(), c.id(), c.id()
	case UseSet:
		e.Index, e.Value = c.uint32(), c.id()
	case Reshape:
		e.Shape, e.Index, e.Count = c.id(), c.uint32(), c.uint32()
		e.Operands = c.ids(e.Operands)
	case Rename:
		e.Name = c.string()
	case Attach:
		e.Attachments = c.attachments(e.Attachments)
	}
	return c.end()
}

// Term decodes the first term of data into t and returns the bytes after it.
func (c *Decoder) Term(data []byte, t *Term) (rest []byte, err error) {
	if fields := c.begin(data); fields != termFieldCount {
		c.fail("%d fields for a term", fields)
	}
	*t = Term{Text: c.string(), Type: c.string(), Operands: c.ids(nil)}
	return c.end()
}

func (c *Decoder) begin(data []byte) (fields int) {
	c.input, c.err = input{data: data}, nil
	if c.decoder == nil {
		c.decoder = msgpack.NewDecoder(&c.input)
	}
	return c.length(c.decoder.DecodeArrayLen())
}

func (c *Decoder) end() ([]byte, error) {
	rest := c.input.rest()
	c.input = input{}
	if c.err != nil {
		return nil, c.err
	}
	return rest, nil
}

func (c *Decoder) fail(format string, args ...any) {
	if c.err == nil {
		c.err = fmt.Errorf("%w: %s", ErrMalformed, fmt.Sprintf(format, args...))
	}
}

func (c *Decoder) uint(limit uint64) uint64 {
	// msgpack would read nil as zero and let a negative number wrap.
	rest := c.input.rest()
	if len(rest) == 0 || rest[0] > msgpcode.PosFixedNumHigh && (rest[0] < msgpcode.Uint8 || rest[0] > msgpcode.Uint64) {
		c.fail("a number is missing")
		return 0
	}
	n, err := c.decoder.DecodeUint64()
	if err != nil || n > limit {
		c.fail("a number is cut short or above %d", limit)
		return 0
	}
	return n
}

func (c *Decoder) uint32() uint32 { return uint32(c.uint(math.MaxUint32)) }
func (c *Decoder) id() ID         { return ID(c.uint(MaxIndex<<2 | 3)) }

func (c *Decoder) length(n int, err error) int {
	if err != nil || n < 0 || n > len(c.input.rest()) {
		c.fail("a length is missing or runs past the end")
	}
	if c.err != nil {
		return 0
	}
	return n
}

func (c *Decoder) text() []byte {
	n := c.length(c.decoder.DecodeBytesLen())
	text := c.input.rest()[:n]
	c.input.at += n
	return text
}

func (c *Decoder) string() string { return string(c.text()) }

func (c *Decoder) ids(dst []ID) []ID {
	for n := c.length(c.decoder.DecodeArrayLen()); n > 0 && c.err == nil; n-- {
		dst = append(dst, c.id())
	}
	return dst
}

func (c *Decoder) attachments(dst []Attachment) []Attachment {
	n := c.length(c.decoder.DecodeArrayLen())
	if n%2 != 0 {
		c.fail("an attachment has no node")
	}
	for ; n > 0 && c.err == nil; n -= 2 {
		dst = append(dst, Attachment{Kind: attachmentKind(c.text()), Node: c.id()})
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

// input is a byte reader that msgpack reads unbuffered, so that its position is known.
type input struct {
	data []byte
	at   int
}

func (in *input) rest() []byte { return in.data[in.at:] }

func (in *input) Read(p []byte) (int, error) {
	if in.at == len(in.data) {
		return 0, io.ErrUnexpectedEOF
	}
	n := copy(p, in.rest())
	in.at += n
	return n, nil
}

func (in *input) ReadByte() (byte, error) {
	if in.at == len(in.data) {
		return 0, io.ErrUnexpectedEOF
	}
	in.at++
	return in.data[in.at-1], nil
}

func (in *input) UnreadByte() error {
	in.at--
	return nil
}
