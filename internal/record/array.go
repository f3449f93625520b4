package record

import (
	"encoding/binary"
	"fmt"
	"strconv"
	"unsafe"

	"github.com/sbstore/sbstore/internal/base/gctune"
	"github.com/sbstore/sbstore/internal/ir"
	"github.com/sbstore/sbstore/internal/ir/asm"
)

// readArray reads an Array message and its pieces, and spells the constant as LLVM would.
func readArray(in *messages, m *ir.Module) (*ir.Node, error) {
	size, count := in.number(), in.number()
	if size != 1 && size != 2 && size != 4 && size != 8 {
		return nil, errMalformed
	} else if count > asm.MaxSize {
		return nil, errTooLarge
	}
	element := fmt.Sprint("i", 8*size)
	start, end := fmt.Sprintf("[%d x %s]\x00c\"", count, element), `"`
	if size > 1 {
		start, end = fmt.Sprintf("[%d x %s]\x00[", count, element), "]"
	}
	const perByte, slack = 3, 64 // enough for any string, and for most numbers
	text := append(gctune.Buffer(int(min(perByte*size*count, asm.MaxSize))+slack), start...)
	for left := size * count; left > 0; {
		kind, err := in.next()
		if err != nil {
			return nil, err
		}
		piece := in.bytes()
		if length := uint64(len(piece)); kind != msgPiece || length > left || length%size != 0 {
			return nil, errMalformed
		}
		left -= uint64(len(piece))
		if size == 1 {
			text = asm.AppendEscaped(text, piece)
		}
		for ; size > 1 && len(piece) > 0; piece = piece[size:] {
			if len(text) > len(start) {
				text = append(text, ", "...)
			}
			text = strconv.AppendInt(append(append(text, element...), ' '), signed(piece[:size]), 10)
		}
		if len(text) > asm.MaxSize {
			return nil, errTooLarge
		}
	}
	text = append(text, end...)
	return m.LargeConstant(unsafe.String(&text[0], len(text))), nil
}

func signed(memory []byte) int64 {
	switch len(memory) {
	case 2:
		return int64(int16(binary.NativeEndian.Uint16(memory)))
	case 4:
		return int64(int32(binary.NativeEndian.Uint32(memory)))
	}
	return int64(binary.NativeEndian.Uint64(memory))
}
