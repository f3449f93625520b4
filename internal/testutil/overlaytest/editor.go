// Package overlaytest makes seeded random edits through package overlay, for property tests.
package overlaytest

import (
	"fmt"
	"math/rand/v2"
	"slices"

	"github.com/sbstore/sbstore/overlay"
)

// Editor edits one context. The same seed and the same IR give the same edits.
type Editor struct {
	// KeepValid makes each edit in an inner transaction, and reverts it unless
	// the module still verifies. Otherwise the IR soon stops being valid.
	KeepValid bool
	// AfterEdit, if set, runs after each edit with its name and why it was refused, if it was.
	AfterEdit func(name string, refusal error)
	// OnSave, if set, runs before each Save of [Editor.Transaction]. What it returns runs when that has ended.
	OnSave func() (onEnd func(accepted bool))
	// Made counts the edits that were not refused, by name.
	Made map[string]int

	context  *overlay.Context
	random   *rand.Rand
	function *overlay.Function
	code     []*overlay.Instruction // that of function
	detached []*overlay.Instruction // those that ever were
}

// NewEditor returns an editor for c, which must define a function.
func NewEditor(c *overlay.Context, seed uint64) *Editor {
	return &Editor{Made: map[string]int{}, context: c, random: rand.New(rand.NewPCG(seed, 0))}
}

// Transaction saves, makes a few edits and inner transactions down to a depth,
// and then accepts or reverts. The error is that of an Accept or a Revert.
func (e *Editor) Transaction(depth int) (accepted bool, err error) {
	onEnd := func(bool) {}
	if e.OnSave != nil {
		onEnd = e.OnSave()
	}
	tx := e.context.Save("random")
	for range 1 + e.random.IntN(8) {
		if depth == 0 || e.random.IntN(5) > 0 {
			e.Edit()
		} else if _, err := e.Transaction(depth - 1); err != nil {
			return false, err
		}
	}
	tx.Note("roll", e.random.IntN(100))
	accepted = e.random.IntN(3) > 0
	if accepted {
		err = tx.Accept()
	} else {
		tx.SetReason("the dice said so")
		err = tx.Revert()
	}
	onEnd(accepted && err == nil)
	return accepted, err
}

// Edit tries one edit of a random kind. A kind is one call, or a few in an inner
// transaction, so one that is refused changes nothing.
func (e *Editor) Edit() {
	kind := pick(e, kinds)
	var refusal error
	e.chooseFunction()
	if e.KeepValid {
		refusal = e.together(func() error { return kind.edit(e) }, e.verify)
	} else {
		refusal = kind.edit(e)
	}
	if refusal == nil {
		e.Made[kind.name]++
	}
	if e.AfterEdit != nil {
		e.AfterEdit(kind.name, refusal)
	}
}

// Kinds returns the names of all kinds of edit.
func Kinds() []string {
	names := make([]string, len(kinds))
	for i, kind := range kinds {
		names[i] = kind.name
	}
	return names
}

func (e *Editor) verify() error { return e.context.Verify() }

// together runs steps in an inner transaction, up to the first that fails.
func (e *Editor) together(steps ...func() error) error {
	return e.context.Update("", func(*overlay.Tx) error {
		for _, step := range steps {
			if err := step(); err != nil {
				return err
			}
		}
		return nil
	})
}

func (e *Editor) chooseFunction() {
	if e.function == nil || e.function.IsErased() || e.function.IsDeclaration() || e.random.IntN(4) == 0 {
		e.function = pick(e, slices.DeleteFunc(slices.Collect(e.context.Functions()), (*overlay.Function).IsDeclaration))
	}
	e.code = slices.AppendSeq(e.code[:0], e.function.Instructions())
}

// errNothing refuses a kind of edit that has nothing to work on.
var errNothing = fmt.Errorf("%w: nothing to edit", overlay.ErrArgument)

func pick[T any](e *Editor, list []T) (chosen T) {
	if len(list) > 0 {
		chosen = list[e.random.IntN(len(list))]
	}
	return chosen
}

func (e *Editor) flip() bool { return e.random.IntN(2) == 0 }

// on makes an edit of an instruction that passes a test.
func on(test func(*overlay.Instruction) bool, edit func(*Editor, *overlay.Instruction) error) func(*Editor) error {
	return func(e *Editor) error {
		i := pick(e, slices.DeleteFunc(slices.Clone(e.code), func(i *overlay.Instruction) bool { return !test(i) }))
		if i == nil {
			return errNothing
		}
		return edit(e, i)
	}
}

func is(opcodes ...overlay.Opcode) func(*overlay.Instruction) bool {
	return func(i *overlay.Instruction) bool { return slices.Contains(opcodes, i.Opcode()) }
}

func anything(*overlay.Instruction) bool { return true }

func (e *Editor) block() *overlay.Block { return pick(e, slices.Collect(e.function.Blocks())) }

// position is near an instruction half of the time, where an edit is more likely to be valid.
func (e *Editor) position(near *overlay.Instruction) overlay.Position {
	switch roll := e.random.IntN(8); {
	case roll < 2:
		return overlay.Before(near.Prev())
	case roll < 4:
		return overlay.After(near.Next())
	case roll == 4:
		return overlay.AtEnd(e.block())
	}
	return overlay.Before(pick(e, e.code))
}

// value returns an argument, an instruction, a block or a constant of a type.
func (e *Editor) value(t *overlay.Type) overlay.Value {
	if t.IsLabel() {
		return e.block()
	}
	candidates := []overlay.Value{e.context.ConstZero(t), e.context.ConstUndef(t)}
	if t.Scalar().IsInteger() {
		candidates = append(candidates, e.context.ConstInt(t, e.random.Int64N(200)-100))
	}
	for _, arg := range e.function.Args() {
		if arg.Type() == t {
			candidates = append(candidates, arg)
		}
	}
	for range 8 {
		if i := pick(e, e.code); i != nil && i.Type() == t {
			candidates = append(candidates, i)
		}
	}
	return pick(e, candidates)
}

func (e *Editor) name() string { return pick(e, []string{"", "x", "x", "two words", "größe"}) }

func ignoring[T any](_ T, err error) error { return err }
