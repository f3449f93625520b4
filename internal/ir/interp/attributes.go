package interp

import (
	"math/big"
	"slices"
	"strings"

	"github.com/sbstore/sbstore/events"
	"github.com/sbstore/sbstore/internal/ir"
	"github.com/sbstore/sbstore/internal/ir/asm"
	"github.com/sbstore/sbstore/internal/ir/opinfo"
	"github.com/sbstore/sbstore/internal/ir/types"
)

// attributes is what attributes or metadata promise of a value.
type attributes struct {
	// width is that of one lane.
	width                    int
	noundef, nonnull, orNull bool
	alignment, dereferenced  uint64
	// ranges holds pairs of bounds. A value must be in one, if there are any.
	ranges          []uint64
	excludedClasses uint64
	// exclusive is set for a pointer that no other argument may alias, and private if the caller cannot see writes through it.
	exclusive, private bool
}

// Attributes and metadata that only describe what the code does, or how it is called, and that a run cannot break.
var (
	harmlessAttributes = strings.Fields(`signext zeroext noext inreg immarg returned nofree nocapture captures readnone readonly writeonly
		writable initializes dead_on_unwind allocptr allocalign`)
	harmlessMetadata = strings.Fields(`dbg prof annotation nontemporal nosanitize srcloc tbaa.struct llvm.access.group llvm.mem.parallel_loop_access
		fpmath noalias.addrspace DIAssignID`)
)

// apply turns a value that breaks the promise into poison, or ends the run where that is undefined behaviour.
func (a *attributes) apply(r *run, value []lane) {
	for i := range value {
		x := &value[i]
		switch {
		case x.state == AnyNaN && a.excludedClasses&classNaN == classNaN:
			*x = poison
		case x.state == AnyNaN && a.excludedClasses&classNaN != 0:
			*x = unknown
		case x.state == Defined && a.excludes(x.bits):
			*x = poison
		}
		if a.noundef {
			need(*x, "a noundef value")
		}
		if a.dereferenced > 0 && (!a.orNull || x.bits != 0 || x.state != Defined) {
			r.reach(*x, a.dereferenced, 1, false)
		}
	}
}

func (a *attributes) excludes(bits uint64) bool {
	inRange := len(a.ranges) == 0
	for bounds := range slices.Chunk(a.ranges, 2) {
		inRange = inRange || truncate(bits-bounds[0], a.width) < truncate(bounds[1]-bounds[0], a.width)
	}
	return !inRange || a.nonnull && bits == 0 || a.alignment > 1 && bits%a.alignment != 0 ||
		a.excludedClasses != 0 && floatClass(bits, a.width)&a.excludedClasses != 0
}

// numbersIn returns the low 64 bits of each integer in a text.
func numbersIn(text string) (numbers []uint64) {
	for l := asm.NewLexer(text); l.Kind != asm.End; l.Next() {
		if n, ok := new(big.Int).SetString(l.Text, 10); ok {
			numbers = append(numbers, n.And(n, new(big.Int).SetUint64(^uint64(0))).Uint64())
		} else if l.Text == "true" || l.Text == "false" {
			numbers = append(numbers, boolean(l.Text == "true").bits)
		}
	}
	return numbers
}

// add takes an attribute or a kind of metadata with its arguments, and reports whether it is a promise.
func (a *attributes) add(name, arguments string) bool {
	numbers := append(numbersIn(arguments), 0)
	switch name {
	case "noundef":
		a.noundef = true
	case "nonnull":
		a.nonnull = true
	case "align":
		a.alignment = max(a.alignment, numbers[0])
	case "dereferenceable":
		a.dereferenced, a.orNull = max(a.dereferenced, numbers[0]), false
	case "dereferenceable_or_null":
		a.dereferenced, a.orNull = max(a.dereferenced, numbers[0]), a.orNull || a.dereferenced == 0
	case "range":
		if a.ranges != nil || len(numbers)%2 == 0 {
			giveUp("two ranges on one value")
		}
		a.ranges = numbers[:len(numbers)-1]
	case "nofpclass":
		a.excludedClasses |= numbers[0]
		for word := range strings.FieldsSeq(strings.Trim(arguments, "()")) {
			a.excludedClasses |= classNames[word]
		}
	case "noalias", "sret":
		a.exclusive = true
	case "byval", "dead_on_return":
		a.exclusive, a.private = true, true
	default:
		return false
	}
	return true
}

