package diff

import (
	"cmp"
	"slices"
	"strings"

	"github.com/sbstore/sbstore/events"
	"github.com/sbstore/sbstore/internal/ir"
	"github.com/sbstore/sbstore/internal/ir/asm"
)

// maxComment is the most bytes of one definition that a comment repeats.
const maxComment = 400

// appendMetadata comments on marked references, and adds a section for the
// attribute groups and metadata that the new state has made or changed.
func (c *comparison) appendMetadata(sections []Section, pairs []functionPair, units []events.Unit) ([]Section, error) {
	for _, section := range sections {
		for _, row := range section.Rows {
			if row.Op == Changed || row.Op == MovedTo {
				if err := cmp.Or(c.old.comment(row.Old), c.new.comment(row.New)); err != nil {
					return nil, err
				}
			}
		}
	}
	pages := slices.DeleteFunc(slices.Clone(units), func(u events.Unit) bool { return events.ID(u).Space() == events.Values })
	if len(pages) == 0 {
		return sections, nil
	}
	if err := cmp.Or(c.old.state.Load(pages...), c.new.state.Load(pages...)); err != nil {
		return nil, err
	}
	candidates, err := c.metadataInScope(pairs, pages)
	if err != nil {
		return nil, err
	}
	section := Section{Name: "metadata"}
	for _, n := range candidates {
		if row := c.metadataRow(n); row.Op != Same {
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

func (c *comparison) metadataRow(n *ir.Node) Row {
	line := &c.new.appendLines(nil, n, nil, "")[0]
	if old := c.new.counterpart(n); old != nil {
		return pairedRow(&c.old.appendLines(nil, old, nil, "")[0], line)
	}
	return Row{Op: Added, New: line}
}

func (s *side) comment(line *Line) error {
	var definitions []string
	for _, mark := range line.Marks {
		for _, token := range tokens(line.Text[mark.Start:mark.End]) {
			id, err := events.ParseID(token.Text)
			if err != nil || token.Kind != asm.MetaNumber && token.Kind != asm.AttrNumber {
				continue
			}
			if err := s.state.Load(events.PageOf(id)); err != nil {
				return err
			}
			if n := s.state.Module.Lookup(id); n != nil {
				text := strings.TrimPrefix(s.printer.Text(n), "attributes ")
				if len(text) > maxComment && id.Space() == events.MetadataNodes {
					text = text[:maxComment] + "..."
				}
				definitions = append(definitions, text)
			}
		}
	}
	line.Comment = strings.Join(definitions, "; ")
	return nil
}
