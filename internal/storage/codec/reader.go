// Package codec reads and writes the msgpack that all of sbstore's records are
// made of. msgpack's own decoder trusts lengths and lets numbers wrap, so every
// read here is checked first.
package codec

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"math"

	"github.com/vmihailenco/msgpack/v5"
	"github.com/vmihailenco/msgpack/v5/msgpcode"
)

// ErrMalformed is wrapped by every error of a [Reader].
var ErrMalformed = errors.New("malformed record")

// Reader reads values from a buffer. After a failure it gives zero values, and
// [Reader.End] reports the first one. The zero value is ready for [Reader.Begin].
type Reader struct {
	input   input
	decoder *msgpack.Decoder
	err     error
}

// Begin starts on data.
func (r *Reader) Begin(data []byte) { r.input, r.err = input{data: data}, nil }

// End lets go of the data, and returns the part of it that was not read.
func (r *Reader) End() (rest []byte, err error) {
	rest, r.input = r.input.rest(), input{}
	if r.err != nil {
		return nil, r.err
	}
	return rest, nil
}

// Failed reports whether a read has failed.
func (r *Reader) Failed() bool { return r.err != nil }

// More reports whether there is more to read, and no read has failed.
func (r *Reader) More() bool { return len(r.input.rest()) > 0 && r.err == nil }

// Fail records a failure, unless there is one already.
func (r *Reader) Fail(format string, args ...any) {
	if r.err == nil {
		r.err = fmt.Errorf("%w: %s", ErrMalformed, fmt.Sprintf(format, args...))
	}
}

// Uint reads a number that is at most limit.
func (r *Reader) Uint(limit uint64) uint64 {
	// msgpack would read nil as zero and let a negative number wrap, and numbers are most of a replay.
	rest := r.input.rest()
	size, n := 0, uint64(0)
	switch {
	case len(rest) == 0:
	case rest[0] <= msgpcode.PosFixedNumHigh:
		size, n = 1, uint64(rest[0])
	case rest[0] == msgpcode.Uint16 && len(rest) >= 3:
		size, n = 3, uint64(binary.BigEndian.Uint16(rest[1:]))
	case rest[0] >= msgpcode.Uint8 && rest[0] <= msgpcode.Uint64:
		size, n = bigEndian(rest, rest[0]-msgpcode.Uint8)
	}
	if size == 0 || n > limit {
		r.Fail("a number is missing, cut short or above %d", limit)
		return 0
	}
	r.input.at += size
	return n
}

// bigEndian reads the 1<<width bytes after a code. The size counts the code, and is zero if they are cut short.
func bigEndian(data []byte, width byte) (size int, n uint64) {
	if size = 1 + 1<<width; size > len(data) {
		return 0, 0
	}
	for _, b := range data[1:size] {
		n = n<<8 | uint64(b)
	}
	return size, n
}

// Negative reads a number that is below zero, if that is what comes next.
func (r *Reader) Negative() (n int64, ok bool) {
	code := r.peek()
	if code >= msgpcode.NegFixedNumLow {
		r.input.at++
		return int64(int8(code)), true
	} else if code < msgpcode.Int8 || code > msgpcode.Int64 {
		return 0, false
	}
	size, bits := bigEndian(r.input.rest(), code-msgpcode.Int8)
	unused := 64 - 8*(size-1)
	if n = int64(bits) << unused >> unused; n >= 0 {
		r.Fail("a negative number is cut short or is not negative")
		return -1, true
	}
	r.input.at += size
	return n, true
}

// Int reads a number that may be negative.
func (r *Reader) Int() int64 {
	if n, negative := r.Negative(); negative {
		return n
	}
	return int64(r.Uint(math.MaxInt64))
}

// peek returns the code of the next value, or at the end that of nil.
func (r *Reader) peek() byte {
	if rest := r.input.rest(); len(rest) > 0 {
		return rest[0]
	}
	return msgpcode.Nil
}

// AtString reports whether a string comes next.
func (r *Reader) AtString() bool { return msgpcode.IsString(r.peek()) }

// AtArray reports whether an array comes next.
func (r *Reader) AtArray() bool {
	code := r.peek()
	return msgpcode.IsFixedArray(code) || code == msgpcode.Array16 || code == msgpcode.Array32
}

// Array reads the length of an array, which is at most the bytes that remain.
func (r *Reader) Array() int {
	if code := r.peek(); msgpcode.IsFixedArray(code) {
		r.input.at++
		return r.length(int(code&msgpcode.FixedArrayMask), nil)
	}
	return r.length(r.fallback().DecodeArrayLen())
}

// Bytes reads a string or binary value. The result is part of the data.
func (r *Reader) Bytes() []byte {
	var n int
	if code := r.peek(); msgpcode.IsFixedString(code) {
		r.input.at++
		n = r.length(int(code&msgpcode.FixedStrMask), nil)
	} else {
		n = r.length(r.fallback().DecodeBytesLen())
	}
	text := r.input.rest()[:n]
	r.input.at += n
	return text
}

// fallback returns msgpack's decoder, for the lengths that do not fit in their codes.
func (r *Reader) fallback() *msgpack.Decoder {
	if r.decoder == nil {
		r.decoder = msgpack.NewDecoder(&r.input)
	}
	return r.decoder
}

// skip passes over a number or a binary value.
func (r *Reader) skip() {
	if msgpcode.IsBin(r.peek()) {
		r.Bytes()
	} else {
		r.Uint(math.MaxUint64)
	}
}

func (r *Reader) length(n int, err error) int {
	if err != nil || n < 0 || n > len(r.input.rest()) {
		r.Fail("a length is missing or runs past the end")
	}
	if r.err != nil {
		return 0
	}
	return n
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
