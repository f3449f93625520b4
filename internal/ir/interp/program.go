package interp

import (
	"fmt"
	"strings"

	"github.com/sbstore/sbstore/events"
	"github.com/sbstore/sbstore/internal/ir"
	"github.com/sbstore/sbstore/internal/ir/asm"
	"github.com/sbstore/sbstore/internal/ir/opinfo"
	"github.com/sbstore/sbstore/internal/ir/types"
)

const (
	// EntryPoint is the function to run in a [Program].
	EntryPoint = "sbstore.main"
	// Disagrees is its exit status if the function does not do what the interpreter did.
	Disagrees = 3
)

// Program returns a module for lli that calls a function on an input, and holds all that
// is defined in the result and in memory against the outcome of a run that returned.
// It rewrites the declarations in the function's module.
func Program(in *Input, o *Outcome) string {
	f, m := o.function, o.function.node.Module()
	p := &program{Function: f, agrees: "true"}
	for _, g := range f.globals {
		if g.isInput && g.node.Class() == events.Variable {
			shape := m.Shape(fmt.Sprintf("%s = %s global [%d x i8] zeroinitializer, align 4096", ir.OwnName, f.layouts.Of(g.node).Field(opinfo.ThreadLocal), g.size))
			m.Reshape(g.node, shape, 0, g.node.NumOperands(), nil)
		}
	}
	for n := range m.Root().Children() { // what is only declared is never reached, and need not be found
		l := f.layouts.Of(n)
		if (n.Shape().Opcode() == "declare" && !strings.HasPrefix(n.Name(), "llvm.")) || l.Field(opinfo.Linkage) == "external" {
			m.Reshape(n, m.Shape(l.With(opinfo.Linkage, " extern_weak")), 0, 0, nil)
		}
	}
	p.text.WriteString(asm.Sprint(m))
	for i := range in.buffers {
		p.printf("%s = global [%d x i8] zeroinitializer, align 4096", f.objectName(firstBuffer+i), bufferSize)
	}
	p.printf("define i32 @%s() {", EntryPoint)
	for _, s := range in.stored {
		if id := objectID(s.address >> objectBits); id >= firstBuffer || f.globals[id] != nil {
			p.printf("store %s %s, ptr %s, align 1", typeText(s.typ), f.spell(s.typ, []lane{s.value}, f.objectName), p.address(s.address))
		}
	}
	p.call(in, o)
	for _, address := range in.written(o) {
		if b := in.finalByte(o, address); b.state == Defined && b.object == 0 {
			p.expect(f.layouts.Int(8), p.define("load i8, ptr %s", p.address(address)), []lane{b})
		}
	}
	p.printf("ret i32 %s\n}", p.define("select i1 %s, i32 0, i32 %d", p.agrees, Disagrees))
	return p.text.String()
}

type program struct {
	*Function
	text   strings.Builder
	values int
	// agrees is an i1 that says whether all comparisons so far held.
	agrees string
}

func (p *program) printf(format string, args ...any) { fmt.Fprintf(&p.text, format+"\n", args...) }

// define adds an instruction and returns its name.
func (p *program) define(format string, args ...any) string {
	p.values++
	p.printf("%%v%d = %s", p.values, fmt.Sprintf(format, args...))
	return fmt.Sprintf("%%v%d", p.values)
}

func (p *program) address(address uint64) string {
	id := objectID(address >> objectBits)
	return fmt.Sprintf("getelementptr (i8, ptr %s, i64 %d)", p.objectName(id), address-id.base())
}

func (p *program) call(in *Input, o *Outcome) {
	// The header's parameters keep the attributes that the calling convention needs.
	header := p.node.Shape().Text()
	pieces := strings.Split(header[strings.Index(header, ir.OwnName)+len(ir.OwnName+"("):], ir.ArgumentName)
	var arguments string
	for i, parameter := range p.parameters {
		arguments += pieces[i] + " " + p.spell(parameter.typ, in.arguments[i], p.objectName)
	}
	l := p.layouts.Of(p.node)
	call := fmt.Sprintf("call %s %s %s(%s)", l.Field(opinfo.CallingConv), l.Type, asm.Symbol{Sigil: '@', Name: p.node.Name()}, arguments)
	if p.resultType.Is(types.Void) {
		p.printf("%s", call)
	} else {
		p.expect(p.resultType, p.define("%s", call), o.result)
	}
}

// expect compares a value with the lanes that it should have.
func (p *program) expect(typ *types.Type, value string, want []lane) {
	for i := range typ.Count() {
		extract := "extractvalue %s %s, %d"
		if typ.Is(types.Vector) {
			extract = "extractelement %s %s, i32 %d"
		}
		p.expect(typ.Member(i), p.define(extract, typ, value, i), want[laneOffset(typ, []int{i}):])
	}
	var equal string
	switch {
	case widthOf(typ) == 0 || want[0].state >= Unknown || want[0].object >= firstAlloca || want[0].object != 0 && !typ.Is(types.Pointer):
		return
	case want[0].state == AnyNaN:
		equal = p.define("fcmp uno %s %s, 0.0", typ, value)
	case typ.Is(types.Float):
		equal = p.define("icmp eq i%d %s, %d", typ.Bits, p.define("bitcast %s %s to i%d", typ, value, typ.Bits), signed(want[0].bits, typ.Bits))
	default:
		equal = p.define("icmp eq %s %s, %s", typeText(typ), value, p.spell(typ, want, p.objectName))
	}
	p.agrees = p.define("and i1 %s, %s", p.agrees, equal)
}
