package llir

import (
	"reflect"

	llvm "github.com/llir/llvm/ir"
	"github.com/llir/llvm/ir/constant"
	"github.com/llir/llvm/ir/value"

	"github.com/sbstore/sbstore/events"
	"github.com/sbstore/sbstore/internal/ir"
	"github.com/sbstore/sbstore/internal/overlayaccess"
	"github.com/sbstore/sbstore/overlay"
)

// OverlayValue returns the counterpart of a global, function, parameter, block,
// instruction, constant or call argument. It is nil for one that is erased or
// of another module.
func (l *Link) OverlayValue(x value.Value) (v overlay.Value) {
	switch x := x.(type) {
	case *llvm.Arg:
		return l.OverlayValue(x.Value)
	case *llvm.Global, *llvm.Func, *llvm.Alias, *llvm.IFunc:
	case constant.Constant:
		if l.mirror.ours != nil {
			_ = guarded(func() (err error) { // it has no counterpart if it cannot be read
				v, err = l.context.ParseValue(x.String())
				return err
			})
		}
		return v
	}
	return l.mirror.valueOf(x)
}

// OverlayInstruction returns the counterpart of an [llvm.Instruction] or an
// [llvm.Terminator], or nil. Some of those, such as a store, are not a [value.Value].
func (l *Link) OverlayInstruction(x value.User) *overlay.Instruction {
	instruction, _ := l.mirror.valueOf(x).(*overlay.Instruction)
	return instruction
}

func (m *mirror) valueOf(x object) overlay.Value {
	if early, ok := x.(interface{ unwrap() llvm.Terminator }); ok {
		x = early.unwrap()
	}
	if reflect.ValueOf(x).Kind() != reflect.Pointer {
		return nil
	}
	if n := m.nodes[x]; n != nil && n.Live() {
		return overlayaccess.Value(n)
	}
	return nil
}

// LLIRValue is the inverse of [Link.OverlayValue]. For a constant it returns a
// new object each time, or nil if llir/llvm cannot express it.
func (l *Link) LLIRValue(v overlay.Value) value.Value {
	x, _ := l.mirror.objectOf(overlayaccess.Node(v)).(value.Value)
	return x
}

// LLIRInstruction is the inverse of [Link.OverlayInstruction].
func (l *Link) LLIRInstruction(i *overlay.Instruction) value.User {
	x, _ := l.mirror.objectOf(overlayaccess.Node(i)).(value.User)
	return x
}

func (m *mirror) objectOf(n *ir.Node) (x object) {
	switch {
	case n == nil || n.Erased() || n.Module() != m.ours:
		return nil
	case n.Class() != events.Constant:
		return m.objects[n]
	}
	f := newFragment(m, n)
	_ = guarded(func() error { // it has no counterpart if it cannot be read
		tiny, ret, err := f.read()
		if err == nil {
			f.standIns(tiny).apply(ret)
			x = ret.(*llvm.TermRet).X
		}
		return err
	})
	return x
}
