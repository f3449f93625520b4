package lineage

import (
	"strings"

	"github.com/sbstore/sbstore/internal/llvm/passes"
	"github.com/sbstore/sbstore/store"
)

// IsInliner reports whether a step's pass copies the bodies of functions into their callers.
func IsInliner(step *store.Step) bool { return passes.Lookup(step.Pass).Has(passes.Inlines) }

// CopiesWithin reports whether a step may copy instructions that stay in the same function.
func CopiesWithin(step *store.Step) bool {
	return !passes.Lookup(step.Pass).Has(passes.Inlines | passes.NeverCopies)
}

// CopiesAcross reports whether a step may copy a function's body into a caller.
// Any step may that is not one of LLVM's passes, such as an imported file.
func CopiesAcross(step *store.Step) bool {
	return IsInliner(step) || !strings.HasSuffix(step.Pass, "Pass") && step.Stage != store.Codegen
}
