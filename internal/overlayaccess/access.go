// Package overlayaccess lets the project's other packages see through the handles of
// package overlay, and follow or refuse its edits.
package overlayaccess

import (
	"reflect"

	"github.com/sbstore/sbstore/internal/ir"
	"github.com/sbstore/sbstore/internal/ir/opinfo"
	"github.com/sbstore/sbstore/internal/overlayaccess/hook"
	"github.com/sbstore/sbstore/overlay"
)

type (
	// Hooks follow the edits of a context; see [hook.Hooks].
	Hooks = hook.Hooks
	// Transaction describes one that is ending; see [hook.Transaction].
	Transaction = hook.Transaction
)

// Wrap returns the one context of m. The context takes over m's Observer; use
// [Attach] instead. M's type definitions and data layout must not change afterwards.
func Wrap(m *ir.Module) *overlay.Context { return hook.ContextOf(m).(*overlay.Context) }

// Module returns the module that c edits.
func Module(c *overlay.Context) *ir.Module { return hook.Inside(c).Module() }

// Value returns the handle of a live node, or nil if it is a constant or not a value.
func Value(n *ir.Node) overlay.Value {
	if n == nil {
		return nil
	}
	return Wrap(n.Module()).Value(n.ID())
}

// Node returns the node behind a handle, or nil for a nil one. A handle is a pointer to its node, under another type.
func Node(v overlay.Value) *ir.Node {
	if v == nil {
		return nil
	}
	return (*ir.Node)(reflect.ValueOf(v).UnsafePointer())
}

// Attach adds hooks to c, to run after those that it has. No transaction may be open.
func Attach(c *overlay.Context, hooks Hooks) (detach func()) {
	return hook.Inside(c).Attach(&hooks)
}

// Layouts returns the table that knows the types and the operands of c's values.
func Layouts(c *overlay.Context) *opinfo.Table { return hook.Inside(c).Layouts() }
