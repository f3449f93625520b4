package bisect

import (
	"context"
	"io"
	"slices"
	"strconv"
	"strings"

	"github.com/sbstore/sbstore/internal/analysis/oracle"
	"github.com/sbstore/sbstore/internal/base/lazy"
	"github.com/sbstore/sbstore/overlay"
)

// confirmBad tests a bad state again, in a form that means the same and leaves a code
// generator nothing to optimize. If that passes, and the state itself fails once more,
// the fault is in what the test does with the IR.
func (s *stepSearch) confirmBad(ctx context.Context, place int) (later bool, err error) {
	var text strings.Builder
	if err := s.printer(place)(&text); err != nil {
		return false, err
	}
	module, ok := unoptimizable(text.String())
	if !ok {
		return false, s.line.Judge(ctx, place)
	}
	v, err := s.oracle.Judge(ctx, oracle.Module(func(w io.Writer) error {
		_, err := io.WriteString(w, module)
		return err
	}))
	if err != nil {
		return false, err
	}
	s.Progress(stateName(s.states[place])+", unoptimized", v)
	if v.Result == oracle.Bad && v.Detail == s.line.Verdicts[place].Detail {
		return false, nil
	}
	err = s.line.Judge(ctx, place)
	return v.Result == oracle.Good && s.line.Flake == nil, err
}

// unoptimizable returns a module with optnone on every function, which skips the back end's
// optional passes, and each instruction in a block of its own, since instruction selection
// matches patterns within a block. Invalid IR has no such form: splitting may repair it.
func unoptimizable(module string) (_ string, ok bool) {
	c, err := overlay.Parse(module)
	if err != nil || c.Verify() != nil {
		return "", false
	}
	pieces := 0
	for f := range c.Functions() {
		if f.HasAttribute("presplitcoroutine") {
			continue // the coroutine passes match patterns within a block too
		}
		// All points come first: to print an instruction after an edit is to number its function anew.
		var points [][]*overlay.Instruction
		for block := range f.Blocks() {
			points = append(points, splitPoints(block, block == f.EntryBlock()))
		}
		for _, inBlock := range points {
			for _, first := range slices.Backward(inBlock) {
				pieces++
				// It refuses a phi or an exception pad, which must stay first.
				_, _ = first.Parent().SplitBefore(first, "sbstore."+strconv.Itoa(pieces))
			}
		}
	}
	return withOptnone(c.String()), true
}

var (
	staysInEntry = []string{"@llvm.localescape(", "@llvm.gcroot(", "@llvm.experimental.convergence.entry("}
	precedesRet  = []string{"musttail call ", "@llvm.experimental.deoptimize"}
)

// splitPoints returns the instructions of a block that may start a new one.
func splitPoints(block *overlay.Block, entry bool) (points []*overlay.Instruction) {
	for i := range block.Instructions() {
		call := ""
		if i.Opcode() == overlay.OpCall || i.Opcode() == overlay.OpInvoke {
			call = i.String()
		}
		inCall := func(text string) bool { return strings.Contains(call, text) }
		if entry && (i.Opcode() == overlay.OpAlloca || slices.ContainsFunc(staysInEntry, inCall)) {
			points = nil
		} else if i != block.First() {
			points = append(points, i)
		}
		if slices.ContainsFunc(precedesRet, inCall) {
			break
		}
	}
	return points
}

var (
	excludesOptnone = lazy.Regexp(` (alwaysinline|optsize|minsize|optdebug)\b`)
	headerToken     = lazy.Regexp(`@?"[^"]*"|@|\(|\)( (local_)?unnamed_addr)?( addrspace\(\d+\))?`)
)

// withOptnone marks each definition in a module's text noinline and optnone.
func withOptnone(module string) string {
	var marked strings.Builder
	marked.Grow(len(module) + len(module)/16)
	for line := range strings.Lines(module) {
		if strings.HasPrefix(line, "define ") || strings.HasPrefix(line, "attributes ") {
			line = headerWithOptnone(line)
		}
		marked.WriteString(line)
	}
	return marked.String()
}

// headerWithOptnone takes the line of a definition or of an attribute group.
func headerWithOptnone(line string) string {
	line = excludesOptnone().ReplaceAllString(line, " noinline") // an attribute group may not be empty
	named, depth := false, 0
	for _, at := range headerToken().FindAllStringIndex(line, -1) {
		switch line[at[0]] {
		case '@':
			named = true
		case '(':
			depth++
		case ')':
			depth--
			if named && depth == 0 { // the end of the parameters
				return line[:at[1]] + " noinline optnone" + line[at[1]:]
			}
		}
	}
	return line
}
