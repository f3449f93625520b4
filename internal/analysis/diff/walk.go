package diff

import (
	"slices"
	"sync/atomic"

	"github.com/sbstore/sbstore/events"
	"github.com/sbstore/sbstore/internal/history"
)

// Walk holds a state from one comparison for the next. It is safe for concurrent use, and may be nil.
type Walk struct{ last atomic.Pointer[keptState] }

type keptState struct {
	*history.State
	function []events.ID
}

func (w *Walk) keep(f *history.Function, state *history.State) {
	if w != nil && f != nil {
		w.last.Store(&keptState{state, f.IDs})
	}
}

// stateAt moves the kept state on, if it is of the same function and lies before p.
func (w *Walk) stateAt(h *history.History, f *history.Function, p history.Point) (*history.State, error) {
	if w == nil || f == nil || p.Event != 0 {
		return h.At(p)
	}
	kept := w.last.Swap(nil)
	if kept == nil || kept.History().Store != h.Store || !slices.Equal(kept.function, f.IDs) ||
		kept.Point().Event != 0 || !h.Line(p.Step).Contains(kept.Point().Step) {
		return h.At(p)
	}
	return kept.State, kept.Seek(p.Step)
}
