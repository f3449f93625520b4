package replay

import (
	"fmt"

	"github.com/sbstore/sbstore/events"
	"github.com/sbstore/sbstore/internal/history"
	"github.com/sbstore/sbstore/internal/ir"
	"github.com/sbstore/sbstore/internal/overlayaccess"
	"github.com/sbstore/sbstore/overlay"
	"github.com/sbstore/sbstore/store"
)

// At returns the module at a revision of the store at path. Values have the IDs
// that they have in the history. Edits to the context stay in memory.
//
// The state after a reverted step is that before it; its events, such as
// "37.5", lead to what it tried. A state within a step need not be valid IR.
//
// If damage may have cost the store its last commit, "head" and other names may
// be out of date. Only "base" and step numbers are then answered, and for the
// rest the error wraps [store.ErrDamaged].
func At(path, revision string) (*overlay.Context, error) {
	h, err := history.Open(path)
	if err != nil {
		return nil, err
	}
	defer h.Close()
	if h.Info().Partial {
		return nil, history.ErrPartial
	}
	state, err := stateAt(h, revision, nil)
	if err != nil {
		return nil, err
	}
	if err := state.LoadAll(); err != nil {
		return nil, err
	}
	dropMachineCode(state.Module)
	return overlayaccess.Wrap(state.Module), nil
}

// dropMachineCode leaves the IR, which is all that the overlay knows.
func dropMachineCode(m *ir.Module) {
	for function := range m.MachineFunctions() {
		m.Erase(function, nil)
	}
}

// FunctionAt is [At] for one function, and does not pay for the others. The name
// may be demangled, and a revision such as "licm#2" counts runs on that function.
//
// The function's context has every global, but no other body and no metadata.
// So a global lists only some of its uses, and the context does not print as a
// module that LLVM accepts, nor start a [Session].
func FunctionAt(path, revision, name string) (*overlay.Function, error) {
	h, err := history.Open(path)
	if err != nil {
		return nil, err
	}
	defer h.Close()
	wanted, err := h.FindFunction(name)
	if err != nil {
		return nil, err
	}
	state, err := stateAt(h, revision, wanted)
	if err != nil {
		return nil, err
	}
	dropMachineCode(state.Module)
	function, err := state.Function(wanted)
	if err != nil {
		return nil, err
	}
	for _, page := range h.Pages() {
		if events.ID(page).Space() == events.AttributeGroups {
			if err := state.Load(page); err != nil {
				return nil, err
			}
		}
	}
	state.Module.Partial = true
	return overlayaccess.Wrap(state.Module).Value(function.ID()).(*overlay.Function), nil
}

func stateAt(h *history.History, revision string, within *history.Function) (*history.State, error) {
	point, err := h.Resolve(revision, within)
	if err != nil {
		return nil, err
	}
	if h.Warning() != "" && revision != "base" && revision != point.String() {
		return nil, fmt.Errorf("%w: %s; ask for %s to get what %q was before that", store.ErrDamaged, h.Warning(), point, revision)
	}
	state, err := h.At(point)
	if err != nil {
		return nil, err
	}
	state.Module.Advance(h.Counters()) // so that no new value takes an ID from the history
	return state, nil
}
