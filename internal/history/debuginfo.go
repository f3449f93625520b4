package history

import (
	"sync"

	"github.com/sbstore/sbstore/events"
	"github.com/sbstore/sbstore/internal/ir"
	"github.com/sbstore/sbstore/internal/ir/debuginfo"
)

// DebugInfo returns a reader that serves every state up to a step, since a debug
// location never changes or goes away. It loads nothing until it is asked.
func (h *History) DebugInfo(step int) *debuginfo.Reader {
	open := sync.OnceValues(func() (*State, error) { return h.At(Point{Step: step}) })
	return debuginfo.NewReader(func(id events.ID) (*ir.Node, error) {
		state, err := open()
		if err != nil {
			return nil, err
		}
		return state.metadata(id)
	})
}

// DebugInfo returns a reader that loads metadata into the state itself, which then keeps it up to date as it moves.
func (s *State) DebugInfo() *debuginfo.Reader { return debuginfo.NewReader(s.metadata) }

func (s *State) metadata(id events.ID) (*ir.Node, error) {
	n := s.Module.Ref(id)
	return n, s.LoadNode(n)
}
