package normal

import (
	"strconv"
	"strings"

	"github.com/sbstore/sbstore/events"
	"github.com/sbstore/sbstore/internal/ir"
	"github.com/sbstore/sbstore/internal/ir/asm"
	"github.com/sbstore/sbstore/internal/ir/constant"
	"github.com/sbstore/sbstore/internal/ir/match"
	"github.com/sbstore/sbstore/internal/ir/opcodes"
	"github.com/sbstore/sbstore/internal/ir/opinfo"
	"github.com/sbstore/sbstore/internal/ir/types"
)

// shape is what an instruction's shape says, less its spelling.
type shape struct {
	*opinfo.Layout
	kind        kind
	typ         match.Hash // of the result
	label, cost match.Hash
	predicate   predicate
	// isAlias is set if the result is the first operand under another name.
	isAlias      bool
	takesPointer bool
	// machineOperands counts those of a machine instruction that come before its debug info.
	machineOperands int
}

// sameCost names, for an opcode, another that passes put in its place when they know more of its operands.
var sameCost = map[string]string{
	"zext": "sext", "uitofp": "sitofp", "lshr": "ashr", "or": "add", "sub": "add", "xor": "add", "udiv": "sdiv", "urem": "srem",
	"umin": "smin", "umax": "smax",
}

func costOf(operation string, typ match.Hash) match.Hash {
	if other, ok := sameCost[operation]; ok {
		operation = other
	}
	return match.HashOf(operation).With(typ)
}

func (r *Reader) shapeOf(n *ir.Node) *shape {
	serial := n.Shape().Serial()
	if serial >= len(r.shapes) {
		r.shapes = append(r.shapes, make([]*shape, serial+1-len(r.shapes))...)
	}
	if r.shapes[serial] == nil {
		r.shapes[serial] = r.readShape(n)
	}
	return r.shapes[serial]
}

func (r *Reader) readShape(n *ir.Node) *shape {
	if n.IsMachine() {
		return machineShape(n)
	}
	l := r.layouts.Of(n)
	s := &shape{Layout: l, kind: kindOf(l), typ: r.typeHash(l.Result)}
	if r.layouts.IsTerminator(n) {
		s.kind = terminator
	}
	opcode, first := n.Shape().Opcode(), l.TypeAt(0)
	s.cost = costOf(opcode, s.typ)
	s.label = match.HashOf(opcode).With(s.typ)
	switch l.Op.Form {
	case opcodes.Unknown:
		s.label = match.HashOf(n.Shape().Text())
	case opcodes.Freeze:
		s.isAlias = true
	case opcodes.Cast:
		s.isAlias = opcode == "bitcast" && r.typeHash(first) == s.typ
		s.label = s.label.With(r.typeHash(first))
	case opcodes.Compare:
		s.predicate = predicates[opcode+" "+l.Field(opinfo.Operator)]
		s.label = comparisonLabel(opcode, s.predicate.name, r.typeHash(first))
		if s.predicate.name == "" {
			s.label = s.label.With(match.HashOf(l.Field(opinfo.Operator)))
		}
	case opcodes.Alloca:
		size, _ := l.Type.AllocSize()
		s.label = s.label.With(match.Hash(size))
	case opcodes.GEP:
		s.label = match.HashOf(opcode).With(r.typeHash(l.Type))
	case opcodes.Call:
		for i := range l.Arguments {
			s.takesPointer = s.takesPointer || l.Operand(i).Type.Scalar().Is(types.Pointer)
		}
	case opcodes.Store:
		s.label, s.cost = s.label.With(r.typeHash(first)), s.cost.With(r.typeHash(first))
		fallthrough
	default:
		options := l.Field(opinfo.Operator) + l.Field(opinfo.Scope) + l.Field(opinfo.Ordering) + l.Field(opinfo.FailureOrdering) + l.Field(opinfo.Cleanup)
		s.label = s.label.With(match.HashOf(options)).With(match.Hash(l.Flags &^ opcodes.Optimization))
		for _, index := range l.Indices {
			s.label = s.label.With(match.Hash(index))
		}
	}
	return s
}

func kindOf(l *opinfo.Layout) kind {
	switch l.Op.Form {
	case opcodes.Phi:
		return phi
	case opcodes.Alloca:
		return alloca
	case opcodes.Load:
		if l.Flags&(opcodes.Volatile|opcodes.Atomic) == 0 {
			return reads
		}
	case opcodes.Unary, opcodes.Binary, opcodes.Cast, opcodes.Compare, opcodes.Select, opcodes.Freeze, opcodes.GEP,
		opcodes.ExtractElement, opcodes.InsertElement, opcodes.ShuffleVector, opcodes.ExtractValue, opcodes.InsertValue:
		return pure
	}
	return effect
}

