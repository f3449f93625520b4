package pack

import (
	"slices"
	"strconv"
	"strings"

	"github.com/sbstore/sbstore/events"
)

// An event in a function's body names things in ways that do not depend on their IDs,
// so that like code, as from inlining or from one header, gives like bytes. What
// describes a new node goes in one column, where a single match covers a run of them.

// bodyCoder is where the last events were.
type bodyCoder struct {
	outline      outline
	function     *entry
	node, anchor *entry
	fresh        events.ID
	suffix       int
	arity        map[events.ID]int // by shape
}

// fitsBody reports whether bodyEvent can write e.
func (b *bodyCoder) fitsBody(e *events.Event) bool {
	if !inBody(e.Class) || e.Node == 0 || e.Node.Space() != events.Values || e.Func == 0 || e.Func.Space() != events.Values {
		return false
	}
	if e.Kind != events.Create && e.Kind != events.Move {
		return true
	}
	parent, before := b.placeAt(e.Class, anchorOf(e))
	return parent == e.Parent && before == e.Before
}

// anchorOf returns the one node that gives an event's place.
func anchorOf(e *events.Event) events.ID {
	if e.Before != 0 {
		return e.Before
	}
	return e.Parent
}

func (b *bodyCoder) placeAt(class events.Class, anchor events.ID) (parent, before events.ID) {
	if n := b.outline[anchor]; n != nil && n.parent != nil && n.isBlock() == (class == events.Block) {
		return n.parent.id, anchor
	}
	return anchor, 0
}

// enter starts on a function's events.
func (c *coder) enter(function events.ID) {
	c.trail(funcColumn, &function, &c.ids.function)
	b := &c.body
	b.function = b.outline.entry(function)
	b.node, b.anchor = b.function, b.function
}

// bodyEvent has its kind and class already, from its tag.
func (c *coder) bodyEvent(e *events.Event) {
	b := &c.body
	if e.Func = b.function.id; e.Kind == events.Create {
		c.codedRef(recordColumn, c.refCode(e.Node, nil, 0), &e.Node, nil, 0)
	} else {
		c.position(changedColumn, &e.Node, &b.node)
	}
	n := b.outline.entry(e.Node)
	switch e.Kind {
	case events.Create:
		c.bodyPlace(e)
		c.ref(recordColumn, &e.Shape, nil, 0)
		c.bodyName(&e.Name)
		c.bodyOperands(e, b.anchor)
		c.bodyAttachments(e)
		if e.Class == events.Block {
			b.anchor = n
		}
	case events.Erase:
		c.ref(replacementColumn, &e.Value, n, n.replacement)
		delta(&c.columns, countColumn, &e.Count, uint32(truth(e.Class == events.Instruction)))
		b.function.recent = slices.DeleteFunc(b.function.recent, func(r *entry) bool { return r == n })
	case events.Move:
		c.bodyPlace(e)
		c.id(countColumn, &e.From, 0)
	case events.UseSet:
		number(&c.columns, indexColumn, &e.Index)
		var expected events.ID
		if old := b.outline[n.operand(e.Index)]; old != nil {
			expected = old.replacement
		}
		c.ref(valueColumn, &e.Value, n, expected)
	case events.Reshape:
		c.ref(reshapeColumn, &e.Shape, nil, 0)
		number(&c.columns, reshapeColumn, &e.Index)
		number(&c.columns, reshapeColumn, &e.Count)
		list(&c.columns, reshapeColumn, &e.Operands, func(id *events.ID) { c.ref(reshapeColumn, id, n, 0) })
	case events.Rename:
		c.bodyName(&e.Name)
	case events.Attach:
		c.bodyAttachments(e)
	}
}

func truth(b bool) int {
	if b {
		return 1
	}
	return 0
}

func (c *coder) bodyPlace(e *events.Event) {
	anchor := anchorOf(e)
	c.position(recordColumn, &anchor, &c.body.anchor)
	e.Parent, e.Before = c.body.placeAt(e.Class, anchor)
}

func (c *coder) bodyOperands(e *events.Event, near *entry) {
	count := len(e.Operands)
	delta(&c.columns, countColumn, &count, c.body.arity[e.Shape])
	c.body.arity[e.Shape] = count
	elements(&c.columns, count, &e.Operands, func(id *events.ID) { c.ref(recordColumn, id, near, 0) })
}

func (c *coder) bodyAttachments(e *events.Event) {
	list(&c.columns, recordColumn, &e.Attachments, func(a *events.Attachment) {
		if c.wordAt(recordColumn, &a.Kind, 0); a.Kind == "dbg" {
			c.id(locationColumn, &a.Node, 0)
		} else {
			c.id(recordColumn, &a.Node, 0)
		}
	})
}

// bodyName splits off the number that LLVM adds to make a name unique, which counts up.
func (c *coder) bodyName(name *string) {
	stem := strings.TrimRight(*name, "0123456789")
	suffix, err := strconv.Atoi((*name)[len(stem):])
	numbered := err == nil && strconv.Itoa(suffix) == (*name)[len(stem):]
	if !numbered {
		stem = *name
	}
	c.text(nameColumn, &stem)
	if c.flags(nameColumn, &numbered); numbered {
		delta(&c.columns, suffixColumn, &suffix, c.body.suffix)
		c.body.suffix, stem = suffix, stem+strconv.Itoa(suffix)
	}
	*name = stem
}
