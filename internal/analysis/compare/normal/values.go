package normal

import (
	"slices"
	"strings"

	"github.com/sbstore/sbstore/events"
	"github.com/sbstore/sbstore/internal/ir"
	"github.com/sbstore/sbstore/internal/ir/match"
	"github.com/sbstore/sbstore/internal/ir/opcodes"
	"github.com/sbstore/sbstore/internal/ir/opinfo"
	"github.com/sbstore/sbstore/internal/ir/types"
)

// value is an item, or else a constant.
type value struct {
	item     int32
	inverted bool // of a condition
	constant *knownValue
}

var undefined = value{constant: &knownValue{base: match.HashOf("undef")}}

// The roles of operands that have no position.
const (
	commutative match.Hash = 1 << 40
	inversion   match.Hash = 1 << 41
)

// itemBuilder gathers the label and the operands of one item.
type itemBuilder struct {
	r           *Reader
	raw         *rawNode
	label, cost match.Hash
	constants   match.Hash
	start       int // of its operands on the stack
}

func (r *Reader) begin(raw *rawNode, label, cost match.Hash) itemBuilder {
	return itemBuilder{r: r, raw: raw, label: label, cost: cost, start: len(r.stack)}
}

func (b *itemBuilder) add(v value, role match.Hash) {
	if v.inverted {
		role += inversion
	}
	if v.constant != nil {
		b.constants += role.With(v.constant.hash())
	} else {
		b.r.stack = append(b.r.stack, Operand{Item: v.item, role: role.With(0)})
	}
}

func (b *itemBuilder) finish(kind kind) value {
	f := b.r.form
	f.Items = append(f.Items, Item{})
	b.fill(int32(len(f.Items)-1), kind)
	return value{item: int32(len(f.Items) - 1)}
}

func (b *itemBuilder) fill(index int32, kind kind) {
	f, first := b.r.form, int32(len(b.r.form.operands))
	f.operands, b.r.stack = append(f.operands, b.r.stack[b.start:]...), b.r.stack[:b.start]
	f.Items[index] = Item{
		Node: b.raw.node, Label: b.label.With(b.constants), Cost: b.cost,
		kind: kind, block: b.raw.block, order: b.raw.order, first: first, last: int32(len(f.operands)),
	}
	if kind != floating && kind != terminator {
		b.r.blocks[b.raw.block].items++
	}
}

// valueOf makes the items that a node needs, and so leaves out what nothing uses.
func (r *Reader) valueOf(n *ir.Node) value {
	raw := r.raw(n)
	switch {
	case raw == nil:
		return value{constant: r.known(n)}
	case !raw.seen:
		raw.seen, raw.value = true, undefined // what an instruction that uses itself gets
		raw.value = r.read(raw)
	}
	return raw.value
}

func (r *Reader) read(raw *rawNode) value {
	n, s := raw.node, raw.shape
	if s == nil {
		typ := r.typeHash(r.layouts.TypeOf(n))
		b := r.begin(raw, match.HashOf("argument").With(typ), typ)
		return b.finish(floating)
	}
	operands := n.NumOperands()
	switch form := s.Op.Form; {
	case s.isAlias && operands == 1:
		return r.valueOf(n.Operand(0))
	case form == opcodes.Phi:
		return r.readPhi(raw)
	case form == opcodes.Call && operands > 0:
		return r.readCall(raw)
	case form == opcodes.Compare && operands == 2 && s.predicate.name != "":
		return r.readComparison(raw)
	case form == opcodes.Select && operands == 3:
		return r.readSelect(raw)
	case form == opcodes.GEP && operands > 0:
		if v, ok := r.readAddress(raw); ok {
			return v
		}
	case s.Op.Name == "trunc" && s.Result.IsBool() && operands == 1 && (s.Flags&opcodes.NUW != 0 || n.Operand(0).Attachment("range") != nil):
		return r.readBool(raw)
	case s.Op.Name == "xor" && s.Result.IsBool() && operands == 2 && r.isInteger(n.Operand(1), -1):
		v := r.valueOf(n.Operand(0))
		v.inverted = !v.inverted
		return v
	}
	b := r.begin(raw, s.label, s.cost)
	for i := range operands {
		switch operand := n.Operand(i); {
		case operand.Class() == events.Block || s.Op.Form == opcodes.Switch && i > 0: // edges have these
		case s.Op.Form == opcodes.Br:
			condition := r.valueOf(operand)
			condition.inverted = false // its edges are swapped instead
			b.add(condition, 0)
		case s.Op.Is(opcodes.Commutative):
			b.add(r.valueOf(operand), commutative)
		default:
			b.add(r.valueOf(operand), match.Hash(i))
		}
	}
	return b.finish(raw.kind)
}

// integerOf returns the value of an integer constant, or of all members of a vector.
func (r *Reader) integerOf(n *ir.Node) (int64, bool) {
	if n.Class() != events.Constant {
		return 0, false
	}
	v := r.known(n)
	return v.offset, v.integer
}

