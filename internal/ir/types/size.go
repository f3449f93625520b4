package types

import (
	"maps"
	"math/bits"
	"slices"
	"strconv"
	"strings"

	"github.com/sbstore/sbstore/events"
	"github.com/sbstore/sbstore/internal/ir/asm"
)

// DataLayout is what a module's "target datalayout" says. Alignments are in bytes.
type DataLayout struct {
	spaces   map[string]int         // "A", "G" and "P"
	aligns   map[byte]map[int]align // by letter, then by width; for pointers, by address space
	pointers map[int]pointerWidths
}

type align struct{ abi, preferred uint64 }

type pointerWidths struct{ size, index int }

// defaultLayout holds for all that a module's own leaves out.
const defaultLayout = "p:64:64-i1:8-i8:8-i16:16-i32:32-i64:32:64-f16:16-f32:32-f64:64-f128:128-v64:64-v128:128-a:0:64"

// Header returns the string of a line such as "target triple", or "".
func (t *Table) Header(key string) string {
	for n := range t.Module.TopLevel(events.Header) {
		if quoted, ok := strings.CutPrefix(n.Shape().Text(), key+" = "); ok && len(quoted) >= 2 {
			return asm.Unquote(quoted)
		}
	}
	return ""
}

// DataLayout returns the module's data layout.
func (t *Table) DataLayout() *DataLayout {
	if t.dataLayout == nil {
		t.dataLayout = &DataLayout{map[string]int{}, map[byte]map[int]align{}, map[int]pointerWidths{}}
		for spec := range strings.SplitSeq(defaultLayout+"-"+t.Header("target datalayout"), "-") {
			if spec != "" {
				t.dataLayout.add(spec[0], strings.Split(strings.TrimLeft(spec[1:], "ue"), ":"))
			}
		}
	}
	return t.dataLayout
}

func (d *DataLayout) add(letter byte, parts []string) {
	number := func(i, otherwise int) int {
		if i < len(parts) {
			if n, err := strconv.Atoi(parts[i]); err == nil {
				return n
			}
		}
		return otherwise
	}
	key, first := number(0, 0), 1
	switch letter {
	case 'A', 'G', 'P':
		d.spaces[string(letter)] = key
		return
	case 'p':
		d.pointers[key], first = pointerWidths{number(1, 64), number(4, number(1, 64))}, 2
	}
	if d.aligns[letter] == nil {
		d.aligns[letter] = map[int]align{}
	}
	abi := number(first, 8)
	d.aligns[letter][key] = align{uint64(max(abi/8, 1)), uint64(max(number(first+1, abi)/8, 1))}
}

// AllocaSpace returns the address space of the stack.
func (d *DataLayout) AllocaSpace() int { return d.spaces["A"] }

// ProgramSpace returns the address space of functions.
func (d *DataLayout) ProgramSpace() int { return d.spaces["P"] }

// IndexBits returns the width of offsets in an address space.
func (d *DataLayout) IndexBits(space int) int { return d.pointers[d.described(space)].index }

func (d *DataLayout) described(space int) int {
	if _, ok := d.pointers[space]; ok {
		return space
	}
	return 0
}

// intAlign is that of the narrowest listed integer that is wide enough, or of the widest.
func (d *DataLayout) intAlign(width int) align {
	widths := slices.Sorted(maps.Keys(d.aligns['i']))
	at, _ := slices.BinarySearch(widths, width)
	return d.aligns['i'][widths[min(at, len(widths)-1)]]
}

// extent is the room that a type takes. For a scalable one it is the least.
type extent struct {
	align
	bits            uint64
	offsets         []uint64
	sized, scalable bool
}

func (e *extent) stride() uint64 { return roundUp((e.bits+7)/8, e.abi) }

func roundUp(n, unit uint64) uint64 { return (n + unit - 1) / unit * unit }

func (t *Type) extent() *extent {
	if t == nil {
		return &extent{align: align{1, 1}}
	}
	if t.size == nil {
		t.size = &extent{align: align{1, 1}} // so a struct that holds itself has no size
		*t.size = t.measure(t.Table.DataLayout())
	}
	return t.size
}

func (t *Type) measure(d *DataLayout) extent {
	e := extent{align: align{1, 1}, bits: uint64(t.Bits), sized: true}
	switch {
	case t.Kind == Int:
		e.align = d.intAlign(t.Bits)
	case t.Kind == Float:
		e.align = d.listedOrNatural('f', e.bits)
	case t.Kind == Pointer:
		space := d.described(t.AddressSpace)
		e.bits, e.align = uint64(d.pointers[space].size), d.aligns['p'][space]
	case t.Kind == Vector:
		e.bits, e.scalable = uint64(t.Len)*t.Elem.extent().bits, t.Scalable
		e.align = d.listedOrNatural('v', e.bits)
	case t.Kind == Array:
		e = *t.Elem.extent()
		e.bits = 8 * e.stride() * uint64(t.Len)
	case t.Kind == Struct && !t.Opaque:
		return t.measureStruct(d)
	case t.Bits > 0:
		e.align = d.listedOrNatural('v', e.bits)
	default:
		e.sized = false
	}
	return e
}

func (d *DataLayout) listedOrNatural(letter byte, width uint64) align {
	if listed, ok := d.aligns[letter][int(width)]; ok {
		return listed
	}
	natural := uint64(1) << bits.Len64(max((width+7)/8, 1)-1)
	return align{natural, natural}
}

func (t *Type) measureStruct(d *DataLayout) extent {
	e, size := extent{align: align{abi: 1}, sized: true}, uint64(0)
	for _, field := range t.Fields() {
		f := field.extent()
		if !t.Packed {
			size, e.abi = roundUp(size, f.abi), max(e.abi, f.abi)
		}
		e.offsets = append(e.offsets, size)
		size += f.stride()
		e.sized, e.scalable = e.sized && f.sized, e.scalable || f.scalable
	}
	e.bits, e.preferred = 8*roundUp(size, e.abi), max(e.abi, d.aligns['a'][0].preferred)
	if !t.Packed {
		e.abi = max(e.abi, d.aligns['a'][0].abi)
	}
	return e
}

// Sized reports whether values of t can be in memory. A target type is taken to be so.
func (t *Type) Sized() bool {
	if t.Is(Other) || t.extent().sized {
		return true
	}
	return t.holdsOther(map[*Type]bool{})
}

func (t *Type) holdsOther(seen map[*Type]bool) bool {
	if t == nil || seen[t] {
		return false
	}
	seen[t] = true
	return t.Is(Other) || t.Is(Array) && t.Elem.holdsOther(seen) ||
		t.Is(Struct) && slices.ContainsFunc(t.Fields(), func(f *Type) bool { return f.holdsOther(seen) })
}

// AllocSize returns the bytes from one element of an array of t to the next, if that is a fixed number.
func (t *Type) AllocSize() (size uint64, ok bool) {
	e := t.extent()
	return e.stride(), e.sized && !e.scalable
}

// StoreSize returns the bytes that a store of t may write.
func (t *Type) StoreSize() uint64 { return (t.extent().bits + 7) / 8 }

// Align returns the alignment that the ABI asks for.
func (t *Type) Align() uint64 { return t.extent().abi }

// PreferredAlign returns the alignment that an alloca gets by default.
func (t *Type) PreferredAlign() uint64 { return t.extent().preferred }

// Offset returns where a field starts in a struct that has an [Type.AllocSize].
func (t *Type) Offset(field int) uint64 { return t.extent().offsets[field] }
