package overlay

import (
	"math"
	"slices"
	"strings"

	"github.com/sbstore/sbstore/events"
	"github.com/sbstore/sbstore/internal/ir"
	"github.com/sbstore/sbstore/internal/ir/asm"
	"github.com/sbstore/sbstore/internal/ir/opcodes"
	"github.com/sbstore/sbstore/internal/ir/opinfo"
)

// Attribute is one attribute as IR spells it, such as nounwind, align 8,
// dereferenceable(4) or "target-cpu"="x86-64".
type Attribute string

// Name returns the attribute's first word or string, without quotes.
func (a Attribute) Name() string {
	name, _ := a.parts()
	return name
}

// Value returns what follows the name, without parentheses or quotes, or "".
func (a Attribute) Value() string {
	_, value := a.parts()
	return value
}

func (a Attribute) parts() (name, value string) {
	unquoted := func(t asm.Token) string {
		if t.Kind == asm.String {
			return asm.Unquote(t.Text)
		}
		return t.Text
	}
	l := asm.NewLexer(string(a))
	name = unquoted(l.Token)
	l.Next()
	switch l.Kind {
	case '(':
		return name, strings.TrimSuffix(string(a[l.Start+1:]), ")")
	case '=':
		l.Next()
	}
	return name, unquoted(l.Token)
}

// Attributes is one list of attributes of a function or a call: its own, its
// result's or a parameter's. It always shows the list as it is now. A list that
// does not exist is empty, and an edit of it is an error.
type Attributes struct {
	owner *ir.Node
	list  opinfo.AttributeList
}

// noList is past the parameters of any function.
const noList = opinfo.AttributeList(math.MaxInt)

func paramList(k int) opinfo.AttributeList {
	if k < 0 {
		return noList
	}
	return opinfo.AttributeList(k)
}

// Attributes returns the function's own attributes.
func (f *Function) Attributes() Attributes { return Attributes{&f.n, opinfo.OfFunction} }

// ReturnAttributes returns those of the function's result.
func (f *Function) ReturnAttributes() Attributes { return Attributes{&f.n, opinfo.OfResult} }

// ParamAttributes returns those of the k'th parameter.
func (f *Function) ParamAttributes(k int) Attributes { return Attributes{&f.n, paramList(k)} }

// Attributes returns a call's own function attributes, without those of its callee.
func (i *Instruction) Attributes() Attributes { return Attributes{&i.n, opinfo.OfFunction} }

// ReturnAttributes returns those of a call's result.
func (i *Instruction) ReturnAttributes() Attributes { return Attributes{&i.n, opinfo.OfResult} }

// ParamAttributes returns those of a call's k'th argument.
func (i *Instruction) ParamAttributes(k int) Attributes { return Attributes{&i.n, paramList(k)} }

func (a Attributes) check() error {
	if a.owner == nil {
		return misuse(ErrArgument, "the attributes are of no function or call")
	}
	l := contextOf(a.owner).layouts.Of(a.owner)
	switch {
	case a.owner.Class() != events.Function && l.Op.Form != opcodes.Call:
		return misuse(ErrUnsupported, "%s has no attributes", a.owner)
	case int(a.list) >= l.NumParams():
		return misuse(ErrArgument, "%s has no such parameter", a.owner)
	}
	return nil
}

// All returns the attributes in order, with those of any group.
func (a Attributes) All() []Attribute {
	if a.check() != nil {
		return nil
	}
	return convert(contextOf(a.owner).layouts.AttributesOf(a.owner, a.list), func(text string) Attribute { return Attribute(text) })
}

// Get returns the attribute with a name.
func (a Attributes) Get(name string) (Attribute, bool) {
	for _, each := range a.All() {
		if each.Name() == name {
			return each, true
		}
	}
	return "", false
}

// Has reports whether there is an attribute with a name.
func (a Attributes) Has(name string) bool {
	_, ok := a.Get(name)
	return ok
}

// Add adds attributes, each in the place of any with its name. It checks their
// syntax, and not that LLVM knows them or allows them there.
//
// A list that is edited is written out in place, so others that shared its group keep theirs.
func (a Attributes) Add(attributes ...Attribute) error {
	if err := a.check(); err != nil {
		return err
	}
	list := a.All()
	for _, added := range attributes {
		added, err := contextOf(a.owner).parseAttribute(added)
		if err != nil {
			return err
		}
		if k := slices.IndexFunc(list, func(each Attribute) bool { return each.Name() == added.Name() }); k >= 0 {
			list[k] = added
		} else {
			list = append(list, added)
		}
	}
	return a.set(list)
}

// Remove takes away the attributes with these names, those that are there.
func (a Attributes) Remove(names ...string) error {
	if err := a.check(); err != nil {
		return err
	}
	return a.set(slices.DeleteFunc(a.All(), func(each Attribute) bool { return slices.Contains(names, each.Name()) }))
}

func (a Attributes) set(list []Attribute) error {
	c, owner := contextOf(a.owner), asUser(a.owner)
	if slices.Equal(list, a.All()) {
		return c.checkLive(a.owner)
	}
	texts := convert(list, func(each Attribute) string { return string(each) })
	text, first, count := owner.layout().WithAttributes(a.list, texts)
	if !slices.Equal(c.layouts.OfShape(a.owner.Class(), c.module.Shape(text)).OwnAttributes(a.list), texts) {
		return misuse(ErrArgument, "one of %q would not be read as an attribute of %s", texts, a.owner)
	}
	return owner.reshape(text, first, count)
}

// parseAttribute returns an attribute as the reader spells it.
func (c *Context) parseAttribute(a Attribute) (Attribute, error) {
	group, err := asm.ReadTopLevel(c.module, "attributes #0 = { "+string(a)+"\n}", nil)
	if err != nil {
		return "", misuse(ErrArgument, "%q is not an attribute", string(a))
	}
	list := opinfo.GroupAttributes(group.Shape)
	if len(list) != 1 || asm.IsReserved(asm.NewLexer(list[0]).Text) {
		return "", misuse(ErrArgument, "%q is not one attribute", string(a))
	}
	return Attribute(list[0]), c.checkNamedTypes(list[0])
}
