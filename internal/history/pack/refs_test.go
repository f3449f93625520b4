package pack

import (
	"testing"

	"github.com/sbstore/sbstore/events"
)

// A writer and a reader share these rules, so no round trip shows a change in them. docs/format.md gives them.
func TestWhatABodyEventLeavesForLaterOnes(t *testing.T) {
	c := newCoder(columns{format: Format})
	c.startStore()
	for _, text := range []string{"0", "\x05 = add i32 \x01, \x01"} {
		c.term(&events.Term{Text: text})
	}
	constant, shape := events.Terms.ID(0), events.Terms.ID(1)
	function, block, add, later := events.Values.ID(2), events.Values.ID(3), events.Values.ID(4), events.Values.ID(5)
	for _, e := range []events.Event{
		{Kind: events.Create, Class: events.Instruction, Func: function, Node: add, Parent: block, Shape: shape, Operands: []events.ID{constant, later}},
		{Kind: events.UseSet, Class: events.Instruction, Func: function, Node: add, Value: later},
	} {
		writeEvent(c, &e)
	}
	check(t, c.err)
	same(t, "the highest term, which a ref does not raise", c.ids.highestTerm, 0)
	same(t, "whether a constant can have a replacement", c.body.outline[constant] != nil, false)
	if recent := c.body.function.recent; len(recent) != 1 || recent[0].id != later {
		t.Error("a value that is not yet created must be among the recent ones")
	}
}
