package demangle

import (
	"slices"
	"strings"

	"github.com/ianlancetaylor/demangle"
)

// maxDemangled, as a power of two, bounds what a short crafted name can expand to.
const maxDemangled = 12

// Demangle returns a C++ or Rust name as its source spells it, and any other name as it is.
func Demangle(name string) string { return demangle.Filter(name, demangle.MaxLength(maxDemangled)) }

// Short is [Demangle] without parameters and template arguments, for tables.
func Short(name string) string {
	return demangle.Filter(name, demangle.MaxLength(maxDemangled), demangle.NoParams, demangle.NoTemplateParams)
}

func withoutParameters(name string) string {
	return demangle.Filter(name, demangle.MaxLength(maxDemangled), demangle.NoParams)
}

// MatchFunction returns the one known name that query means: itself, or its
// demangled form, whole or with less and less of its parameters, template
// arguments and scope. The error is a [*NotFound].
func MatchFunction(query string, known []string) (string, error) {
	if slices.Contains(known, query) {
		return query, nil
	}
	squeeze := func(text string) string { return strings.ReplaceAll(text, " ", "") }
	wanted := squeeze(query)
	var scoped []string // those that match once a leading scope is dropped
	for _, spell := range [...]func(string) string{Demangle, withoutParameters, Short} {
		var whole, tails []string
		for _, name := range known {
			if spelled := squeeze(spell(name)); spelled == wanted {
				whole = append(whole, name)
			} else if strings.HasSuffix(spelled, "::"+wanted) {
				tails = append(tails, name)
			}
		}
		if len(whole) > 0 {
			return theOne(query, whole)
		}
		if scoped == nil {
			scoped = tails
		}
	}
	if len(scoped) > 0 {
		return theOne(query, scoped)
	}
	spell := func(name string) string { return strings.ToLower(Short(name)) }
	return "", &NotFound{What: "function", Query: query, Candidates: NearestBy(query, known, spell)}
}

func theOne(query string, matches []string) (string, error) {
	if len(matches) > 1 {
		return "", &NotFound{What: "function", Query: query, Candidates: matches, Ambiguous: true}
	}
	return matches[0], nil
}
