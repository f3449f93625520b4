package codec

import (
	"slices"

	"github.com/vmihailenco/msgpack/v5"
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
func (w *Writer) Uint(n uint64) { _ = w.encoder.EncodeUint(n) }

// Int writes a number that may be negative.
func (w *Writer) Int(n int64) { _ = w.encoder.EncodeInt(n) }

// String writes text, which need not be UTF-8.
func (w *Writer) String(s string) { _ = w.encoder.EncodeString(s) }

// Bytes writes a binary value.
func (w *Writer) Bytes(b []byte) {
	_ = w.encoder.EncodeBytesLen(len(b))
	w.output = append(w.output, b...)
}

// Array writes the length of an array. Its elements follow.
func (w *Writer) Array(n int) { _ = w.encoder.EncodeArrayLen(n) }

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
