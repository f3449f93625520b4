package overlay

import (
	"fmt"
	"iter"
	"strings"

	"github.com/sbstore/sbstore/events"
	"github.com/sbstore/sbstore/internal/ir"
	"github.com/sbstore/sbstore/internal/ir/asm"
)

// Value is anything that can be an operand, or an instruction. Two values are
// the same if they compare equal. Only this package implements it;
// the methods are described on each type that does, such as [Instruction].
type Value interface {
	ID() events.ID
	Kind() Kind
	Context() *Context
	Type() *Type
	Name() string
	IsErased() bool

	Uses() iter.Seq[Use]
	Users() iter.Seq[User]
	NumUses() int
	HasNUses(n int) bool
	HasNUsesOrMore(n int) bool
	ReplaceAllUsesWith(replacement Value) error
	ReplaceUsesWithIf(replacement Value, should func(Use) bool) error

	Ident() string
	String() string
	Dump() string

	node() *ir.Node
}

// value gives every handle the methods of [Value].
type value struct{ n ir.Node }

// ID returns the identity that the value has in a history. It is never reused,
// and is the same after a session is reopened. That of a [Constant] is zero.
func (v *value) ID() events.ID { return v.n.ID() }

// Context returns the context that holds the value.
func (v *value) Context() *Context { return v.context() }

// Type returns the value's type. It is nil for an unknown instruction that nothing uses.
func (v *value) Type() *Type { return asType(v.context().layouts.TypeOf(&v.n)) }

// Name returns the name without its sigil, or "" for a value that is printed as a number.
func (v *value) Name() string { return v.n.Name() }

// IsErased reports whether the handle is stale: the value was erased, or its
// creation reverted. It can still be read, but any edit with it is an [ErrStale].
func (v *value) IsErased() bool { return isStale(&v.n) }

// Ident returns the value as a user spells it, such as %x, %7, @g or 42.
func (v *value) Ident() string {
	if v.n.Name() != "" && v.n.IsGlobal() {
		return string(asm.AppendName([]byte("@"), v.n.Name()))
	} else if v.n.Name() != "" {
		return string(asm.AppendName([]byte("%"), v.n.Name()))
	}
	return string(v.context().printerFor(&v.n).AppendOperand(nil, &v.n))
}

// String returns the value's text: one line, or all the lines of a block or a function.
func (v *value) String() string {
	var text strings.Builder
	n, p := &v.n, v.context().printerFor(&v.n)
	if n.Class() == events.Function {
		_ = p.Function(&text, n) // a Builder does not fail
		return strings.TrimSuffix(text.String(), "\n")
	}
	text.WriteString(p.Text(n))
	for child := range n.Children() {
		text.WriteString("\n" + asm.Indent(child) + p.Text(child))
	}
	return text.String()
}

// Dump returns the text with the kind and the ID, for debugging.
func (v *value) Dump() string {
	if v.ID() == 0 {
		return fmt.Sprintf("%s ; %s", v, v.Kind())
	}
	return fmt.Sprintf("%s ; %s %s", v, v.Kind(), v.ID())
}

// Opaque is inline assembly or metadata; [Opaque.Kind] says which. It has no operands in LLVM's sense, and keeps no list of uses.
type Opaque struct{ value }
