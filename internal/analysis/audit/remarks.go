package audit

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"github.com/sbstore/sbstore/events"
	"github.com/sbstore/sbstore/internal/history"
	"github.com/sbstore/sbstore/internal/ir/debuginfo"
	"github.com/sbstore/sbstore/internal/llvm/demangle"
	"github.com/sbstore/sbstore/internal/llvm/passes"
	"github.com/sbstore/sbstore/store"
)

// RemarkFilter says which remarks are wanted. Its Pass may also be a remark's own name for its source, such as "inline".
type RemarkFilter struct {
	Filter
	// Kinds may be empty, and Line zero, to take all.
	Kinds []store.RemarkKind
	Line  debuginfo.Line
}

// Remark is a reason that the optimizer gave.
type Remark struct {
	store.Remark
	// Reverted is set if its step was undone.
	Reverted bool
	// Saw is the step after which the module was as the run found it.
	Saw int

	// The rest is filled in only for a filter that has a function or a line.

	// InlinedAt lists the calls that the remark's code was inlined through, if the state that the run saw tells.
	InlinedAt debuginfo.Location
	// Ambiguous is set if the same code is inlined elsewhere in the function too, so that the remark may be about that copy.
	Ambiguous bool
	// Call is the call at the remark's position in that state, if there is one.
	Call string
}

// SameRun reports whether two remarks come from one pass, on one function and one state.
func (r *Remark) SameRun(other *Remark) bool {
	return r.Saw == other.Saw && r.Pass == other.Pass && r.Function == other.Function
}

// Remarks returns the optimizer's reasons, oldest first. The reason of a
// transaction is one: passed if it was accepted and missed if it was reverted,
// with its notes as arguments.
func Remarks(h *history.History, filter RemarkFilter) ([]Remark, error) {
	stored, err := h.Remarks(0, filter.Span.To.Step)
	if err != nil {
		return nil, err
	}
	type stepFacts struct {
		ofPass, reverted bool
		parent           int
	}
	var found []Remark
	steps := map[int]stepFacts{}
	for step, err := range h.Select(filter.Span, nil, "") {
		if err != nil {
			return nil, err
		}
		ofPass := filter.Pass == "" || history.IsPass(&step, filter.Pass)
		steps[step.Number] = stepFacts{ofPass, step.Reverted, step.Parent}
		if r := reasonOf(&step); r.Message != "" && ofPass && filter.takes(&r.Remark, step.Units) {
			found = append(found, r)
		}
	}
	holdsIdle, passRan := idleHolder(h, filter.Span), false
	for _, r := range stored {
		step, held := steps[r.Step]
		if r.Idle {
			step, held = stepFacts{parent: r.Step}, holdsIdle(r.Step)
		}
		if filter.Pass == "" || step.ofPass || r.Origin == filter.Pass || passes.Matches(filter.Pass, r.Pass) {
			passRan = true
			if held && filter.takes(&r, nil) {
				found = append(found, Remark{Remark: r, Reverted: step.reverted, Saw: step.parent})
			}
		}
	}
	if filter.Pass != "" && !passRan && len(found) == 0 {
		return nil, h.CheckPass(filter.Pass)
	}
	slices.SortStableFunc(found, func(a, b Remark) int { return cmp.Compare(a.Step, b.Step) })
	if filter.Line.Line > 0 && len(found) > 0 || filter.Function != nil {
		found, err = locateRemarks(h, found, filter.Line, filter.Span.To.Step)
	}
	return slices.DeleteFunc(found, func(r Remark) bool { return len(filter.Kinds) > 0 && !slices.Contains(filter.Kinds, r.Kind) }), err
}

func reasonOf(step *store.Step) Remark {
	r := store.Remark{Step: step.Number, Pass: step.Pass, Function: step.Function, Message: step.Reason, Args: step.Notes}
	if step.Reverted {
		r.Kind, r.Message = store.Missed, cmp.Or(r.Message, "reverted, with no reason given")
	}
	return Remark{Remark: r, Reverted: step.Reverted, Saw: step.Parent}
}

// takes applies the function. Units are those that the remark's step changed, if it is the step's own reason.
func (f *RemarkFilter) takes(r *store.Remark, units []events.Unit) bool {
	changed := func(id events.ID) bool { return slices.Contains(units, events.Unit(id)) }
	return f.Function == nil || r.Function == f.Function.Name || slices.ContainsFunc(f.Function.IDs, changed)
}

// Repeat is a remark that stands for all that say the same of the same place.
type Repeat struct {
	Remark
	Count int
}

// Fold keeps the first of each set of remarks that differ only in their step.
func Fold(remarks []Remark) (folded []Repeat) {
	type key struct {
		kind                    store.RemarkKind
		pass, function, message string
		place                   debuginfo.Position
		inlinedAt               string
	}
	at := map[key]int{}
	for _, r := range remarks {
		k := key{r.Kind, r.Pass, r.Function, r.Readable(), r.position(), r.InlinedAt.String()}
		if _, seen := at[k]; !seen {
			at[k], folded = len(folded), append(folded, Repeat{Remark: r})
		}
		folded[at[k]].Count++
	}
	return folded
}

var mangledName = regexp.MustCompile(`\b_[ZR][\w$.]*[\w$]`)

// Readable returns the message on one line, with its names demangled. A transaction's notes follow it.
func (r *Remark) Readable() string {
	text := mangledName.ReplaceAllStringFunc(strings.Join(strings.Fields(r.Message), " "), demangle.Short)
	if r.Origin != "" || len(r.Args) == 0 { // LLVM's message is made of its arguments
		return text
	}
	notes := make([]string, len(r.Args))
	for i, note := range r.Args {
		notes[i] = note.Key + "=" + note.Value
	}
	return text + " (" + strings.Join(notes, ", ") + ")"
}
