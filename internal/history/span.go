package history

import (
	"cmp"
	"iter"
	"strings"

	"github.com/sbstore/sbstore/store"
)

// Span is all that leads to one state and not to another.
type Span struct{ From, To Point }

// ResolveSpan reads A..B, in which an empty A is the base and an empty B the
// head. A lone revision gives the span from the base to it, and isRange false.
func (h *History) ResolveSpan(text string, within *Function) (span Span, isRange bool, err error) {
	from, to, isRange := strings.Cut(text, "..")
	if !isRange {
		span.To, err = h.Resolve(text, within)
		return span, false, err
	}
	if span.From, err = h.Resolve(cmp.Or(from, "base"), within); err == nil {
		span.To, err = h.Resolve(cmp.Or(to, "head"), within)
	}
	return span, true, err
}

// Holds reports whether the span has an event of one of its steps, counted from 1.
func (s Span) Holds(step, event int) bool {
	return (step != s.From.Step || event > s.From.Event) && (step != s.To.Step || s.To.Event == 0 || event <= s.To.Event)
}

// Select yields the steps that a span has all or part of, oldest first: only
// those of a function and of a pass, where these are given. It ends after an
// error, and an unknown pass is one.
func (h *History) Select(span Span, f *Function, pass string) iter.Seq2[store.Step, error] {
	return func(yield func(store.Step, error) bool) {
		line, excluded := h.Line(span.To.Step), h.Line(span.From.Step)
		shared := span.From.Step // the last step that both lines have whole
		for i := excluded.Len(); shared > 0 && (!line.Contains(shared) || shared == span.From.Step && span.From.Event > 0); {
			i--
			shared = excluded.At(i)
		}
		numbers, err := h.StepsOf(f, line, shared)
		if err != nil {
			yield(store.Step{}, err)
			return
		}
		found := false
		for step, err := range h.Steps(numbers) {
			if err == nil && pass != "" && !IsPass(&step, pass) {
				continue
			}
			if found = true; !yield(step, err) {
				return
			}
		}
		if !found && pass != "" {
			if err := h.CheckPass(pass); err != nil {
				yield(store.Step{}, err)
			}
		}
	}
}
