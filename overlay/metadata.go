package overlay

import (
	"slices"
	"strings"

	"github.com/sbstore/sbstore/events"
	"github.com/sbstore/sbstore/internal/ir"
	"github.com/sbstore/sbstore/internal/ir/asm"
	"github.com/sbstore/sbstore/internal/ir/types"
)

// CreateMetadata adds a numbered metadata node from its text, such as
// `!{!"llvm.loop.unroll.disable"}`. Other nodes are spelled as [Opaque.Ident] gives
// them. To name itself, as a loop's ID does, the text starts with any number for
// the node: `!0 = distinct !{!0, !14}`. It is printed once something reaches it.
func (c *Context) CreateMetadata(text string) (*Opaque, error) {
	own := asm.NewLexer(text).Token
	if own.Kind != asm.MetaNumber {
		text = "!0 = " + text
	}
	resolve, self := c.resolver(nil), c.module.Reserve(events.MetadataNodes)
	defer c.module.Release(self) // unless it is created
	f, err := asm.ReadTopLevel(c.module, text, func(s asm.Symbol) *ir.Node {
		if s.String() == own.Text {
			return self
		}
		return resolve(s)
	})
	if err == nil {
		err = c.checkNamedTypes(f.Shape.Text())
	}
	if err == nil {
		err = c.edit(func() { c.module.Create(self, events.Metadata, nil, nil, f.Content) })
	}
	if err != nil {
		return nil, err
	}
	return asOpaque(self), nil
}

// body returns the text of metadata without its number or "distinct". It is empty for a node that is not loaded.
func (o *Opaque) body() string {
	if o.n.Shape() == nil || o.Kind() != KindMetadata {
		return ""
	}
	return strings.TrimPrefix(strings.TrimPrefix(o.n.Shape().Text(), result), "distinct ")
}

// MetadataString returns the content of a metadata string such as !"int".
func (o *Opaque) MetadataString() (content string, ok bool) {
	if !strings.HasPrefix(o.body(), `!"`) {
		return "", false
	}
	return asm.Unquote(o.body()[1:]), true
}

// listItem is an element of a tuple or a field of a specialized node. Its text has holes from firstHole on.
type listItem struct {
	text      string
	firstHole int
}

// items splits the list in the first brackets of the node's text at its commas.
func (o *Opaque) items() (list []listItem) {
	text, depth, start := o.body(), 0, 0
	for l := asm.NewLexer(text); l.Kind != asm.End; l.Next() {
		opens, closes := strings.Contains("([{<", l.Text), strings.Contains(")]}>", l.Text)
		if item := strings.TrimSpace(text[start:l.Start]); depth == 1 && item != "" && (closes || l.Kind == ',') {
			list = append(list, listItem{item, strings.Count(text[:start], ir.Hole)})
		}
		if opens {
			depth++
		} else if closes {
			depth--
		}
		if depth == 1 && (opens || l.Kind == ',') {
			start = l.Start + 1
		}
	}
	return list
}

func (o *Opaque) valueIn(typ, text string, firstHole int) Value {
	switch {
	case text == ir.Hole:
		return wrap(o.n.Operand(firstHole))
	case text == "null" && typ == "metadata":
		return nil
	}
	return wrap(o.context().constants.Inline(typ, text, &o.n, firstHole))
}

// Elements returns those of a metadata tuple: an [Opaque] for a node or a string, a constant, or nil for null.
func (o *Opaque) Elements() []Value {
	if !strings.HasPrefix(o.body(), "!{") {
		return nil
	}
	return convert(o.items(), func(item listItem) Value {
		l, typ := asm.NewLexer(item.text), "metadata"
		if types.Starts(&l) {
			typ = o.context().layouts.Read(&l).String()
		}
		return o.valueIn(typ, item.text[l.Start:], item.firstHole)
	})
}

// Field reads a field of a node such as a DISubprogram. It returns the node that
// the field names, or else its words, its number or the content of its string.
func (o *Opaque) Field(name string) (text string, node *Opaque) {
	for _, item := range o.items() {
		text, found := strings.CutPrefix(item.text, name+": ")
		switch {
		case !found:
		case text[0] == '"':
			return asm.Unquote(text), nil
		case text[0] == '!' || text == ir.Hole:
			node, _ = o.valueIn("metadata", text, item.firstHole).(*Opaque)
			return "", node
		default:
			return text, nil
		}
	}
	return "", nil
}

// checkMetadataNode checks that o can be attached or listed, which a string and a wrapped value cannot.
func (c *Context) checkMetadataNode(o *Opaque) error {
	if err := c.checkOperand(o.node(), nil); err != nil {
		return err
	}
	if _, isString := o.MetadataString(); isString || o.Kind() != KindMetadata {
		return misuse(ErrType, "%s is not a metadata node", o.node())
	}
	return nil
}

func checkMetadataName(name string) error {
	if token := asm.NewLexer("!" + name).Token; token.Kind != asm.MetaName || token.Text != "!"+name {
		return misuse(ErrArgument, "%q cannot be a name of metadata", name)
	}
	return nil
}

// NamedMetadataNames returns the names of the module's named metadata, such as "llvm.module.flags", in order.
func (c *Context) NamedMetadataNames() []string {
	return convert(slices.Collect(c.module.TopLevel(events.NamedMetadata)), (*ir.Node).Name)
}

// NamedMetadata returns the nodes that are listed under a name.
func (c *Context) NamedMetadata(name string) []*Opaque {
	if n := c.module.Named(events.NamedMetadata, name); n != nil {
		return convert(n.AppendOperands(nil), asOpaque)
	}
	return nil
}

// SetNamedMetadata lists nodes under a name. With none, it erases the name.
func (c *Context) SetNamedMetadata(name string, nodes ...*Opaque) error {
	n := c.module.Named(events.NamedMetadata, name)
	if n == nil {
		if err := checkMetadataName(name); err != nil {
			return err
		}
	}
	for _, node := range nodes {
		if err := c.checkMetadataNode(node); err != nil {
			return err
		}
	}
	text := result + "!{" + strings.Join(slices.Repeat([]string{ir.Hole}, len(nodes)), ", ") + "}"
	operands := convert(nodes, (*Opaque).node)
	return c.edit(func() {
		switch {
		case n == nil && len(nodes) > 0:
			c.addGlobal(events.NamedMetadata, name, text, operands...)
		case len(nodes) > 0:
			c.module.Reshape(n, c.module.Shape(text), 0, n.NumOperands(), operands)
		case n != nil:
			c.module.Erase(n, nil)
		}
	})
}
