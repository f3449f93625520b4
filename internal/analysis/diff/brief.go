package diff

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/sbstore/sbstore/events"
	"github.com/sbstore/sbstore/internal/ir"
	"github.com/sbstore/sbstore/internal/ir/asm"
	"github.com/sbstore/sbstore/internal/ir/debuginfo"
)

const (
	// maxComment is the most bytes of one definition that a comment repeats.
	maxComment = 400
	// A line longer than maxLine keeps only keptAround bytes at its ends and around each mark.
	maxLine, keptAround = 4000, 60
)

// present makes the lines of a row ready to read, as the options ask.
func (c *comparison) present(row Row) error {
	if row.Op == MovedFrom { // its lines are those of its other row
		return nil
	}
	if row.Old != nil && row.New != nil && row.Op != Same {
		if !c.options.Exact {
			if err := c.spellAttributes(row.Old, row.New); err != nil {
				return err
			}
		}
		if err := cmp.Or(c.old.comment(row.Old, c.options.Sources), c.new.comment(row.New, c.options.Sources)); err != nil {
			return err
		}
	}
	c.presentLine(&c.old, row.Old, row.Op)
	c.presentLine(&c.new, row.New, row.Op)
	return cmp.Or(c.old.debug.Err(), c.new.debug.Err())
}

func (c *comparison) presentLine(s *side, line *Line, op Op) {
	if line == nil || line.Text == "" {
		return
	}
	if c.options.Sources && op != Same {
		line.Source = s.debug.Location(line.Location)
		if n := s.state.Module.Lookup(line.Node); n != nil && line.Comment == "" {
			line.Comment = variableComment(s.debug, n)
		}
	}
	if c.options.Exact {
		return
	}
	if !c.options.Metadata && line.Class != events.Metadata {
		line.hideAttachments()
	}
	line.shorten()
}

// variableComment names the variable of a debug record or intrinsic, whose own text has only a number for it.
func variableComment(debug *debuginfo.Reader, n *ir.Node) string {
	if record, ok := debuginfo.RecordOf(n); ok {
		if variable := debug.Variable(record.Variable); variable != nil && variable.Name != "" {
			return "variable " + variable.Name
		}
	}
	return ""
}

// replace puts a text in the place of a span. The marks within the span go, and the later ones shift.
func (l *Line) replace(span Span, text string) {
	shift := len(text) - (span.End - span.Start)
	var marks []Span
	for _, mark := range l.Marks {
		if mark.Start < span.Start {
			marks = append(marks, Span{mark.Start, min(mark.End, span.Start)})
		}
		if mark.End > span.End {
			marks = append(marks, Span{max(mark.Start, span.End) + shift, mark.End + shift})
		}
	}
	l.Text, l.Marks = l.Text[:span.Start]+text+l.Text[span.End:], marks
}

func (l *Line) isMarked(span Span) bool {
	return slices.ContainsFunc(l.Marks, func(mark Span) bool { return mark.Start < span.End && span.Start < mark.End })
}

// hideAttachments takes out the attachments that are not marked.
func (l *Line) hideAttachments() {
	if at, ok := debuginfo.FindMachineLocation(l.Text); ok {
		l.replace(Span{at.CommentStart, at.CommentEnd}, "")
		if location := (Span{at.Start, at.End}); !l.isMarked(location) {
			l.replace(location, "")
		}
		return
	}
	text := l.Text
	if l.Class == events.Function {
		text = strings.TrimSuffix(text, " {")
	}
	for start := len(debuginfo.HideAttachments(text, "")); len(text) > start; {
		number := strings.LastIndex(text, " !")
		kind := strings.LastIndex(text[:number], " !")
		span := Span{len(strings.TrimSuffix(text[:kind], ",")), len(text)}
		if !l.isMarked(Span{kind, len(text)}) {
			l.replace(span, "")
		}
		text = text[:span.Start]
	}
}

// shorten cuts the long stretches that are not marked out of a very long line.
func (l *Line) shorten() {
	if len(l.Text) <= maxLine {
		return
	}
	var text strings.Builder
	write := func(part string, most int) {
		if len(part) <= most {
			text.WriteString(part)
		} else {
			fmt.Fprintf(&text, "%s ... %d bytes ... %s", part[:keptAround], len(part)-2*keptAround, part[len(part)-keptAround:])
		}
	}
	at := 0
	for i, mark := range l.Marks {
		write(l.Text[at:mark.Start], 4*keptAround)
		l.Marks[i].Start = text.Len()
		write(l.Text[mark.Start:mark.End], maxLine)
		l.Marks[i].End, at = text.Len(), mark.End
	}
	write(l.Text[at:], 4*keptAround)
	l.Text = text.String()
}