// predicate is a comparison in terms of a canonical one, with its operands swapped or its result inverted.
type predicate struct {
	name              string
	swapped, inverted bool
}

var predicates = func() map[string]predicate {
	table := map[string]predicate{
		"icmp eq": {name: "eq"}, "icmp ne": {name: "eq", inverted: true},
		"fcmp oeq": {name: "oeq"}, "fcmp une": {name: "oeq", inverted: true},
		"fcmp olt": {name: "olt"}, "fcmp ogt": {"olt", true, false}, "fcmp uge": {"olt", false, true}, "fcmp ule": {"olt", true, true},
		"fcmp ole": {name: "ole"}, "fcmp oge": {"ole", true, false}, "fcmp ugt": {"ole", false, true}, "fcmp ult": {"ole", true, true},
	}
	for _, sign := range [...]string{"s", "u"} {
		less := sign + "lt"
		table["icmp "+less], table["icmp "+sign+"gt"] = predicate{name: less}, predicate{less, true, false}
		table["icmp "+sign+"ge"], table["icmp "+sign+"le"] = predicate{less, false, true}, predicate{less, true, true}
	}
	return table
}()

// typeHash goes by structure, and takes all pointers of an address space for one type.
func (r *Reader) typeHash(t *types.Type) match.Hash {
	sum, known := r.types[t]
	if known || t == nil {
		return sum
	}
	r.types[t] = 0 // in case it holds itself
	switch t.Kind {
	case types.Pointer:
		sum = match.HashOf("ptr").With(match.Hash(t.AddressSpace))
	case types.Array, types.Vector:
		sum = match.Hash(t.Kind).With(match.Hash(t.Len)).With(r.typeHash(t.Elem))
		if t.Scalable {
			sum = sum.With(1)
		}
	case types.Struct:
		sum = match.Hash(t.Kind)
		for _, field := range t.Fields() {
			sum = sum.With(r.typeHash(field))
		}
	default:
		sum = match.HashOf(t.Text)
	}
	r.types[t] = sum
	return sum
}

// knownValue is a constant or a global. As an address it is base plus offset.
type knownValue struct {
	base   match.Hash
	offset int64
	// integer is set for one that fits in offset. Its base is zero.
	integer bool

	// For a function: its name when it was hashed, and for an intrinsic that name without "llvm." and types.
	name, intrinsic string
	isDebug         bool
}

func (v *knownValue) hash() match.Hash { return v.base.With(match.Hash(v.offset)) }

func (r *Reader) known(n *ir.Node) *knownValue {
	if v := r.values[n]; v != nil && v.name == n.Name() {
		return v
	}
	v := &knownValue{name: n.Name()}
	r.values[n] = v // before its parts, which may lead back to it
	switch n.Class() {
	case events.Constant:
		r.readConstant(n, v)
	case events.Function:
		r.readFunctionName(v)
	case events.Variable:
		v.base = match.HashOf(n.Name())
		// The names of string literals and tables are numbered in the order of their making.
		if l := r.layouts.Of(n); l.Field(opinfo.Linkage) == "private" && l.Field(opinfo.Mutability) == "constant" && n.NumOperands() > 0 {
			v.base = r.known(n.Operand(0)).hash()
		}
	default:
		v.base = match.HashOf(n.Name())
	}
	return v
}

func (r *Reader) readFunctionName(v *knownValue) {
	name := v.name
	if rest, ok := strings.CutPrefix(name, "llvm."); ok {
		parts := strings.Split(rest, ".")
		for len(parts) > 1 && isTypeSuffix(parts[len(parts)-1]) {
			parts = parts[:len(parts)-1]
		}
		v.intrinsic, v.isDebug = strings.Join(parts, "."), parts[0] == "dbg"
		name = v.intrinsic
	} else if r.Rename != nil {
		name = r.Rename(name)
	}
	v.base = match.HashOf(name)
}

// isTypeSuffix knows i32, f64, p0, p0i8, v4i32 and nxv2i64.
func isTypeSuffix(word string) bool {
	word = strings.TrimPrefix(word, "nx")
	return len(word) > 1 && strings.IndexByte("ifpv", word[0]) >= 0 && word[1] >= '0' && word[1] <= '9'
}

