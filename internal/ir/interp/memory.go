package interp

import (
	"math/bits"
	"strconv"
	"strings"

	"github.com/sbstore/sbstore/internal/ir"
	"github.com/sbstore/sbstore/internal/ir/opcodes"
	"github.com/sbstore/sbstore/internal/ir/opinfo"
	"github.com/sbstore/sbstore/internal/ir/types"
)

// objectID numbers globals from 1, then an input's buffers, then allocas. It is the high bits of an address.
type objectID uint32

const (
	firstBuffer objectID = 1 << 16
	firstAlloca objectID = 1 << 20
	objectBits           = 24
	maxObject            = 1 << (objectBits - 1)
	// bufferSize is the size of what an argument points to.
	bufferSize = 1 << 16
)

func (id objectID) base() uint64 { return uint64(id) << objectBits }

type object struct {
	base, size uint64
	// isInput is set if its first contents are part of the input. Otherwise they are contents, or else undef.
	isInput, readOnly bool
	contents          []cell
	// dead is set after the end of an alloca's lifetime.
	dead       bool
	unmodelled *stop
}

// cell is a byte of memory.
type cell struct {
	value   byte
	state   State
	written bool
	object  objectID
	// claims gathers those of the accesses so far.
	claims aliasClaims
}

const pageSize = 32

type page [pageSize]cell

// memory is a sparse address space.
type memory struct {
	pages map[uint64]*page
	// last is the page that was used last, and number its number.
	last   *page
	number uint64
}

func (m *memory) at(address uint64) *cell {
	if number := address / pageSize; m.last == nil || m.number != number {
		m.last, m.number = m.pages[number], number
		if m.last == nil {
			m.last = new(page)
			m.pages[number] = m.last
		}
	}
	return &m.last[address%pageSize]
}

func newMemory() memory { return memory{pages: map[uint64]*page{}} }

// aliasClaims is what an access's metadata says of aliasing. The scopes are bit sets.
type aliasClaims struct{ tbaa, scopes, noalias uint32 }

func byteOf(x lane, i uint64) cell {
	if x.state == AnyNaN {
		x.state = Unknown
	}
	return cell{value: byte(x.bits >> (8 * i)), state: x.state, written: true, object: x.object}
}

func bytesOf(scalar *types.Type) uint64 {
	if widthOf(scalar)%8 != 0 {
		giveUp("%s in memory", scalar)
	}
	return uint64(widthOf(scalar) / 8)
}

// object returns nil for a pointer that is based on none.
func (r *run) object(id objectID) *object {
	switch {
	case id < firstBuffer:
		if g := r.function.globals[id]; g != nil {
			return &g.object
		}
		return nil
	case id < firstAlloca && r.objects[id] == nil:
		r.objects[id] = &object{base: id.base(), size: bufferSize, isInput: true}
	}
	return r.objects[id]
}

// reach returns the object of an access, if the access is defined.
func (r *run) reach(pointer lane, size, alignment uint64, writes bool) *object {
	address, o := need(pointer, "an address"), r.object(pointer.object)
	switch {
	case o == nil && address == 0:
		undefined("a null pointer")
	case o == nil:
		giveUp("a pointer that was made from an integer")
	case o.unmodelled != nil:
		panic(*o.unmodelled)
	case o.dead:
		giveUp("an alloca outside its lifetime")
	case size > o.size || address-o.base > o.size-size:
		undefined("out of bounds")
	case address%max(alignment, 1) != 0:
		undefined("misaligned")
	case writes && o.readOnly:
		undefined("a write to a constant")
	}
	return o
}

// cell returns a byte, and checks that no two accesses to it claim not to alias. The test is
// stricter than LLVM's, so it applies only to the first run, whose inputs it rules out.
func (r *run) cell(address uint64, claims aliasClaims) *cell {
	c := r.memory.at(address)
	if had := &c.claims; r.first && claims != (aliasClaims{}) {
		if had.tbaa != 0 && claims.tbaa != 0 && had.tbaa != claims.tbaa || had.scopes&claims.noalias != 0 || had.noalias&claims.scopes != 0 {
			giveUp("accesses that may break their alias metadata")
		}
		*had = aliasClaims{had.tbaa | claims.tbaa, had.scopes | claims.scopes, had.noalias | claims.noalias}
	}
	return c
}

