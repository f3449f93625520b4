package llir

import (
	"maps"
	"regexp"
	"slices"
	"strings"

	llvm "github.com/llir/llvm/ir"
)

// llir/llvm can hold and print a freeze with metadata, such as the !dbg that the
// builder copies, but its grammar has none. So it is given an fneg with a last
// attachment that marks it, and the freeze is put back afterwards.
const freezeMark = "was.freeze"

var freezeWithMetadata = regexp.MustCompile(`(?m)^( *%(?:"[^"]*"|\S+) = )freeze (.*, !.*)$`)

func disguiseFreezes(text string) string {
	if !strings.Contains(text, " = freeze ") {
		return text
	}
	return freezeWithMetadata.ReplaceAllString(text, "${1}fneg ${2}, !"+freezeMark+" !{}")
}

func restoreFreezes(m *llvm.Module) {
	freezes := graft{}
	for _, function := range m.Funcs {
		for _, block := range function.Blocks {
			for _, inst := range block.Insts {
				if x, ok := inst.(*llvm.InstFNeg); ok && len(x.Metadata) > 0 && x.Metadata[len(x.Metadata)-1].Name == freezeMark {
					freezes[x] = &llvm.InstFreeze{LocalIdent: x.LocalIdent, X: x.X, Typ: x.Typ, Metadata: x.Metadata[:len(x.Metadata)-1]}
				}
			}
		}
	}
	if len(freezes) == 0 {
		return
	}
	for _, freeze := range slices.Collect(maps.Values(freezes)) {
		freezes.apply(freeze) // its operand may be another
	}
	freezes.apply(m)
}