// kindOfCall returns the kind of a call of the function.
func (v *knownValue) kindOfCall(call *shape) kind {
	switch name := v.intrinsic; {
	case name == "" || call.kind == terminator:
		return call.kind
	case strings.HasPrefix(name, "lifetime."), strings.HasPrefix(name, "invariant."), name == "assume", name == "experimental.noalias.scope.decl":
		return ignored
	case call.Result.Is(types.Void) || call.takesPointer || call.Arguments == 0:
		return effect
	}
	return pure
}

// calleeOf returns the function that an instruction calls directly, or nil.
func (r *Reader) calleeOf(raw *rawNode) *knownValue {
	if raw.shape.Op.Form != opcodes.Call || raw.node.NumOperands() == 0 || raw.node.Operand(0).Class() != events.Function {
		return nil
	}
	return r.known(raw.node.Operand(0))
}

func (r *Reader) readConstant(n *ir.Node, v *knownValue) {
	text, typ := n.Shape().Text(), r.layouts.Parse(n.Shape().Type())
	if number, err := strconv.ParseInt(text, 10, 64); err == nil {
		v.offset, v.integer = number, true
		return
	}
	switch opcode := n.Shape().Opcode(); {
	case text == "zeroinitializer" || text == "null" || text == "false":
		v.integer = true
	case text == "true":
		v.offset, v.integer = -1, true
	case text == "undef" || text == "poison":
		v.base = match.HashOf("undef")
	case (opcode == "bitcast" && typ.Is(types.Pointer) || opcode == "splat") && r.constants.NumParts(n) == 1:
		*v = *r.known(r.constants.Part(n, 0))
		v.name, v.intrinsic = "", ""
	case opcode == "getelementptr" && r.readConstantAddress(n, v):
	case constant.IsList(n) && len(text) < maxList || constant.IsExpression(n):
		r.readParts(n, v, typ.Is(types.Vector) && constant.IsList(n))
	default:
		v.base = match.HashOf(text)
		for i := range n.NumOperands() {
			v.base = v.base.With(r.known(n.Operand(i)).hash())
		}
	}
}

// maxList is the longest text of a list that is read member by member. A longer one counts as text.
const maxList = 4096

// readParts hashes a list or an expression. A vector of equal members counts as that member, as a splat does.
func (r *Reader) readParts(n *ir.Node, v *knownValue, isVector bool) {
	count := r.constants.NumParts(n)
	if !constant.IsList(n) {
		v.base = match.HashOf(n.Shape().Opcode())
	}
	var first *knownValue
	for i := range count {
		part := r.known(r.constants.Part(n, i))
		if i == 0 {
			first = part
		}
		isVector = isVector && part.hash() == first.hash()
		v.base = v.base.With(part.hash())
	}
	if isVector && count > 0 {
		v.base, v.offset, v.integer = first.base, first.offset, first.integer
	}
}

func (r *Reader) readConstantAddress(n *ir.Node, v *knownValue) bool {
	l := asm.NewLexer(n.Shape().Text())
	for l.Kind != asm.End && !types.Starts(&l) {
		l.Next()
	}
	typ, count := r.layouts.Read(&l), r.constants.NumParts(n)
	if count == 0 {
		return false
	}
	base := r.known(r.constants.Part(n, 0))
	offset := base.offset
	for i := 1; i < count; i++ {
		index := r.known(r.constants.Part(n, i))
		scale, field, next, ok := indexStep(typ, i == 1, index)
		if !ok || !index.integer {
			return false
		}
		offset, typ = offset+field+scale*index.offset, next
	}
	v.base, v.offset = base.base, offset
	return true
}

// indexStep returns what one index of a getelementptr adds: itself times scale, or a field's offset. Index may be nil.
func indexStep(typ *types.Type, isFirst bool, index *knownValue) (scale, field int64, next *types.Type, ok bool) {
	switch {
	case isFirst:
		next = typ
	case typ.Is(types.Struct):
		if _, sized := typ.AllocSize(); !sized || index == nil || !index.integer || index.offset < 0 || index.offset >= int64(typ.Count()) {
			return 0, 0, nil, false
		}
		return 0, int64(typ.Offset(int(index.offset))), typ.Member(int(index.offset)), true
	case typ.Is(types.Array), typ.Is(types.Vector):
		next = typ.Elem
	}
	size, ok := next.AllocSize()
	return int64(size), 0, next, ok
}
