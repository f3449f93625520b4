package audit

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/sbstore/sbstore/events"
	"github.com/sbstore/sbstore/internal/history"
	"github.com/sbstore/sbstore/internal/ir/asm"
	"github.com/sbstore/sbstore/internal/llvm/demangle"
	"github.com/sbstore/sbstore/store"
)

// FindValue returns the instruction, argument or block that a user means: v12 is
// an ID, and %name or %7 is as show prints the function at a point. A name that
// is gone by then means the last value to have had it. For an ID, f may be nil.
func FindValue(h *history.History, f *history.Function, query string, at history.Point) (events.ID, error) {
	if id, ok := parseValueID(query); ok {
		return id, nil
	}
	name := strings.TrimPrefix(query, "%")
	spelled := map[string]events.ID{}
	if f != nil {
		if err := spellPresent(h, f, at, spelled); err != nil {
			return 0, err
		}
	}
	isNumber := strings.Trim(name, "0123456789") == ""
	if !isNumber && !strings.HasPrefix(name, `"`) {
		name = string(asm.AppendName(nil, name))
	}
	if f != nil && spelled["%"+name] == 0 && !isNumber {
		if err := spellPast(h, f, at, spelled); err != nil {
			return 0, err
		}
	}
	if id := spelled["%"+name]; id != 0 {
		return id, nil
	}
	if id, ok := parseValueID(name); ok { // events spells unnamed values as %v12
		return id, nil
	}
	if f == nil {
		return 0, fmt.Errorf("%s means something only within a function; name one with --func", query)
	}
	if isNumber {
		return 0, fmt.Errorf("%s has no %%%s at revision %s; numbers shift from step to step, so give --at the revision that you read it in",
			demangle.Short(f.Name), name, at)
	}
	return 0, &demangle.NotFound{What: "value", Query: query, Candidates: demangle.Nearest("%"+name, slices.Sorted(maps.Keys(spelled)))}
}

func parseValueID(text string) (events.ID, bool) {
	id, err := events.ParseID(text)
	return id, err == nil && id.Space() == events.Values
}

func spellPresent(h *history.History, f *history.Function, at history.Point, spelled map[string]events.ID) error {
	state, err := h.At(at)
	if err != nil || state.Lookup(f) == nil {
		return err
	}
	function, err := state.Function(f)
	if err != nil {
		return err
	}
	printer := state.Printer()
	printer.Number(function)
	for n := range function.Descendants() {
		if isLocal(n.Class()) && (n.Class() != events.Instruction || n.Shape().HasResult()) {
			spelled[string(printer.AppendOperand(nil, n))] = n.ID()
		}
	}
	return nil
}

func spellPast(h *history.History, f *history.Function, at history.Point, spelled map[string]events.ID) error {
	for _, function := range f.IDs {
		err := scanFunction(h, function, at, func(_ int, e *events.Event) {
			if isLocal(e.Class) && e.Name != "" {
				spelled[string(asm.AppendName([]byte("%"), e.Name))] = e.Node
			}
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// EndFor returns the head of a branch that a point is on: the current one if it can.
func EndFor(h *history.History, at history.Point) int {
	for _, branch := range append([]store.Branch{h.Current()}, h.Branches()...) {
		if h.Line(branch.Head).Contains(at.Step) {
			return branch.Head
		}
	}
	return at.Step
}
