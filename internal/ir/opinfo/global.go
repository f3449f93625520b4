package opinfo

import (
	"slices"
	"strings"

	"github.com/sbstore/sbstore/events"
	"github.com/sbstore/sbstore/internal/ir"
	"github.com/sbstore/sbstore/internal/ir/types"
)

// slot is a place in a list of options whose order LLVM's grammar fixes.
type slot struct {
	field Field // or unread
	words string
}

const (
	unread = fieldCount
	// otherWords matches all that no other slot of the list does.
	otherWords = "*"
)

var (
	linkageSlots = []slot{
		{Linkage, "private internal available_externally linkonce weak common appending extern_weak linkonce_odr weak_odr external"},
		{unread, "dso_local dso_preemptable"},
		{Visibility, "default hidden protected"},
		{DLLStorage, "dllimport dllexport"},
	}
	unnamedAddrSlot = slot{UnnamedAddr, "unnamed_addr local_unnamed_addr"}

	beforeVariable = append(slices.Clip(linkageSlots), slot{ThreadLocal, "thread_local"}, unnamedAddrSlot, slot{unread, otherWords},
		slot{ExternallyInitialized, "externally_initialized"}, slot{Mutability, "global constant alias ifunc"})
	afterVariable  = []slot{{Section, "section"}, {unread, otherWords}, {Comdat, "comdat"}, {Align, "align"}}
	beforeFunction = append(slices.Clip(linkageSlots), slot{CallingConv, "cc"}, slot{ReturnAttributes, otherWords})
	afterFunction  = []slot{unnamedAddrSlot, {unread, "addrspace"}, {Attributes, otherWords}, {Section, "section"}, {unread, "partition"},
		{Comdat, "comdat"}, {Align, "align"}, {GC, "gc"}, {FunctionData, "prefix prologue personality"}}
)

func slotOf(slots []slot, word string) int {
	if isCallingConv(word) {
		word = "cc"
	}
	for _, want := range [...]string{word, otherWords} {
		if i := slices.IndexFunc(slots, func(s slot) bool { return strings.Contains(" "+s.words+" ", " "+want+" ") }); i >= 0 {
			return i
		}
	}
	return 0
}

// optionList reads options while more says so. An absent field goes after the last option that must precede it.
func (r *reader) optionList(slots []slot, more func() bool) {
	spans := make([]span, len(slots))
	for i := range spans {
		spans[i] = span{r.here(), r.here()}
	}
	for r.more() && more() {
		start := r.here()
		r.accept(",")
		at := slotOf(slots, r.Text)
		r.option()
		if spans[at].start == spans[at].end {
			spans[at].start = start
		}
		spans[at].end = r.here()
		for i := at + 1; i < len(spans); i++ {
			if spans[i].start == spans[i].end {
				spans[i] = span{r.here(), r.here()}
			}
		}
	}
	for i, s := range slots {
		if s.field != unread {
			r.spans[s.field] = spans[i]
		}
	}
}

func (r *reader) option() {
	switch {
	case r.Text == "addrspace":
		r.AddressSpace = r.table.ReadAddressSpace(&r.Lexer)
	case r.accept("prefix"), r.accept("prologue"), r.accept("personality"):
		r.typedOperand()
	case !r.hole(nil):
		r.attribute()
	}
}

func (r *reader) beforeType() bool { return !r.atType() }

func (r *reader) global(class events.Class) {
	r.Next()
	r.Next()
	r.optionList(beforeVariable, r.beforeType)
	r.Type = r.typ()
	start := r.here()
	switch {
	case class == events.Variable:
		r.operand(r.Type)
	case r.accept(",") && r.atType():
		if pointer := r.typedOperand(); pointer != nil {
			r.AddressSpace = pointer.AddressSpace
		}
	default:
		r.operand(nil)
	}
	r.mark(Optional, start)
	r.optionList(afterVariable, func() bool { return r.Kind == ',' })
	for r.more() {
		r.option()
	}
	if class != events.Alias || r.typeOf(0) != nil {
		r.Result = r.table.Pointer(r.Type, r.AddressSpace)
	}
}

func (r *reader) function() {
	r.Next()
	r.accept(ir.AttachmentsHere)
	r.optionList(beforeFunction, r.beforeType)
	start := r.here()
	result, variadic := r.typ(), false
	r.mark(MainType, start)
	var params []*types.Type
	r.Next()
	for r.Next(); r.more() && !r.accept(")"); r.accept(",") {
		variadic = r.accept("...")
		if variadic {
			continue
		}
		p := param{start: r.Start}
		params = append(params, r.typ())
		p.attributes.start = r.here()
		for r.more() && r.Kind != ',' && r.Kind != ')' && r.Text != ir.ArgumentName {
			r.attribute()
		}
		p.attributes.end = r.here()
		r.accept(ir.ArgumentName)
		p.end = r.here()
		r.params = append(r.params, p)
	}
	r.AddressSpace = r.table.DataLayout().ProgramSpace()
	r.optionList(afterFunction, r.more)
	if result != nil && !slices.Contains(params, nil) {
		r.Type = r.table.Function(result, params, variadic)
	}
	r.Result = r.table.Pointer(r.Type, r.AddressSpace)
}
