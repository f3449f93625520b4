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

// commitEarlier commits, as steps of their own, the changes in a whole module that
// the section's pass cannot have made. It reports whether it parsed the text
// again, which invalidates the caller's update.
func (h *moduleHistory) commitEarlier(s *section, text infer.Text, parsed *ir.Module, own *run) (bool, error) {
	switch {
	case !h.sawWhole:
		text.Keep = h.isDefined
		if err := h.apply(text); err != nil {
			return true, err
		}
		return true, errors.Join(h.commitFirstDump(s), h.commitPendingRuns(text, own))
	case h.Partial && len(h.pending.byFunction) > 0:
		return true, h.commitPendingRuns(text, own)
	case own != nil && !own.wide && h.isDefined(own.function) && h.changesOthers(parsed, own.function):
		// -filter-print-funcs hides the passes that ran on the other functions.
		others := definedNames(parsed, own.function)
		text.Keep = func(name string) bool { return name == own.function }
		if err := h.apply(text); err != nil {
			return true, err
		}
		return true, h.commit(nil, h.pending.take(others))
	}
	return false, nil
}

// changesOthers reports whether some other function has gained or lost a line, or has one of another shape.
func (h *moduleHistory) changesOthers(parsed *ir.Module, function string) bool {
	return slices.ContainsFunc(definedNames(parsed, function, ""), func(name string) bool {
		old := h.module.Global(name)
		return old != nil && !slices.EqualFunc(slices.Collect(old.Descendants()), slices.Collect(parsed.Global(name).Descendants()),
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

// commitPendingRuns attributes each function's change to the passes that ran on it without a dump.
func (h *moduleHistory) commitPendingRuns(text infer.Text, own *run) error {
	waiting := slices.SortedFunc(maps.Keys(h.pending.byFunction), func(a, b string) int {
		return cmp.Or(cmp.Compare(h.pending.byFunction[a][0].serial, h.pending.byFunction[b][0].serial), cmp.Compare(a, b))
	})
	definitions := splitDefinitions(text.Source)
	for _, name := range waiting {
		if source, ok := definitions[name]; ok && (own == nil || own.function != name) {
			if err := h.apply(infer.Text{File: text.File, FirstLine: text.FirstLine, Source: source, Partial: true, Pass: h.pending.latest([]string{name})}); err != nil {
				return err
			}
			if err := h.commit(nil, h.pending.take([]string{name})); err != nil {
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
