package demangle

import (
	"cmp"
	"regexp"
	"slices"
	"strings"
)

// Caption names a function in a narrow list.
type Caption struct {
	// Title is the name with its innermost scope. Detail is what tells it from the others with that title.
	Title, Detail string
}

var token = regexp.MustCompile(`\w+|.`)

// contextTokens is how many tokens of a name are shown from each place at which it parts from another.
const contextTokens = 5

// Captions returns a caption for each name. No two are alike.
func Captions(names []string) []Caption {
	captions, groups := make([]Caption, len(names)), map[string][]int{}
	for i, name := range names {
		captions[i].Title = innermost(Short(name))
		groups[captions[i].Title] = append(groups[captions[i].Title], i)
	}
	for _, group := range groups {
		if len(group) == 1 {
			continue
		}
		tokens := make(map[int][]string, len(group))
		for _, i := range group {
			// The symbol comes last, for those that demangle alike.
			tokens[i] = slices.Concat(token.FindAllString(withoutResult(names[i]), -1), []string{endOfName}, strings.Split(names[i], ""))
		}
		slices.SortFunc(group, func(a, b int) int { return slices.Compare(tokens[a], tokens[b]) })
		shared := make([]int, len(group)-1)
		for k := range shared {
			shared[k] = sharedPrefix(tokens[group[k]], tokens[group[k+1]])
		}
		for k, i := range group {
			captions[i].Detail = excerpt(tokens[i], forks(shared, k))
		}
	}
	return captions
}

const endOfName = "\n"

// innermost keeps the last two parts of a scoped name.
func innermost(name string) string {
	depth, starts := 0, [2]int{}
	for i := 0; i < len(name) && !strings.HasPrefix(name[i:], "operator"); i++ {
		switch {
		case strings.IndexByte("(<[{", name[i]) >= 0:
			depth++
		case strings.IndexByte(")>]}", name[i]) >= 0:
			depth--
		case depth == 0 && strings.HasPrefix(name[i:], "::"):
			starts = [2]int{starts[1], i + 2}
		}
	}
	return name[starts[0]:]
}

func sharedPrefix(a, b []string) (n int) {
	for n < min(len(a), len(b)) && a[n] == b[n] {
		n++
	}
	return n
}

// forks returns, in order, the places at which the k'th of some sorted names parts from any other.
// Shared has the length of the prefix that each has in common with the next.
func forks(shared []int, k int) (places []int) {
	before := slices.Clone(shared[:k])
	slices.Reverse(before)
	for _, outward := range [...][]int{before, shared[k:]} {
		for i, n := range outward {
			if i == 0 || n < places[len(places)-1] {
				places = append(places, n)
			}
		}
	}
	slices.Sort(places)
	return slices.Compact(places)
}

func excerpt(tokens []string, places []int) string {
	var text strings.Builder
	end, last := 0, slices.Index(tokens, endOfName)
	for _, place := range places {
		if place > end {
			text.WriteString("…")
		}
		limit := last
		if place > last {
			limit = len(tokens)
		}
		start := max(place, end)
		end = max(start, min(place+contextTokens, limit))
		text.WriteString(strings.Join(tokens[min(start, len(tokens)):min(end, len(tokens))], ""))
	}
	if end < last {
		text.WriteString("…")
	}
	return cmp.Or(text.String(), "…")
}
