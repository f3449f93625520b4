package overlay

import (
	"errors"
	"fmt"

	"github.com/sbstore/sbstore/events"
	"github.com/sbstore/sbstore/internal/ir"
)

// The errors for misuse. Match them with [errors.Is].
var (
	// ErrInUse is for erasing a value that still has uses.
	ErrInUse = errors.New("value is in use")
	// ErrType is for a value or a type that does not fit where it is put.
	ErrType = errors.New("type mismatch")
	// ErrForeign is for a value or a type of another context, or a value of another function.
	ErrForeign = errors.New("value belongs elsewhere")
	// ErrStale is for a value that was erased, or whose creation was reverted.
	ErrStale = errors.New("stale handle")
	// ErrArgument is for a nil value, an index out of range, or a setting that LLVM does not allow.
	ErrArgument = errors.New("invalid argument")
	// ErrUnsupported is for an edit that this kind of value does not have, such as the predicate of a load.
	ErrUnsupported = errors.New("edit does not apply")
	// ErrTxDone is for a transaction that was already accepted or reverted.
	ErrTxDone = errors.New("transaction has ended")
	// ErrInCallback is for an edit, or a step of a transaction, made from a callback.
	ErrInCallback = errors.New("a callback may not edit; note the change and make it afterwards")
	// ErrInvalidIR is what Verify reports.
	ErrInvalidIR = errors.New("invalid IR")
)

var (
	errNilFunc = fmt.Errorf("%w: the function to call is nil", ErrArgument)
	errPartial = fmt.Errorf("%w: the context holds one function only", ErrUnsupported)
)

// misuse formats an error of a kind. It describes each node among args.
func misuse(kind error, format string, args ...any) error {
	described := convert(args, func(arg any) any {
		if n, ok := arg.(*ir.Node); ok {
			return describe(n)
		}
		return arg
	})
	return fmt.Errorf("%w: %s", kind, fmt.Sprintf(format, described...))
}

// describe names an unnamed value by ID, since its number would cost a walk of its function.
func describe(n *ir.Node) string {
	switch {
	case n.Class() == events.Constant:
		return fmt.Sprintf("%.60s", (*value)(handle(n)).String())
	case n.Name() != "":
		return (*value)(handle(n)).Ident()
	case n.Class() == events.Instruction:
		return n.Shape().Opcode() + " " + n.ID().String()
	}
	return n.Class().String() + " " + n.ID().String()
}

func outOfRange(what string, index int, n *ir.Node) error {
	return misuse(ErrArgument, "%s has no %s %d", n, what, index)
}

func firstError(errs ...error) error {
	for _, err := range errs {
		if err != nil {
			return err
		}
	}
	return nil
}
