package events

import "slices"

// The short form leaves out what the events before have said. Its first element,
// the head, holds the kind, two flags and the class. docs/format.md has the rest.
const (
	kindMask = 7
	// opens marks an event that gives its function and its node in full, and owes nothing to earlier ones.
	opens = 8
	// repeats marks one whose place, or value, is left out because it is the last one's.
	repeats    = 16
	classShift = 5
	maxHead    = uint64(Attributes+1)<<classShift - 1
)

// commonKinds are the attachments that the short form gives by number. The order is on disk.
var commonKinds = [...]string{"dbg", "tbaa", "alias.scope", "noalias", "llvm.loop", "at", "ptr"}

type place struct{ parent, before ID }

// trail is what a run of short events has said so far.
type trail struct {
	open           bool
	unit           Unit
	function, node ID
	value          ID
	location       ID // the last dbg attachment
	block, other   place
}

func (t *trail) start(e *Event) {
	*t = trail{open: true, unit: e.Unit(), function: e.Func, block: place{parent: e.Func}}
}

func (t *trail) placeOf(class Class) *place {
	if class == Block {
		return &t.block
	}
	return &t.other
}

func (t *trail) follow(e *Event) {
	switch t.node = e.Node; e.Kind {
	case Create, Move:
		if *t.placeOf(e.Class) = (place{e.Parent, e.Before}); e.Class == Block {
			t.other = place{parent: e.Node}
		}
	case Erase, UseSet:
		if e.Value != 0 {
			t.value = e.Value
		}
	}
}

// usualCount is the Count of most erasures of a class.
func usualCount(class Class) uint32 { return uint32(count(class == Instruction)) }

func count(truth bool) int {
	if truth {
		return 1
	}
	return 0
}

// AppendShort appends the short form of e, which is about half the size of the
// full one. It builds on the events of the calls before, back to one that was
// first or that changed the [Unit]; a [Decoder] must start at such an event.
func (c *Encoder) AppendShort(dst []byte, e *Event, first bool) []byte {
	last, head := &c.last, uint64(e.Class)<<classShift|uint64(e.Kind)
	if first = first || !last.open || e.Func != last.function || e.Unit() != last.unit; first {
		last.start(e)
		head |= opens
	}
	// given counts the IDs of the place or the value; and rest, the elements after those.
	given, rest := 0, 1
	switch e.Kind {
	case Create:
		given, rest = 2, count(e.Name != "")+1+len(e.Operands)+count(len(e.Attachments) > 0)
	case Erase:
		rest = count(e.Count != usualCount(e.Class))
		given = count(e.Value != 0 || rest > 0)
	case Move:
		given, rest = 2, count(e.From != 0)
	case UseSet:
		given, rest = 1, count(e.Index != 0)
	case Reshape:
		rest = 3 + len(e.Operands)
	}
	if given == 2 && *last.placeOf(e.Class) == (place{e.Parent, e.Before}) || given == 1 && e.Value == last.value {
		given, head = 0, head|repeats
	}

	c.out.Begin(dst)
	c.out.Array(2 + count(first) + given + rest)
	if c.out.Uint(head); first {
		c.out.Uint(uint64(e.Func))
		c.near(e.Node, e.Func)
	} else {
		c.out.Int(int64(e.Node.Index()) - int64(last.node.Index()))
	}
	switch given {
	case 1:
		c.near(e.Value, e.Node)
	case 2:
		c.near(e.Parent, e.Node)
		c.near(e.Before, e.Node)
	}
	if rest > 0 {
		c.shortRest(e)
	}
	last.follow(e)
	return c.out.End()
}

