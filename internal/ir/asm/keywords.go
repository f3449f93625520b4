package asm

import (
	"strings"

	"github.com/sbstore/sbstore/internal/ir/opcodes"
)

// form is the syntax that follows an opcode and its flags.
type form uint8

const (
	formUnknown   form = iota
	formBare           // nothing
	formPair           // T a, b
	formValues         // T a, T b, ...
	formTypeFirst      // T, T a, ...
	formCast           // T a to T
	formVAArg
	formReturn
	formPhi
	formSwitch
	formIndirectBranch
	formCall
	formLandingPad
	formPad
	formCatchSwitch
	formPadReturn
)

// syntax says how the opcodes of one form are written.
type syntax struct {
	form form
	// operands is the fewest that the instruction can have.
	operands int
	void     bool
}

var syntaxes = [...]syntax{
	opcodes.Unary:          {form: formValues, operands: 1},
	opcodes.Binary:         {form: formPair},
	opcodes.Cast:           {form: formCast},
	opcodes.Compare:        {form: formPair},
	opcodes.Select:         {form: formValues, operands: 3},
	opcodes.Freeze:         {form: formValues, operands: 1},
	opcodes.VAArg:          {form: formVAArg},
	opcodes.Load:           {form: formTypeFirst, operands: 1},
	opcodes.Store:          {form: formValues, operands: 2, void: true},
	opcodes.Alloca:         {form: formTypeFirst},
	opcodes.GEP:            {form: formTypeFirst, operands: 1},
	opcodes.Fence:          {form: formBare, void: true},
	opcodes.AtomicRMW:      {form: formValues, operands: 2},
	opcodes.CmpXchg:        {form: formValues, operands: 3},
	opcodes.ExtractElement: {form: formValues, operands: 2},
	opcodes.InsertElement:  {form: formValues, operands: 3},
	opcodes.ShuffleVector:  {form: formValues, operands: 3},
	opcodes.ExtractValue:   {form: formValues, operands: 1},
	opcodes.InsertValue:    {form: formValues, operands: 2},
	opcodes.Phi:            {form: formPhi},
	opcodes.Br:             {form: formValues, operands: 1, void: true},
	opcodes.Switch:         {form: formSwitch, void: true},
	opcodes.IndirectBr:     {form: formIndirectBranch, void: true},
	opcodes.Ret:            {form: formReturn, void: true},
	opcodes.Resume:         {form: formValues, operands: 1, void: true},
	opcodes.Unreachable:    {form: formBare, void: true},
	opcodes.Call:           {form: formCall},
	opcodes.LandingPad:     {form: formLandingPad},
	opcodes.FuncletPad:     {form: formPad},
	opcodes.CatchSwitch:    {form: formCatchSwitch},
	opcodes.PadReturn:      {form: formPadReturn, void: true},
}

// opcodeAt returns the opcode of an instruction that starts with word.
func opcodeAt(word string) *opcodes.Op {
	if word == "tail" || word == "musttail" || word == "notail" {
		word = "call"
	}
	return opcodes.Lookup(word)
}

func startsInstruction(word string) bool { return opcodeAt(word) != opcodes.None }

// IsTerminator reports whether an opcode is one of those known to end a block.
func IsTerminator(opcode string) bool { return opcodes.Lookup(opcode).Is(opcodes.Terminator) }

// IsTypeWord reports whether a type can start with word.
func IsTypeWord(word string) bool {
	if len(word) > 1 && (word[0] == 'i' || word[0] == 'b') && skip(word, 1, isDigit) == len(word) {
		return true
	}
	switch word {
	case "ptr", "void", "label", "float", "double", "metadata", "token", "half", "bfloat",
		"fp128", "x86_fp80", "ppc_fp128", "x86_mmx", "x86_amx", "target":
		return true
	}
	return false
}

func isLiteralWord(word string) bool {
	switch word {
	case "null", "true", "false", "undef", "poison", "zeroinitializer", "none":
		return true
	}
	return false
}

// startsConstant tells a constant from an attribute, where either may come.
func startsConstant(word string) bool {
	switch word {
	case "noundef", "nonnull", "align": // the usual answers, without a look-up
		return false
	case "c", "asm", "splat", "blockaddress", "dso_local_equivalent", "no_cfi", "ptrauth":
		return true
	}
	return isLiteralWord(word) || startsInstruction(word)
}

func startsTopLevel(word string) bool {
	switch word {
	case "define", "declare", "attributes", "target", "module", "source_filename", "uselistorder", "uselistorder_bb":
		return true
	}
	return false
}

// wrappable holds the words that may start a line and still belong to the line
// before. On the same line any word may, so new attributes need no entry.
var wrappable = func() map[string]bool {
	set := map[string]bool{}
	for word := range strings.FieldsSeq(`
		syncscope unordered monotonic acquire release acq_rel seq_cst
		unnamed_addr local_unnamed_addr addrspace section partition comdat align gc prefix prologue personality
		alignstack allockind allocsize alwaysinline argmemonly builtin cold convergent coro_elide_safe
		coro_only_destroy_when_complete disable_sanitizer_instrumentation fn_ret_thunk_extern hot
		hybrid_patchable inaccessiblemem_or_argmemonly inaccessiblememonly inlinehint jumptable memory minsize
		mustprogress naked nobuiltin nocallback nocf_check nocreateundeforpoison nodivergencesource noduplicate
		nofree noimplicitfloat noinline nomerge nonlazybind noprofile norecurse noredzone noreturn
		nosanitize_bounds nosanitize_coverage nosync nounwind null_pointer_is_valid optdebug optforfuzzing
		optnone optsize preallocated presplitcoroutine readnone readonly returns_twice safestack
		sanitize_address sanitize_alloc_token sanitize_hwaddress sanitize_memory sanitize_memtag
		sanitize_numerical_stability sanitize_realtime sanitize_realtime_blocking sanitize_thread sanitize_type
		shadowcallstack skipprofile speculatable speculative_load_hardening ssp sspreq sspstrong strictfp
		uwtable vscale_range willreturn writeonly`) {
		set[word] = true
	}
	return set
}()