// readAttribute reads one, and returns its name if it is no promise.
func (a *attributes) readAttribute(l *asm.Lexer) (other string) {
	name, arguments := l.Text, ""
	l.Next()
	if l.Kind == asm.Number {
		arguments = l.Text
		l.Next()
	} else {
		arguments = types.Parenthesised(l)
	}
	if a.add(name, arguments) {
		return ""
	}
	return name
}

// signature reads the attributes of the result and the parameters, in a call or in a function's header.
func (c *compiler) signature(n *ir.Node) (result attributes, parameters []attributes) {
	text := n.Shape().Text()
	text = text[strings.Index(text, n.Shape().Opcode()):]
	l := asm.NewLexer(strings.ReplaceAll(text, ir.AttachmentsHere, ""))
	for l.Kind != asm.End && !types.Starts(&l) {
		result.readAttribute(&l) // the rest is linkage, flags and the like
	}
	c.layouts.Read(&l)
	result.width = widthOf(c.layouts.Of(n).Type.Elem.Scalar())
	l.Next() // the name
	for l.Next(); l.Kind != ')' && l.Kind != asm.End && l.Kind != asm.Ellipsis; {
		a := attributes{width: widthOf(c.layouts.Read(&l).Scalar())}
		for l.Kind != ',' && l.Kind != ')' && l.Kind != asm.End {
			if l.Kind == asm.Control {
				l.Next()
			} else if other := a.readAttribute(&l); other != "" && !slices.Contains(harmlessAttributes, other) {
				giveUp("the attribute %s", other)
			}
		}
		parameters = append(parameters, a)
		if l.Kind == ',' {
			l.Next()
		}
	}
	return result, parameters
}

// functionAttributes returns the text of a function's own attributes and of its groups.
func (c *compiler) functionAttributes(function *ir.Node) string {
	text := c.layouts.Of(function).Field(opinfo.Attributes)
	for _, group := range function.AppendOperands(nil) {
		if group.Class() == events.Attributes {
			text += group.Shape().Text()
		}
	}
	return text
}

// metadata adds what an instruction's attachments promise of its result, and returns what they say of aliasing.
func (c *compiler) metadata(n *ir.Node, promise attributes) (_ attributes, claims aliasClaims) {
	if typ := c.layouts.TypeOf(n); typ != nil {
		promise.width = widthOf(typ.Scalar())
	}
	for _, a := range n.Attachments() {
		switch {
		case a.Kind == "tbaa":
			if !IsCharTag(a.Node) {
				claims.tbaa = uint32(a.Node.ID().Index()) + 1
			}
		case a.Kind == "alias.scope":
			claims.scopes = c.scopeSet(a.Node)
		case a.Kind == "noalias":
			claims.noalias = c.scopeSet(a.Node)
		case !promise.add(a.Kind, a.Node.Shape().Text()) && !slices.Contains(harmlessMetadata, a.Kind):
			giveUp("the metadata !%s", a.Kind)
		}
	}
	return promise, claims
}

// IsCharTag reports whether a !tbaa tag is that of C's char, which may alias any other.
func IsCharTag(tag *ir.Node) bool {
	return tag.NumOperands() >= 2 && tag.Operand(0) == tag.Operand(1) && strings.Contains(tag.Operand(0).Shape().Text(), `"omnipotent char"`)
}

// scopeSet gives each scope of a list a bit. Scopes that share one only make a run give up sooner.
func (c *compiler) scopeSet(list *ir.Node) (set uint32) {
	for _, scope := range list.AppendOperands(nil) {
		if c.scopes[scope] == 0 {
			c.scopes[scope] = 1 << (len(c.scopes) % 32)
		}
		set |= c.scopes[scope]
	}
	return set
}
