package passes

import (
	"strings"
	"unicode"

	"github.com/sbstore/sbstore/internal/llvm/demangle"
)

// Matches reports whether query names the pass with a class name: as
// InstCombinePass, InstCombine or instcombine.
func Matches(query, class string) bool {
	if query == class {
		return true
	}
	folded := fold(query)
	return folded != "" && (folded == fold(class) || folded == fold(Lookup(class).Name))
}

// Match returns the first known class name that query matches. The error is a [*demangle.NotFound].
func Match(query string, known []string) (string, error) {
	for _, class := range known {
		if Matches(query, class) {
			return class, nil
		}
	}
	return "", &demangle.NotFound{What: "pass", Query: query, Candidates: demangle.NearestBy(query, known, fold)}
}

// fold drops parameters, case, punctuation and the word "pass" at the end.
func fold(name string) string {
	name, _, _ = strings.Cut(name, "<")
	folded := strings.Map(func(r rune) rune {
		if unicode.IsLetter(r) || unicode.IsDigit(r) {
			return unicode.ToLower(r)
		}
		return -1
	}, name)
	if folded == "pass" {
		return folded
	}
	return strings.TrimSuffix(folded, "pass")
}

// InPipeline returns the name of the one pass in a pipeline, without its
// adaptors and parameters: licm for function(loop-mssa(licm<allowspeculation>)).
func InPipeline(pipeline string) string {
	name := pipeline[strings.LastIndexByte(pipeline, '(')+1:]
	if end := strings.IndexAny(name, "<)"); end >= 0 {
		return name[:end]
	}
	return name
}
