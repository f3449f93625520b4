package codec

import (
	"bytes"
	"math"
)

// Codec writes or reads a record through one list of its fields, so that the
// two directions cannot disagree. A record is its fields' values in a row.
type Codec struct {
	reader *Reader // nil when writing
	writer Writer

	words  []string       // when reading
	wordAt map[string]int // when writing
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
	if *n = T(read); uint64(*n) != read || *n < 0 {
		*n = 0
		c.reader.Fail("%d is out of range", read)
	}
}

// Delta is a [Number] that is kept as its difference from another.
func Delta[T ~int | ~uint64](c *Codec, n *T, from T) {
	if c.reader == nil {
		c.writer.Int(int64(max(*n, 0) - max(from, 0)))
		return
	}
	sum := int64(from) + c.reader.Int()
	if *n = T(sum); sum < 0 || int64(*n) != sum {
		*n = 0
		c.reader.Fail("%d is out of range", sum)
	}
}

// More reports whether a record goes on. When writing, the caller says so.
func (c *Codec) More(toWrite bool) bool {
	if c.reader == nil {
		return toWrite
	}
	return c.reader.More()
}

// Flags is one number for several truths, the first in its lowest bit.
func (c *Codec) Flags(truths ...*bool) {
	var bits uint64
	if c.reader != nil {
		bits = c.reader.Uint(1<<len(truths) - 1)
	}
	for i, truth := range truths {
		if c.reader != nil {
			*truth = bits>>i&1 == 1
		} else if *truth {
			bits |= 1 << i
		}
	}
	if c.reader == nil {
		c.writer.Uint(bits)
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

// Word is a field of text that recurs within a record: 0 and the text the
// first time, and after that its place among the record's words, counted from 1.
func (c *Codec) Word(s *string) {
	at := c.wordAt[*s]
	switch Number(c, &at); {
	case c.reader == nil && at == 0:
		if c.String(s); c.wordAt == nil {
			c.wordAt = map[string]int{}
		}
		c.wordAt[*s] = len(c.wordAt) + 1
	case c.reader == nil:
	case at == 0:
		c.String(s)
		c.words = append(c.words, *s)
	case at > len(c.words):
		c.reader.Fail("word %d has not been spelled", at)
	default:
		*s = c.words[at-1]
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
func Numbers[T ~int | ~uint8 | ~uint64](c *Codec, list *[]T) {
	List(c, list, func(n *T, c *Codec) { Number(c, n) })
}

// Strings is a [List] of strings.
func (c *Codec) Strings(list *[]string) {
	List(c, list, func(s *string, c *Codec) { c.String(s) })
}
