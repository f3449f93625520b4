package main

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/sbstore/sbstore/internal/analysis/audit"
	"github.com/sbstore/sbstore/internal/base/phrase"
	"github.com/sbstore/sbstore/internal/history"
	"github.com/sbstore/sbstore/internal/history/build"
	"github.com/sbstore/sbstore/internal/llvm/demangle"
	"github.com/sbstore/sbstore/internal/ui/term"
	"github.com/sbstore/sbstore/store"
)

// origin names the store that a row is from.
type origin struct {
	Module string `json:"module"`
	Store  string `json:"store"`
	// Stage is the one that the store starts in.
	Stage string `json:"stage"`
	// several is set when it is one of a folder, so that text has to name it too.
	several bool
}

func originOf(h *history.History, several bool) origin {
	return origin{build.ModuleName(h), h.Path(), history.Stages(h.Info())[0].Stage.String(), several}
}

// label starts a line of text.
func (o origin) label(out *term.Output) {
	if o.several {
		out.Paint(term.MovedFrom, "%s: ", term.Cell(o.name()))
	}
}

// name tells a link-time store from the compile of the same module.
func (o origin) name() string {
	if o.Stage == store.Link.String() {
		return o.Module + " (link)"
	}
	return o.Module
}

// survey asks one question of a store, or of each store in a folder.
type survey[Row any] struct {
	app  *app
	span string
	// query may run on several stores at once. write gets its rows in order.
	query func(h *history.History, filter audit.Filter, emit func(Row) error) error
	write func(origin, Row) error
}

func (s *survey[Row]) addFlags(cmd *cobra.Command) {
	cmd.Flags().StringVar(&s.span, "range", "", "only the steps of `A..B`, or those that lead to a revision or a branch")
	_ = cmd.RegisterFlagCompletionFunc("range", s.app.completeRevision)
	s.app.addFuncFlag(cmd)
	s.app.addPassFlag(cmd)
	s.app.addJSONFlag(cmd)
}

// run surveys the folder or store that args name, if they name one, and otherwise that of -s.
func (s *survey[Row]) run(args []string) error {
	if len(args) > 0 {
		if s.app.store != "" {
			return usagef("name the stores either with -s or as an argument, not both")
		}
		s.app.store = args[0]
	}
	if build.IsFolder(s.app.storePath()) {
		return s.runFolder(s.app.storePath())
	}
	h, err := s.app.open()
	if err != nil {
		return err
	}
	from := originOf(h, false)
	return s.ask(h, func(row Row) error { return s.write(from, row) })
}

func (s *survey[Row]) ask(h *history.History, emit func(Row) error) (err error) {
	filter := audit.Filter{Span: history.Span{To: h.Head()}, Pass: s.app.pass}
	if s.app.function != "" {
		filter.Function, err = h.FindFunction(s.app.function)
	}
	if err == nil && s.span != "" {
		filter.Span, _, err = h.ResolveSpan(s.span, filter.Function)
	}
	if err != nil {
		return err
	}
	return s.query(h, filter, emit)
}

// surveyed is what one store of a folder gave.
type surveyed[Row any] struct {
	from    origin
	warning string
	rows    []Row
}

func (s *survey[Row]) collect(h *history.History) (surveyed[Row], error) {
	result := surveyed[Row]{from: originOf(h, true), warning: h.Warning()}
	err := s.ask(h, func(row Row) error {
		result.rows = append(result.rows, row)
		return nil
	})
	return result, err
}

// runFolder goes on past a bad store. A function or a pass need only be in one.
func (s *survey[Row]) runFolder(folder string) error {
	paths, err := build.Find(folder)
	if err != nil {
		return err
	}
	// Link time goes last. What does not open keeps its place, and fails again below.
	stages := map[string]store.Stage{}
	for _, described := range build.Of(paths).Stores {
		stages[described.Path] = described.Stage()
	}
	slices.SortStableFunc(paths, func(a, b string) int { return cmp.Compare(stages[a], stages[b]) })
	var absent []*demangle.NotFound
	bad := 0
	for answer := range build.Each(paths, s.collect) {
		var notFound *demangle.NotFound
		if errors.As(answer.Err, &notFound) && !notFound.Ambiguous {
			absent = append(absent, notFound)
		} else if answer.Err != nil {
			bad++
			s.app.notef("skipped %s", withPath(answer.Path, answer.Err))
		} else if err := s.writeAll(answer.Result); err != nil {
			return err
		}
	}
	if len(absent) > 0 && len(absent)+bad == len(paths) {
		return nowhere(absent)
	}
	if bad > 0 {
		return fmt.Errorf("%d of %s gave no answer, so this one is incomplete", bad, phrase.Count(len(paths), "store"))
	}
	return nil
}

func (s *survey[Row]) writeAll(result surveyed[Row]) error {
	if result.warning != "" {
		s.app.notef("warning: %s: %s", result.from.Store, result.warning)
	}
	for _, row := range result.rows {
		if err := s.write(result.from, row); err != nil {
			return err
		}
	}
	return nil
}

func withPath(path string, err error) string {
	if strings.Contains(err.Error(), path) {
		return err.Error()
	}
	return path + ": " + err.Error()
}

// nowhere merges the errors of stores that all lack a name. One that lacks the pass has the function.
func nowhere(absent []*demangle.NotFound) error {
	merged := *absent[max(0, slices.IndexFunc(absent, func(e *demangle.NotFound) bool { return e.What == "pass" }))]
	var candidates []string
	for _, e := range absent {
		if e.What == merged.What {
			candidates = append(candidates, e.Candidates...)
		}
	}
	slices.Sort(candidates)
	merged.Candidates = demangle.Nearest(merged.Query, slices.Compact(candidates))
	return &merged
}

// shortNames demangles each name once.
type shortNames map[string]string

func (s shortNames) of(function string) string {
	if _, known := s[function]; !known {
		s[function] = term.Cell(cmp.Or(demangle.Short(function), "(module)"))
	}
	return s[function]
}

func outcomeOf(reverted bool) string {
	if reverted {
		return "reverted"
	}
	return "accepted"
}
