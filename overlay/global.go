package overlay

import (
	"slices"
	"strings"

	"github.com/sbstore/sbstore/events"
	"github.com/sbstore/sbstore/internal/ir"
	"github.com/sbstore/sbstore/internal/ir/asm"
	"github.com/sbstore/sbstore/internal/ir/opinfo"
)

// Visibility says who outside the linked object sees a global.
type Visibility string

// The visibilities, as IR spells them.
const (
	DefaultVisibility   Visibility = ""
	HiddenVisibility    Visibility = "hidden"
	ProtectedVisibility Visibility = "protected"
)

// UnnamedAddr says where a global's address does not matter.
type UnnamedAddr string

// The choices, as IR spells them.
const (
	NoUnnamedAddr     UnnamedAddr = ""
	LocalUnnamedAddr  UnnamedAddr = "local_unnamed_addr"
	GlobalUnnamedAddr UnnamedAddr = "unnamed_addr"
)

// global has the methods that a [Function] and a [Global] share.
type global struct{ user }

// ValueType returns the type of what is at the global's address.
func (g *global) ValueType() *Type { return asType(g.layout().Type) }

// AddressSpace returns that of the global's address.
func (g *global) AddressSpace() int {
	if g.n.Class() == events.Alias {
		return g.Type().AddressSpace()
	}
	return g.layout().AddressSpace
}

// IsDeclaration reports whether the global is defined in another module.
func (g *global) IsDeclaration() bool {
	if g.n.Class() == events.Function {
		return g.n.Shape().Opcode() != "define"
	}
	return g.NumOperands() == 0
}

// Linkage returns the linkage as IR spells it, such as "internal" or "external".
func (g *global) Linkage() string {
	if linkage := g.layout().Field(opinfo.Linkage); linkage != "" {
		return linkage
	}
	return "external"
}

// SetLinkage sets it. A declaration is "external" or "extern_weak". Local
// linkage takes away any visibility and DLL storage class.
func (g *global) SetLinkage(linkage string) error {
	allowed, variable := "external private internal linkonce linkonce_odr weak weak_odr available_externally", g.n.Class() == events.Variable
	switch {
	case g.IsDeclaration():
		allowed = "external extern_weak"
	case variable:
		allowed += " common appending"
	}
	if !slices.Contains(strings.Fields(allowed), linkage) {
		return misuse(ErrArgument, "the linkage of %s can be one of %s, and not %q", &g.n, allowed, linkage)
	}
	fields := map[opinfo.Field]string{opinfo.Linkage: when(linkage != "external" || variable && g.IsDeclaration(), " "+linkage)}
	switch linkage {
	case "internal", "private":
		fields[opinfo.Visibility], fields[opinfo.DLLStorage] = "", ""
	case "available_externally":
		fields[opinfo.Comdat] = ""
	}
	return g.reshape(g.layout().WithAll(fields), 0, 0)
}

// SetName gives the global a name that is free, or makes it unnamed. It stays in its comdat.
func (g *global) SetName(name string) error {
	c, l := g.context(), g.layout()
	if err := c.checkDeclared(&g.n); err != nil || name == g.Name() {
		return err
	}
	if err := c.checkFreeName(name); err != nil {
		return err
	}
	return c.edit(func() {
		if l.Field(opinfo.Comdat) == "comdat" { // short for the comdat with the global's own name
			spelled := when(g.n.Class() == events.Variable, ",") + " comdat($" + g.Ident()[1:] + ")"
			c.module.Reshape(&g.n, c.module.Shape(l.With(opinfo.Comdat, spelled)), 0, 0, nil)
		}
		c.module.Rename(&g.n, name)
	})
}

// HasLocalLinkage reports whether the linkage is internal or private.
func (g *global) HasLocalLinkage() bool { return g.Linkage() == "internal" || g.Linkage() == "private" }

// HasComdat reports whether the global is in a comdat.
func (g *global) HasComdat() bool { return g.layout().Field(opinfo.Comdat) != "" }

// Visibility returns the global's visibility.
func (g *global) Visibility() Visibility {
	return Visibility(strings.TrimPrefix(g.layout().Field(opinfo.Visibility), "default"))
}

// SetVisibility sets it. A global with local linkage, or that is imported from a DLL, must keep the default.
func (g *global) SetVisibility(v Visibility) error {
	if v != DefaultVisibility && (v != HiddenVisibility && v != ProtectedVisibility || g.HasLocalLinkage()) {
		return misuse(ErrArgument, "%s, whose linkage is %s, cannot have visibility %q", &g.n, g.Linkage(), v)
	}
	if storage := g.layout().Field(opinfo.DLLStorage); storage == "dllimport" && v != DefaultVisibility || storage == "dllexport" && v == HiddenVisibility {
		return misuse(ErrArgument, "%s, which is %s, cannot have visibility %q", &g.n, storage, v)
	}
	return g.setField(opinfo.Visibility, prefixed(" ", string(v)))
}

// UnnamedAddr returns where the global's address does not matter.
func (g *global) UnnamedAddr() UnnamedAddr { return UnnamedAddr(g.layout().Field(opinfo.UnnamedAddr)) }

// SetUnnamedAddr sets it.
func (g *global) SetUnnamedAddr(u UnnamedAddr) error {
	if u != NoUnnamedAddr && u != LocalUnnamedAddr && u != GlobalUnnamedAddr {
		return misuse(ErrArgument, "%q is no kind of unnamed_addr", u)
	}
	return g.setField(opinfo.UnnamedAddr, prefixed(" ", string(u)))
}

