package asm

import "strings"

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

type opcode struct {
	form form
	// operands is the fewest that the instruction can have.
	operands   int
	void       bool
	terminator bool
}

// opcodes needs a new row only for syntax that spans lines, or for a result
// that hand-written text may leave unnamed. Other new opcodes pass through.
var opcodes = func() map[string]opcode {
	table := map[string]opcode{}
	for names, op := range map[string]opcode{
		"add sub mul udiv sdiv urem srem shl lshr ashr and or xor fadd fsub fmul fdiv frem icmp fcmp":                 {form: formPair},
		"trunc zext sext fptrunc fpext fptoui fptosi uitofp sitofp ptrtoint ptrtoaddr inttoptr bitcast addrspacecast": {form: formCast},
		"fneg freeze extractvalue":                   {form: formValues, operands: 1},
		"extractelement insertvalue atomicrmw":       {form: formValues, operands: 2},
		"select insertelement shufflevector cmpxchg": {form: formValues, operands: 3},
		"store":                     {form: formValues, operands: 2, void: true},
		"br resume":                 {form: formValues, operands: 1, void: true, terminator: true},
		"load getelementptr":        {form: formTypeFirst, operands: 1},
		"alloca":                    {form: formTypeFirst},
		"va_arg":                    {form: formVAArg},
		"fence":                     {form: formBare, void: true},
		"unreachable":               {form: formBare, void: true, terminator: true},
		"ret":                       {form: formReturn, void: true, terminator: true},
		"phi":                       {form: formPhi},
		"switch":                    {form: formSwitch, void: true, terminator: true},
		"indirectbr":                {form: formIndirectBranch, void: true, terminator: true},
		"call tail musttail notail": {form: formCall},
		"invoke callbr":             {form: formCall, terminator: true},
		"landingpad":                {form: formLandingPad},
		"catchpad cleanuppad":       {form: formPad},
		"catchswitch":               {form: formCatchSwitch, terminator: true},
		"catchret cleanupret":       {form: formPadReturn, void: true, terminator: true},
	} {
		for name := range strings.FieldsSeq(names) {
			table[name] = op
		}
	}
	return table
}()

// IsTerminator reports whether an opcode is one of those known to end a block.
func IsTerminator(opcode string) bool { return opcodes[opcode].terminator }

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
	return isLiteralWord(word) || opcodes[word].form != formUnknown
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
