package overlay

import (
	"strings"

	"github.com/sbstore/sbstore/internal/ir/opcodes"
	"github.com/sbstore/sbstore/internal/ir/opinfo"
)

// Predicate is that of an icmp or an fcmp. Zero is none.
type Predicate uint8

// A predicate is the set of outcomes for which it holds, with its class.
const (
	ifEqual Predicate = 1 << iota
	ifGreater
	ifLess
	ifUnordered
	ofFloats
	ofInts
	ofSigned

	ifUnequal = ifGreater | ifLess
	ifOrdered = ifEqual | ifUnequal
)

// The predicates, named as in IR.
const (
	ICmpEQ  Predicate = ofInts | ifEqual
	ICmpNE  Predicate = ofInts | ifUnequal
	ICmpUGT Predicate = ofInts | ifGreater
	ICmpUGE Predicate = ICmpUGT | ifEqual
	ICmpULT Predicate = ofInts | ifLess
	ICmpULE Predicate = ICmpULT | ifEqual
	ICmpSGT Predicate = ICmpUGT | ofSigned
	ICmpSGE Predicate = ICmpUGE | ofSigned
	ICmpSLT Predicate = ICmpULT | ofSigned
	ICmpSLE Predicate = ICmpULE | ofSigned

	FCmpFalse Predicate = ofFloats
	FCmpOEQ   Predicate = ofFloats | ifEqual
	FCmpOGT   Predicate = ofFloats | ifGreater
	FCmpOGE   Predicate = FCmpOGT | ifEqual
	FCmpOLT   Predicate = ofFloats | ifLess
	FCmpOLE   Predicate = FCmpOLT | ifEqual
	FCmpONE   Predicate = ofFloats | ifUnequal
	FCmpORD   Predicate = ofFloats | ifOrdered
	FCmpUNO   Predicate = ofFloats | ifUnordered
	FCmpUEQ   Predicate = FCmpOEQ | ifUnordered
	FCmpUGT   Predicate = FCmpOGT | ifUnordered
	FCmpUGE   Predicate = FCmpOGE | ifUnordered
	FCmpULT   Predicate = FCmpOLT | ifUnordered
	FCmpULE   Predicate = FCmpOLE | ifUnordered
	FCmpUNE   Predicate = FCmpONE | ifUnordered
	FCmpTrue  Predicate = FCmpORD | ifUnordered
)

var predicateNames = [256]string{
	ICmpEQ: "eq", ICmpNE: "ne", ICmpUGT: "ugt", ICmpUGE: "uge", ICmpULT: "ult", ICmpULE: "ule",
	ICmpSGT: "sgt", ICmpSGE: "sge", ICmpSLT: "slt", ICmpSLE: "sle",
	FCmpFalse: "false", FCmpOEQ: "oeq", FCmpOGT: "ogt", FCmpOGE: "oge", FCmpOLT: "olt", FCmpOLE: "ole",
	FCmpONE: "one", FCmpORD: "ord", FCmpUNO: "uno", FCmpUEQ: "ueq", FCmpUGT: "ugt", FCmpUGE: "uge",
	FCmpULT: "ult", FCmpULE: "ule", FCmpUNE: "une", FCmpTrue: "true",
}

// String spells the predicate as IR does. It is empty for one that does not exist.
func (p Predicate) String() string { return predicateNames[p] }

// Opcode returns [OpICmp] or [OpFCmp], or "" for a predicate that does not exist.
func (p Predicate) Opcode() Opcode {
	switch {
	case p.String() == "":
		return ""
	case p&ofInts != 0:
		return OpICmp
	}
	return OpFCmp
}

// toggle flips bits of p if a condition holds.
func (p Predicate) toggle(bits Predicate, condition bool) Predicate {
	if condition {
		return p ^ bits
	}
	return p
}

// Inverse returns the predicate that holds just when p does not.
func (p Predicate) Inverse() Predicate {
	return p.toggle(ifOrdered, p != 0).toggle(ifUnordered, p&ofFloats != 0)
}

// Swapped returns the predicate that gives the same result with the operands exchanged.
func (p Predicate) Swapped() Predicate { return p.toggle(ifUnequal, p.IsRelational()) }

// IsEquality reports whether p tests for equal or for unequal.
func (p Predicate) IsEquality() bool { return p&ifOrdered == ifEqual || p&ifOrdered == ifUnequal }

// IsRelational reports whether p tests for less or for greater, with or without equal.
func (p Predicate) IsRelational() bool { return p&ifUnequal == ifLess || p&ifUnequal == ifGreater }

