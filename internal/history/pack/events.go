package pack

import "github.com/sbstore/sbstore/events"

// An ID is written as one number, whose low bits say how to read the rest.
const (
	absoluteValue    = 0 // the index of a value; zero is no ID
	relativeMetadata = 1 // the difference from the last metadata node in this column
	absoluteGroup    = 2
	absoluteTerm     = 3
	relativeValue    = 4 // the difference from a value nearby, which each field names
	recentTerm       = 5 // the difference from the highest term so far
	sharedTerm       = 6 // as in termOf
	absoluteMetadata = 7
	modeBits         = 3
)

// idCoder holds the IDs that others are written relative to.
type idCoder struct {
	function, node, parent, before, value events.ID // of the last event that had one
	created                               events.ID // the last value
	metadata                              [columnCount]uint64
	highestTerm                           uint64

	globals map[events.ID]bool // only when writing
	pages   map[events.ID]bool
}

func (c *coder) id(col column, id *events.ID, near events.ID) {
	ids := &c.ids
	var coded uint64
	if !c.reading() {
		coded = ids.code(col, *id, near)
		if code, shared := c.terms.code(*id); shared {
			coded = code<<modeBits | sharedTerm
		}
	}
	c.uvarint(col, &coded)
	space, index := events.Space(coded&3), coded>>modeBits
	switch coded & (1<<modeBits - 1) {
	case relativeMetadata:
		index = ids.metadata[col] + unzigzag(index)
		ids.metadata[col] = index
	case relativeValue:
		index = near.Index() + unzigzag(index)
	case recentTerm:
		space, index = events.Terms, ids.highestTerm+unzigzag(index)
	case absoluteMetadata:
		space = events.MetadataNodes
	case sharedTerm:
		space, index = events.Terms, c.termOf(index).Index()
	case absoluteValue, absoluteGroup, absoluteTerm:
	default:
		c.fail("an ID has an unknown form")
	}
	if c.settle(id, c.checkID(space, index)); space == events.Terms {
		ids.highestTerm = max(ids.highestTerm, id.Index())
	}
}

// settle takes the ID that a code stands for. A writer works it out too, so that both sides learn the same.
func (c *coder) settle(id *events.ID, decoded events.ID) {
	if c.reading() {
		*id = decoded
	} else if *id != decoded {
		c.fail("%s cannot be packed", *id)
	}
}

func (c *coder) checkID(space events.Space, index uint64) events.ID {
	if index > events.MaxIndex {
		c.fail("an ID is out of range")
		index = 0
	}
	// IDs that lie far apart each cost a page of a table.
	if page := space.ID(index >> 8); !c.ids.pages[page] {
		c.ids.pages[page] = true
		c.weigh(2048)
	}
	return space.ID(index)
}

func (ids *idCoder) code(col column, id, near events.ID) uint64 {
	index := id.Index()
	switch space := id.Space(); {
	case space == events.MetadataNodes && col == recordColumn:
		return index<<modeBits | absoluteMetadata
	case space == events.MetadataNodes:
		return zigzag(index-ids.metadata[col])<<modeBits | relativeMetadata
	case space == events.Terms && index > ids.highestTerm:
		return zigzag(index-ids.highestTerm)<<modeBits | recentTerm
	case space == events.Values && id != 0 && near != 0 && (id == near || col == newNodeColumn || !ids.globals[id]):
		return zigzag(index-near.Index())<<modeBits | relativeValue
	}
	return index<<modeBits | uint64(id.Space())
}

// trail is an ID that is written relative to the last one in its field.
func (c *coder) trail(col column, id, last *events.ID) {
	if c.id(col, id, *last); *id != 0 && id.Space() == events.Values {
		*last = *id
	}
}

// event has its kind and class already, from its tag.
func (c *coder) event(e *events.Event) {
	ids := &c.ids
	if e.Kind == events.Create {
		c.trail(newNodeColumn, &e.Node, &ids.created)
	} else {
		c.trail(nodeColumn, &e.Node, &ids.node)
	}
	if e.Class == events.Function {
		c.id(funcColumn, &e.Func, e.Node)
	} else {
		c.trail(funcColumn, &e.Func, &ids.function)
	}
	switch e.Kind {
	case events.Create:
		c.place(e)
		c.name(e)
		c.id(shapeColumn, &e.Shape, 0)
		c.operands(e)
		c.attachments(e)
		if !c.reading() && e.Parent == events.ModuleID {
			ids.globals[e.Node] = true
		}
	case events.Erase:
		c.id(replacementColumn, &e.Value, ids.value)
		number(&c.columns, countColumn, &e.Count)
	case events.Move:
		c.place(e)
		c.id(funcColumn, &e.From, 0)
	case events.UseSet:
		number(&c.columns, indexColumn, &e.Index)
		c.trail(valueColumn, &e.Value, &ids.value)
	case events.Reshape:
		c.id(shapeColumn, &e.Shape, 0)
		number(&c.columns, indexColumn, &e.Index)
		number(&c.columns, indexColumn, &e.Count)
		c.operands(e)
	case events.Rename:
		c.name(e)
	case events.Attach:
		c.attachments(e)
	}
}

func (c *coder) place(e *events.Event) {
	c.trail(parentColumn, &e.Parent, &c.ids.parent)
	c.trail(beforeColumn, &e.Before, &c.ids.before)
}

func (c *coder) name(e *events.Event) {
	if e.Class == events.Function {
		c.word(functionColumn, &e.Name)
	} else {
		c.text(nameColumn, &e.Name)
	}
}

func (c *coder) operands(e *events.Event) {
	list(&c.columns, countColumn, &e.Operands, func(id *events.ID) { c.id(operandColumn, id, e.Node) })
}

func (c *coder) attachments(e *events.Event) {
	list(&c.columns, attachmentColumn, &e.Attachments, func(a *events.Attachment) {
		c.word(attachmentColumn, &a.Kind)
		c.id(attachedColumn, &a.Node, e.Node)
	})
}
