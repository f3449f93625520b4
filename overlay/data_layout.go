package overlay

import (
	"slices"
	"strings"
)

// Size returns the bytes that t takes in an array, by the module's data layout, if that is a fixed number.
func (t *Type) Size() (bytes uint64, ok bool) {
	bytes, ok = t.inner().AllocSize()
	if !ok {
		return 0, false
	}
	return bytes, true
}

// Alignment returns the bytes that the ABI aligns t to.
func (t *Type) Alignment() uint64 {
	if !t.IsSized() {
		return 0
	}
	return t.t.Align()
}

// PreferredAlignment returns the bytes that an alloca of t is aligned to by default.
func (t *Type) PreferredAlignment() uint64 {
	if !t.IsSized() {
		return 0
	}
	return t.t.PreferredAlign()
}

// StoreSize returns the bytes that a store of t may write, if that is a fixed number. [Type.Size] adds padding to it.
func (t *Type) StoreSize() (bytes uint64, ok bool) {
	if _, fixed := t.Size(); !fixed {
		return 0, false
	}
	return t.t.StoreSize(), true
}

// Offset returns the byte at which a member of a struct or an array starts, if that is a fixed number.
func (t *Type) Offset(member int) (bytes uint64, ok bool) {
	if _, fixed := t.Size(); !fixed || !t.IsAggregate() || member < 0 || member >= t.Len() {
		return 0, false
	}
	if t.IsStruct() {
		return t.t.Offset(member), true
	}
	stride, _ := t.Elem().Size()
	return stride * uint64(member), true
}

// IndexType returns the integer type of offsets from a pointer in an address space.
func (c *Context) IndexType(addressSpace int) *Type {
	return c.IntType(c.layouts.DataLayout().IndexBits(addressSpace))
}

// IsBigEndian reports whether the data layout puts the most significant byte first.
func (c *Context) IsBigEndian() bool { return slices.Contains(strings.Split(c.DataLayout(), "-"), "E") }
