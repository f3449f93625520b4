package main

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/sbstore/sbstore/internal/analysis/audit"
	"github.com/sbstore/sbstore/internal/history"
	"github.com/sbstore/sbstore/internal/history/build"
	"github.com/sbstore/sbstore/internal/ui/term"
)

// storeFields name the earlier store that a step is of. They are empty for the store that was asked about.
type storeFields struct {
	Module string `json:"module,omitempty"`
	Store  string `json:"store,omitempty"`
	Stage  string `json:"stage,omitempty"`
}

func storeFieldsOf(s *build.Store) storeFields {
	if s == nil {
		return storeFields{}
	}
	return storeFields{s.Module(), s.Path, s.Stage().String()}
}

type stampRow struct {
	audit.Stamp
	storeFields
}

func describeStamp(s audit.Stamp) stampRow { return stampRow{s, storeFieldsOf(s.In)} }

type ancestryRow struct {
	stampRow
	Function string `json:"function"`
	Value    string `json:"value"`
	Link     string `json:"link"`
}

func describeAncestry(a *audit.Ancestry) *ancestryRow {
	if a == nil {
		return nil
	}
	return &ancestryRow{describeStamp(a.Stamp), a.Function, a.Value.String(), "inferred"}
}

// stampSpeller spells steps, and keeps what needs a footnote: earlier stores, and steps that may include other passes.
type stampSpeller struct {
	spelled map[stepOf]string
	short   shortNames
	mixed   []audit.Stamp
	stores  []*build.Store
}

type stepOf struct {
	step int
	in   *build.Store
}

func newStampSpeller() *stampSpeller {
	return &stampSpeller{spelled: map[stepOf]string{}, short: shortNames{}}
}

func (s *stampSpeller) of(stamp audit.Stamp) string {
	text, known := s.spelled[stepOf{stamp.Step, stamp.In}]
	if !known {
		text = fmt.Sprintf("%d %s", stamp.Step, term.Cell(cmp.Or(stamp.Pipeline, stamp.Pass)))
		if stamp.MayInclude != "" {
			text, s.mixed = text+"?", append(s.mixed, stamp)
		}
		text += s.footnote(stamp.In)
		s.spelled[stepOf{stamp.Step, stamp.In}] = text
	}
	return text
}

func (s *stampSpeller) footnote(in *build.Store) string {
	if in == nil {
		return ""
	}
	if !slices.Contains(s.stores, in) {
		s.stores = append(s.stores, in)
	}
	return fmt.Sprintf(" [%d]", slices.Index(s.stores, in)+1)
}

// ancestry says which function an instruction was compiled in, unless that is the one that it is in.
func (s *stampSpeller) ancestry(a *audit.Ancestry, function string) string {
	if a == nil || a.IsIn(function) {
		return ""
	}
	return "from " + s.short.of(a.Function) + s.footnote(a.In)
}

func (s *stampSpeller) writeNotes(out *term.Output) {
	slices.SortFunc(s.mixed, func(a, b audit.Stamp) int { return a.Step - b.Step })
	for _, stamp := range s.mixed {
		out.Paint(term.Faint, "; step %d may include %s, which the dump does not show apart\n", stamp.Step, term.Cell(stamp.MayInclude))
	}
	for i, in := range s.stores {
		out.Paint(term.Faint, "; [%d] is %s, stage %s, in %s\n", i+1, term.Cell(in.Module()), in.Stage(), term.Cell(in.Path))
	}
}

// noteLinkInput says that the way back from a link-time store ends early for some functions, if there are any.
func (a *app) noteLinkInput(h *history.History, functions []string) {
	const most = 3
	short := shortNames{}
	for i, name := range functions {
		functions[i] = short.of(name)
	}
	slices.Sort(functions)
	functions = slices.Compact(functions)
	if len(functions) > most {
		functions = append(functions[:most], fmt.Sprintf("%d more", len(functions)-most))
	}
	if len(functions) > 0 {
		a.notef("this history stops at the link's input for %s: no store beside %s has the compile, as for a library that was built before", strings.Join(functions, ", "), h.Path())
	}
}
