package history

import (
	"fmt"
	"slices"

	"github.com/sbstore/sbstore/events"
	"github.com/sbstore/sbstore/internal/ir"
	"github.com/sbstore/sbstore/internal/ir/debuginfo"
	"github.com/sbstore/sbstore/store"
)

// DebugInfo returns a reader that serves every state up to a step, since a debug
// location never changes or goes away. It loads nothing until it is asked.
func (h *History) DebugInfo(step int) *debuginfo.Reader {
	l := &metadataLoader{history: h, end: step, pages: map[events.Unit]*metadataPage{}}
	return debuginfo.NewReader(l.node)
}

// metadataLoader builds single metadata nodes. A [State] would build all 1,024 of a
// page, and read a term for each, though a function's locations are spread thinly over many pages.
type metadataLoader struct {
	history *History
	end     int
	module  *ir.Module
	pages   map[events.Unit]*metadataPage
}

// metadataPage holds a page's events, by node.
type metadataPage struct {
	// creates has each node's shape, and its range of operands.
	creates [events.PageSize]struct {
		shape      events.ID
		start, end int32
	}
	operands []events.ID
	edits    map[events.ID][]events.Event
}

func (l *metadataLoader) node(id events.ID) (*ir.Node, error) {
	if l.module == nil {
		l.module = ir.NewModule()
		l.module.Dictionary = l.history.Term
	}
	if n := l.module.Lookup(id); n != nil {
		return n, nil
	}
	page, err := l.page(events.PageOf(id))
	if err != nil {
		return nil, err
	}
	create := page.creates[id.Index()%events.PageSize]
	if create.shape == 0 {
		return nil, nil
	}
	err = l.module.Apply(&events.Event{Kind: events.Create, Class: events.Metadata, Node: id, Shape: create.shape, Operands: page.operands[create.start:create.end]})
	for i := 0; i < len(page.edits[id]) && err == nil; i++ {
		err = l.module.Apply(&page.edits[id][i])
	}
	if err != nil {
		return nil, fmt.Errorf("%s: %w: %w", l.history.Path(), store.ErrDamaged, err)
	}
	return l.module.Lookup(id), nil
}

func (l *metadataLoader) page(unit events.Unit) (*metadataPage, error) {
	if page := l.pages[unit]; page != nil {
		return page, nil
	}
	page := &metadataPage{edits: map[events.ID][]events.Event{}}
	l.pages[unit] = page
	recipe, err := l.history.Recipe(unit, l.history.Line(l.end))
	if err == nil {
		err = l.history.readRecipe(recipe, page.add)
	}
	return page, err
}

func (p *metadataPage) add(e *events.Event) error {
	switch e.Kind {
	case events.Create:
		create := &p.creates[e.Node.Index()%events.PageSize]
		create.shape, create.start = e.Shape, int32(len(p.operands))
		p.operands = append(p.operands, e.Operands...)
		create.end = int32(len(p.operands))
	case events.UseSet, events.Reshape:
		edit := *e
		edit.Operands, edit.Attachments = slices.Clone(e.Operands), nil
		p.edits[e.Node] = append(p.edits[e.Node], edit)
	}
	return nil
}
