package codec

import "math"

// A record may end in optional fields, by ascending tag. Each is its tag and one
// value, a number or a binary, so a reader can pass over a tag that it doesn't know.

// OptionalNumber is an optional field that is left out when it is zero.
func OptionalNumber[T ~int | ~int64 | ~uint8](c *Codec, tag uint64, n *T) {
	if c.has(tag, *n > 0) {
		Number(c, n)
	}
}

// Optional is an optional field that holds a record of its own. It is written only if set.
func (c *Codec) Optional(tag uint64, set bool, fields func(*Codec)) {
	switch {
	case !c.has(tag, set):
	case c.reader == nil:
		c.writer.Bytes(Append(nil, fields))
	default:
		if err := Decode(c.reader.Bytes(), fields); err != nil {
			c.reader.Fail("in field %d, %v", tag, err)
		}
	}
}

// OptionalEach is an optional field that holds the optional fields of each element of an earlier [List].
func OptionalEach[T any](c *Codec, tag uint64, list []T, optional func(*T, *Codec)) {
	records, set := make([][]byte, len(list)), false
	for i := 0; i < len(list) && c.reader == nil; i++ {
		records[i] = Append(nil, func(c *Codec) { optional(&list[i], c) })
		set = set || len(records[i]) > 0
	}
	c.Optional(tag, set, func(c *Codec) {
		for i := range list {
			c.Bytes(&records[i])
			if c.reader == nil {
				continue
			}
			if err := Decode(records[i], func(c *Codec) { optional(&list[i], c) }); err != nil {
				c.reader.Fail("%v", err)
			}
		}
	})
}

// EndOptional passes over the optional fields that remain.
func (c *Codec) EndOptional() {
	if c.reader != nil {
		c.has(math.MaxUint64, false)
	}
}

// has writes a tag if set; or reads up to it, and reports whether it is there.
func (c *Codec) has(tag uint64, set bool) bool {
	r := c.reader
	if r == nil {
		if set {
			c.writer.Uint(tag)
		}
		return set
	}
	for r.More() {
		start := r.input.at
		switch found := r.Uint(math.MaxInt32); {
		case found == tag:
			return true
		case found > tag:
			r.input.at = start
			return false
		}
		r.skip()
	}
	return false
}
