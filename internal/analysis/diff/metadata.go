package diff

import (
	"slices"

	"github.com/sbstore/sbstore/events"
	"github.com/sbstore/sbstore/internal/ir"
	"github.com/sbstore/sbstore/internal/ir/match"
)

// appendMetadata adds a section for the attribute groups and metadata that the new state has made
// or changed. Those that it made are left out like the attachments that name them, unless they are all.
func (c *comparison) appendMetadata(sections []Section, pairs []functionPair, pages []events.Unit) ([]Section, error) {
	if len(pages) == 0 {
		return sections, nil
	}
	candidates, err := c.metadataInScope(pairs, pages)
	if err != nil {
		return nil, err
	}
	listsNew := c.options.Exact || c.options.Metadata || c.relation == oneStep && len(sections) == 0
	madeByBoth := map[match.Hash]bool{}
	if listsNew && c.relation == twoBranches {
		for _, page := range pages {
			for n := range c.old.state.Module.Members(page) {
				madeByBoth[c.old.hasher.Operand(n)] = true
			}
		}
	}
	section := Section{Name: "metadata"}
	for _, n := range candidates {
		old := c.new.counterpart(n)
		if old == nil && (!listsNew || len(madeByBoth) > 0 && madeByBoth[c.new.hasher.Operand(n)]) {
			continue
		}
		row := Row{Op: Added, New: &c.new.appendLines(nil, n, nil, "")[0]}
		if old != nil {
			row = pairedRow(&c.old.appendLines(nil, old, nil, "")[0], row.New)
		}
		if row.Op != Same {
			section.Rows = append(section.Rows, row)
		}
	}
	if len(section.Rows) > 0 {
		sections = append(sections, section)
	}
	return sections, nil
}

// metadataInScope returns the members of the pages; or, for one function, those that it reaches.
func (c *comparison) metadataInScope(pairs []functionPair, pages []events.Unit) (nodes []*ir.Node, err error) {
	if c.options.Function == nil {
		for _, page := range pages {
			nodes = slices.AppendSeq(nodes, c.new.state.Module.Members(page))
		}
		return nodes, nil
	}
	if len(pairs) == 0 || pairs[0].new == nil {
		return nil, nil
	}
	nodes, err = c.new.state.Reachable(slices.Values(slices.AppendSeq([]*ir.Node{pairs[0].new}, pairs[0].new.Descendants())))
	return slices.DeleteFunc(nodes, func(n *ir.Node) bool {
		return !n.Live() || !slices.Contains(pages, events.PageOf(n.ID()))
	}), err
}
