package record

import (
	"cmp"
	"strings"

	"github.com/sbstore/sbstore/internal/llvm/passes"
)

// passClass is a pass as instrumentation knows it. Its name is the one in a pipeline.
type passClass struct {
	class, name string
	// backEndPlace is its place in the pipeline of code generation, from 1; else zero.
	backEndPlace int
	runsOthers   bool
}

// cursor follows the passes that run along the elements of one adaptor.
type cursor struct {
	within *passes.Element
	next   int
}

// enter returns the element that a pass is, if it is in the pipeline, and the cursor for the passes that it runs.
func (c *cursor) enter(pass passClass) (*passes.Element, *cursor) {
	name := cmp.Or(pass.name, pass.class) // a pipeline is printed with the class of a pass that has no name
	if pass.runsOthers {
		name = passes.Lookup(pass.class).Name
	}
	// An adaptor starts again with each function or loop.
	elements := c.within.Inner
	for i := range elements {
		at := (c.next + i) % len(elements)
		if found := elements[at]; found.Adaptor == pass.runsOthers && strings.TrimSuffix(found.Name, "-mssa") == name {
			c.next = at + 1
			if found.Adaptor {
				return found, &cursor{within: found}
			}
			return found, nil
		}
	}
	if pass.runsOthers {
		return nil, c // a pass manager has no spelling of its own
	}
	return nil, nil
}

// spell returns a pipeline of one pass. Found and adaptor are nil if they are not known.
func spell(pass passClass, on passes.Unit, found, adaptor *passes.Element) string {
	text := passes.Respell(pass.name)
	if text == "" || pass.runsOthers {
		return ""
	} else if pass.backEndPlace != 0 {
		return text
	}
	if found != nil && found.Parameters != "<>" {
		text += found.Parameters
	}
	if on == passes.Loop && adaptor != nil && adaptor.Name == "loop" {
		return passes.Wrap("loop("+text+")", passes.Function)
	}
	return passes.Wrap(text, on)
}
