package infer

import (
	"unsafe"

	"github.com/sbstore/sbstore/internal/ir"
)

// Ahead is how many results of [Tracker.ReadAhead] are good at once.
const Ahead = 8

// slot is the memory of one text that was read ahead.
type slot struct {
	parsed *ir.Module
	source []byte
}

// ReadAhead is [Tracker.Read] for a partial text, on one goroutine, while another
// applies earlier partial texts. The result has its own copy of the source.
func (t *Tracker) ReadAhead(text Text) (*Update, error) {
	s := &t.slots[t.readAhead%Ahead]
	t.readAhead++
	if s.parsed == nil {
		s.parsed = t.module.Scratch()
	}
	s.parsed, s.source = s.parsed.Recycle(), append(s.source[:0], text.Source...)
	text.Source, text.Partial = unsafe.String(unsafe.SliceData(s.source), len(s.source)), true
	return t.read(text, s.parsed)
}

// shape interns text, which a reader may be doing too.
func (t *Tracker) shape(text string) *ir.Shape {
	t.reading.Lock()
	defer t.reading.Unlock()
	return t.module.Shape(text)
}
