// Package diff compares two states of a history line by line, aligned by
// identity. Within one step a line is added, removed or changed just if the
// events say so: a new name or number for one of its operands is no change.
package diff

import (
	"cmp"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/sbstore/sbstore/events"
	"github.com/sbstore/sbstore/internal/history"
	"github.com/sbstore/sbstore/internal/ir"
	"github.com/sbstore/sbstore/internal/ir/debuginfo"
)

// Op says how the two lines of a [Row] relate.
type Op uint8

// A line that moved has two rows, one at each place, and both have both lines.
const (
	Same Op = iota
	Changed
	Removed
	Added
	MovedFrom
	MovedTo
)

// String returns "same", "changed", "removed", "added", "moved-from" or "moved-to".
func (op Op) String() string {
	return [...]string{"same", "changed", "removed", "added", "moved-from", "moved-to"}[op]
}

// Line is one line of IR. A switch, an invoke and a landingpad have several.
type Line struct {
	// Node is what the line spells, or zero for a closing brace. Block is the block that it is or is in.
	Node, Block events.ID
	Class       events.Class
	Text        string
	// Continues is set on all lines of a node but its first. A switch that gains a case has one added.
	Continues bool
	// Location is the node's DILocation, or zero. Source is what that says, given [Options.Sources].
	Location events.ID
	Source   debuginfo.Location
	// Marks are the parts of Text that differ from the row's other line.
	Marks []Span
	// Comment spells out the metadata that is among the marks, or else what the text leaves unsaid.
	Comment string
	// Arguments are those that a function's header names.
	Arguments []Argument

	key      string   // the exact text, with references spelled alike in both states
	identity identity // pairs it with a line of the other state
}

// Argument is a function's argument, and how its line spells it.
type Argument struct {
	Node events.ID
	Name string
}

// Span is a range of bytes, of tokens or of rows.
type Span struct{ Start, End int }

// Row is a line of the old state, of the new one, or of both.
type Row struct {
	Op       Op
	Old, New *Line
}

// Section is one part of the module: a function, the top level, or the
// attribute groups and metadata that were made or changed.
type Section struct {
	// Name is "@" and a function's name, "module" or "metadata".
	Name string
	// Old and New are the function in each state, or zero.
	Old, New events.ID
	Rows     []Row
	// Near has the header and the rows within [Options.Context] of a change; or all, if they are few or none differs.
	Near []Span
}

// Differs reports whether any row is not [Same].
func (s *Section) Differs() bool {
	return slices.ContainsFunc(s.Rows, func(r Row) bool { return r.Op != Same })
}

// Options narrow a comparison, and say how its lines are spelled. By default they are for
// reading: attachments such as !dbg are left out unless they changed, a changed attribute
// group is spelled as its attributes, and a very long line is cut down to what changed.
type Options struct {
	// Metadata keeps all attachments, and lists the metadata that is new.
	Metadata bool
	// Exact does that too, and spells each line whole, as show prints it.
	Exact bool
	// Sources fills in the Source of the lines that differ.
	Sources bool
	// Function, if set, is the only one to compare. Its section comes even if it does not differ.
	Function *history.Function
	// IDs spells unnamed values by their IDs, as %v12, which hold across revisions.
	IDs bool
	// Renumber, without IDs, spells the old state's unnamed values as the new state
	// numbers them, so that lines of both can be read as one text. An erased value
	// keeps its number, as %old.7 if that has passed to a value that was there before.
	Renumber bool
	// Context, if set, fills in the [Section.Near] of functions. Their other rows may then lack their text.
	Context int
	// Walk, if set, keeps the later state, so that a comparison of the function's next step need not load it again.
	Walk *Walk
}

