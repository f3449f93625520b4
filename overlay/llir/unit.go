package llir

import (
	"slices"
	"strings"

	"github.com/llir/llvm/ir/metadata"

	"github.com/sbstore/sbstore/internal/ir"
)

// noSplitInlining is in every compile unit from clang -g. llir/llvm prints no
// field that is false, and LLVM reads this one as true when it is missing.
const noSplitInlining = "splitDebugInlining: false"

// unsplitUnit stands in a module's MetadataDefs for a compile unit, to print
// [noSplitInlining]. All references lead to the unit itself.
type unsplitUnit struct{ *metadata.DICompileUnit }

func (u unsplitUnit) LLString() string {
	text := u.DICompileUnit.LLString()
	if u.SplitDebugInlining {
		return text
	}
	return strings.TrimSuffix(text, ")") + ", " + noSplitInlining + ")"
}

// listed returns what stands in MetadataDefs for def, the object of n.
func listed(def metadata.Definition, n *ir.Node) metadata.Definition {
	if unit, ok := def.(*metadata.DICompileUnit); ok && n != nil && strings.Contains(n.Shape().Text(), noSplitInlining) {
		return unsplitUnit{unit}
	}
	return def
}

// relist renews the entry of a unit that has changed in place.
func (m *mirror) relist(unit *metadata.DICompileUnit, n *ir.Node) {
	defs := slices.Clone(m.theirs.MetadataDefs)
	for i, def := range defs {
		if unlisted(def) == unit {
			defs[i] = listed(unit, n)
		}
	}
	set(m, &m.theirs.MetadataDefs, defs)
}

// unlisted is the inverse of [listed].
func unlisted(def metadata.Definition) metadata.Definition {
	if unit, ok := def.(unsplitUnit); ok {
		return unit.DICompileUnit
	}
	return def
}
