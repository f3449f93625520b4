package debuginfo

import (
	"slices"
	"strconv"
	"strings"

	"github.com/sbstore/sbstore/events"
	"github.com/sbstore/sbstore/internal/ir"
)

// Variable is a local variable or a parameter of the source.
type Variable struct {
	ID       events.ID
	Name     string
	Declared Position
	// Subprogram is the DISubprogram of the function that declares it, and Function that function's name in the source.
	Subprogram events.ID
	Function   string
}

// Spell returns the text of one of the variable's records with its name in place of its number, and no location.
func (v *Variable) Spell(record string) string {
	record = strings.Replace(HideAttachments(record, ""), " "+v.ID.String()+",", " "+strconv.Quote(v.Name)+",", 1)
	if at := strings.LastIndex(record, ", !"); strings.HasPrefix(record, "#dbg_") && at >= 0 {
		return record[:at] + ")"
	}
	return record
}

// Variable returns the DILocalVariable with an ID, or nil if the ID is not one.
func (r *Reader) Variable(id events.ID) *Variable {
	v, known := r.variables[id]
	if known {
		return v
	}
	if n := r.node(id); n != nil && n.Shape().Opcode() == "!DILocalVariable" {
		v = &Variable{ID: id, Name: textField(n, "name"), Declared: r.position(n)}
		if subprogram := r.enclosing(n, "!DISubprogram", "scope"); subprogram != nil {
			v.Subprogram, v.Function = subprogram.ID(), textField(subprogram, "name")
		}
	}
	r.variables[id] = v
	return v
}

// Retained returns the variables that a DISubprogram lists. An optimized build lists all, with or without a location.
func (r *Reader) Retained(subprogram events.ID) (variables []events.ID) {
	n := r.node(subprogram)
	if n != nil {
		n = r.field(n, "retainedNodes")
	}
	for i := 0; n != nil && i < n.NumOperands(); i++ {
		if id := n.Operand(i).ID(); r.Variable(id) != nil {
			variables = append(variables, id)
		}
	}
	return variables
}

// InlinedAt returns the call that a location was inlined through, or zero. It tells the copies of a variable apart.
func (r *Reader) InlinedAt(location events.ID) events.ID {
	if n := r.node(location); n != nil {
		return operandField(n, "inlinedAt").ID()
	}
	return 0
}

// Record is what a debug record, or a call of an llvm.dbg intrinsic, says of a variable.
type Record struct {
	Variable, Location events.ID
	// Live is set if it says where the value is: in SSA values, a constant or memory. Otherwise it says that the value is gone.
	Live bool
	// Plain is set if the variable is just the record's one value, with no expression over it.
	Plain bool
}

// IsRecord reports whether n is a debug record of the IR, or a call of an llvm.dbg intrinsic.
func IsRecord(n *ir.Node) bool {
	kind, _ := recordKind(n)
	return kind != ""
}

// recordKind returns "value", "declare", "assign" and so on, and the index of the first operand that is an argument.
func recordKind(n *ir.Node) (kind string, first int) {
	if n.IsMachine() {
		return "", 0
	}
	if n.Class() == events.DebugRecord {
		return strings.TrimPrefix(n.Shape().Opcode(), "#dbg_"), 0
	}
	if n.Class() == events.Instruction && n.NumOperands() > 0 && n.Operand(0).Class() == events.Function {
		if kind, ok := strings.CutPrefix(n.Operand(0).Name(), "llvm.dbg."); ok {
			return kind, 1
		}
	}
	return "", 0
}

// RecordOf reads n, if it describes a variable.
func RecordOf(n *ir.Node) (_ Record, ok bool) {
	kind, first := recordKind(n)
	if kind == "" {
		return Record{}, false
	}
	arguments := n.AppendOperands(make([]*ir.Node, 0, 8))[first:]
	if last := len(arguments) - 1; last >= 0 && (n.Class() == events.DebugRecord || arguments[last].ID().Space() == events.AttributeGroups) {
		arguments = arguments[:last]
	}
	// A DIArgList gives any number of values, so the rest is counted from the end.
	tail := 2 // the variable and the expression
	if kind == "assign" {
		tail = 5 // then the DIAssignID, the address and its expression
	}
	if len(arguments) < tail {
		return Record{}, false
	}
	values, rest := arguments[:len(arguments)-tail], arguments[len(arguments)-tail:]
	live := !slices.ContainsFunc(values, isKilled) && (len(values) > 0 || pushesConstant(rest[1]))
	plain := live && kind != "declare" && rest[1].Class() == events.Constant && rest[1].Shape().Text() == "!DIExpression()"
	return Record{rest[0].ID(), LocationID(n), live || kind == "assign" && !isKilled(rest[3]), plain}, true
}

// isKilled reports whether an operand is what LLVM leaves for a value that is gone: undef, poison or an empty node.
func isKilled(operand *ir.Node) bool {
	if operand.Class() == events.Constant {
		text := operand.Shape().Text()
		return text == "undef" || text == "poison" || operand.Shape().Type() == "metadata"
	}
	return operand.ID().Space() == events.MetadataNodes || operand.Erased()
}

func pushesConstant(expression *ir.Node) bool {
	return expression.Class() == events.Constant && strings.Contains(expression.Shape().Text(), "DW_OP_const")
}
