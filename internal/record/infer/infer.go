// Package infer brings a module to the state that a text shows, with the fewest
// edits. Text does not say which value is which, so that is inferred from names,
// structure and operands. A wrong guess costs edits, never exactness: the module
// always ends up printing as the text reads.
package infer

import (
	"slices"
	"strings"
	"sync"

	"github.com/sbstore/sbstore/events"
	"github.com/sbstore/sbstore/internal/ir"
	"github.com/sbstore/sbstore/internal/ir/asm"
	"github.com/sbstore/sbstore/internal/ir/reconcile"
)

// Text is one state of a module, or of some of its functions.
type Text struct {
	// File and FirstLine place the text, for errors.
	File      string
	FirstLine int
	// Source is not kept.
	Source string
	// Pass, if known, is the class of the pass that led to this state.
	Pass string
	// Partial is set when Source is an excerpt, which may use what it does not define. The rest of the module stays as it is.
	Partial bool
	// Keep, if set, names functions whose bodies are to stay as they are. Nothing
	// at the top level is erased then, since they may use it.
	Keep func(function string) bool
}

// Tracker edits one module, which nothing else may edit between its calls.
type Tracker struct {
	module  *ir.Module
	plan    *reconcile.Plan
	matcher matcher
	bodies  map[*ir.Node]*knownBody
	uniqued map[uint64]*ir.Node // metadata and attribute groups, by a hash of their content
	// duplicates maps each node that keepUndefined defined in place to the node that it equals.
	duplicates map[*ir.Node]*ir.Node
	distinct   []*ir.Node // those of the last whole text
	sawPartial bool

	// reading guards the templates, and the shapes that parsed nodes share with the module.
	reading   sync.Mutex
	slots     [Ahead]slot
	readAhead int

	// Buffers that each update reuses.
	scratch   *ir.Module
	flattened *ir.Node // the function, if any, that the matcher's new side shows as it now is
	taken     ir.NodeSet
	templates asm.Templates
	values    []*ir.Node
	operands  []*ir.Node
	symbols   []asm.Symbol
}

// New returns a tracker for m, which is empty or wholly loaded.
func New(m *ir.Module) *Tracker {
	t := &Tracker{
		module: m, scratch: m.Scratch(), plan: reconcile.New(m), bodies: map[*ir.Node]*knownBody{},
		uniqued: map[uint64]*ir.Node{}, duplicates: map[*ir.Node]*ir.Node{},
	}
	numbered, _ := asm.Reachable(m.Root().Descendants(), nil) // only a loader can fail
	for _, n := range numbered {
		if isDistinct(n) {
			t.distinct = append(t.distinct, n)
		} else if n.Live() {
			t.uniqued[contentHash(n.Shape(), n.AppendOperands(nil))] = n
		}
	}
	return t
}

// Update is a text that has been parsed into a scratch module, and not yet applied.
// The tracked module's node that corresponds to a parsed node is its target.
type Update struct {
	*Tracker
	// Text may have its Pass set until Apply.
	Text
	parsed   *ir.Module
	sources  map[*ir.Node]string // the text of each body that was read
	skipped  map[*ir.Node]*skippedBody
	comments map[*ir.Node]string // the attributes that are spelled out above each function
	topLevel []*ir.Node
	numbered numberedMatch
	erased   []erasure
}

// erasure is a local value that is gone, and the parsed node that took over its uses, if one did.
type erasure struct{ node, replacement *ir.Node }

// Read reads a text and changes nothing. The result is good until the next Read.
func (t *Tracker) Read(text Text) (*Update, error) {
	t.scratch = t.scratch.Recycle()
	return t.read(text, t.scratch)
}

func (t *Tracker) read(text Text, parsed *ir.Module) (*Update, error) {
	t.reading.Lock()
	defer t.reading.Unlock()
	u := &Update{
		Tracker: t, Text: text, parsed: parsed,
		sources: map[*ir.Node]string{}, skipped: map[*ir.Node]*skippedBody{},
	}
	options := asm.Options{Partial: text.Partial, FirstLine: text.FirstLine, Templates: &t.templates, BorrowNames: true}
	if text.Partial {
		u.comments = map[*ir.Node]string{}
		options.AttributeComment = func(function *ir.Node, words string) { u.comments[function] = words }
	} else if !strings.Contains(text.Source, "blockaddress") { // which needs the blocks of another function
		options.SkipBody = u.skipKnown
		options.BodyRead = func(function *ir.Node, source string) { u.sources[function] = source }
	}
	if err := asm.Read(u.parsed, text.File, text.Source, options); err != nil {
		return nil, err
	}
	return u, nil
}

// Parsed returns what was read. A body that is known not to have changed is left out.
func (u *Update) Parsed() *ir.Module { return u.parsed }

// Apply edits the module. If the error is an [*asm.SyntaxError], it has made no edit.
func (u *Update) Apply() error {
	u.sawPartial = u.sawPartial || u.Partial
	if !u.Partial {
		u.flattened = nil
	}
	u.matcher.traits = traitsOf(u.Pass)
	count := int(u.parsed.Counters()[events.Values])
	u.values = slices.Grow(u.values[:0], count)[:count]
	clear(u.values)
	if err := u.matchTopLevel(); err != nil {
		return err
	}
	for _, function := range u.topLevel {
		if u.hasOwnBody(function) {
			u.matchBody(function)
		}
	}
	u.matchNumbered()
	if !u.skippedBodiesUnchanged() {
		clear(u.bodies)
		again, err := u.Read(u.Text)
		if err != nil {
			return err
		}
		return again.Apply()
	}
	u.planTopLevel()
	u.planNumbered()
	u.rememberBodies()
	return u.plan.Apply()
}

// hasOwnBody reports whether the text gives a function's body, or declares that it has none.
func (u *Update) hasOwnBody(n *ir.Node) bool {
	return n.Class() == events.Function && u.skipped[n] == nil && (!u.Partial || !isPlaceholder(n))
}

// target returns the module's node for a parsed node.
func (u *Update) target(n *ir.Node) *ir.Node {
	switch {
	case n.Class() != events.Constant && n.ID().Space() == events.Values:
		return u.values[n.ID().Index()]
	case n.Class() != events.Constant:
		return u.numberedTarget(n)
	case n.NumOperands() == 0:
		return n
	}
	return u.module.ConstantOf(n.Shape(), u.appendTargets(nil, n))
}

func (u *Update) appendTargets(dst []*ir.Node, user *ir.Node) []*ir.Node {
	for i := range user.NumOperands() {
		dst = append(dst, u.target(user.Operand(i)))
	}
	return dst
}

// pair gives a parsed value its target: a node of the module or, for nil, a new one.
func (u *Update) pair(parsed, target *ir.Node) {
	if target == nil {
		target = u.module.Reserve(events.Values)
	}
	u.values[parsed.ID().Index()] = target
}
