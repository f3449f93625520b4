package codec

import (
	"math"
	"slices"

	"github.com/vmihailenco/msgpack/v5"
	"github.com/vmihailenco/msgpack/v5/msgpcode"
)

// minRoom is enough for most records.
const minRoom = 64

// Writer appends values to a buffer, each in its shortest form. The zero value
// is ready for [Writer.Begin].
type Writer struct {
	output  output
	encoder *msgpack.Encoder
}

// Begin starts appending to dst.
func (w *Writer) Begin(dst []byte) {
	if w.output = dst; cap(dst)-len(dst) < minRoom { // append grows a long buffer by less, and so copies it more often
		w.output = slices.Grow(dst, max(len(dst), minRoom))
	}
	if w.encoder == nil {
		w.encoder = msgpack.NewEncoder(&w.output)
	}
}

// End lets go of the buffer and returns it.
func (w *Writer) End() (dst []byte) {
	dst, w.output = w.output, nil
	return dst
}

// Uint writes a number.
func (w *Writer) Uint(n uint64) {
	switch { // the commonest forms spare two calls through an interface
	case n <= math.MaxInt8:
		w.output = append(w.output, byte(n))
	case n > math.MaxUint8 && n <= math.MaxUint16:
		w.output = append(w.output, msgpcode.Uint16, byte(n>>8), byte(n))
	case n > math.MaxUint16 && n <= math.MaxUint32:
		w.output = append(w.output, msgpcode.Uint32, byte(n>>24), byte(n>>16), byte(n>>8), byte(n))
	default:
		_ = w.encoder.EncodeUint(n)
	}
}

// Int writes a number that may be negative.
func (w *Writer) Int(n int64) {
	if n >= -32 && n <= math.MaxInt8 {
		w.output = append(w.output, byte(n))
	} else {
		_ = w.encoder.EncodeInt(n)
	}
}

// String writes text, which need not be UTF-8.
func (w *Writer) String(s string) { _ = w.encoder.EncodeString(s) }

// Bytes writes a binary value.
func (w *Writer) Bytes(b []byte) {
	_ = w.encoder.EncodeBytesLen(len(b))
	w.output = append(w.output, b...)
}

// Array writes the length of an array. Its elements follow.
func (w *Writer) Array(n int) {
	if n <= int(msgpcode.FixedArrayMask) {
		w.output = append(w.output, msgpcode.FixedArrayLow|byte(n))
	} else {
		_ = w.encoder.EncodeArrayLen(n)
	}
}

// output is a writer that cannot fail, which is why no error is looked at above.
type output []byte

func (o *output) Write(p []byte) (int, error) {
	*o = append(*o, p...)
	return len(p), nil
}

func (o *output) WriteByte(b byte) error {
	*o = append(*o, b)
	return nil
}
