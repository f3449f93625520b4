package overlay

import (
	"slices"
	"strings"

	"github.com/sbstore/sbstore/internal/ir/asm"
	"github.com/sbstore/sbstore/internal/ir/opcodes"
	"github.com/sbstore/sbstore/internal/ir/opinfo"
)

// Ordering is an atomic ordering, as IR spells it.
type Ordering string

// The orderings, from weakest to strongest.
const (
	NotAtomic              Ordering = ""
	Unordered              Ordering = "unordered"
	Monotonic              Ordering = "monotonic"
	Acquire                Ordering = "acquire"
	Release                Ordering = "release"
	AcquireRelease         Ordering = "acq_rel"
	SequentiallyConsistent Ordering = "seq_cst"
)

// spell returns the ordering after a space.
func (o Ordering) spell() (string, error) {
	if !slices.Contains([]Ordering{NotAtomic, Unordered, Monotonic, Acquire, Release, AcquireRelease, SequentiallyConsistent}, o) {
		return "", misuse(ErrArgument, "%q is no ordering", o)
	}
	return prefixed(" ", string(o)), nil
}

// RMWOperation is what an atomicrmw does, as IR spells it.
type RMWOperation string

// The operations. LLVM 14 has those up to RMWFSub.
const (
	RMWXchg     RMWOperation = "xchg"
	RMWAdd      RMWOperation = "add"
	RMWSub      RMWOperation = "sub"
	RMWAnd      RMWOperation = "and"
	RMWNand     RMWOperation = "nand"
	RMWOr       RMWOperation = "or"
	RMWXor      RMWOperation = "xor"
	RMWMax      RMWOperation = "max"
	RMWMin      RMWOperation = "min"
	RMWUMax     RMWOperation = "umax"
	RMWUMin     RMWOperation = "umin"
	RMWFAdd     RMWOperation = "fadd"
	RMWFSub     RMWOperation = "fsub"
	RMWFMax     RMWOperation = "fmax"
	RMWFMin     RMWOperation = "fmin"
	RMWFMaximum RMWOperation = "fmaximum"
	RMWFMinimum RMWOperation = "fminimum"
	RMWUIncWrap RMWOperation = "uinc_wrap"
	RMWUDecWrap RMWOperation = "udec_wrap"
	RMWUSubCond RMWOperation = "usub_cond"
	RMWUSubSat  RMWOperation = "usub_sat"
)

func (op RMWOperation) check() error {
	if !slices.Contains([]RMWOperation{
		RMWXchg, RMWAdd, RMWSub, RMWAnd, RMWNand, RMWOr, RMWXor, RMWMax, RMWMin, RMWUMax, RMWUMin, RMWFAdd, RMWFSub,
		RMWFMax, RMWFMin, RMWFMaximum, RMWFMinimum, RMWUIncWrap, RMWUDecWrap, RMWUSubCond, RMWUSubSat,
	}, op) {
		return misuse(ErrArgument, "%q is no operation of atomicrmw", op)
	}
	return nil
}

// IsAtomic reports whether the instruction has an ordering.
func (i *Instruction) IsAtomic() bool { return i.Ordering() != NotAtomic }

// Ordering returns that of an access or a fence; for a cmpxchg, the one on success.
func (i *Instruction) Ordering() Ordering {
	if !i.accesses() && i.form() != opcodes.Fence {
		return NotAtomic
	}
	return Ordering(i.layout().Field(opinfo.Ordering))
}

// SetOrdering sets it. A load or a store becomes atomic, or with [NotAtomic] stops being so.
func (i *Instruction) SetOrdering(o Ordering) error {
	text, err := o.spell()
	if err := firstError(err, i.require(i.accesses() || i.form() == opcodes.Fence, "ordering")); err != nil {
		return err
	}
	l := i.layout()
	fields := map[opinfo.Field]string{opinfo.Ordering: text}
	if plain := l.Op.Form == opcodes.Load || l.Op.Form == opcodes.Store; plain && o == NotAtomic {
		fields[opinfo.FlagWords], fields[opinfo.Scope] = l.SpellFlags(l.Flags&^opcodes.Atomic), ""
	} else if plain {
		fields[opinfo.FlagWords], fields[opinfo.Align] = l.SpellFlags(l.Flags|opcodes.Atomic), ", "+spellAlignment(i.Alignment())
	}
	return i.change(l.WithAll(fields), 0, 0)
}

// FailureOrdering returns that of a cmpxchg that does not store.
func (i *Instruction) FailureOrdering() Ordering {
	if i.form() != opcodes.CmpXchg {
		return NotAtomic
	}
	return Ordering(i.layout().Field(opinfo.FailureOrdering))
}

// SetFailureOrdering sets it.
func (i *Instruction) SetFailureOrdering(o Ordering) error {
	text, err := o.spell()
	if err != nil {
		return err
	}
	return i.changeField(i.form() == opcodes.CmpXchg, "failure ordering", opinfo.FailureOrdering, text)
}

// MergedOrdering returns the weakest ordering that is as strong as both of a cmpxchg's.
func (i *Instruction) MergedOrdering() Ordering {
	switch success, failure := i.Ordering(), i.FailureOrdering(); {
	case failure == SequentiallyConsistent, failure == Acquire && success == Monotonic:
		return failure
	case failure == Acquire && success == Release:
		return AcquireRelease
	default:
		return success
	}
}

// SyncScope returns an atomic's scope, such as "singlethread", or "" for the whole system.
func (i *Instruction) SyncScope() string {
	if quoted, ok := strings.CutPrefix(i.layout().Field(opinfo.Scope), "syncscope("); ok && len(quoted) > 2 {
		return asm.Unquote(strings.TrimSuffix(quoted, ")"))
	}
	return ""
}

// SetSyncScope sets it.
func (i *Instruction) SetSyncScope(scope string) error {
	return i.changeField(i.IsAtomic(), "scope", opinfo.Scope, spellScope(scope))
}

func spellScope(scope string) string {
	return when(scope != "", " syncscope("+string(asm.AppendString(nil, scope))+")")
}

// RMWOperation returns that of an atomicrmw.
func (i *Instruction) RMWOperation() RMWOperation {
	return RMWOperation(when(i.form() == opcodes.AtomicRMW, i.layout().Field(opinfo.Operator)))
}

// SetRMWOperation sets it.
func (i *Instruction) SetRMWOperation(op RMWOperation) error {
	if err := op.check(); err != nil {
		return err
	}
	return i.changeField(i.form() == opcodes.AtomicRMW, "operation", opinfo.Operator, " "+string(op))
}

// CompareOperand returns the value that a cmpxchg expects.
func (i *Instruction) CompareOperand() Value { return i.get(compareRole) }

// IsWeak reports whether a cmpxchg may fail spuriously.
func (i *Instruction) IsWeak() bool { return i.has(opcodes.Weak) }

// SetWeak sets it.
func (i *Instruction) SetWeak(on bool) error { return i.setFlag(opcodes.Weak, on) }
