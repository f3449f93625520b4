package record

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"

	"github.com/sbstore/sbstore/internal/ir/asm"
)

// A message is its length, its kind and then its fields. A number is a varint; a
// text or a list has its length first. A ref is laid out as an events.ID is, with
// constants in the place of terms. Passes, shapes, constants and attachment kinds
// are numbered in the order of their definitions. See plugin/stream.h.
const (
	msgHello     = 1 + iota // module's name, stage, the time in Unix microseconds
	msgPipeline             // text
	msgPass                 // class name, name in a pipeline, whether it only runs other passes
	msgBegin                // pass, unit, offer, bisect limit, microseconds since the last Begin or Hello, loop header, functions
	msgEnd                  // nanoseconds, whether it claimed to preserve all, whether some changes may be older
	msgInterlude            // whether some changes may be older; ends those that the running pass has made so far
	msgBase                 // ends the changes that build the input
	msgFinish               // the positions of the variables whose initializers the print leaves out
	msgRemark               // kind, origin, name, function, file, line, column, message, keys and values
	msgShape                // class, a sample's text
	msgConstant             // text, refs to the globals and blocks in it
	msgNumbered             // ref, the text of metadata or an attribute group, refs to the globals in it
	msgKind                 // an attachment kind's name
	msgLine                 // value, the text of a top-level entity
	msgNode                 // value, shape, name, operands' refs, attachments' kinds and refs
	msgChildren             // value, the last of its first children that stay, the first of its last that do, those between
	msgPlace                // global, the global after it
	msgReorder              // class, all globals of that class
	msgDrop                 // value, ref to its replacement
	msgUnplaced             // ends changes that some earlier pass made
	msgArray                // the size of an integer in bytes, their count; defines a constant whose memory follows in pieces
	msgPiece                // bytes of an Array; or of the module as LLVM prints it, which comes just before Finish
)

var (
	errMalformed = errors.New("the plugin sent a malformed message")
	errTooLarge  = fmt.Errorf("the module is larger than %d MiB, the limit for one module", asm.MaxSize>>20)
)

// messages reads a stream's messages. After a field that is not there, all
// fields read as zero and bad is set.
type messages struct {
	source *bufio.Reader
	rest   []byte
	// seen is how many bytes the messages so far have had.
	seen uint64
	bad  bool
}

func newMessages(r io.Reader) *messages { return &messages{source: bufio.NewReaderSize(r, 64<<10)} }

// next moves to the next message and returns its kind. A message that is cut short is io.EOF too.
func (m *messages) next() (kind uint64, err error) {
	length, err := binary.ReadUvarint(m.source)
	switch {
	case err != nil:
	case length > asm.MaxSize:
		err = errTooLarge
	case int(length) <= m.source.Size():
		if m.rest, err = m.source.Peek(int(length)); err == nil {
			_, err = m.source.Discard(int(length))
		}
	default:
		var large bytes.Buffer
		_, err = io.CopyN(&large, m.source, int64(length))
		m.rest = large.Bytes()
	}
	if errors.Is(err, io.ErrUnexpectedEOF) {
		err = io.EOF
	}
	if err != nil {
		return 0, err
	}
	m.seen += length
	return m.number(), nil
}

func (m *messages) number() uint64 {
	n, size := binary.Uvarint(m.rest)
	if size <= 0 {
		m.bad = true
		return 0
	}
	m.rest = m.rest[size:]
	return n
}

// count reads the length of a text or a list.
func (m *messages) count() int {
	n := m.number()
	if n > uint64(len(m.rest)) {
		m.bad = true
		return 0
	}
	return int(n)
}

func (m *messages) text() string { return string(m.bytes()) }

// bytes reads a text, which is good until the next message.
func (m *messages) bytes() []byte {
	n := m.count()
	text := m.rest[:n]
	m.rest = m.rest[n:]
	return text
}

// entry reads an index into a table.
func entry[T any](m *messages, table []T, index uint64) (found T) {
	if index >= uint64(len(table)) {
		m.bad = true
		return found
	}
	return table[index]
}
