package main

import (
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/sbstore/sbstore/internal/base/phrase"
	"github.com/sbstore/sbstore/internal/history"
)

// complete offers those of the store's names that start with prefix. A store that cannot be read offers none.
func (a *app) complete(prefix string, list func(*history.History) []string) ([]string, cobra.ShellCompDirective) {
	h, err := a.open()
	if err != nil {
		return nil, cobra.ShellCompDirectiveNoFileComp
	}
	offers := slices.DeleteFunc(list(h), func(name string) bool {
		return name == "" || !strings.HasPrefix(name, prefix) || !phrase.IsPlainWord(name)
	})
	slices.Sort(offers)
	return slices.Compact(offers), cobra.ShellCompDirectiveNoFileComp
}

func (a *app) completeFunction(_ *cobra.Command, _ []string, prefix string) ([]string, cobra.ShellCompDirective) {
	return a.complete(prefix, func(h *history.History) (names []string) {
		functions, _ := h.Functions()
		for _, f := range functions {
			names = append(names, f.Name)
		}
		return names
	})
}

func (a *app) completePass(_ *cobra.Command, _ []string, prefix string) ([]string, cobra.ShellCompDirective) {
	return a.complete(prefix, func(h *history.History) (names []string) {
		for step := range h.Steps(h.Line(h.Head().Step).After(0)) {
			names = append(names, step.Pass)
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