func (r *Reader) isInteger(n *ir.Node, want int64) bool {
	got, ok := r.integerOf(n)
	return ok && got == want
}

// defines returns the instruction that n is, if it has an opcode and two operands.
func (r *Reader) defines(n *ir.Node, opcode string) *rawNode {
	if raw := r.raw(n); raw != nil && raw.shape != nil && raw.shape.Op.Name == opcode && n.NumOperands() == 2 {
		return raw
	}
	return nil
}

// onlyValue returns the one value that a phi has from all blocks that can be reached, or nil.
func (r *Reader) onlyValue(n *ir.Node) (only *ir.Node) {
	for i := 0; i+1 < n.NumOperands(); i += 2 {
		if from, v := r.blockIndex(n.Operand(i+1)), n.Operand(i); from >= 0 && r.blocks[from].reached && v != n {
			if only != nil && only != v {
				return nil
			}
			only = v
		}
	}
	return only
}

func (r *Reader) readPhi(raw *rawNode) value {
	n := raw.node
	if only := r.onlyValue(n); only != nil {
		return r.valueOf(only)
	}
	index := int32(len(r.form.Items))
	r.form.Items = append(r.form.Items, Item{})
	raw.value = value{item: index}
	r.phis = append(r.phis, raw)
	return raw.value
}

// finishPhi runs once no other item is being read, since a phi's operands may lead back to its users.
func (r *Reader) finishPhi(raw *rawNode) {
	n := raw.node
	b := r.begin(raw, raw.shape.label, raw.shape.cost)
	for i := 0; i+1 < n.NumOperands(); i += 2 {
		from := r.blockIndex(n.Operand(i + 1))
		if from < 0 || !r.blocks[from].reached || r.blocks[from].lastPhi == raw {
			continue
		}
		r.blocks[from].lastPhi = raw
		v := r.valueOf(n.Operand(i))
		if v.constant != nil || v.inverted { // its edge is not yet known, so it cannot be part of the label
			wrapper := r.begin(raw, 0, 0)
			wrapper.add(v, 0)
			v = wrapper.finish(floating)
		}
		r.stack = append(r.stack, Operand{Item: v.item, from: from})
	}
	b.fill(raw.value.item, phi)
}

func (r *Reader) readCall(raw *rawNode) value {
	n, s := raw.node, raw.shape
	callee, intrinsic := r.valueOf(n.Operand(0)), ""
	cost := s.cost
	if callee.constant != nil {
		intrinsic, cost = callee.constant.intrinsic, cost.With(callee.constant.base)
	}
	switch operands := n.NumOperands(); {
	case operands >= 3 && (intrinsic == "smin" || intrinsic == "smax" || intrinsic == "umin" || intrinsic == "umax"):
		return r.operation(raw, intrinsic, r.valueOf(n.Operand(1)), r.valueOf(n.Operand(2)))
	case operands >= 2 && (intrinsic == "abs" || intrinsic == "ctlz" || intrinsic == "cttz"): // the second operand is a flag
		return r.operation(raw, intrinsic, r.valueOf(n.Operand(1)))
	case operands >= 2 && intrinsic == "expect":
		return r.valueOf(n.Operand(1))
	}
	b := r.begin(raw, s.label, cost)
	if s.Field(opinfo.Tail) != "" && (intrinsic == "" || strings.HasPrefix(intrinsic, "mem")) && r.isLastBeforeReturn(raw) {
		b.label = b.label.With(1)
	}
	for i := range n.NumOperands() {
		if operand := n.Operand(i); operand.Class() != events.Block && operand.ID().Space() == events.Values {
			b.add(r.valueOf(operand), match.Hash(i))
		}
	}
	v := b.finish(raw.kind)
	if callee.constant != nil && intrinsic == "" {
		r.form.Items[v.item].Callee = callee.constant.name
	}
	return v
}

// isLastBeforeReturn reports whether a call is where "tail" makes it a jump. Elsewhere that word is only a hint.
func (r *Reader) isLastBeforeReturn(call *rawNode) bool {
	at, end := call.node.Slot+1, r.blocks[call.block].end
	if at < end && r.blocks[call.block].isJump && at == end-1 { // the back end copies a lone return to where it is reached from
		next := &r.blocks[r.blocks[call.block].edges[0].to]
		at, end = next.first, next.end
		if at < end && r.nodes[at].kind == phi {
			return at+2 == end && r.nodes[at+1].shape.Op.Form == opcodes.Ret && slices.Contains(r.nodes[at].node.AppendOperands(nil), call.node)
		}
	}
	if at >= end {
		return false
	}
	ret := &r.nodes[at]
	return ret.shape.Op.Form == opcodes.Ret && (ret.node.NumOperands() == 0 || ret.node.Operand(0) == call.node)
}

