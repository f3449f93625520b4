package opinfo

import "strings"

// Form groups the opcodes that have the same operands and type rules.
type Form uint8

// Unknown is the form of an opcode from a later LLVM, and of all that is not an instruction.
const (
	Unknown Form = iota
	Unary
	Binary
	Cast
	Compare
	Select
	Freeze
	VAArg
	Load
	Store
	Alloca
	GEP
	Fence
	AtomicRMW
	CmpXchg
	ExtractElement
	InsertElement
	ShuffleVector
	ExtractValue
	InsertValue
	Phi
	Br
	Switch
	IndirectBr
	Ret
	Resume
	Unreachable
	Call
	LandingPad
	FuncletPad
	CatchSwitch
	PadReturn
)

// Trait is a property of an opcode.
type Trait uint16

// Floating marks arithmetic on floats. The rest are named as in LLVM.
const (
	Terminator Trait = 1 << iota
	Floating
	Shift
	DivRem
	Associative
	Commutative
	Idempotent
	Nilpotent
	EHPad
)

// Op describes an opcode.
type Op struct {
	Name   string
	Form   Form
	traits Trait
	flags  Flags
}

// Is reports whether the opcode has a trait.
func (o *Op) Is(trait Trait) bool { return o.traits&trait != 0 }

var unknownOp = &Op{}

var ops = func() map[string]*Op {
	const logic = Associative | Commutative
	table := map[string]*Op{}
	for names, op := range map[string]Op{
		"fneg":           {Form: Unary, traits: Floating, flags: Fast},
		"add mul":        {Form: Binary, traits: logic, flags: NUW | NSW},
		"sub":            {Form: Binary, flags: NUW | NSW},
		"udiv sdiv":      {Form: Binary, traits: DivRem, flags: Exact},
		"urem srem":      {Form: Binary, traits: DivRem},
		"shl":            {Form: Binary, traits: Shift, flags: NUW | NSW},
		"lshr ashr":      {Form: Binary, traits: Shift, flags: Exact},
		"and":            {Form: Binary, traits: logic | Idempotent},
		"or":             {Form: Binary, traits: logic | Idempotent, flags: Disjoint},
		"xor":            {Form: Binary, traits: logic | Nilpotent},
		"fadd fmul":      {Form: Binary, traits: Floating | Commutative, flags: Fast},
		"fsub fdiv frem": {Form: Binary, traits: Floating, flags: Fast},
		"trunc":          {Form: Cast, flags: NUW | NSW},
		"zext uitofp":    {Form: Cast, flags: NonNeg},
		"fptrunc fpext":  {Form: Cast, flags: Fast},

		"sext fptoui fptosi sitofp ptrtoint ptrtoaddr inttoptr bitcast addrspacecast": {Form: Cast},

		"icmp":                {Form: Compare, flags: SameSign},
		"fcmp":                {Form: Compare, traits: Floating, flags: Fast},
		"select":              {Form: Select},
		"freeze":              {Form: Freeze},
		"va_arg":              {Form: VAArg},
		"load":                {Form: Load, flags: Atomic | Volatile},
		"store":               {Form: Store, flags: Atomic | Volatile},
		"alloca":              {Form: Alloca, flags: InAlloca | SwiftError},
		"getelementptr":       {Form: GEP, flags: InBounds | NUSW | NUW},
		"fence":               {Form: Fence},
		"atomicrmw":           {Form: AtomicRMW, flags: Volatile},
		"cmpxchg":             {Form: CmpXchg, flags: Weak | Volatile},
		"extractelement":      {Form: ExtractElement},
		"insertelement":       {Form: InsertElement},
		"shufflevector":       {Form: ShuffleVector},
		"extractvalue":        {Form: ExtractValue},
		"insertvalue":         {Form: InsertValue},
		"phi":                 {Form: Phi},
		"br":                  {Form: Br, traits: Terminator},
		"switch":              {Form: Switch, traits: Terminator},
		"indirectbr":          {Form: IndirectBr, traits: Terminator},
		"ret":                 {Form: Ret, traits: Terminator},
		"resume":              {Form: Resume, traits: Terminator},
		"unreachable":         {Form: Unreachable, traits: Terminator},
		"call":                {Form: Call},
		"invoke callbr":       {Form: Call, traits: Terminator},
		"landingpad":          {Form: LandingPad, traits: EHPad},
		"catchpad cleanuppad": {Form: FuncletPad, traits: EHPad},
		"catchswitch":         {Form: CatchSwitch, traits: Terminator | EHPad},
		"catchret cleanupret": {Form: PadReturn, traits: Terminator},
	} {
		for name := range strings.FieldsSeq(names) {
			table[name] = &Op{name, op.Form, op.traits, op.flags}
		}
	}
	return table
}()

// Lookup returns an opcode's description. That of an unknown one is empty.
func Lookup(name string) *Op {
	if op, ok := ops[name]; ok {
		return op
	}
	return unknownOp
}
