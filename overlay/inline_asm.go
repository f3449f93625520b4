package overlay

import (
	"slices"
	"strings"

	"github.com/sbstore/sbstore/internal/ir/asm"
)

// InlineAsm returns a callee for a call or a callbr with that signature. The
// options are any of "sideeffect", "alignstack", "inteldialect" and "unwind".
func (c *Context) InlineAsm(assembly, constraints string, options ...string) (*Opaque, error) {
	text, known := []byte("asm "), 0
	for _, option := range [...]string{"sideeffect", "alignstack", "inteldialect", "unwind"} {
		if slices.Contains(options, option) {
			text, known = append(text, option+" "...), known+1
		}
	}
	if known != len(options) {
		return nil, misuse(ErrArgument, "one of the options %q is unknown or repeated", options)
	}
	text = asm.AppendString(append(asm.AppendString(text, assembly), ", "...), constraints)
	return asOpaque(c.module.Constant("ptr", string(text))), nil
}

// InlineAsm returns what [Context.InlineAsm] takes. All is empty for metadata.
func (o *Opaque) InlineAsm() (assembly, constraints string, options []string) {
	if o.Kind() != KindInlineAsm {
		return "", "", nil
	}
	var texts []string
	for l := asm.NewLexer(strings.TrimPrefix(o.n.Shape().Text(), "asm")); l.Kind != asm.End; l.Next() {
		switch l.Kind {
		case asm.Word:
			options = append(options, l.Text)
		case asm.String:
			texts = append(texts, asm.Unquote(l.Text))
		}
	}
	return at(texts, 0), at(texts, 1), options
}
