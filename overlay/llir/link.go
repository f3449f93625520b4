// Package llir joins an overlay context to a module of github.com/llir/llvm, and
// keeps that module in step with every edit and every revert.
//
// llir/llvm stops at LLVM 14 and drops some of what it reads. Nothing is dropped
// here: a module or an edit that it cannot hold is refused with [ErrInexpressible].
package llir

import (
	"errors"

	llvm "github.com/llir/llvm/ir"

	"github.com/sbstore/sbstore/internal/overlayaccess"
	"github.com/sbstore/sbstore/overlay"
)

// Link is a context and the llir/llvm module that follows it. Edit through the
// context, and read either. A change made to the module directly is not seen.
//
// The module is up to date whenever a call of the overlay has returned. Its
// objects are changed in place, and a revert brings back the same pointers.
// Only an instruction that llir/llvm needs another struct for, such as a
// branch that gains a condition, gets a new one. As always in llir/llvm,
// printing panics while a block has no terminator.
type Link struct {
	context *overlay.Context
	mirror  *mirror
	detach  func()
}

// Attach returns a link from m to a new context that holds the IR that m
// prints. It renumbers m's unnamed values, now and after each edit.
func Attach(m *llvm.Module) (*Link, error) {
	if m == nil {
		return nil, errors.New("the llir/llvm module is nil")
	}
	ours, p, err := read(m)
	if err != nil {
		return nil, err
	}
	return link(overlayaccess.Wrap(ours), m, p), nil
}

// Follow returns a link from c to a new llir/llvm module, as for a session that
// was resumed. No transaction may be open.
func Follow(c *overlay.Context) (*Link, error) {
	if c != nil && c.Depth() > 0 {
		return nil, errors.New("a transaction is open; accept or revert it first")
	}
	m, p, err := exportContext(c)
	if err != nil {
		return nil, err
	}
	return link(c, m, p), nil
}

// Export returns c as it is now, as a new llir/llvm module that later edits
// leave alone. For a checkpoint of a history, get c from replay.At.
func Export(c *overlay.Context) (*llvm.Module, error) {
	m, _, err := exportContext(c)
	if err != nil {
		return nil, err
	}
	return m, nil
}

func exportContext(c *overlay.Context) (*llvm.Module, pairs, error) {
	switch {
	case c == nil:
		return nil, pairs{}, errors.New("the context is nil")
	case overlayaccess.Module(c).Partial:
		return nil, pairs{}, errors.New("the context holds one function only; get the whole module from replay.At")
	}
	return export(overlayaccess.Layouts(c))
}

func link(c *overlay.Context, theirs *llvm.Module, p pairs) *Link {
	m := &mirror{pairs: p, ours: overlayaccess.Module(c), layouts: overlayaccess.Layouts(c), theirs: theirs}
	m.layouts.UseTypedPointers() // llir/llvm has no other kind
	return &Link{c, m, overlayaccess.Attach(c, overlayaccess.Hooks{Observer: m, Edited: m.sync, Settled: m.settle})}
}

// Context returns the context.
func (l *Link) Context() *overlay.Context { return l.context }

// Module returns the llir/llvm module.
func (l *Link) Module() *llvm.Module { return l.mirror.theirs }

// Detach leaves the module as it is now, even if an open transaction is
// reverted later. The context then takes any edit, and no value has a counterpart.
func (l *Link) Detach() {
	l.detach()
	l.mirror = &mirror{theirs: l.mirror.theirs}
}
