package lineage

import (
	"regexp"
	"strconv"
	"strings"

	"github.com/sbstore/sbstore/events"
	"github.com/sbstore/sbstore/internal/ir"
)

// operation is the part of a shape that a copy shares with its source, even if it drops flags or is vectorized.
type operation struct {
	// key is the opcode with the element types, and a comparison's predicate.
	key string
	// lanes is the width of the first vector type, or 1.
	lanes int
}

var (
	vectorType = regexp.MustCompile(`<(?:vscale x )?([0-9]+) x ([^<>]+)>`)
	scalarType = regexp.MustCompile(`\b(?:i[0-9]+|half|bfloat|float|double|fp128|x86_fp80|ptr|void)\b\**`)
	predicate  = regexp.MustCompile(`\b(?:eq|ne|[suo](?:lt|le|gt|ge)|[uo](?:eq|ne)|ord|uno)\b`)
)

// opcodeKey is how an operation's key starts. Inlining through an invoke makes one of a call.
func opcodeKey(shape *ir.Shape) string {
	if shape.Opcode() == "invoke" {
		return "call"
	}
	return shape.Opcode()
}

func newOperation(shape *ir.Shape) operation {
	f, text := operation{key: opcodeKey(shape), lanes: 1}, shape.Text()
	if strings.Contains(text, "<") {
		if parts := vectorType.FindStringSubmatch(text); parts != nil {
			f.lanes, _ = strconv.Atoi(parts[1])
			text = vectorType.ReplaceAllString(text, "$2")
		}
	}
	switch f.key {
	case "call", "br", "getelementptr", "switch":
	case "icmp", "fcmp":
		f.key += " " + predicate.FindString(text)
		fallthrough
	default:
		f.key += " " + strings.TrimRight(scalarType.FindString(text), "*")
	}
	return f
}

// sameCallee allows for the types in an intrinsic's name, which change when it is widened.
// A is nil too if the step has only just declared it.
func sameCallee(a, b *ir.Node, widened bool) bool {
	if a == b || b == nil { // an indirect call may become a direct one
		return true
	}
	if a == nil || !strings.HasPrefix(a.Name(), "llvm.") {
		return widened
	}
	stem := func(name string) string { return strings.SplitN(strings.TrimPrefix(name, "llvm."), ".", 2)[0] }
	return stem(a.Name()) == stem(b.Name())
}

// sameConstant reports whether a is b, or b in every lane.
func sameConstant(a, b *ir.Node) bool {
	if a.Class() != events.Constant || b.Class() != events.Constant || !strings.HasPrefix(a.Shape().Type(), "<") {
		return a == b
	}
	wide, lane := a.Shape().Text(), b.Shape().Type()+" "+b.Shape().Text()
	return wide == "zeroinitializer" && strings.Trim(b.Shape().Text(), "0.e+") == "" ||
		strings.Contains(wide, lane+")") || strings.Contains(wide, lane+",") || strings.Contains(wide, lane+">")
}

// extendsName reports whether LLVM could have named a copy so: add.i, add.1, add12.
func extendsName(name, original string) bool {
	rest, ok := strings.CutPrefix(name, original)
	return ok && original != "" && (rest == "" || rest[0] == '.' || rest[0] >= '0' && rest[0] <= '9')
}

// isPacking reports whether an opcode only carries values between scalars and vectors, or between pointer types.
func isPacking(opcode string) bool {
	return opcode == "insertelement" || opcode == "shufflevector" || opcode == "extractelement" || opcode == "bitcast" || opcode == "freeze"
}
