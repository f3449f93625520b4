// Package demangle spells symbols as their source does, and matches what users type to names.
package demangle

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/agnivade/levenshtein"
)

const (
	// maxCandidates is how many near names an error offers.
	maxCandidates = 5
	// maxMangled is the longest symbol that is worth showing beside a spelling that picks it.
	maxMangled = 60
)

// NotFound is the error for a name that matches nothing, or too much.
type NotFound struct {
	// What is the sort of thing that was looked for, such as "function".
	What, Query string
	// Candidates are the nearest names; or, if Ambiguous, all that match.
	Candidates []string
	Ambiguous  bool
}

// Error lists the candidates, one to a line.
func (e *NotFound) Error() string {
	text := fmt.Sprintf("there is no %s %q", e.What, e.Query)
	if e.Ambiguous {
		text = fmt.Sprintf("%s %q is ambiguous; give one of these %d:", e.What, e.Query, len(e.Candidates))
	} else if len(e.Candidates) > 0 {
		text += "; the nearest are:"
	}
	for i, label := range Distinct(e.Candidates) {
		name := e.Candidates[i]
		if i == 4*maxCandidates {
			return text + fmt.Sprintf("\n  and %d more, which 'sbstore funcs' lists", len(e.Candidates)-i)
		}
		unique := label != name
		if !unique || len(label) < len(Signature(name)) {
			label = Signature(name)
		}
		if label != name && (!unique || len(name) <= maxMangled) {
			label = name + "  (" + label + ")"
		}
		text += "\n  " + strings.ReplaceAll(label, "\n", `\0A`)
	}
	return text
}

// Nearest returns the few candidates that are most like query, the likeliest first.
func Nearest(query string, candidates []string) []string {
	return NearestBy(query, candidates, strings.ToLower)
}

// NearestBy is [Nearest] on the spellings of the names. One that holds the query beats any that does not.
func NearestBy(query string, candidates []string, spell func(string) string) []string {
	const longest = 200 // bounds the cost of an edit distance
	query = spell(query)
	distance := make(map[string]int, len(candidates))
	for _, name := range candidates {
		spelled := spell(name)
		distance[name] = 2 * levenshtein.ComputeDistance(query[:min(len(query), longest)], spelled[:min(len(spelled), longest)])
		if len(spelled) != len(query) { // so that two swapped letters win a tie
			distance[name]++
		}
		if len(query) > 2 && strings.Contains(spelled, query) {
			distance[name] -= 4 * longest
		}
	}
	sorted := slices.SortedFunc(slices.Values(candidates), func(a, b string) int {
		return cmp.Or(cmp.Compare(distance[a], distance[b]), cmp.Compare(a, b))
	})
	sorted = slices.Compact(sorted)
	return sorted[:min(len(sorted), maxCandidates)]
}
