package pack

import (
	"slices"

	"github.com/sbstore/sbstore/events"
)

// A reference is how an event in a body names something: one number, whose low bits say how to read the rest.
const (
	recentRef   = 0 // a place among the function's recent values
	distanceRef = 1 // a distance in the outline, doubled, plus 1 if it counts blocks
	termRef     = 2 // as in termOf
	otherRef    = 3 // one of the next list
	refBits     = 2
)

const (
	noRef       = 0
	expectedRef = 1
	plainRef    = 2 // an ID follows
	metadataRef = 3 // an ID follows, in a column of its own
	freshRef    = 4 // and above: the difference from the value after the last one that was new
)

// ref is a reference to anything. Near, from which distances count, may be nil.
func (c *coder) ref(col column, id *events.ID, near *entry, expected events.ID) {
	c.codedRef(col, c.refCode(*id, near, expected), id, near, expected)
	if n := c.body.outline[*id]; n != nil && inBody(n.class) {
		c.body.function.mention(n)
	}
}

// position is a reference that is best given as a distance from the last in its field.
func (c *coder) position(col column, id *events.ID, last **entry) {
	code, near := c.distanceCode(*id, *last)
	if !near {
		code = c.refCode(*id, nil, 0)
	}
	c.codedRef(col, code, id, *last, 0)
	*last = c.body.outline.entry(*id)
}

func (c *coder) distanceCode(id events.ID, from *entry) (code uint64, found bool) {
	b := &c.body
	n := b.outline[id]
	if c.reading() || from == nil || n == nil || n != b.function && n.function != b.function {
		return 0, false
	}
	distance, found := from.distanceTo(n)
	return (zigzag(uint64(distance))<<1|uint64(truth(n.isBlock())))<<refBits | distanceRef, found
}

// refCode chooses a reference's form. Its result means nothing when reading.
func (c *coder) refCode(id events.ID, near *entry, expected events.ID) uint64 {
	b, other := &c.body, uint64(plainRef)
	switch {
	case c.reading() || id == expected:
		other = expectedRef
	case id == 0:
		other = noRef
	case id.Space() == events.MetadataNodes:
		other = metadataRef
	case id.Space() != events.Values:
		if code, shared := c.terms.code(id); shared {
			return code<<refBits | termRef
		}
	case b.outline[id] == nil:
		other = freshRef + zigzag(id.Index()-b.fresh.Index()-1)
	default:
		// A distance is likelier to recur, so it may be twice the number.
		at := slices.Index(b.function.recent, b.outline[id])
		if code, found := c.distanceCode(id, near); found && (at < 0 || code/2 < uint64(at)<<refBits) {
			return code
		} else if at >= 0 {
			return uint64(at)<<refBits | recentRef
		}
	}
	return other<<refBits | otherRef
}

func (c *coder) codedRef(col column, code uint64, id *events.ID, near *entry, expected events.ID) {
	c.uvarint(col, &code)
	b := &c.body
	switch form, rest := code&(1<<refBits-1), code>>refBits; {
	case form == recentRef && rest < uint64(len(b.function.recent)):
		c.settle(id, b.function.recent[rest].id)
	case form == distanceRef && near != nil:
		n, passed := near.walk(int(unzigzag(rest>>1)), rest&1 == 1)
		c.weigh(uint64(passed / 8))
		c.settle(id, n.id)
	case form == termRef:
		c.settle(id, c.termOf(rest))
	case form != otherRef:
		c.fail("a reference leads nowhere")
	case rest == noRef:
		c.settle(id, 0)
	case rest == expectedRef:
		c.settle(id, expected)
	case rest == plainRef:
		c.id(recordColumn, id, 0)
	case rest == metadataRef:
		c.id(metadataColumn, id, 0)
	default:
		b.fresh = c.checkID(events.Values, b.fresh.Index()+1+unzigzag(rest-freshRef))
		c.settle(id, b.outline.entry(b.fresh).id)
	}
}
