package pass

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
)

// ErrPipeline is wrapped by the error for a pipeline that is malformed, or names an unknown pass.
var ErrPipeline = errors.New("invalid pipeline")

// Registry makes a pass from its name, and the text between its angle brackets.
type Registry[U Unit] map[string]func(args string) (Pass[U], error)

// Parse builds a manager from a pipeline such as "fold,regions<widen,narrow<8>>,dce".
// Brackets nest, so a pass's arguments can be a pipeline of its own. An empty pipeline is allowed.
func (r Registry[U]) Parse(pipeline string) (*Manager[U], error) {
	m := new(Manager[U])
	for rest, more := pipeline, strings.TrimSpace(pipeline) != ""; more; {
		name, args, after, err := cutPass(rest)
		if err != nil {
			return nil, fmt.Errorf("%w %q: %w", ErrPipeline, pipeline, err)
		}
		if r[name] == nil {
			return nil, fmt.Errorf("%w %q: no pass is called %q; there are %s", ErrPipeline, pipeline, name, strings.Join(slices.Sorted(maps.Keys(r)), ", "))
		}
		pass, err := r[name](args)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", name, err)
		}
		m.passes = append(m.passes, entry[U]{name, args, pass})
		rest, more = strings.CutPrefix(after, ",")
	}
	return m, nil
}

// cutPass reads the first pass of a pipeline. What is left is empty, or starts with a comma.
func cutPass(text string) (name, args, rest string, err error) {
	end := strings.IndexAny(text+",", ",<>")
	name, rest = strings.TrimSpace(text[:end]), text[end:]
	if strings.HasPrefix(rest, "<") {
		end = closingBracket(rest)
		if end < 0 {
			return "", "", "", fmt.Errorf("the < after %q is not closed", name)
		}
		args, rest = rest[1:end], strings.TrimSpace(rest[end+1:])
	}
	switch {
	case name == "":
		err = errors.New("a pass has no name")
	case rest != "" && rest[0] != ',':
		err = fmt.Errorf("a comma must follow %s, and not %q", name, rest)
	}
	return name, args, rest, err
}

// closingBracket returns where the bracket that text starts with is closed, or -1.
func closingBracket(text string) int {
	depth := 0
	for at, c := range text {
		switch c {
		case '<':
			depth++
		case '>':
			depth--
		}
		if depth == 0 {
			return at
		}
	}
	return -1
}