func (c *Encoder) shortRest(e *Event) {
	switch e.Kind {
	case Create:
		if e.Name != "" {
			c.out.String(e.Name)
		}
		c.out.Uint(uint64(e.Shape))
		if c.operands(e.Operands, e.Node); len(e.Attachments) > 0 {
			c.shortAttachments(e.Attachments)
		}
	case Erase:
		c.out.Uint(uint64(e.Count))
	case Move:
		c.out.Uint(uint64(e.From))
	case UseSet:
		c.out.Uint(uint64(e.Index))
	case Reshape:
		c.out.Uint(uint64(e.Shape))
		c.out.Uint(uint64(e.Index))
		c.out.Uint(uint64(e.Count))
		c.operands(e.Operands, e.Node)
	case Rename:
		c.out.String(e.Name)
	case Attach:
		c.shortAttachments(e.Attachments)
	}
}

func (c *Encoder) shortAttachments(list []Attachment) {
	c.out.Array(2 * len(list))
	for _, a := range list {
		number := slices.Index(commonKinds[:], a.Kind)
		if number < 0 {
			c.out.String(a.Kind)
		} else {
			c.out.Uint(uint64(number))
		}
		if number == 0 {
			c.near(a.Node, c.last.location)
			c.last.location = a.Node
		} else {
			c.out.Uint(uint64(a.Node))
		}
	}
}

// short reads the elements after the head.
func (c *Decoder) short(e *Event, head uint64, left int) {
	last := &c.last
	e.Kind, e.Class = Kind(head&kindMask), Class(head>>classShift)
	if head&opens != 0 {
		e.Func = c.id()
		e.Node, left = c.near(e.Func), left-2
		last.start(e)
	} else {
		e.Func, e.Node, left = last.function, c.offset(last.node, c.in.Int()), left-1
	}
	switch placed, valued := e.Kind == Create || e.Kind == Move, e.Kind == Erase || e.Kind == UseSet; {
	case placed && head&repeats != 0:
		at := last.placeOf(e.Class)
		e.Parent, e.Before = at.parent, at.before
	case placed:
		e.Parent, e.Before, left = c.near(e.Node), c.near(e.Node), left-2
	case valued && head&repeats != 0:
		e.Value = last.value
	case e.Kind == UseSet || valued && left > 0:
		e.Value, left = c.near(e.Node), left-1
	}
	if left = c.shortRest(e, left); left != 0 || e.Kind == 0 || e.Class == 0 || !last.open || e.Unit() != last.unit {
		c.in.Fail("a short event has the wrong fields, or lacks the one before it")
	}
	last.follow(e)
}

// shortRest returns how many of the elements that were left it did not take.
func (c *Decoder) shortRest(e *Event, left int) int {
	switch {
	case e.Kind == Create:
		if c.in.AtString() {
			e.Name, left = c.string(), left-1
		}
		for e.Shape, left = c.id(), left-1; left > 0 && !c.in.AtArray() && !c.in.Failed(); left-- {
			e.Operands = append(e.Operands, c.near(e.Node))
		}
		if left <= 0 {
			return left
		}
		fallthrough
	case e.Kind == Attach:
		e.Attachments = c.shortAttachments(e.Attachments)
	case e.Kind == Reshape:
		e.Shape, e.Index, e.Count = c.id(), c.uint32(), c.uint32()
		e.Operands = c.operands(e.Operands, left-3, e.Node)
		return min(left-3, 0)
	case e.Kind == Rename:
		e.Name = c.string()
	case left == 0:
		if e.Kind == Erase {
			e.Count = usualCount(e.Class)
		}
		return 0
	case e.Kind == Erase:
		e.Count = c.uint32()
	case e.Kind == Move:
		e.From = c.id()
	case e.Kind == UseSet:
		e.Index = c.uint32()
	}
	return left - 1
}

func (c *Decoder) shortAttachments(dst []Attachment) []Attachment {
	for n := c.pairs(); n > 0 && !c.in.Failed(); n-- {
		if c.in.AtString() {
			dst = append(dst, Attachment{Kind: c.string(), Node: c.id()})
		} else if number := c.in.Uint(uint64(len(commonKinds) - 1)); number > 0 {
			dst = append(dst, Attachment{Kind: commonKinds[number], Node: c.id()})
		} else {
			c.last.location = c.near(c.last.location)
			dst = append(dst, Attachment{Kind: commonKinds[0], Node: c.last.location})
		}
	}
	return dst
}
