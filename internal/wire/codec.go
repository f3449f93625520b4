package wire

import (
	"bytes"
	"math"
)

// Codec writes or reads a record through one list of its fields, so that the
// two directions cannot disagree. A record is its fields' values in a row.
type Codec struct {
	reader *Reader // nil when writing
	writer Writer
}

// Append appends the record that fields describes.
func Append(dst []byte, fields func(*Codec)) []byte {
	var c Codec
	c.writer.Begin(dst)
	fields(&c)
	return c.writer.End()
}

// DecodeFirst fills in a record from the start of data, and returns the rest.
func DecodeFirst(data []byte, fields func(*Codec)) (rest []byte, err error) {
	c := Codec{reader: new(Reader)}
	c.reader.Begin(data)
	fields(&c)
	return c.reader.End()
}

// Decode fills in a record from all of data. It keeps no reference to data.
func Decode(data []byte, fields func(*Codec)) error {
	_, err := DecodeFirst(data, func(c *Codec) {
		if fields(c); len(c.reader.input.rest()) > 0 {
			c.reader.Fail("bytes are left over")
		}
	})
	return err
}

// Number is a field that is never negative.
func Number[T ~int | ~int64 | ~uint8 | ~uint32 | ~uint64](c *Codec, n *T) {
	if c.reader == nil {
		c.writer.Uint(uint64(max(*n, 0)))
		return
	}
	read := c.reader.Uint(math.MaxInt64)
	if *n = T(read); uint64(*n) != read {
		c.reader.Fail("%d is out of range", read)
	}
}

// Bool is a field that is 0 or 1.
func (c *Codec) Bool(b *bool) {
	switch {
	case c.reader != nil:
		*b = c.reader.Uint(1) == 1
	case *b:
		c.writer.Uint(1)
	default:
		c.writer.Uint(0)
	}
}

// String is a field of text.
func (c *Codec) String(s *string) {
	if c.reader == nil {
		c.writer.String(*s)
	} else {
		*s = string(c.reader.Bytes())
	}
}

// Bytes is a binary field. Empty reads as nil.
func (c *Codec) Bytes(b *[]byte) {
	if c.reader == nil {
		c.writer.Bytes(*b)
	} else if read := c.reader.Bytes(); len(read) > 0 {
		*b = bytes.Clone(read)
	}
}

// Fixed is a binary field of a known length.
func (c *Codec) Fixed(b []byte) {
	if c.reader == nil {
		c.writer.Bytes(b)
	} else if read := c.reader.Bytes(); len(read) == len(b) {
		copy(b, read)
	} else {
		c.reader.Fail("%d bytes where %d belong", len(read), len(b))
	}
}

// List is a field that is a count and then that many elements.
func List[T any](c *Codec, list *[]T, element func(*T, *Codec)) {
	count := len(*list)
	Number(c, &count)
	if c.reader == nil {
		for i := range *list {
			element(&(*list)[i], c)
		}
		return
	}
	// It grows by what is really there, whatever the count claims.
	var zero T
	for *list = nil; count > 0 && !c.reader.Failed(); count-- {
		*list = append(*list, zero)
		element(&(*list)[len(*list)-1], c)
	}
}

// Numbers is a [List] of numbers.
func Numbers[T ~int | ~uint64](c *Codec, list *[]T) {
	List(c, list, func(n *T, c *Codec) { Number(c, n) })
}

// Strings is a [List] of strings.
func (c *Codec) Strings(list *[]string) {
	List(c, list, func(s *string, c *Codec) { c.String(s) })
}