func (r *run) readByte(o *object, address uint64, claims aliasClaims) cell {
	switch c := r.cell(address, claims); {
	case c.written:
		return *c
	case o.isInput:
		return r.input.byteAt(address)
	case o.contents != nil:
		return o.contents[address-o.base]
	}
	return cell{state: Unknown}
}

func (r *run) writeByte(address uint64, value cell, claims aliasClaims) {
	c := r.cell(address, claims)
	*c = cell{value.value, value.state, true, value.object, c.claims}
}

func (r *run) read(o *object, address uint64, scalar *types.Type, claims aliasClaims) (x lane) {
	if r.first && o.isInput && !r.cell(address, aliasClaims{}).written {
		r.input.drawAt(address, scalar)
	}
	r.Steps++ // memory is slow, most of all for a vector
	for i := range bytesOf(scalar) {
		c := r.readByte(o, address+i, claims)
		if i > 0 && c.object != x.object { // a part of an address
			c.state = max(c.state, Unknown)
		}
		x = lane{x.bits | uint64(c.value)<<(8*i), c.object, max(x.state, c.state)}
	}
	if x.object != 0 && (widthOf(scalar) != 64 || objectID(x.bits>>objectBits) != x.object || r.hidesAddress(x) && !scalar.Is(types.Pointer)) {
		x.state = max(x.state, Unknown)
	}
	return x
}

// hidesAddress reports whether the run must not depend on a pointer's address. The stack's
// layout is LLVM's choice, so a later run may use any, and the first must hold for all.
func (r *run) hidesAddress(pointer lane) bool { return r.first && pointer.object >= firstAlloca }

func alignmentOf(l *opinfo.Layout, typ *types.Type) uint64 {
	if alignment, err := strconv.ParseUint(strings.TrimPrefix(l.Field(opinfo.Align), "align "), 10, 64); err == nil {
		return alignment
	}
	return typ.Align()
}

func (c *compiler) alloca(n *ir.Node, l *opinfo.Layout) func(*run) {
	result, size, alignment, counts := c.value(n), sizeOf(l.Type), alignmentOf(l, l.Type), c.operands(n, 0, n.NumOperands())
	return func(r *run) {
		count := uint64(1)
		for _, o := range counts {
			count = need(r.laneOf(o, 0), "an alloca's count")
		}
		if max(count, size, count*size, alignment) >= maxObject {
			giveUp("a very large alloca")
		}
		id := firstAlloca + r.allocas
		r.allocas++
		r.objects[id] = &object{base: id.base() + alignment, size: count * size} // no better aligned than it must be
		r.get(result)[0] = lane{bits: r.objects[id].base, object: id}
	}
}

func (c *compiler) load(n *ir.Node, l *opinfo.Layout) func(*run) {
	result, pointer := c.value(n), c.value(n.Operand(0))
	leaves, size, alignment := leavesOf(result.typ), result.typ.StoreSize(), alignmentOf(l, result.typ)
	promise, claims := c.metadata(n, attributes{})
	return func(r *run) {
		p := r.laneOf(pointer, 0)
		o := r.reach(p, size, alignment, false)
		for i, leaf := range leaves {
			r.get(result)[i] = r.read(o, p.bits+leaf.offset, leaf.typ, claims)
		}
		promise.apply(r, r.get(result))
	}
}

func (c *compiler) store(n *ir.Node, l *opinfo.Layout) func(*run) {
	value, pointer := c.value(n.Operand(0)), c.value(n.Operand(1))
	leaves, size, alignment := leavesOf(value.typ), value.typ.StoreSize(), alignmentOf(l, value.typ)
	_, claims := c.metadata(n, attributes{})
	return func(r *run) {
		p := r.laneOf(pointer, 0)
		r.reach(p, size, alignment, true)
		for i := uint64(0); value.typ.Count() > 0 && i < size; i++ { // padding
			r.writeByte(p.bits+i, cell{state: Unknown}, claims)
		}
		for i, leaf := range leaves {
			for b := range bytesOf(leaf.typ) {
				r.writeByte(p.bits+leaf.offset+b, byteOf(r.get(value)[i], b), claims)
			}
		}
	}
}

