package pack

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"math"

	"github.com/klauspost/compress/zstd"
)

// blockSize is the size at which a block is closed, before compression.
const blockSize = 4 << 20

// column gathers values that are alike, so that they compress well.
type column uint8

// columns writes or reads values through one list of calls, so that the two
// directions cannot disagree. After a failure it reads zeros.
type columns struct {
	out    *zstd.Encoder // one of these two is nil
	in     *bufio.Reader
	err    error
	format int

	data [columnCount][]byte // of the block in hand: what is written, or what is left to read
	// weight is roughly the memory that the values so far take. Reading fails when it
	// passes the limit, with the volume: the bytes of all blocks so far.
	weight, volume, limit int64
}

func (c *columns) reading() bool { return c.in != nil }

func (c *columns) fail(format string, args ...any) {
	if c.err == nil {
		c.err = fmt.Errorf(format, args...)
	}
}

func (c *columns) weigh(bytes uint64) {
	if c.weight += int64(min(bytes, math.MaxUint32)); c.reading() && c.weight+c.volume > c.limit {
		c.fail("it expands far beyond its own size")
	}
}

// boundary is called before each record, since none spans two blocks.
func (c *columns) boundary() {
	size := 0
	for _, data := range &c.data {
		size += len(data)
	}
	switch {
	case c.err != nil:
	case c.reading() && size == 0:
		c.readBlock()
	case !c.reading() && size >= blockSize:
		c.writeBlock()
	}
}

func (c *columns) writeBlock() {
	var lengths []byte
	for _, data := range &c.data {
		lengths = binary.AppendUvarint(lengths, uint64(len(data)))
		c.volume += int64(len(data))
	}
	_, err := c.out.Write(lengths)
	for i, data := range &c.data {
		if err == nil {
			_, err = c.out.Write(data)
		}
		if err == nil && len(data) >= 512 {
			err = c.out.Flush() // so that the next column gets entropy tables of its own
		}
		c.data[i] = data[:0]
	}
	if err != nil {
		c.fail("%w", err)
	}
}

func (c *columns) readBlock() {
	lengths := make([]uint64, columnCounts[c.format])
	var err error
	for i := 0; i < len(lengths) && err == nil; i++ {
		lengths[i], err = binary.ReadUvarint(c.in)
		c.volume += int64(min(lengths[i], math.MaxUint32))
	}
	c.weigh(0)
	for i := 0; i < len(lengths) && err == nil && c.err == nil; i++ {
		var data bytes.Buffer // it grows by what is really there
		_, err = io.CopyN(&data, c.in, int64(min(lengths[i], math.MaxUint32)))
		c.data[i] = data.Bytes()
	}
	if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		c.fail("it is cut short")
	} else if err != nil {
		c.fail("%w", err)
	}
}

// finish writes the last block; or makes sure that nothing follows it, which has zstd test its checksum.
func (c *columns) finish() error {
	if c.err == nil && !c.reading() {
		c.writeBlock()
	} else if c.err == nil {
		_, err := c.in.ReadByte()
		if err == nil || len(bytes.Join(c.data[:], nil)) > 0 {
			c.fail("it goes on past its end")
		} else if !errors.Is(err, io.EOF) {
			c.fail("%w", err)
		}
	}
	return c.err
}

func (c *columns) uvarint(col column, n *uint64) {
	c.weigh(8)
	if !c.reading() {
		c.data[col] = binary.AppendUvarint(c.data[col], *n)
		return
	}
	read, size := binary.Uvarint(c.data[col])
	if size <= 0 {
		c.fail("a number is missing")
	}
	if *n = 0; c.err == nil {
		*n, c.data[col] = read, c.data[col][size:]
	}
}

type integer interface {
	~int | ~int64 | ~uint8 | ~uint32 | ~uint64
}

// number is a value that is never negative.
func number[T integer](c *columns, col column, n *T) {
	wide := uint64(max(*n, 0))
	if c.uvarint(col, &wide); c.reading() {
		assign(c, n, wide)
	}
}

// delta is a number, kept as its difference from another.
func delta[T integer](c *columns, col column, n *T, from T) {
	coded := zigzag(uint64(max(*n, 0)) - uint64(from))
	if c.uvarint(col, &coded); c.reading() {
		assign(c, n, uint64(from)+unzigzag(coded))
	}
}

func assign[T integer](c *columns, n *T, wide uint64) {
	if *n = T(wide); uint64(*n) != wide || wide > math.MaxInt64 {
		*n = 0
		c.fail("%d is out of range", wide)
	}
}

func zigzag(difference uint64) uint64 { return difference<<1 ^ uint64(int64(difference)>>63) }
func unzigzag(coded uint64) uint64    { return coded>>1 ^ -(coded & 1) }

// flags is some truths in one number, the first in the lowest bit.
func (c *columns) flags(col column, truths ...*bool) {
	var bits uint64
	for i, truth := range truths {
		if *truth {
			bits |= 1 << i
		}
	}
	if c.uvarint(col, &bits); c.reading() {
		for i, truth := range truths {
			*truth = bits>>i&1 == 1
		}
	}
}

// text is a length and then that many bytes.
func (c *columns) text(col column, s *string) {
	length := uint64(len(*s))
	c.uvarint(col, &length)
	c.weigh(length)
	switch {
	case !c.reading():
		c.data[col] = append(c.data[col], *s...)
	case length > uint64(len(c.data[col])):
		c.fail("a text runs past its column")
	default:
		*s, c.data[col] = string(c.data[col][:length]), c.data[col][length:]
	}
}

// bytes is a text for which empty is nil.
func (c *columns) bytes(col column, b *[]byte) {
	text := string(*b)
	if c.text(col, &text); c.reading() && text != "" {
		*b = []byte(text)
	}
}

// fixed is a text of a known length.
func (c *columns) fixed(col column, b []byte) {
	text := string(b)
	if c.text(col, &text); len(text) != len(b) {
		c.fail("%d bytes stand where %d belong", len(text), len(b))
	}
	copy(b, text)
}

// list is a count and then that many elements.
func list[T any](c *columns, col column, list *[]T, element func(*T)) {
	count := len(*list)
	number(c, col, &count)
	elements(c, count, list, element)
}

func elements[T any](c *columns, count int, list *[]T, element func(*T)) {
	for i := 0; i < count && c.err == nil; i++ {
		if c.weigh(16); c.reading() {
			*list = append(*list, *new(T))
		}
		element(&(*list)[i])
	}
}
