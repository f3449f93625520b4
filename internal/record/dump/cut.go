package dump

import (
	"slices"
	"strings"

	"github.com/sbstore/sbstore/events"
	"github.com/sbstore/sbstore/internal/ir"
	"github.com/sbstore/sbstore/internal/ir/asm"
)

// looksCut reports whether the input's last section, which parses, was truncated.
// A dump has no end mark, and a module that stops early can be valid IR.
func looksCut(s *section, parsed, previous *ir.Module) bool {
	text := strings.TrimSuffix(strings.TrimSuffix(s.text, "\n"), "\r")
	lastLine := text[strings.LastIndexByte(text, '\n')+1:]
	if s.content == someFunctions {
		shown := 0
		for function := range parsed.TopLevel(events.Function) {
			if function.First() != nil {
				shown++
			}
		}
		return s.unit == onComponent && shown < len(s.functions) && !slices.Contains(s.functions, "...")
	}
	if len(text) == len(s.text) && !strings.HasSuffix(text, "}") && !strings.HasPrefix(lastLine, "!") && !endsAs(previous, lastLine) {
		return true
	}
	used, _ := asm.Reachable(parsed.Root().Descendants(), nil) // only a loader can fail
	if slices.ContainsFunc(used, func(n *ir.Node) bool { return !n.Live() }) || strings.HasPrefix(lastLine, ";") {
		return true
	}
	had, has := lastPrinted(previous), lastPrinted(parsed)
	switch {
	case had == nil || has == nil:
		return has == nil
	case printOrder(has) > printOrder(had):
		return false
	case had.Class() == events.NamedMetadata:
		return has.Class() != events.NamedMetadata && !strings.HasPrefix(s.pass, "Strip")
	}
	// A pass on the module may well have erased its last global.
	return had.Name() != "" && had.IsGlobal() && parsed.Global(had.Name()) == nil && (lastLine == "" || s.unit != onModule)
}

func printOrder(n *ir.Node) int {
	return slices.Index([]events.Class{
		events.Header, events.TypeDef, events.Comdat, events.Variable, events.Alias, events.IFunc, events.Function, events.NamedMetadata,
	}, n.Class())
}

func lastPrinted(m *ir.Module) (last *ir.Node) {
	for n := range m.Root().Children() {
		if last == nil || printOrder(n) >= printOrder(last) {
			last = n
		}
	}
	return last
}

// endsAs reports whether line is the last that m prints.
func endsAs(m *ir.Module, line string) bool {
	last := lastPrinted(m)
	return last != nil && asm.NewPrinter(m).Text(last) == line
}