// Compare returns the sections in which two states differ.
func Compare(h *history.History, from, to history.Point, options Options) (sections []Section, err error) {
	c := comparison{options: options, relation: relationOf(h, from, to)}
	if c.old.state, err = options.Walk.stateAt(h, options.Function, from); err != nil {
		return nil, err
	}
	if c.new.state, err = h.At(to); err != nil {
		return nil, err
	}
	units, err := h.UnitsBetween(from, to)
	if err != nil {
		return nil, err
	}
	pages := slices.DeleteFunc(slices.Clone(units), func(u events.Unit) bool { return events.ID(u).Space() == events.Values })
	if err := cmp.Or(c.old.state.Load(pages...), c.new.state.Load(pages...)); err != nil {
		return nil, err
	}
	pairs, err := c.loadFunctions(units)
	if err != nil {
		return nil, err
	}
	if options.Function == nil && slices.Contains(units, events.TopLevel) {
		if sections, err = c.appendTopLevel(sections); err != nil {
			return nil, err
		}
	}
	for _, pair := range pairs {
		if section := c.function(pair); section.Differs() || options.Function != nil {
			sections = append(sections, section)
		}
	}
	if sections, err = c.appendMetadata(sections, pairs, pages); err != nil {
		return nil, err
	}
	for _, section := range sections {
		for _, row := range section.Rows {
			if err := c.present(row); err != nil {
				return nil, err
			}
		}
	}
	options.Walk.keep(options.Function, c.new.state)
	return sections, nil
}

type comparison struct {
	options  Options
	relation relation
	old, new side
}

// functionPair is one function in both states. Either may be nil.
type functionPair struct{ old, new *ir.Node }

func (c *comparison) loadFunctions(units []events.Unit) ([]functionPair, error) {
	c.start(&c.old, c.new.state.Module)
	c.start(&c.new, c.old.state.Module)
	c.pairTopLevel()
	pairs := c.functionsIn(units)
	var loading errgroup.Group // the two states share nothing but the store
	loading.Go(func() error { return c.old.load(pairs, func(p functionPair) *ir.Node { return p.old }) })
	loading.Go(func() error { return c.new.load(pairs, func(p functionPair) *ir.Node { return p.new }) })
	if err := loading.Wait(); err != nil {
		return nil, err
	}
	for _, pair := range pairs {
		c.pairBodies(pair)
	}
	return pairs, nil
}

func (c *comparison) functionsIn(units []events.Unit) (pairs []functionPair) {
	if f := c.options.Function; f != nil {
		if pair := (functionPair{c.old.state.Lookup(f), c.new.state.Lookup(f)}); pair != (functionPair{}) {
			pairs = append(pairs, pair)
		}
		return pairs
	}
	touched := func(n *ir.Node) bool {
		_, found := slices.BinarySearch(units, events.Unit(n.ID()))
		return found
	}
	for n := range c.new.state.Module.TopLevel(events.Function) {
		if old := c.new.counterpart(n); touched(n) || touched(old) {
			pairs = append(pairs, functionPair{old, n})
		}
	}
	for n := range c.old.state.Module.TopLevel(events.Function) {
		if c.old.counterpart(n) == nil {
			pairs = append(pairs, functionPair{old: n})
		}
	}
	return pairs
}

func (c *comparison) function(pair functionPair) Section {
	// An unnamed entry block has no label in LLVM's text, which would hide that it was made or erased.
	oldEntry, newEntry := entryBlock(pair.old), entryBlock(pair.new)
	labelEntry := oldEntry == nil || newEntry == nil || c.old.counterpart(oldEntry) != newEntry || oldEntry.Name() != newEntry.Name()
	new := c.new.functionLines(pair.new, labelEntry)
	if c.options.Renumber && !c.options.IDs && pair.new != nil {
		c.old.printer.Spell = c.renumbering(pair.new)
		defer func() { c.old.printer.Spell = nil }()
	}
	old := c.old.functionLines(pair.old, labelEntry)
	name := c.old.printer.AppendOperand
	if pair.new != nil {
		name = c.new.printer.AppendOperand
	}
	section := Section{Name: string(name(nil, cmp.Or(pair.new, pair.old))), Old: pair.old.ID(), New: pair.new.ID(), Rows: align(old, new)}
	if c.options.Context > 0 {
		c.fold(&section)
	}
	return section
}

func (c *comparison) appendTopLevel(sections []Section) ([]Section, error) {
	old, err := c.old.topLevelLines()
	if err != nil {
		return nil, err
	}
	new, err := c.new.topLevelLines()
	if section := (Section{Name: "module", Rows: align(old, new)}); section.Differs() {
		sections = append(sections, section)
	}
	return sections, err
}
