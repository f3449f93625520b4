package overlay

import (
	"io"
	"iter"
	"strings"

	"github.com/sbstore/sbstore/events"
	"github.com/sbstore/sbstore/internal/ir"
	"github.com/sbstore/sbstore/internal/ir/asm"
	"github.com/sbstore/sbstore/internal/ir/cfg"
	"github.com/sbstore/sbstore/internal/ir/constant"
	"github.com/sbstore/sbstore/internal/ir/opinfo"
	"github.com/sbstore/sbstore/internal/overlayaccess/hook"
)

// Context holds one module, with its types, constants, transactions and callbacks.
type Context struct {
	holder
	module    *ir.Module
	layouts   *opinfo.Table
	constants *constant.Table

	open      []*Tx // outermost first
	hooks     []*hook.Hooks
	callbacks callbacks
	graphs    map[*ir.Node]*cfg.Graph // by function
	useLists  []*useList              // the long ones that were last looped over
	// replaced says what took over all of a value's uses, for the event that erases it.
	replaced map[*ir.Node]*ir.Node

	holes []hole      // scratch for a replacement
	pair  [2]*ir.Node // scratch for a binary operator
	// operators holds the shapes of binary operators, which are known to be valid.
	operators  map[operator]*ir.Shape
	intrinsics map[string]string // by full name
	numbering  numbering
}

// Parse reads a module from its text. A syntax error gives the line and the column.
func Parse(text string) (*Context, error) { return Read("text", strings.NewReader(text)) }

// Read reads a module's text from r. Errors call it name.
func Read(name string, r io.Reader) (*Context, error) {
	m := ir.NewModule()
	if err := asm.ReadFrom(m, name, r); err != nil {
		return nil, err
	}
	return newContext(m), nil
}

// ReadFile reads a module from a .ll file.
func ReadFile(path string) (*Context, error) {
	m := ir.NewModule()
	if err := asm.ReadFile(m, path); err != nil {
		return nil, err
	}
	return newContext(m), nil
}

func newContext(m *ir.Module) *Context {
	c := &Context{module: m, layouts: opinfo.NewTable(m), operators: map[operator]*ir.Shape{}, intrinsics: map[string]string{}}
	c.constants = constant.NewTable(c.layouts.Table)
	c.holder, m.Overlay = hook.Hold(internals{c}), c
	return c
}

func contextOf(n *ir.Node) *Context { return n.Module().Overlay.(*Context) }

// String returns the module's text. Detached instructions are not part of it.
func (c *Context) String() string { return asm.Sprint(c.module) }

// WriteTo writes the module's text to w.
func (c *Context) WriteTo(w io.Writer) (int64, error) {
	counter := countingWriter{w: w}
	err := asm.NewPrinter(c.module).Module(&counter)
	return counter.count, err
}

type countingWriter struct {
	w     io.Writer
	count int64
}

func (c *countingWriter) Write(p []byte) (int, error) {
	n, err := c.w.Write(p)
	c.count += int64(n)
	return n, err
}

// SourceFileName returns the module's source_filename, or "".
func (c *Context) SourceFileName() string { return c.layouts.Header("source_filename") }

// DataLayout returns the module's data layout string, or "".
func (c *Context) DataLayout() string { return c.layouts.Header("target datalayout") }

// TargetTriple returns the module's target triple, or "".
func (c *Context) TargetTriple() string { return c.layouts.Header("target triple") }

// Value returns the value that has an ID now, or nil.
func (c *Context) Value(id events.ID) Value { return wrap(c.module.Lookup(id)) }

// Function returns the function with a name, which has no "@", or nil.
func (c *Context) Function(name string) *Function { return asFunction(c.named(events.Function, name)) }

// Variable returns the global variable with a name, of any linkage, or nil.
func (c *Context) Variable(name string) *Global { return asGlobal(c.named(events.Variable, name)) }

// ExternalVariable is [Context.Variable], but returns nil for one with local linkage.
func (c *Context) ExternalVariable(name string) *Global {
	if g := c.Variable(name); g != nil && !g.HasLocalLinkage() {
		return g
	}
	return nil
}

// Alias returns the alias with a name, or nil.
func (c *Context) Alias(name string) *Global { return asGlobal(c.named(events.Alias, name)) }

// IFunc returns the indirect function with a name, or nil.
func (c *Context) IFunc(name string) *Global { return asGlobal(c.named(events.IFunc, name)) }

func (c *Context) named(class events.Class, name string) *ir.Node {
	if n := c.module.Global(name); n != nil && n.Class() == class {
		return n
	}
	return nil
}

// Functions yields the definitions and declarations, in order.
func (c *Context) Functions() iter.Seq[*Function] {
	return members(c.module.Root(), asFunction, false, events.Function)
}

// Globals yields the variables, aliases and ifuncs, in order.
func (c *Context) Globals() iter.Seq[*Global] {
	return members(c.module.Root(), asGlobal, false, events.Variable, events.Alias, events.IFunc)
}
