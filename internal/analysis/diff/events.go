package diff

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/sbstore/sbstore/events"
	"github.com/sbstore/sbstore/internal/history"
	"github.com/sbstore/sbstore/internal/ir"
	"github.com/sbstore/sbstore/internal/ir/asm"
	"github.com/sbstore/sbstore/internal/ir/debuginfo"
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
	// Source is where the node is in the source, if that is known.
	Source debuginfo.Location

	// The attribute groups that Was and Text name, if the event changed that.
	oldGroup, newGroup *ir.Node
}

// Brief returns Text and Was for reading, as the lines of [Compare] are by default.
func (e *Edit) Brief(keepAttachments bool) (text, was string) {
	old, new := &Line{Class: e.Class, Text: e.Was, key: e.Was}, &Line{Class: e.Class, Text: e.Text, key: e.Text}
	if e.Was != "" {
		markChanges(old, new)
	}
	old.spellGroupOf(e.oldGroup, e.newGroup)
	new.spellGroupOf(e.newGroup, e.oldGroup)
	for _, line := range [...]*Line{old, new} {
		if !keepAttachments && e.Class != events.Metadata {
			line.hideAttachments()
		}
		line.shorten()
	}
	return new.Text, old.Text
}

func (l *Line) spellGroupOf(group, other *ir.Node) {
	if group == nil {
		return
	}
	number := group.ID().String()
	if at := strings.LastIndex(l.Text, " "+number); at >= 0 {
		l.spellGroup(Span{at + 1, at + 1 + len(number)}, group, other)
	}
}

// groupOf returns the attribute group of a call or a function, or nil.
func groupOf(n *ir.Node) *ir.Node {
	for i := 0; n != nil && i < n.NumOperands(); i++ {
		if operand := n.Operand(i); operand.ID().Space() == events.AttributeGroups {
			return operand
		}
	}
	return nil
}

// Edits plays a step on a state, and calls visit with each of its events.
func Edits(state *history.State, step *store.Step, visit func(Edit) error) error {
	if err := state.Seek(step.Parent); err != nil {
		return err
	}
	if err := state.Load(step.Units...); err != nil {
		return err
	}
	n := editPrinter{state: state, printer: asm.NewPrinter(state.Module), debug: debugInfoOf(state), names: map[events.ID]string{}}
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
			case node == nil:
			case e.Kind == events.Erase:
				edit.Source = n.debug.Of(node)
				n.remember(node)
			case e.Kind == events.Reshape:
				edit.oldGroup = groupOf(node)
			case e.Kind == events.UseSet && int(e.Index) < node.NumOperands():
				edit.oldGroup = groupOf(node)
				replaced = node.Operand(int(e.Index)).ID()
			}
			return nil
		},
		After: func(_ int, e *events.Event) error {
			n.finish(&edit, e)
			if err := cmp.Or(n.loadGroups(&edit), n.debug.Err()); err != nil {
				return err
			}
			if e.Kind == events.UseSet && edit.Was == edit.Text {
				edit.Was += fmt.Sprintf("  ; using %s, whose name %s takes", replaced, e.Value)
			}
			return visit(edit)
		},
	})
}

// editPrinter spells nodes within a step, where an operand may be not yet made, or already erased.
type editPrinter struct {
	state   *history.State
	printer *asm.Printer
	debug   *debuginfo.Reader
	names   map[events.ID]string // of such operands, with their sigils
}

func spellName(class events.Class, name string) string {
	sigil := "%"
	if class >= events.Function && class <= events.IFunc {
		sigil = "@"
	}
	return string(asm.AppendName([]byte(sigil), name))
}

func (n *editPrinter) learnName(e *events.Event) error {
	if e.Kind == events.Create && e.Name != "" {
		n.names[e.Node] = spellName(e.Class, e.Name)
	}
	return nil
}

func (n *editPrinter) remember(node *ir.Node) {
	if node.Name() != "" {
		n.names[node.ID()] = spellName(node.Class(), node.Name())
	}
}

func (n *editPrinter) spell(dst []byte, node *ir.Node) ([]byte, bool) {
	if name, ok := n.names[node.ID()]; ok && !node.Live() {
		return append(dst, name...), true
	}
	return SpellIDs(dst, node)
}

func (n *editPrinter) text(id events.ID) string {
	node := n.state.Module.Lookup(id)
	if node == nil {
		return ""
	}
	n.printer.Number(nil)
	return n.printer.Text(node)
}

func (n *editPrinter) functionName(id events.ID) string {
	if function := n.state.Module.Lookup(id); function != nil {
		return function.Name()
	}
	return ""
}

func (n *editPrinter) finish(edit *Edit, e *events.Event) {
	if e.Kind == events.Erase {
		edit.Text, edit.Was = edit.Was, ""
		return
	}
	edit.Text = n.text(e.Node)
	if node := n.state.Module.Lookup(e.Node); node != nil {
		edit.Source = n.debug.Of(node)
		if e.Kind == events.UseSet || e.Kind == events.Reshape {
			edit.newGroup = groupOf(node)
		}
	}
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

// loadGroups keeps an edit's attribute groups only if it changed them, and the state has them.
func (n *editPrinter) loadGroups(edit *Edit) error {
	unchanged := edit.oldGroup == edit.newGroup
	for _, group := range [...]**ir.Node{&edit.oldGroup, &edit.newGroup} {
		if *group != nil && !unchanged {
			if err := n.state.LoadNode(*group); err != nil {
				return err
			}
		}
		if *group != nil && (unchanged || !(*group).Live()) {
			*group = nil
		}
	}
	return nil
}
