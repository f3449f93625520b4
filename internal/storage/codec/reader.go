// Package codec reads and writes the msgpack that all of sbstore's records are
// made of. msgpack's own decoder trusts lengths and lets numbers wrap, so every
// read here is checked first.
package codec

import (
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
func (r *Reader) Begin(data []byte) {
	r.input, r.err = input{data: data}, nil
	if r.decoder == nil {
		r.decoder = msgpack.NewDecoder(&r.input)
	}
}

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
	if len(rest) > 0 && rest[0] <= msgpcode.PosFixedNumHigh {
		size, n = 1, uint64(rest[0])
	} else if len(rest) > 0 && rest[0] >= msgpcode.Uint8 && rest[0] <= msgpcode.Uint64 {
		size = 1 + 1<<(rest[0]-msgpcode.Uint8)
		for _, b := range rest[1:min(size, len(rest))] {
			n = n<<8 | uint64(b)
		}
	}
	if size == 0 || size > len(rest) || n > limit {
		r.Fail("a number is missing, cut short or above %d", limit)
		return 0
	}
	r.input.at += size
	return n
}

// Negative reads a number that is below zero, if that is what comes next.
func (r *Reader) Negative() (n int64, ok bool) {
	rest := r.input.rest()
	if len(rest) == 0 || rest[0] < msgpcode.NegFixedNumLow && (rest[0] < msgpcode.Int8 || rest[0] > msgpcode.Int64) {
		return 0, false
	}
	n, err := r.decoder.DecodeInt64()
	if err != nil || n >= 0 {
		r.Fail("a negative number is cut short or is not negative")
		return -1, true
	}
	return n, true
}

// Array reads the length of an array, which is at most the bytes that remain.
func (r *Reader) Array() int { return r.length(r.decoder.DecodeArrayLen()) }

// Bytes reads a string or binary value. The result is part of the data.
func (r *Reader) Bytes() []byte {
	n := r.length(r.decoder.DecodeBytesLen())
	text := r.input.rest()[:n]
	r.input.at += n
	return text
}

// skip passes over a number or a binary value.
func (r *Reader) skip() {
	if rest := r.input.rest(); len(rest) > 0 && msgpcode.IsBin(rest[0]) {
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
