package passes

import "strings"

// Respell corrects a pipeline that LLVM printed. It gives a class the first of its
// names, which since LLVM 19 is not the usual one for profile instrumentation.
func Respell(pipeline string) string {
	return strings.ReplaceAll(pipeline, "ctx-instr-gen", "pgo-instr-gen")
}

// Wrap puts a pass in the adaptors that a module's pipeline needs for it.
func Wrap(pass string, on Unit) string {
	switch on {
	case CallGraph:
		return "cgscc(" + pass + ")"
	case Function:
		return "function(" + pass + ")"
	case Loop:
		return "function(loop-mssa(" + pass + "))"
	default:
		return pass
	}
}

// Form is one way to have opt run a pass.
type Form struct {
	// Pass, unless empty, is its name and parameters. Options are for opt.
	Pass    string
	Options []string
}

// Unprinted is what a tool may give a pass that the pass does not print in a pipeline.
type Unprinted struct {
	// Forms are the settings that opt can be given too.
	Forms []Form
	// Lacking, unless empty, is something that opt cannot be given.
	Lacking string
}

const (
	linkSummary      = "the linker's summary of the whole program"
	defaultTarget    = "the front end's target for the functions that it makes"
	sanitizerOptions = "the front end's options, target and name for the module"
)

var unprinted = map[string]Unprinted{
	"InlinerPass": {Forms: []Form{
		{Options: []string{"-inlinedefault-threshold=250", "-locally-hot-callsite-threshold=525"}}, // -O3
		{Options: []string{"-inline-threshold=75", "-inlinehint-threshold=325"}},                   // ahead of instrumentation
	}},
	"CoroSplitPass":               {Forms: []Form{{Pass: "coro-split<reuse-storage>"}}},
	"MemorySanitizerPass":         {Lacking: defaultTarget},
	"ModuleThreadSanitizerPass":   {Lacking: defaultTarget},
	"IPSCCPPass":                  {Forms: []Form{{Pass: "ipsccp<no-func-spec>"}}},
	"RelLookupTableConverterPass": {Forms: []Form{{Options: []string{"-relocation-model=pic"}}}},
	"LowerTypeTestsPass": {Lacking: linkSummary, Forms: []Form{
		{Options: []string{"-lowertypetests-drop-type-tests=assume"}}, {Options: []string{"-lowertypetests-drop-type-tests"}},
		{Options: []string{"-lowertypetests-summary-action=export"}},
	}},
	"WholeProgramDevirtPass":     {Lacking: linkSummary, Forms: []Form{{Options: []string{"-whole-program-visibility"}}}},
	"PGOIndirectCallPromotion":   {Forms: []Form{{Options: []string{"-icp-lto"}}, {Options: []string{"-icp-samplepgo"}}, {Options: []string{"-icp-lto", "-icp-samplepgo"}}}},
	"PGOInstrumentationGen":      {Forms: []Form{{Pass: "ctx-instr-gen"}}, Lacking: "whether to instrument by calling context"},
	"InstrProfilingLoweringPass": {Forms: []Form{{Options: []string{"-do-counter-promotion"}}}, Lacking: "the name of the profile to write"},
	"InstrProfiling":             {Forms: []Form{{Options: []string{"-do-counter-promotion"}}}, Lacking: "the name of the profile to write"},
	"GCOVProfilerPass":           {Lacking: "the coverage options from the front end"},
	"AddressSanitizerPass":       {Forms: []Form{{Options: []string{"-asan-use-after-scope"}}}, Lacking: sanitizerOptions},
	"ModuleAddressSanitizerPass": {Forms: []Form{{Options: []string{"-asan-use-after-scope"}}}, Lacking: sanitizerOptions},
	"HWAddressSanitizerPass":     {Lacking: sanitizerOptions},
	"DataFlowSanitizerPass":      {Lacking: sanitizerOptions},
	"BoundsCheckingPass":         {Lacking: sanitizerOptions},
	"SanitizerCoveragePass":      {Lacking: sanitizerOptions},
}

// UnprintedOf returns what a pipeline does not say of the pass with a class name.
func UnprintedOf(class string) Unprinted { return unprinted[class] }
