// Package opcodes is the one table of LLVM's opcodes: for each, the form of its
// operands, its traits, and the flags that it takes. A new opcode needs a row
// only if its syntax spans lines, or to be typed and checked; without one it passes through as text.
package opcodes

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
	Name string
	Form Form
	// Flags are those that it takes whatever its type.
	Flags  Flags
	traits Trait
}

// Is reports whether the opcode has a trait.
func (o *Op) Is(trait Trait) bool { return o.traits&trait != 0 }

// None describes an unknown opcode, and all that is not an instruction.
var None = &Op{}

var ops = func() map[string]*Op {
	const logic = Associative | Commutative
	table := map[string]*Op{}
	for names, op := range map[string]Op{
		"fneg":           {Form: Unary, traits: Floating, Flags: Fast},
		"add mul":        {Form: Binary, traits: logic, Flags: NUW | NSW},
		"sub":            {Form: Binary, Flags: NUW | NSW},
		"udiv sdiv":      {Form: Binary, traits: DivRem, Flags: Exact},
		"urem srem":      {Form: Binary, traits: DivRem},
		"shl":            {Form: Binary, traits: Shift, Flags: NUW | NSW},
		"lshr ashr":      {Form: Binary, traits: Shift, Flags: Exact},
		"and":            {Form: Binary, traits: logic | Idempotent},
		"or":             {Form: Binary, traits: logic | Idempotent, Flags: Disjoint},
		"xor":            {Form: Binary, traits: logic | Nilpotent},
		"fadd fmul":      {Form: Binary, traits: Floating | Commutative, Flags: Fast},
		"fsub fdiv frem": {Form: Binary, traits: Floating, Flags: Fast},
		"trunc":          {Form: Cast, Flags: NUW | NSW},
		"zext uitofp":    {Form: Cast, Flags: NonNeg},
		"fptrunc fpext":  {Form: Cast, Flags: Fast},

		"sext fptoui fptosi sitofp ptrtoint ptrtoaddr inttoptr bitcast addrspacecast": {Form: Cast},

		"icmp":                {Form: Compare, Flags: SameSign},
		"fcmp":                {Form: Compare, traits: Floating, Flags: Fast},
		"select":              {Form: Select},
		"freeze":              {Form: Freeze},
		"va_arg":              {Form: VAArg},
		"load":                {Form: Load, Flags: Atomic | Volatile},
		"store":               {Form: Store, Flags: Atomic | Volatile},
		"alloca":              {Form: Alloca, Flags: InAlloca | SwiftError},
		"getelementptr":       {Form: GEP, Flags: InBounds | NUSW | NUW},
		"fence":               {Form: Fence},
		"atomicrmw":           {Form: AtomicRMW, Flags: Volatile},
		"cmpxchg":             {Form: CmpXchg, Flags: Weak | Volatile},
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
			table[name] = &Op{name, op.Form, op.Flags, op.traits}
		}
	}
	return table
}()

// Lookup returns an opcode's description. That of an unknown one is empty.
func Lookup(name string) *Op {
	if op, ok := ops[name]; ok {
		return op
	}
	return None
}
