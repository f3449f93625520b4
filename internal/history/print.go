package history

import (
	"io"

	"github.com/sbstore/sbstore/events"
	"github.com/sbstore/sbstore/internal/ir"
	"github.com/sbstore/sbstore/internal/ir/asm"
)

// Printer returns a printer that spells the state as show does. Get a new one after the state moves.
func (s *State) Printer() *asm.Printer {
	p := asm.NewPrinter(s.Module)
	p.UniqueNames = s.partial != nil
	p.Directives = s.Point() == Point{}
	return p
}

// WriteModule prints the whole module as IR, without its machine code, loading what that takes.
func (s *State) WriteModule(w io.Writer) error {
	if s.history.Info().Partial {
		return ErrPartial
	}
	if err := s.LoadBodies(); err != nil {
		return err
	}
	if _, err := s.Reachable(s.Module.IRNodes()); err != nil {
		return err
	}
	return s.Printer().Module(w)
}

// WriteMachineCode prints every machine function, each after an empty line, loading what that takes.
func (s *State) WriteMachineCode(w io.Writer) error {
	for function := range s.Module.MachineFunctions() {
		if _, err := io.WriteString(w, "\n"); err != nil {
			return err
		}
		if err := s.WriteFunction(w, function); err != nil {
			return err
		}
	}
	return nil
}

// WriteFunction prints one function, loading what that takes.
func (s *State) WriteFunction(w io.Writer, function *ir.Node) error {
	if err := s.LoadFunction(function); err != nil {
		return err
	}
	return s.Printer().Function(w, function)
}

// LoadFunction brings in all that it takes to print a function: its body, its
// own attribute group, and the functions whose blocks it takes the address of.
func (s *State) LoadFunction(function *ir.Node) error {
	if err := s.Load(events.Unit(function.ID())); err != nil {
		return err
	}
	for i := range function.NumOperands() {
		if operand := function.Operand(i); operand.ID().Space() == events.AttributeGroups {
			if err := s.LoadNode(operand); err != nil {
				return err
			}
		}
	}
	for n := range function.Descendants() {
		if err := s.LoadAddressed(n); err != nil {
			return err
		}
	}
	return s.LoadAddressed(function)
}

// LoadAddressed brings in the functions whose blocks a node takes the address of.
func (s *State) LoadAddressed(user *ir.Node) error {
	for i := range user.NumOperands() {
		constant := user.Operand(i)
		for j := 1; constant.Class() == events.Constant && j < constant.NumOperands(); j++ {
			if function := constant.Operand(j - 1); function.Class() == events.Function && constant.Operand(j).Class() == 0 {
				if err := s.Load(events.Unit(function.ID())); err != nil {
					return err
				}
			}
		}
	}
	return nil
}