// IsStrict reports whether p is a relation that excludes equal.
func (p Predicate) IsStrict() bool { return p.IsRelational() && p&ifEqual == 0 }

// Strict turns "or equal" into the strict relation, and leaves other predicates.
func (p Predicate) Strict() Predicate { return p.NonStrict().FlipStrictness() }

// NonStrict turns a strict relation into "or equal", and leaves other predicates.
func (p Predicate) NonStrict() Predicate { return p.toggle(ifEqual, p.IsStrict()) }

// FlipStrictness exchanges a strict relation and its "or equal".
func (p Predicate) FlipStrictness() Predicate { return p.toggle(ifEqual, p.IsRelational()) }

// IsSigned reports whether p is a relation of signed integers.
func (p Predicate) IsSigned() bool { return p&ofSigned != 0 }

// IsUnsigned reports whether p is a relation of unsigned integers.
func (p Predicate) IsUnsigned() bool { return p&(ofInts|ofSigned) == ofInts && p.IsRelational() }

// Signed turns an unsigned relation into the signed one, and leaves other predicates.
func (p Predicate) Signed() Predicate { return p.toggle(ofSigned, p.IsUnsigned()) }

// Unsigned turns a signed relation into the unsigned one, and leaves other predicates.
func (p Predicate) Unsigned() Predicate { return p &^ ofSigned }

// FlipSignedness exchanges a signed relation and the unsigned one.
func (p Predicate) FlipSignedness() Predicate {
	return p.toggle(ofSigned, p.IsSigned() || p.IsUnsigned())
}

// IsOrdered reports whether p is a test of floats that a NaN fails.
func (p Predicate) IsOrdered() bool { return p > FCmpFalse && p <= FCmpORD }

// IsUnordered reports whether p is a test of floats that a NaN passes.
func (p Predicate) IsUnordered() bool { return p >= FCmpUNO && p < FCmpTrue }

// Ordered returns the test of floats that is p, except that a NaN fails it.
func (p Predicate) Ordered() Predicate { return p &^ ifUnordered }

// Unordered returns the test of floats that is p, except that a NaN passes it.
func (p Predicate) Unordered() Predicate { return p.Ordered().toggle(ifUnordered, p&ofFloats != 0) }

// IsTrueWhenEqual reports whether p holds for any value and itself, even a NaN.
func (p Predicate) IsTrueWhenEqual() bool { return p&ifEqual != 0 && p == p.Unordered() }

// IsFalseWhenEqual reports whether p fails for any value and itself, even a NaN.
func (p Predicate) IsFalseWhenEqual() bool { return p.Inverse().IsTrueWhenEqual() }

// Implies reports whether other holds whenever p does, for the same operands.
func (p Predicate) Implies(other Predicate) bool {
	alike := p.Opcode() == other.Opcode() && (p.IsSigned() == other.IsSigned() || p.IsEquality() || other.IsEquality())
	return alike && p&^other&(ifOrdered|ifUnordered) == 0
}

// Predicate returns that of an icmp or an fcmp.
func (i *Instruction) Predicate() Predicate {
	if i.form() != opcodes.Compare {
		return 0
	}
	return parsePredicate(i.Opcode(), i.layout().Field(opinfo.Operator))
}

// Predicate returns that of an icmp or an fcmp expression, which LLVM has up to release 18.
func (c *Constant) Predicate() Predicate {
	words := strings.Fields(c.n.Shape().Text())
	if op := c.Opcode(); op != OpICmp && op != OpFCmp || len(words) < 2 {
		return 0
	}
	return parsePredicate(c.Opcode(), words[1])
}

func parsePredicate(op Opcode, name string) Predicate {
	class := ofInts
	if op == OpFCmp {
		class = ofFloats
	}
	for outcomes := range ofFloats {
		for _, p := range [...]Predicate{class | outcomes, class | outcomes | ofSigned} {
			if p.String() == name && name != "" {
				return p
			}
		}
	}
	return 0
}

// SetPredicate sets it, to one for the same opcode.
func (i *Instruction) SetPredicate(p Predicate) error {
	if i.form() == opcodes.Compare && p.Opcode() != i.Opcode() {
		return misuse(ErrArgument, "an %s cannot have the predicate %s %q", i.Opcode(), p.Opcode(), p)
	}
	return i.changeField(i.form() == opcodes.Compare, "predicate", opinfo.Operator, " "+p.String())
}
