package pack

import "github.com/sbstore/sbstore/events"

// termTable numbers the texts of terms over all the stores of a pack, so that
// each is spelled once, and the events of two stores name it alike.
type termTable struct {
	texts   []termText
	placeOf map[termText]int // only when writing
	last    uint64           // the place of the last text that came again
	unused  int              // the place above all that events have named

	// Of the store in hand, for each text its first term that has no operands.
	ids   map[int]events.ID
	place map[events.ID]int
	count uint64 // of all its terms
}

type termText struct{ text, kind string }

func (t *termTable) startStore() {
	t.ids, t.place, t.count, t.unused = map[int]events.ID{}, map[events.ID]int{}, 0, len(t.texts)
}

func (c *coder) term(t *events.Term) {
	at := c.termText(t)
	list(&c.columns, termOperandColumn, &t.Operands, func(id *events.ID) { c.id(termOperandColumn, id, 0) })
	table := &c.terms
	if id := events.Terms.ID(table.count); len(t.Operands) == 0 && table.ids[at] == 0 {
		table.ids[at], table.place[id] = id, at
	}
	table.count++
}

// termText returns the place of a term's text and type. Format 1 spells them all.
func (c *coder) termText(t *events.Term) int {
	table := &c.terms
	var code uint64 // zero for a new one
	if at, known := table.placeOf[termText{t.Text, t.Type}]; known {
		code = 1 + zigzag(uint64(at)-table.last)
	}
	if c.format >= 2 {
		c.uvarint(termPlaceColumn, &code)
	}
	if code == 0 {
		c.text(termColumn, &t.Text)
		c.word(termTypeColumn, &t.Type)
		at := len(table.texts)
		if table.texts = append(table.texts, termText{t.Text, t.Type}); !c.reading() {
			table.placeOf[table.texts[at]] = at
		}
		c.shared += 32 + int64(len(t.Text))
		return at
	}
	if table.last += unzigzag(code - 1); table.last >= uint64(len(table.texts)) {
		c.fail("a term is not listed")
		return 0
	}
	t.Text, t.Type = table.texts[table.last].text, table.texts[table.last].kind
	c.weigh(uint64(len(t.Text) + len(t.Type)))
	return int(table.last)
}

// code is the inverse of termOf.
func (t *termTable) code(id events.ID) (code uint64, shared bool) {
	at, shared := t.place[id]
	if at == t.unused {
		return 0, shared
	}
	return uint64(at) + 1, shared
}

// termOf returns the term of a text's place plus 1; or for 0, of the first place that is unused.
func (c *coder) termOf(code uint64) events.ID {
	t := &c.terms
	at := t.unused
	if code > 0 {
		at = int(min(code-1, uint64(len(t.texts))))
	}
	if t.unused = max(t.unused, at+1); t.ids[at] == 0 {
		c.fail("a term is not listed")
	}
	return t.ids[at]
}
