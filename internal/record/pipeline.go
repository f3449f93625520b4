package record

import (
	"slices"
	"strings"
)

// unitKind is what a pass runs on. See Unit in plugin/plugin.cpp.
type unitKind uint64

const (
	onModule unitKind = iota
	onComponent
	onFunction
	onLoop
)

// passClass is a pass as instrumentation knows it.
type passClass struct {
	class, name string
	runsOthers  bool
}

// stage is an element of a pipeline: a pass, or an adaptor and what it runs.
type stage struct {
	name, parameters string
	inner            []*stage
}

// parsePipeline reads a pipeline as LLVM prints it.
func parsePipeline(text string) *stage {
	open := []*stage{{}}
	start, angles := 0, 0
	for i, c := range text + "," {
		switch {
		case c == '<':
			angles++
		case c == '>':
			angles--
		case angles == 0 && strings.ContainsRune(",()", c):
			element, parent := &stage{name: text[start:i]}, open[len(open)-1]
			if at := strings.IndexByte(element.name, '<'); at >= 0 {
				element.name, element.parameters = element.name[:at], element.name[at:]
			}
			if start = i + 1; element.name != "" {
				parent.inner = append(parent.inner, element)
			}
			if c == '(' {
				open = append(open, element)
			} else if c == ')' && len(open) > 1 {
				open = open[:len(open)-1]
			}
		}
	}
	return open[0]
}

// adaptorNames gives the spellings of the passes that run a pipeline of their own.
var adaptorNames = map[string][]string{
	"ModuleToFunctionPassAdaptor":       {"function"},
	"CGSCCToFunctionPassAdaptor":        {"function"},
	"ModuleToPostOrderCGSCCPassAdaptor": {"cgscc"},
	"FunctionToLoopPassAdaptor":         {"loop", "loop-mssa"},
	"DevirtSCCRepeatedPass":             {"devirt"},
	"CoroConditionalWrapper":            {"coro-cond"},
	"RepeatedPass":                      {"repeat"},
}

// cursor follows the passes that run along the stages of one adaptor.
type cursor struct {
	within *stage
	next   int
}

// enter returns the stage that a pass is, if it is in the pipeline, and the cursor for the passes that it runs.
func (c *cursor) enter(pass passClass) (*stage, *cursor) {
	class, _, _ := strings.Cut(pass.class, "<")
	names, isAdaptor := adaptorNames[class]
	if !isAdaptor && pass.runsOthers {
		return nil, c // a pass manager has no spelling of its own
	} else if !isAdaptor {
		names = []string{pass.name}
	}
	// An adaptor starts again with each function or loop.
	stages := c.within.inner
	for i := range stages {
		at := (c.next + i) % len(stages)
		if found := stages[at]; slices.Contains(names, found.name) {
			if c.next = at + 1; isAdaptor {
				return found, &cursor{within: found}
			}
			return found, nil
		}
	}
	return nil, nil
}

// spell returns a pipeline of one pass. Found and adaptor are nil if they are not known.
func spell(pass passClass, on unitKind, found, adaptor *stage) string {
	text := pass.name
	if text == "" || pass.runsOthers {
		return ""
	}
	if found != nil && found.parameters != "<>" {
		text += found.parameters
	}
	switch on {
	case onComponent:
		return "cgscc(" + text + ")"
	case onFunction:
		return "function(" + text + ")"
	case onLoop:
		if adaptor != nil && adaptor.name == "loop" {
			return "function(loop(" + text + "))"
		}
		return "function(loop-mssa(" + text + "))"
	}
	return text
}