// addressTerm is what one index of a getelementptr adds: a field's offset, or the index times a stride.
type addressTerm struct {
	index          operand
	offset, stride uint64
}

func (c *compiler) addressTerms(typ *types.Type, indices []operand) (terms []addressTerm) {
	for i, index := range indices {
		switch {
		case i > 0 && typ.Is(types.Struct):
			field := int(c.registers[index.at].bits)
			terms, typ = append(terms, addressTerm{index, typ.Offset(field), 0}), typ.Member(field)
			continue
		case i > 0:
			typ = typ.Elem
		}
		terms = append(terms, addressTerm{index, 0, sizeOf(typ)})
	}
	return terms
}

func (c *compiler) address(n *ir.Node, l *opinfo.Layout) func(*run) {
	result, base := c.value(n), c.value(n.Operand(0))
	terms := c.addressTerms(l.Type, c.operands(n, 1, n.NumOperands()))
	return func(r *run) {
		for i := range result.lanes {
			pointer := r.laneOf(base, i)
			for _, term := range terms {
				pointer = r.advance(pointer, term, r.laneOf(term.index, i), l.Flags)
			}
			r.get(result)[i] = pointer
		}
	}
}

func (r *run) advance(pointer lane, term addressTerm, index lane, flags opcodes.Flags) lane {
	if state := max(pointer.state, index.state); state != Defined {
		return lane{state: state}
	}
	count := uint64(signed(index.bits, term.index.bits()))
	offset := term.offset + count*term.stride
	moved, carry := bits.Add64(pointer.bits, offset, 0)
	wrapsSigned, wrapsUnsigned := overflows("mul", count, term.stride, 64)
	switch o := r.object(pointer.object); {
	case flags&opcodes.NUW != 0 && (wrapsUnsigned || carry != 0),
		flags&(opcodes.NUSW|opcodes.InBounds) != 0 && (wrapsSigned || (carry != 0) != (int64(offset) < 0)):
		return poison
	case flags&opcodes.InBounds == 0 || offset == 0:
	case o == nil && pointer.bits != 0, o != nil && o.unmodelled != nil:
		return unknown
	case o == nil || pointer.bits-o.base > o.size || moved-o.base > o.size:
		return poison
	}
	return lane{bits: moved, object: pointer.object}
}

// transfer compiles memcpy, memmove and memset.
func transfer(name string, args []operand, claims aliasClaims) func(*run) {
	return func(r *run) {
		to, from, length := r.laneOf(args[0], 0), r.laneOf(args[1], 0), need(r.laneOf(args[2], 0), "a length")
		if length == 0 {
			return
		}
		r.reach(to, length, 1, true)
		r.Steps += int(length / 4)
		if length > bufferSize/8 {
			giveUp("the limit on instructions")
		}
		cells := make([]cell, length)
		if name == "memset" {
			fill(cells, byteOf(from, 0))
		} else {
			source := r.reach(from, length, 1, false)
			if distance := max(to.bits, from.bits) - min(to.bits, from.bits); name == "memcpy" && distance != 0 && distance < length {
				undefined("the ranges overlap")
			}
			for i := range length {
				cells[i] = r.readByte(source, from.bits+i, claims)
			}
		}
		for i, c := range cells {
			r.writeByte(to.bits+uint64(i), c, claims)
		}
	}
}

// lifetime compiles the marker of an alloca's start or end. Either makes its contents undef.
func lifetime(pointer operand, ends bool) func(*run) {
	return func(r *run) {
		p := r.laneOf(pointer, 0)
		if p.state != Defined || p.object < firstAlloca {
			giveUp("a lifetime marker on what is not an alloca")
		}
		o := r.object(p.object)
		o.dead, r.memory.last = ends, nil
		for number := o.base / pageSize; number <= (o.base+o.size)/pageSize; number++ {
			delete(r.memory.pages, number)
		}
	}
}