// Section returns the section of a function or a variable, or "".
func (g *global) Section() string {
	if quoted, ok := strings.CutPrefix(g.layout().Field(opinfo.Section), "section "); ok {
		return asm.Unquote(quoted)
	}
	return ""
}

// SetSection puts a function or a variable in a section, or in none if name is empty.
func (g *global) SetSection(name string) error {
	if name != "" {
		name = string(asm.AppendString([]byte("section "), name))
	}
	return g.setObjectOption(opinfo.Section, name)
}

// Alignment returns the bytes that a function or a variable is aligned to, or zero if the target chooses.
func (g *global) Alignment() uint64 { return statedAlignment(g.layout()) }

// SetAlignment sets it to a power of two, or to zero.
func (g *global) SetAlignment(bytes uint64) error {
	if bytes == 0 {
		return g.setObjectOption(opinfo.Align, "")
	}
	if err := checkAlignment(bytes); err != nil {
		return err
	}
	return g.setObjectOption(opinfo.Align, spellAlignment(bytes))
}

func (g *global) setObjectOption(f opinfo.Field, text string) error {
	switch g.n.Class() {
	case events.Function:
		return g.setField(f, prefixed(" ", text))
	case events.Variable:
		return g.setField(f, prefixed(", ", text))
	}
	return misuse(ErrUnsupported, "%s is not a function or a variable", &g.n)
}

// Global is a global variable, an alias or an ifunc; [Global.Kind] says which.
// Its operand is its initializer, its aliasee or its resolver.
type Global struct{ global }

func (g *Global) operandOf(class events.Class) Value {
	if g.n.Class() != class {
		return nil
	}
	return g.Operand(0)
}

func (g *Global) require(class events.Class) error {
	if g.n.Class() != class {
		return misuse(ErrUnsupported, "%s is no %s", &g.n, class)
	}
	return nil
}

// Initializer returns that of a variable, or nil for a declaration.
func (g *Global) Initializer() Value { return g.operandOf(events.Variable) }

// SetInitializer gives a variable a constant of its value type. Nil makes it a
// declaration, with external linkage and no comdat.
func (g *Global) SetInitializer(v Value) error {
	c, n, l := g.context(), nodeOf(v), g.layout()
	if err := firstError(c.checkLive(&g.n), g.require(events.Variable)); err != nil {
		return err
	}
	switch declared := g.IsDeclaration(); {
	case v == nil && declared:
		return nil
	case v == nil:
		text := l.WithAll(map[opinfo.Field]string{opinfo.Linkage: " external", opinfo.Optional: "", opinfo.Comdat: ""})
		return g.reshape(text, 0, 1)
	case !declared:
		return g.SetOperand(0, v)
	}
	if err := firstError(c.checkConstant(n), c.checkFits(n, l.Type)); err != nil {
		return err
	}
	linkage := ""
	if g.Linkage() == "extern_weak" {
		linkage = " weak"
	}
	return g.reshape(l.WithAll(map[opinfo.Field]string{opinfo.Linkage: linkage, opinfo.DLLStorage: when(l.Field(opinfo.DLLStorage) == "dllexport", " dllexport"), opinfo.Optional: " " + ir.Hole}), 0, 0, n)
}

// IsConstant reports whether a variable is never written.
func (g *Global) IsConstant() bool { return g.layout().Field(opinfo.Mutability) == "constant" }

// SetConstant says whether a variable is never written.
func (g *Global) SetConstant(constant bool) error {
	if constant && g.Linkage() == "common" {
		return misuse(ErrArgument, "%s has common linkage, so it cannot be constant", &g.n)
	}
	if constant {
		return g.setVariableField(opinfo.Mutability, " constant")
	}
	return g.setVariableField(opinfo.Mutability, " global")
}

// IsExternallyInitialized reports whether a variable may be written before the program starts.
func (g *Global) IsExternallyInitialized() bool {
	return g.layout().Field(opinfo.ExternallyInitialized) != ""
}

// SetExternallyInitialized sets it.
func (g *Global) SetExternallyInitialized(on bool) error {
	return g.setVariableField(opinfo.ExternallyInitialized, when(on, " externally_initialized"))
}

func (g *Global) setVariableField(f opinfo.Field, text string) error {
	if err := g.require(events.Variable); err != nil {
		return err
	}
	return g.setField(f, text)
}

// IsThreadLocal reports whether each thread has its own copy.
func (g *Global) IsThreadLocal() bool { return g.layout().Field(opinfo.ThreadLocal) != "" }

// Aliasee returns what an alias stands for.
func (g *Global) Aliasee() Value { return g.operandOf(events.Alias) }

// SetAliasee sets it.
func (g *Global) SetAliasee(v Value) error { return g.setOperandOf(events.Alias, v) }

// Resolver returns the function that picks an ifunc's target.
func (g *Global) Resolver() Value { return g.operandOf(events.IFunc) }

// SetResolver sets it.
func (g *Global) SetResolver(v Value) error { return g.setOperandOf(events.IFunc, v) }

func (g *Global) setOperandOf(class events.Class, v Value) error {
	if err := g.require(class); err != nil {
		return err
	}
	return g.SetOperand(0, v)
}
