package reduce

import (
	"cmp"
	"slices"

	"github.com/sbstore/sbstore/overlay"
)

// required holds the attributes whose loss LLVM's verifier may object to.
var required = []string{"immarg", "elementtype", "inalloca", "preallocated", "swifterror", "strictfp", "convergent", "presplitcoroutine"}

// attributed is a function or a call.
type attributed interface {
	Attributes() overlay.Attributes
	ReturnAttributes() overlay.Attributes
	ParamAttributes(k int) overlay.Attributes
}

// attributeTargets has a target for each name, wherever it stands: a test that needs an attribute seldom minds the others of its name.
func (m *module) attributeTargets() []target {
	var byName groups
	add := byName.add
	addAll := func(owner attributed, params int) {
		lists := []overlay.Attributes{owner.Attributes(), owner.ReturnAttributes()}
		for k := range params {
			lists = append(lists, owner.ParamAttributes(k))
		}
		for _, list := range lists {
			for _, attribute := range list.All() {
				if name := attribute.Name(); name == "noinline" {
					add(name, func() error { return list.Remove(name, "optnone") })
				} else if !slices.Contains(required, name) {
					add(name, func() error { return list.Remove(name) })
				}
			}
		}
	}
	for f := range m.Functions() {
		if hasFixedSignature(f) { // its parameters' attributes must match too
			addAll(f, 0)
		} else if f.Intrinsic() == "" {
			addAll(f, len(f.Signature().Params()))
		}
	}
	for i := range m.instructions() {
		if i.IsCall() && !i.IsMustTailCall() {
			addAll(i, i.NumArgs())
		}
		if i.Flags() != 0 {
			add("flags of "+string(i.Opcode()), func() error { return i.SetFlags(0) })
		}
	}
	return byName.targets()
}

// groups gathers targets under names, in the order in which those first come.
type groups struct {
	names   []string
	members map[string][]target
}

func (g *groups) add(name string, member target) {
	if g.members == nil {
		g.members = map[string][]target{}
	}
	if g.members[name] == nil {
		g.names = append(g.names, name)
	}
	g.members[name] = append(g.members[name], member)
}

// targets returns one for each name, which does all that were added under it.
func (g *groups) targets() (list []target) {
	for _, name := range g.names {
		list = append(list, func() (err error) {
			for _, reduce := range g.members[name] {
				err = cmp.Or(reduce(), err)
			}
			return err
		})
	}
	return list
}

// metadataTargets has a target for each kind of attachment, and each named list. Debug information goes whole or not at all.
func (m *module) metadataTargets() []target {
	var byKind groups
	add := func(attached []string, set func(string, *overlay.Opaque) error) {
		for _, kind := range attached {
			if kind != "dbg" && kind != "DIAssignID" {
				byKind.add(kind, func() error { return set(kind, nil) })
			}
		}
	}
	for _, g := range m.globals() {
		add(g.MetadataKinds(), g.SetMetadata)
	}
	for i := range m.instructions() {
		add(i.MetadataKinds(), i.SetMetadata)
	}
	list := byKind.targets()
	for _, name := range m.NamedMetadataNames() {
		if m.NamedMetadata("llvm.dbg.cu") == nil || name != "llvm.dbg.cu" && name != "llvm.module.flags" {
			list = append(list, func() error { return m.SetNamedMetadata(name) })
		}
	}
	return list
}
