package passes

import "strings"

// Element is a part of a pipeline: a pass, or an adaptor and what it runs.
type Element struct {
	// Parameters has its angle brackets.
	Name, Parameters string
	// Adaptor is set if the name is followed by a list in parentheses, which is Inner.
	Adaptor bool
	Inner   []*Element
	// Place counts the passes of the whole pipeline from 1, in text order. It is zero for an adaptor.
	Place int
}

// ParsePipeline reads a pipeline as LLVM prints it, and returns an adaptor with no name that holds it.
func ParsePipeline(text string) *Element {
	open := []*Element{{Adaptor: true}}
	start, angles, places := 0, 0, 0
	for i, c := range text + "," {
		switch {
		case c == '<':
			angles++
		case c == '>':
			angles--
		case angles == 0 && strings.ContainsRune(",()", c):
			element, parent := &Element{Name: text[start:i], Adaptor: c == '('}, open[len(open)-1]
			start = i + 1
			if at := strings.IndexByte(element.Name, '<'); at >= 0 {
				element.Name, element.Parameters = element.Name[:at], element.Name[at:]
			}
			if element.Name != "" {
				parent.Inner = append(parent.Inner, element)
			}
			if element.Adaptor {
				open = append(open, element)
			} else if element.Name != "" {
				places++
				element.Place = places
			}
			if c == ')' && len(open) > 1 {
				open = open[:len(open)-1]
			}
		}
	}
	return open[0]
}
