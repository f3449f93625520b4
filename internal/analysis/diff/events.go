package diff

import (
	"fmt"

	"github.com/sbstore/sbstore/events"
	"github.com/sbstore/sbstore/internal/history"
	"github.com/sbstore/sbstore/internal/ir"
	"github.com/sbstore/sbstore/internal/ir/asm"
	"github.com/sbstore/sbstore/store"
)

// Edit is one event of a step, in words.
type Edit struct {
	// Number counts the step's events from 1.
	Number int
	Kind   events.Kind
	Class  events.Class
	// Node is what changed, and Func the function that it is or is in.
	Node, Func events.ID
	Function   string
	// Text is the node after the event, or as it was erased. Unnamed values are
	// spelled by their IDs, as %v12, since their numbers shift from event to event.
	Text string
	// Was is the node before an event that changed it in place.
	Was string
	// Place is the block that a Create or a Move puts the node in.
	Place string
}

// Edits plays a step on a state, and calls visit with each of its events.
func Edits(state *history.State, step *store.Step, visit func(Edit) error) error {
	if err := state.Seek(step.Parent); err != nil {
		return err
	}
	if err := state.Load(step.Units...); err != nil {
		return err
	}
	n := narrator{state: state, printer: asm.NewPrinter(state.Module), names: map[events.ID]string{}}
	n.printer.Spell = n.spell
	if err := state.History().Events(step, n.learnName); err != nil {
		return err
	}
	var edit Edit
	var replaced events.ID // the operand that a UseSet takes away
	return state.Play(step, history.Hook{
		Before: func(number int, e *events.Event) error {
			edit = Edit{Number: number, Kind: e.Kind, Class: e.Class, Node: e.Node, Func: e.Func, Function: n.functionName(e.Func), Was: n.text(e.Node)}
			switch node := state.Module.Lookup(e.Node); {
			case node != nil && e.Kind == events.Erase:
				n.remember(node)
			case node != nil && e.Kind == events.UseSet && int(e.Index) < node.NumOperands():
				replaced = node.Operand(int(e.Index)).ID()
			}
			return nil
		},
		After: func(_ int, e *events.Event) error {
			if n.finish(&edit, e); e.Kind == events.UseSet && edit.Was == edit.Text {
				edit.Was += fmt.Sprintf("  ; using %s, whose name %s takes", replaced, e.Value)
			}
			return visit(edit)
		},
	})
}

// narrator spells nodes within a step, where an operand may be not yet made, or already erased.
type narrator struct {
	state   *history.State
	printer *asm.Printer
	names   map[events.ID]string // of such operands, with their sigils
}

func spellName(class events.Class, name string) string {
	sigil := "%"
	if class >= events.Function && class <= events.IFunc {
		sigil = "@"
	}
	return string(asm.AppendName([]byte(sigil), name))
}

func (n *narrator) learnName(e *events.Event) error {
	if e.Kind == events.Create && e.Name != "" {
		n.names[e.Node] = spellName(e.Class, e.Name)
	}
	return nil
}

func (n *narrator) remember(node *ir.Node) {
	if node.Name() != "" {
		n.names[node.ID()] = spellName(node.Class(), node.Name())
	}
}

func (n *narrator) spell(dst []byte, node *ir.Node) ([]byte, bool) {
	if name, ok := n.names[node.ID()]; ok && !node.Live() {
		return append(dst, name...), true
	}
	return SpellIDs(dst, node)
}

func (n *narrator) text(id events.ID) string {
	node := n.state.Module.Lookup(id)
	if node == nil {
		return ""
	}
	n.printer.Number(nil)
	return n.printer.Text(node)
}

func (n *narrator) functionName(id events.ID) string {
	if function := n.state.Module.Lookup(id); function != nil {
		return function.Name()
	}
	return ""
}

func (n *narrator) finish(edit *Edit, e *events.Event) {
	if e.Kind == events.Erase {
		edit.Text, edit.Was = edit.Was, ""
		return
	}
	edit.Text = n.text(e.Node)
	if name := n.functionName(e.Func); name != "" {
		edit.Function = name
	}
	if e.Kind == events.Move {
		edit.Was = ""
	}
	if parent := n.state.Module.Lookup(e.Parent); parent != nil && parent.Class() == events.Block {
		edit.Place = string(n.printer.AppendOperand(nil, parent))
	}
}
