package overlay

import (
	"strconv"
)

// Access says how an instruction touches memory. The zero value is a plain access.
type Access struct {
	// Alignment is in bytes. Zero takes it from the data layout.
	Alignment uint64
	Volatile  bool
	// Ordering makes a load or a store atomic. An atomicrmw and a cmpxchg need one.
	Ordering Ordering
	// SyncScope is empty for the whole system.
	SyncScope string
}

// flags spells what follows the opcode. Only a load and a store say that they are atomic.
func (a Access) flags(saysAtomic bool) string {
	return when(saysAtomic && a.Ordering != NotAtomic, " atomic") + when(a.Volatile, " volatile") + " "
}

// access writes what ends an access to a value of a type.
func (d *builder) access(a Access, t *Type, failure Ordering) *builder {
	d.write(spellScope(a.SyncScope)).ordering(a.Ordering).ordering(failure)
	if a.Alignment == 0 {
		a.Alignment = defaultAlignment(t.inner(), a.Ordering != NotAtomic)
	}
	return d.check(checkAlignment(a.Alignment)).write(", ", spellAlignment(a.Alignment))
}

func (d *builder) ordering(o Ordering) *builder {
	text, err := o.spell()
	return d.check(err).write(text)
}

// CreateLoad creates a load of a value of type t.
func (p Position) CreateLoad(t *Type, pointer Value, a Access) (*Instruction, error) {
	return p.build(result, "load", a.flags(true)).typ(t).write(", ").typed(pointer).access(a, t, NotAtomic).create()
}

// CreateStore creates a store.
func (p Position) CreateStore(v, pointer Value, a Access) (*Instruction, error) {
	d := p.build("store", a.flags(true)).typed(v, pointer)
	return d.access(a, d.typeOf(v), NotAtomic).create()
}

// CreateAtomicRMW creates an atomicrmw.
func (p Position) CreateAtomicRMW(op RMWOperation, pointer, v Value, a Access) (*Instruction, error) {
	d := p.build(result, "atomicrmw", a.flags(false), string(op), " ").check(op.check()).typed(pointer, v)
	return d.access(a, d.typeOf(v), NotAtomic).create()
}

// CreateCmpXchg creates a strong cmpxchg. The access has its ordering on success.
func (p Position) CreateCmpXchg(pointer, expected, replacement Value, a Access, failure Ordering) (*Instruction, error) {
	d := p.build(result, "cmpxchg", a.flags(false)).typed(pointer, expected, replacement)
	return d.access(a, d.typeOf(expected), failure).create()
}

// CreateFence creates a fence. An empty scope is the whole system.
func (p Position) CreateFence(o Ordering, syncScope string) (*Instruction, error) {
	return p.build("fence", spellScope(syncScope)).ordering(o).create()
}

// CreateAlloca creates an alloca in the stack's address space. A nil count is one element.
func (p Position) CreateAlloca(t *Type, count Value) (*Instruction, error) {
	c, _, err := p.resolve()
	if err != nil {
		return nil, err
	}
	return p.CreateAllocaIn(c.layouts.DataLayout().AllocaSpace(), t, count)
}

// CreateAllocaIn is [Position.CreateAlloca] in a given address space.
func (p Position) CreateAllocaIn(addressSpace int, t *Type, count Value) (*Instruction, error) {
	d := p.build(result, "alloca ").typ(t)
	if count != nil {
		d.write(", ").typed(count)
	}
	if d.err == nil && d.PointerType(t, addressSpace) == nil {
		d.check(misuse(ErrArgument, "there is no address space %d", addressSpace))
	}
	d.write(", ", spellAlignment(t.inner().PreferredAlign()), when(addressSpace != 0, ","+spellAddressSpace(addressSpace)))
	return d.create()
}

func spellAddressSpace(space int) string { return " addrspace(" + strconv.Itoa(space) + ")" }

// CreateGEP creates a getelementptr into values of type t.
func (p Position) CreateGEP(t *Type, pointer Value, indices []Value, flags ...Flags) (*Instruction, error) {
	return p.build(head(OpGetElementPtr, flags)).typ(t).write(", ").typed(append([]Value{pointer}, indices...)...).create()
}

// CreateVAArg creates a va_arg that takes a value of type t from a list.
func (p Position) CreateVAArg(list Value, t *Type) (*Instruction, error) {
	return p.build(result, "va_arg ").typed(list).write(", ").typ(t).create()
}
