package demangle

import (
	"strings"
	"unicode"
)

// pipelineNames holds the passes whose name in a pipeline is more than their class name folded.
var pipelineNames = map[string]string{
	"AlwaysInlinerPass":                 "always-inline",
	"ArgumentPromotionPass":             "argpromotion",
	"ConstantHoistingPass":              "consthoist",
	"ConstantMergePass":                 "constmerge",
	"CorrelatedValuePropagationPass":    "correlated-propagation",
	"DeadArgumentEliminationPass":       "deadargelim",
	"EliminateAvailableExternallyPass":  "elim-avail-extern",
	"EntryExitInstrumenterPass":         "ee-instrument",
	"ForceFunctionAttrsPass":            "forceattrs",
	"IndVarSimplifyPass":                "indvars",
	"InferFunctionAttrsPass":            "inferattrs",
	"InjectTLIMappings":                 "inject-tli-mappings",
	"InlinerPass":                       "inline",
	"LoopFullUnrollPass":                "loop-unroll-full",
	"LoopIdiomRecognizePass":            "loop-idiom",
	"LoopLoadEliminationPass":           "loop-load-elim",
	"LoopStrengthReducePass":            "loop-reduce",
	"LowerExpectIntrinsicPass":          "lower-expect",
	"MergeFunctionsPass":                "mergefunc",
	"MergedLoadStoreMotionPass":         "mldst-motion",
	"PostOrderFunctionAttrsPass":        "function-attrs",
	"PromotePass":                       "mem2reg",
	"ReversePostOrderFunctionAttrsPass": "rpo-function-attrs",
	"SinkingPass":                       "sink",
	"WarnMissedTransformationsPass":     "transform-warning",
}

// PassMatches reports whether query names the pass with a class name: as
// InstCombinePass, InstCombine or instcombine.
func PassMatches(query, class string) bool {
	if query == class {
		return true
	}
	folded := foldPass(query)
	return folded != "" && (folded == foldPass(class) || folded == foldPass(pipelineNames[class]))
}

// MatchPass returns the first known class name that query matches. The error is a [*NotFound].
func MatchPass(query string, known []string) (string, error) {
	for _, class := range known {
		if PassMatches(query, class) {
			return class, nil
		}
	}
	return "", &NotFound{What: "pass", Query: query, Candidates: nearestBy(query, known, foldPass)}
}

// foldPass drops parameters, case, punctuation and the word "pass" at the end.
func foldPass(name string) string {
	name, _, _ = strings.Cut(name, "<")
	folded := strings.Map(func(r rune) rune {
		if unicode.IsLetter(r) || unicode.IsDigit(r) {
			return unicode.ToLower(r)
		}
		return -1
	}, name)
	if folded == "pass" {
		return folded
	}
	return strings.TrimSuffix(folded, "pass")
}

// PipelinePass returns the name of the one pass in a pipeline, without its
// adaptors and parameters: licm for function(loop-mssa(licm<allowspeculation>)).
func PipelinePass(pipeline string) string {
	name := pipeline[strings.LastIndexByte(pipeline, '(')+1:]
	if end := strings.IndexAny(name, "<)"); end >= 0 {
		return name[:end]
	}
	return name
}
