package check

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/sbstore/sbstore/internal/analysis/bisect/split"
	"github.com/sbstore/sbstore/internal/history"
	"github.com/sbstore/sbstore/internal/ir"
	"github.com/sbstore/sbstore/store"
)

// maxParts bounds the links of a chain.
const maxParts = 8

// chain applies more and more of a step's groups of edits, and returns the function's module
// before the first and after each. It returns nothing for a step that cannot be divided.
func chain(ctx context.Context, h *history.History, step *store.Step, name string) (links []string, err error) {
	parts, err := split.New(h, step)
	if err != nil {
		return nil, err
	}
	if !parts.ChangesAreValid() {
		return nil, nil
	}
	grouping := parts.Coarse()
	groups := grouping.Within(parts.All())
	count := min(len(groups), maxParts)
	for i := 0; count > 1 && i <= count; i++ {
		set := parts.All()
		if i < count {
			set = grouping.Valid(ctx, groups[:i*len(groups)/count])
		}
		err := parts.View(set, func(m *ir.Module) error {
			function := m.Global(name)
			if function == nil { // it has no name, or not this one on both sides
				return nil
			}
			e, err := extract(function, nil)
			links = append(links, e.text)
			return err
		})
		if err != nil {
			return nil, err
		}
	}
	if len(links) != count+1 {
		return nil, ctx.Err()
	}
	return slices.Compact(links), ctx.Err()
}

// judgeParts checks a step that took too long, a few of its edits at a time, for as long again.
// If each link is right, so is the step. A wrong link proves nothing, since it may be half of a right rewrite.
func (a alive) judgeParts(ctx context.Context, p *Pair, whole Verdict) (Verdict, error) {
	links, err := p.parts(ctx)
	if err != nil || len(links) < 3 {
		return whole, err
	}
	all, start := Verdict{Right, "checked in parts"}, time.Now()
	for i := 1; i < len(links); i++ {
		rest := alive{a.program, max(a.timeout-time.Since(start), time.Millisecond)}
		v, err := rest.judge(ctx, p, links[i-1], links[i])
		switch {
		case v.Result == Wrong:
			return unknown("%s on the whole step, and rejects a part of it\n%s", aliveTimedOut, v.Detail), err
		case strings.HasPrefix(v.Detail, noFault):
			all = v
		case v.Result != Right:
			return whole, err
		}
	}
	return all, nil
}
