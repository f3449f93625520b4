package overlay

import (
	"math/bits"
	"strconv"
	"strings"

	"github.com/sbstore/sbstore/internal/ir"
	"github.com/sbstore/sbstore/internal/ir/opinfo"
)

// reshape gives the value other text, and replaces drop of its holes, from at on, with insert.
func (v *value) reshape(text string, at, drop int, insert ...*ir.Node) error {
	c := v.context()
	if err := c.checkDeclared(&v.n); err != nil {
		return err
	}
	return c.edit(func() { c.module.Reshape(&v.n, c.module.Shape(text), at, drop, insert) })
}

// setField replaces one part of the value's text. The text brings its own leading space or comma.
func (v *value) setField(f opinfo.Field, text string) error {
	return v.reshape(v.layout().With(f, text), 0, 0)
}

// prefixed returns text after a separator, or nothing if text is empty.
func prefixed(separator, text string) string { return when(text != "", separator+text) }

func when(condition bool, text string) string {
	if condition {
		return text
	}
	return ""
}

func statedAlignment(l *opinfo.Layout) uint64 {
	bytes, _ := strconv.ParseUint(strings.Trim(l.Field(opinfo.Align), "align ()"), 10, 64)
	return bytes
}

func spellAlignment(bytes uint64) string { return "align " + strconv.FormatUint(bytes, 10) }

func checkAlignment(bytes uint64) error {
	if bits.OnesCount64(bytes) != 1 || bytes > 1<<32 {
		return misuse(ErrArgument, "an alignment is a power of two up to 2^32, and %d is not", bytes)
	}
	return nil
}