// markedReferences returns the metadata or attribute numbers among a line's marks, and where they are.
func (s *side) markedReferences(line *Line, kind asm.Kind) (nodes []*ir.Node, spans []Span, err error) {
	for _, mark := range line.Marks {
		for l := asm.NewLexer(line.Text[mark.Start:mark.End]); l.Kind != asm.End; l.Next() {
			if l.Kind != kind {
				continue
			}
			id, err := events.ParseID(l.Text)
			if err != nil {
				continue
			}
			if err := s.state.Load(events.PageOf(id)); err != nil {
				return nil, nil, err
			}
			if n := s.state.Module.Lookup(id); n != nil {
				nodes, spans = append(nodes, n), append(spans, Span{mark.Start + l.Start, mark.Start + l.Start + len(l.Text)})
			}
		}
	}
	return nodes, spans, nil
}

// comment spells out the metadata and attribute groups that are among a line's marks, but for a location that its Source gives.
func (s *side) comment(line *Line, hasSource bool) error {
	var definitions []string
	for _, kind := range [...]asm.Kind{asm.AttrNumber, asm.MetaNumber} {
		nodes, _, err := s.markedReferences(line, kind)
		if err != nil {
			return err
		}
		for _, n := range nodes {
			if hasSource && n.ID() == line.Location && s.debug.Location(line.Location).HasLine() {
				continue
			}
			text := strings.TrimPrefix(s.printer.Text(n), "attributes ")
			if len(text) > maxComment && kind == asm.MetaNumber {
				text = text[:maxComment] + "..."
			}
			definitions = append(definitions, text)
		}
	}
	line.Comment = strings.Join(definitions, "; ")
	return nil
}

// spellAttributes puts the attributes of a marked group in the place of its number, and marks those that the other line lacks.
func (c *comparison) spellAttributes(old, new *Line) error {
	oldGroups, oldSpans, err := c.old.markedReferences(old, asm.AttrNumber)
	if err != nil {
		return err
	}
	newGroups, newSpans, err := c.new.markedReferences(new, asm.AttrNumber)
	if err != nil {
		return err
	}
	var oldGroup, newGroup *ir.Node
	if len(oldGroups) > 0 {
		oldGroup = oldGroups[0]
	}
	if len(newGroups) > 0 {
		newGroup = newGroups[0]
		new.spellGroup(newSpans[0], newGroup, oldGroup)
	}
	if oldGroup != nil {
		old.spellGroup(oldSpans[0], oldGroup, newGroup)
	}
	return nil
}

// spellGroup replaces a span with a group's attributes. It leaves out the strings
// that the other group, which may be nil, has too: such as "target-features" are long.
func (l *Line) spellGroup(span Span, group, other *ir.Node) {
	var shared []string
	if other != nil {
		shared = Attributes(other)
	}
	var text string
	var marks []Span
	for _, attribute := range Attributes(group) {
		isShared := slices.Contains(shared, attribute)
		if isShared && attribute[0] == '"' {
			continue
		}
		if text != "" {
			text += " "
		}
		if start := span.Start + len(text); !isShared {
			marks = append(marks, Span{start, start + len(attribute)})
		}
		text += attribute
	}
	if text == "" {
		return
	}
	l.replace(span, text)
	l.Marks = append(l.Marks, marks...)
	slices.SortFunc(l.Marks, func(a, b Span) int { return a.Start - b.Start })
}

// Attributes splits a loaded attribute group into its attributes, each with its arguments.
func Attributes(group *ir.Node) (list []string) {
	_, text, _ := strings.Cut(strings.TrimSuffix(group.Shape().Text(), "}"), "{")
	start, depth, quoted := 0, 0, false
	for at, c := range []byte(text + " ") {
		switch {
		case c == '"':
			quoted = !quoted
		case quoted:
		case c == '(':
			depth++
		case c == ')':
			depth--
		case c == ' ' && depth == 0:
			if at > start {
				list = append(list, text[start:at])
			}
			start = at + 1
		}
	}
	return list
}
