package main

import (
	"cmp"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/sbstore/sbstore/internal/base/phrase"
	"github.com/sbstore/sbstore/internal/history"
	"github.com/sbstore/sbstore/internal/llvm/demangle"
	"github.com/sbstore/sbstore/internal/llvm/passes"
)

// complete offers those of the stores' names that start with prefix. A store that cannot be read offers none.
func (a *app) complete(prefix string, list func(*history.History) []string) ([]string, cobra.ShellCompDirective) {
	var offers []string
	_ = a.eachStore(func(h *history.History) error {
		offers = append(offers, list(h)...)
		return nil
	})
	offers = slices.DeleteFunc(offers, func(name string) bool {
		return name == "" || !strings.HasPrefix(name, prefix) || !phrase.IsPlainWord(name)
	})
	slices.Sort(offers)
	return slices.Compact(offers), cobra.ShellCompDirectiveNoFileComp
}

func (a *app) completeFunction(_ *cobra.Command, _ []string, prefix string) ([]string, cobra.ShellCompDirective) {
	return a.complete(prefix, func(h *history.History) (names []string) {
		functions, _ := h.Functions()
		for _, f := range functions {
			names = append(names, typedForms(f.Name, prefix)...)
		}
		return names
	})
}

// typedForms gives a function's demangled name. Once something has been typed, that may also
// be the start of the mangled name, or of the name without its outer scopes.
func typedForms(name, prefix string) []string {
	forms := []string{demangle.Short(name)}
	if prefix == "" {
		return forms
	}
	for rest, more := forms[0], true; more; forms = append(forms, rest) {
		_, rest, more = strings.Cut(rest, "::")
	}
	return append(forms, name)
}

func (a *app) completePass(_ *cobra.Command, _ []string, prefix string) ([]string, cobra.ShellCompDirective) {
	return a.complete(prefix, func(h *history.History) (names []string) {
		for step := range h.Steps(h.Line(h.Head().Step).After(0)) {
			names = append(names, step.Pass, cmp.Or(passes.InPipeline(step.Pipeline), passes.Lookup(step.Pass).Name))
		}
		return names
	})
}

func (a *app) completeRevision(_ *cobra.Command, _ []string, prefix string) ([]string, cobra.ShellCompDirective) {
	return a.complete(prefix, func(h *history.History) []string {
		names := []string{"base", "head"}
		for _, tag := range h.Tags() {
			names = append(names, tag.Name)
		}
		for _, branch := range h.Branches() {
			names = append(names, branch.Name)
		}
		return names
	})
}
