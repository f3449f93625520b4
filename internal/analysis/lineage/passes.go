package lineage

import (
	"slices"
	"strings"

	"github.com/sbstore/sbstore/store"
)

// rewriters are the passes known to make no copy of an instruction that stays.
// In their steps, a new instruction that looks like an old one is a coincidence.
var rewriters = []string{
	"ADCEPass", "AggressiveInstCombinePass", "ArgumentPromotionPass", "BDCEPass", "ConstraintEliminationPass", "CorrelatedValuePropagationPass",
	"DSEPass", "DeadArgumentEliminationPass", "DivRemPairsPass", "EarlyCSEPass", "Float2IntPass", "GlobalOptPass",
	"IndVarSimplifyPass", "InstCombinePass", "LICMPass",
	"InstSimplifyPass", "LCSSAPass", "LoopDeletionPass", "LoopIdiomRecognizePass", "LoopSimplifyPass", "LowerExpectIntrinsicPass",
	"MemCpyOptPass", "PromotePass", "ReassociatePass", "SCCPPass", "SROAPass", "TailCallElimPass", "VectorCombinePass",
}

// IsInliner reports whether a step is one of the inliner.
func IsInliner(step *store.Step) bool { return strings.Contains(strings.ToLower(step.Pass), "inlin") }

// CopiesWithin reports whether a step may copy instructions that stay in the same function.
func CopiesWithin(step *store.Step) bool {
	return !IsInliner(step) && !slices.Contains(rewriters, step.Pass)
}

// CopiesAcross reports whether a step may copy a function's body into a caller.
// Any step may that is not named as LLVM's passes are, such as an imported file.
func CopiesAcross(step *store.Step) bool {
	return IsInliner(step) || !strings.HasSuffix(step.Pass, "Pass")
}
