// Package audit answers questions about what an optimizer did: who made an
// instruction, what became of it, where some text came or went, what each pass
// cost and why it acted. Package lineage infers the links between values. The queries print nothing, and each is safe to run
// beside others on one history.
package audit

import (
	"cmp"

	"github.com/sbstore/sbstore/events"
	"github.com/sbstore/sbstore/internal/history"
	"github.com/sbstore/sbstore/internal/history/build"
	"github.com/sbstore/sbstore/store"
)

// BasePass stands for the pass of step 0, which is the input.
const BasePass = "base"

// Stamp names a step.
type Stamp struct {
	Step int    `json:"step"`
	Pass string `json:"pass"`
	// Pipeline is the short name of a pass of the code generator, if it has one.
	Pipeline string `json:"pipeline,omitempty"`
	// MayInclude lists other passes whose changes an imported step may hold.
	MayInclude string `json:"may_include,omitempty"`
	// In is the earlier store that the step is of, or nil for the one that was asked about.
	In *build.Store `json:"-"`
}

func stampOf(step *store.Step) Stamp {
	if step.Number == 0 {
		return Stamp{Pass: BasePass}
	}
	stamp := Stamp{Step: step.Number, Pass: step.Pass}
	if step.Stage == store.Codegen {
		stamp.Pipeline = step.Pipeline
	}
	for _, note := range step.Notes {
		if note.Key == history.MixedNote {
			stamp.MayInclude = note.Value
		}
	}
	return stamp
}

// Filter narrows a query over many steps.
type Filter struct {
	Span history.Span
	// Function may be nil, and Pass empty.
	Function *history.Function
	Pass     string
}

// functionNames gives each function the last name that it had, or else its ID.
func functionNames(h *history.History) (map[events.ID]string, error) {
	functions, err := h.Functions()
	names := make(map[events.ID]string, len(functions))
	for _, f := range functions {
		names[f.ID] = cmp.Or(f.Name, names[f.ID], f.ID.String())
	}
	return names, err
}

// isLocal reports whether a class is that of a value within a function.
func isLocal(class events.Class) bool {
	return class == events.Instruction || class == events.Block || class == events.Argument
}
