package demangle

import (
	"regexp"
	"slices"
	"strings"

	"github.com/ianlancetaylor/demangle"
)

// maxDemangled, as a power of two, bounds what a short crafted name can expand to.
const maxDemangled = 14

// Demangle returns a C++ or Rust name as its source spells it, and any other name as it is.
func Demangle(name string) string { return demangle.Filter(name, demangle.MaxLength(maxDemangled)) }

// Short is [Demangle] without parameters and template arguments, for tables.
func Short(name string) string {
	return demangle.Filter(name, demangle.MaxLength(maxDemangled), demangle.NoParams, demangle.NoTemplateParams)
}

func withoutParameters(name string) string {
	return demangle.Filter(name, demangle.MaxLength(maxDemangled), demangle.NoParams)
}

// withoutResult drops the result type that a function template's name starts with.
func withoutResult(name string) string { return from(Demangle(name), withoutParameters(name)) }

// Signature is [Short] with the parameters, and those without their template arguments too.
func Signature(name string) string {
	return from(demangle.Filter(name, demangle.MaxLength(maxDemangled), demangle.NoTemplateParams), Short(name))
}

func from(text, start string) string { return text[max(strings.Index(text, start+"("), 0):] }

// spellings are the ways to write a function's name, the fullest first.
var spellings = [...]func(string) string{Demangle, withoutResult, withoutParameters, Signature, Short}

var abiTag = regexp.MustCompile(`\[abi:\w+\]`)

// squeeze drops what people leave out when they type a name.
func squeeze(text string) string {
	if strings.Contains(text, "[abi:") {
		text = abiTag.ReplaceAllString(text, "")
	}
	return strings.ReplaceAll(text, " ", "")
}

// MatchFunction returns the one known name that query means: itself, or its
// demangled form, whole or with less and less of its parameters, template
// arguments and scope. The error is a [*NotFound].
func MatchFunction(query string, known []string) (string, error) {
	switch matches := MatchFunctions(query, known); len(matches) {
	case 0:
		spell := func(name string) string { return strings.ToLower(Short(name)) }
		return "", &NotFound{What: "function", Query: query, Candidates: NearestBy(query, known, spell)}
	case 1:
		return matches[0], nil
	default:
		return "", &NotFound{What: "function", Query: query, Candidates: matches, Ambiguous: true}
	}
}

// MatchFunctions returns all the known names that fit a query best.
func MatchFunctions(query string, known []string) []string {
	if slices.Contains(known, query) {
		return []string{query}
	}
	wanted := squeeze(query)
	var scoped []string // those that match once a leading scope is dropped
	for _, spell := range spellings {
		var whole, tails []string
		for _, name := range known {
			if spelled := squeeze(spell(name)); spelled == wanted {
				whole = append(whole, name)
			} else if strings.HasSuffix(spelled, "::"+wanted) {
				tails = append(tails, name)
			}
		}
		if len(whole) > 0 {
			return whole
		}
		if scoped == nil {
			scoped = tails
		}
	}
	return scoped
}

// Distinct returns, for each name, its shortest spelling that [MatchFunction] takes
// for it among these names. That is the name itself if two demangle alike.
func Distinct(names []string) []string {
	var spelled [len(spellings)][]string
	fits := map[string][]int{} // the names that a spelling fits best
	for level, spell := range spellings {
		found := map[string][]int{}
		for i, name := range names {
			spelled[level] = append(spelled[level], spell(name))
			key := squeeze(spelled[level][i])
			found[key] = append(found[key], i)
		}
		for key, indexes := range found {
			if fits[key] == nil {
				fits[key] = indexes
			}
		}
	}
	labels := slices.Clone(names)
	for i := range names {
		best := ""
		for level := range spellings {
			if text := spelled[level][i]; slices.Equal(fits[squeeze(text)], []int{i}) && (best == "" || len(text) < len(best)) {
				best = text
			}
		}
		if best != "" {
			labels[i] = best
		}
	}
	return labels
}
