package dump

import (
	"cmp"
	"errors"
	"maps"
	"slices"
	"strings"

	"github.com/sbstore/sbstore/internal/ir"
	"github.com/sbstore/sbstore/internal/ir/asm"
	"github.com/sbstore/sbstore/internal/record/infer"
)

// catchUp makes steps of the changes in a whole module that are plainly not the
// work of its own pass, and reports whether it read the text again to do so.
func (h *moduleHistory) catchUp(s *section, text infer.Text, draft *ir.Module, own *run) (bool, error) {
	switch {
	case !h.sawWhole:
		text.Keep = h.isDefined
		if err := h.apply(text); err != nil {
			return true, err
		}
		return true, errors.Join(h.commitFirstDump(s), h.catchUpFunctions(text, own))
	case h.Partial && len(h.unseen.byFunction) > 0:
		return true, h.catchUpFunctions(text, own)
	case own != nil && !own.wide && h.isDefined(own.function) && h.changesOthers(draft, own.function):
		// -filter-print-funcs hides the passes that ran on the other functions.
		others := definedNames(draft, own.function)
		text.Keep = func(name string) bool { return name == own.function }
		if err := h.apply(text); err != nil {
			return true, err
		}
		return true, h.commit(nil, h.unseen.take(others))
	}
	return false, nil
}

// changesOthers reports whether some other function has gained or lost a line, or has one of another shape.
func (h *moduleHistory) changesOthers(draft *ir.Module, function string) bool {
	return slices.ContainsFunc(definedNames(draft, function, ""), func(name string) bool {
		old := h.module.Global(name)
		return old != nil && !slices.EqualFunc(slices.Collect(old.Descendants()), slices.Collect(draft.Global(name).Descendants()),
			func(a, b *ir.Node) bool { return a.Shape() == b.Shape() })
	})
}

// splitDefinitions finds the functions in a module as LLVM prints it, each with the comment above it.
func splitDefinitions(text string) map[string]string {
	definitions := map[string]string{}
	for {
		start := strings.Index(text, "\ndefine")
		length := strings.Index(text[start+1:], "\n}")
		if start < 0 || length < 0 {
			return definitions
		}
		end := start + 1 + length + len("\n}")
		l := asm.NewLexer(text[start:end])
		for l.Kind != asm.Global && l.Kind != asm.End {
			l.Next()
		}
		name := strings.TrimPrefix(l.Text, "@")
		if strings.HasPrefix(name, `"`) {
			name = asm.Unquote(name)
		}
		if above := strings.LastIndexByte(text[:start], '\n') + 1; text[above] == ';' {
			start = above
		}
		definitions[name], text = text[start:end], text[end:]
	}
}

// catchUpFunctions charges each function's change to the passes that ran on it unseen.
func (h *moduleHistory) catchUpFunctions(text infer.Text, own *run) error {
	waiting := slices.SortedFunc(maps.Keys(h.unseen.byFunction), func(a, b string) int {
		return cmp.Or(cmp.Compare(h.unseen.byFunction[a][0].serial, h.unseen.byFunction[b][0].serial), cmp.Compare(a, b))
	})
	definitions := splitDefinitions(text.Source)
	for _, name := range waiting {
		if source, ok := definitions[name]; ok && (own == nil || own.function != name) {
			if err := h.apply(infer.Text{File: text.File, FirstLine: text.FirstLine, Source: source, Partial: true, Pass: h.unseen.latest([]string{name})}); err != nil {
				return err
			}
			if err := h.commit(nil, h.unseen.take([]string{name})); err != nil {
				return err
			}
		}
	}
	return nil
}

func (h *moduleHistory) apply(text infer.Text) error {
	update, err := h.tracker.Read(text)
	if err != nil {
		return err
	}
	return update.Apply()
}
