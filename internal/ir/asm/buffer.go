package asm

import (
	"slices"
	"unsafe"
)

// chunkSize is the length past which a [Buffer] stops growing by copying.
const chunkSize = 16 << 20

// Buffer collects text of unknown length in little more than its own size, so
// that text past [MaxSize] can be refused before memory runs out. The zero value is empty.
type Buffer struct {
	chunks [][]byte
	last   []byte
	length int
}

// Write appends p, and never fails.
func (b *Buffer) Write(p []byte) (int, error) {
	if len(b.last)+len(p) > max(cap(b.last), chunkSize) {
		b.chunks, b.last = append(b.chunks, b.last), make([]byte, 0, chunkSize)
	}
	b.last = append(b.last, p...)
	b.length += len(p)
	return len(p), nil
}

// Len returns the number of bytes written since the last Reset.
func (b *Buffer) Len() int { return b.length }

// Reset empties the buffer and keeps its memory, which invalidates the last View.
func (b *Buffer) Reset() { *b = Buffer{last: b.last[:0]} }

// View returns the text without copying it.
func (b *Buffer) View() string {
	if len(b.chunks) > 0 {
		b.chunks, b.last = nil, slices.Concat(append(b.chunks, b.last)...)
	}
	return unsafe.String(unsafe.SliceData(b.last), len(b.last))
}
