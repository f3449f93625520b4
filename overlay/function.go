package overlay

import (
	"iter"
	"slices"

	"github.com/sbstore/sbstore/events"
	"github.com/sbstore/sbstore/internal/ir"
)

// Function is a definition or a declaration. Its operands are its prefix,
// prologue and personality, those that it has.
type Function struct{ global }

// Signature returns the function's type. It is nil for an intrinsic that the module calls without declaring.
func (f *Function) Signature() *Type { return f.ValueType() }

// CallingConv returns the calling convention, such as "fastcc", or "" for that of C.
func (f *Function) CallingConv() string { return callingConv(f.layout()) }

// HasAttribute reports whether the function has an attribute, such as "nounwind".
func (f *Function) HasAttribute(name string) bool {
	_, ok := f.context().layouts.Attribute(&f.n, name)
	return ok
}

// Args returns the arguments of a definition. A declaration has none; see [Function.Signature].
func (f *Function) Args() []*Argument {
	var args []*Argument
	for n := f.n.First(); n != nil && n.Class() == events.Argument; n = n.Next() {
		args = append(args, asArgument(n))
	}
	return args
}

// Arg returns the i'th argument, or nil.
func (f *Function) Arg(i int) *Argument { return at(f.Args(), i) }

// at returns list[i], or the zero value if i is out of range.
func at[T any](list []T, i int) (element T) {
	if i >= 0 && i < len(list) {
		element = list[i]
	}
	return element
}

// EntryBlock returns the first block, or nil.
func (f *Function) EntryBlock() *Block {
	return asBlock(seek(f.n.First(), events.Block, (*ir.Node).Next))
}

// Blocks yields the blocks that the function has when the loop starts, except those erased by their turn.
func (f *Function) Blocks() iter.Seq[*Block] { return members(&f.n, asBlock, false, events.Block) }

// Instructions yields the instructions that the function's blocks have when the
// loop starts, each once, except those that are erased or detached by their turn.
func (f *Function) Instructions() iter.Seq[*Instruction] {
	return func(yield func(*Instruction) bool) {
		for _, n := range slices.Collect(f.n.Descendants()) {
			if n.Class() == events.Instruction && isBlock(n.Parent()) && !yield(asInstruction(n)) {
				return
			}
		}
	}
}

// Lookup returns the argument, block or instruction with a name, which has no "%", or nil.
func (f *Function) Lookup(name string) Value { return wrap(f.n.Module().Local(&f.n, name)) }

// CreateBlock adds an empty block at the end of a definition. A name that is taken gets a number.
func (f *Function) CreateBlock(name string) (*Block, error) {
	c := f.context()
	if err := firstError(c.checkLive(&f.n), checkName(name)); err != nil {
		return nil, err
	}
	if f.IsDeclaration() {
		return nil, misuse(ErrUnsupported, "%s is a declaration, and has no blocks", &f.n)
	}
	var block *ir.Node
	if err := c.edit(func() { block = c.createBlock(&f.n, nil, name) }); err != nil {
		return nil, err
	}
	return asBlock(block), nil
}

func (c *Context) createBlock(function, before *ir.Node, name string) *ir.Node {
	content := ir.Content{Name: freeName(function, nil, name), Shape: c.module.Shape("")}
	return c.module.Create(c.module.Reserve(events.Values), events.Block, function, before, content)
}

// Argument is an argument of a function's definition.
type Argument struct{ value }

// Parent returns the argument's function.
func (a *Argument) Parent() *Function { return asFunction(a.n.Parent()) }

// Index returns the argument's place among those of its function.
func (a *Argument) Index() int { return slices.Index(a.Parent().Args(), a) }

// SetName names the argument, or makes it unnamed. A name that is taken gets a number.
func (a *Argument) SetName(name string) error { return a.rename(name) }
