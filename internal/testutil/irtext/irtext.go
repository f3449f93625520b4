// Package irtext compares printed IR in tests, with none of the code under test.
package irtext

import (
	"regexp"
	"strconv"
	"strings"
	"testing"
)

var (
	comment    = regexp.MustCompile(`(?m)^;.*$| +; (preds = |No predecessors).*$`)
	numbered   = regexp.MustCompile(`[!#]\d+`)
	definition = regexp.MustCompile(`^(?:attributes )?([!#]\d+) = `)
)

// Canonical renumbers metadata and attribute groups in the order of their first
// use, and drops comments.
func Canonical(text string) string {
	definitions := map[string]string{}
	var lines []string
	for line := range strings.Lines(comment.ReplaceAllString(text, "")) {
		if found := definition.FindStringSubmatch(line); found != nil {
			definitions[found[1]] = line
		} else if strings.TrimSpace(line) != "" {
			lines = append(lines, line)
		}
	}
	numbers := map[string]string{}
	for i := 0; i < len(lines); i++ {
		lines[i] = numbered.ReplaceAllStringFunc(lines[i], func(old string) string {
			if numbers[old] == "" {
				numbers[old] = old[:1] + strconv.Itoa(len(numbers))
				lines = append(lines, definitions[old])
			}
			return numbers[old]
		})
	}
	return strings.Join(lines, "")
}

// Same fails the test at the first line in which two texts differ.
func Same(tb testing.TB, what, want, got string) {
	tb.Helper()
	wanted, lines := strings.Split(want+"<end>", "\n"), strings.Split(got+"<end>", "\n")
	for i := range min(len(wanted), len(lines)) {
		if wanted[i] != lines[i] {
			tb.Fatalf("%s, line %d:\nwant %s\n got %s", what, i+1, wanted[i], lines[i])
		}
	}
}
