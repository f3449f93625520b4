package history

import (
	"fmt"
	"slices"
	"strings"

	"github.com/sbstore/sbstore/events"
	"github.com/sbstore/sbstore/internal/ir"
	"github.com/sbstore/sbstore/internal/ir/asm"
	"github.com/sbstore/sbstore/internal/llvm/demangle"
)

// Function is what a user means by a function's name. A pass that changes a
// signature makes a new function under the old name, so there may be several.
type Function struct {
	Name string
	// IDs are oldest first.
	IDs []events.ID
}

// Units returns the bodies of the functions.
func (f *Function) Units() []events.Unit {
	units := make([]events.Unit, len(f.IDs))
	for i, id := range f.IDs {
		units[i] = events.Unit(id)
	}
	return units
}

// FindFunction returns the function with a name, which may have its "@" and
// quotes, or be demangled. An unnamed one goes by its number at the head, or by
// its ID. The error for a name that is unknown or ambiguous is a [*demangle.NotFound].
func (h *History) FindFunction(query string) (*Function, error) {
	listed, err := h.Functions()
	if err != nil {
		return nil, err
	}
	ids := map[string][]events.ID{}
	var known []string
	for _, f := range listed {
		if ids[f.Name] == nil && f.Name != "" {
			known = append(known, f.Name)
		}
		ids[f.Name] = append(ids[f.Name], f.ID)
	}
	name := BareName(query)
	if ids[name] == nil && len(ids[""]) > 0 {
		if f, err := h.findUnnamed(name, ids[""]); f != nil || err != nil {
			return f, err
		}
	}
	if name, err = demangle.MatchFunction(name, known); err != nil {
		return nil, err
	}
	return &Function{name, ids[name]}, nil
}

// BareName takes the "@" and the quotes off a name that was copied from IR.
func BareName(query string) string {
	name := strings.TrimPrefix(query, "@")
	if token := asm.NewLexer(name).Token; token.Kind == asm.String && token.Text == name {
		return asm.Unquote(name)
	}
	return name
}

func (h *History) findUnnamed(name string, unnamed []events.ID) (*Function, error) {
	if id, err := events.ParseID(name); err == nil && slices.Contains(unnamed, id) {
		return &Function{name, []events.ID{id}}, nil
	}
	if strings.Trim(name, "0123456789") != "" {
		return nil, nil
	}
	head, err := h.At(h.Head())
	if err != nil {
		return nil, err
	}
	printer := head.Printer()
	for n := range head.Module.TopLevel(events.Function) {
		if string(printer.AppendOperand(nil, n)) == "@"+name {
			return &Function{name, []events.ID{n.ID()}}, nil
		}
	}
	return nil, nil
}

// Lookup returns the function as it is in this state, not yet loaded, or nil if it is not there.
func (s *State) Lookup(f *Function) (found *ir.Node) {
	for _, id := range f.IDs {
		if n := s.Module.Lookup(id); n != nil && n.Class() == events.Function && (found == nil || n.Name() == f.Name) {
			found = n
		}
	}
	return found
}

// Function loads and returns the function. If it is not there, the error says when it was.
func (s *State) Function(f *Function) (*ir.Node, error) {
	n := s.Lookup(f)
	if n == nil {
		return nil, s.absence(f)
	}
	return n, s.LoadFunction(n)
}

func (s *State) absence(f *Function) error {
	absent := fmt.Sprintf("there is no function %s at revision %s", f.Name, s.Point())
	past, err := s.history.StepsOf(f, s.history.Line(s.Point().Step), 0)
	if err != nil {
		return err
	}
	for _, number := range slices.Backward(slices.Collect(past)) {
		step, err := s.history.Step(number)
		if err != nil {
			return err
		}
		if before, err := s.history.At(Point{Step: step.Parent}); err != nil {
			return err
		} else if before.Lookup(f) != nil {
			return fmt.Errorf("%s: %s erased it in step %d; try revision %d", absent, step.Pass, number, step.Parent)
		}
	}
	return fmt.Errorf("%s: it is made later, or on another branch; log --func lists its steps", absent)
}