// operation makes an item for what has several spellings. The order of its operands is of no account.
func (r *Reader) operation(raw *rawNode, name string, operands ...value) value {
	b := r.begin(raw, match.HashOf(name).With(raw.shape.typ), costOf(name, raw.shape.typ))
	b.label = b.label.With(match.HashOf("")).With(0) // as readShape ends the label of a binary operator
	for _, v := range operands {
		b.add(v, commutative)
	}
	return b.finish(pure)
}

func (r *Reader) readComparison(raw *rawNode) value {
	p := raw.shape.predicate
	left, right := r.valueOf(raw.node.Operand(0)), r.valueOf(raw.node.Operand(1))
	if p.swapped {
		left, right = right, left
	}
	// C < x is not x < C+1.
	if c := left.constant; c != nil && c.integer && (p.name == "slt" || p.name == "ult" && c.offset != -1) && c.offset < c.offset+1 {
		left, right, p.inverted = right, value{constant: &knownValue{offset: c.offset + 1, integer: true}}, !p.inverted
	}
	b := r.begin(raw, raw.shape.label, raw.shape.cost)
	if strings.HasSuffix(p.name, "eq") {
		b.add(left, commutative)
		b.add(right, commutative)
	} else {
		b.add(left, 0)
		b.add(right, 1)
	}
	v := b.finish(pure)
	v.inverted = p.inverted
	return v
}

// readBool reads the truncation of a value that is 0 or 1, as a bool in memory is, as its comparison with 0.
func (r *Reader) readBool(raw *rawNode) value {
	b := r.begin(raw, comparisonLabel("icmp", "eq", r.typeHash(raw.shape.TypeAt(0))), costOf("icmp", raw.shape.typ))
	b.add(r.valueOf(raw.node.Operand(0)), commutative)
	b.add(value{constant: &knownValue{integer: true}}, commutative)
	v := b.finish(pure)
	v.inverted = true
	return v
}

func comparisonLabel(opcode, predicate string, typ match.Hash) match.Hash {
	return match.HashOf(opcode + predicate).With(typ)
}

func (r *Reader) readSelect(raw *rawNode) value {
	n := raw.node
	yes, no := n.Operand(1), n.Operand(2)
	if name, operands := r.minimumOrAbsolute(n.Operand(0), yes, no); len(operands) == 1 {
		return r.operation(raw, name, r.valueOf(operands[0]))
	} else if len(operands) == 2 {
		return r.operation(raw, name, r.valueOf(operands[0]), r.valueOf(operands[1]))
	}
	condition := r.valueOf(n.Operand(0))
	switch isBool := raw.shape.Result.Scalar().IsBool() && raw.shape.TypeAt(0) == raw.shape.Result; {
	case isBool && r.isInteger(no, 0):
		return r.operation(raw, "and", condition, r.valueOf(yes))
	case isBool && r.isInteger(yes, -1):
		return r.operation(raw, "or", condition, r.valueOf(no))
	case condition.inverted:
		yes, no, condition.inverted = no, yes, false
	}
	b := r.begin(raw, raw.shape.label, raw.shape.cost)
	b.add(condition, 0)
	b.add(r.valueOf(yes), 1)
	b.add(r.valueOf(no), 2)
	return b.finish(pure)
}

// minimumOrAbsolute knows the selects that releases after 14 spell as intrinsics.
func (r *Reader) minimumOrAbsolute(condition, yes, no *ir.Node) (name string, operands []*ir.Node) {
	compare := r.defines(condition, "icmp")
	if compare == nil || !strings.HasSuffix(compare.shape.predicate.name, "lt") || !compare.shape.TypeAt(0).Scalar().Is(types.Int) {
		return "", nil
	}
	p := compare.shape.predicate
	low, high := condition.Operand(0), condition.Operand(1)
	if p.swapped {
		low, high = high, low
	}
	if p.inverted {
		yes, no = no, yes
	}
	// Now the select is low < high ? yes : no. A bound that is off by one picks the same values.
	near := func(bound, arm *ir.Node, step int64) bool {
		number, ok := r.integerOf(bound)
		return bound == arm || ok && r.isInteger(arm, number+step)
	}
	negates := func(n, of *ir.Node) bool {
		return r.defines(n, "sub") != nil && r.isInteger(n.Operand(0), 0) && n.Operand(1) == of
	}
	switch sign := p.name[:1]; {
	case near(low, yes, 1) && high == no, low == yes && near(high, no, -1):
		return sign + "min", []*ir.Node{yes, no}
	case near(low, no, 1) && high == yes, low == no && near(high, yes, -1):
		return sign + "max", []*ir.Node{yes, no}
	case sign == "s" && low == no && negates(yes, no) && (r.isInteger(high, 0) || r.isInteger(high, 1)):
		return "abs", []*ir.Node{no}
	case sign == "s" && high == yes && negates(no, yes) && (r.isInteger(low, 0) || r.isInteger(low, -1)):
		return "abs", []*ir.Node{yes}
	}
	return "", nil
}
