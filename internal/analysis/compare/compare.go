// Package compare says where two compiles of one module part ways.
//
// It reduces each state of a function to a [normal.Form], aligns the pass runs of
// the two histories, and follows each difference from the run that made it through
// those that rewrote it. The cause is the earliest run whose difference lasts to the
// end. Where both compilers are installed, it tries each side's pass on the other's
// state, to learn whether a difference follows the compiler or the input.
package compare

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/sbstore/sbstore/internal/history"
	"github.com/sbstore/sbstore/internal/llvm/demangle"
	"github.com/sbstore/sbstore/store"
)

// The two sides, as they index each pair in this package.
const (
	A = 0
	B = 1
)

// Input is one side: a history, and the step at which it ends.
type Input struct {
	History *history.History
	Head    int
}

// Function is how one function ends on the two sides.
type Function struct {
	// Names are its name on each side, or empty where it never was. They differ only by a compiler's suffix.
	Names [2]string
	// Same is set if the two ends are the same code.
	Same bool
	// SameCode is set without Same where a skipped run left only flags, attributes, metadata or order different.
	SameCode bool
	// Sizes count instructions: those of machine code, if both sides go that far.
	Sizes [2]int
	Fates [2]Fate
	// First is the earliest run after which the two differ at all. It and Cause are nil if Same.
	First *Run
	Cause *Cause

	distance int // in features
}

// Name returns the name by which to ask for the function.
func (f *Function) Name() string { return cmp.Or(f.Names[A], f.Names[B]) }

// Fate says what one side did with a function.
type Fate string

// The fates, as --json spells them.
const (
	Kept    Fate = "kept"
	Inlined Fate = "inlined" // and then removed
	Removed Fate = "removed"
	Absent  Fate = "absent" // it never had a body
)

// Run is one pass run on a function, aligned between the sides. That of the input has no steps.
type Run struct {
	// Pass is a class name, or [InputPass].
	Pass string
	// Function is the one whose states these are, by the name that [Function.Name] gives.
	Function string
	Stage    store.Stage
	// Steps are zero where the run changed nothing, or was not made.
	Steps [2]int
	// Before are the steps that last changed the function before the run.
	Before [2]int
	// Lacking is set for a side that is known not to have made the run.
	Lacking [2]bool
	// Same is set if the two are the same code after the run. Distance counts the instructions that one has and the other lacks.
	Same     bool
	Distance int
	// Sizes are those after the run.
	Sizes [2]int

	versions [2]*version // nil where Steps is zero
	was, now [2]*version
	// growth is how much further apart the run moved the two, in instructions of different cost.
	growth int
}

// InputPass stands for the front end, where a run names a pass.
const InputPass = "(input)"

// After returns the steps that last changed the function, up to and with the run.
func (r *Run) After() [2]int {
	return [2]int{max(r.Steps[A], r.Before[A]), max(r.Steps[B], r.Before[B])}
}

// Cause is the run that made the lasting difference.
type Cause struct {
	Run
	// Input is set if the difference is already in the input, and the run is the first to act on it.
	Input bool
	// SameBefore is set if the two were the same code before the run.
	SameBefore bool
	// Through lists the functions that the difference reached by inlining, from the innermost caller out.
	Through []string
	// Others are later runs that made lasting differences of their own, the largest first.
	Others []Run
	// Evidence is nil if none was sought.
	Evidence *Evidence
}

// Sure reports whether running the passes has borne the cause out.
func (c *Cause) Sure() bool {
	if c.Evidence == nil || c.Evidence.Follows == FollowsUnknown {
		return false
	}
	return c.Evidence.Follows != FollowsInput || c.SameBefore || c.Input
}

// Comparison is two histories, and what has been read of them. It is not safe for concurrent use.
type Comparison struct {
	// NoEvidence keeps it from running any program.
	NoEvidence bool
	// Notes say what the comparison leaves out.
	Notes []string

	sides [2]*side
	// sameRelease is set if one compiler made both, so that flags and metadata can be compared too.
	sameRelease bool
	names       map[string][2]string // by the name that stands for both
	// budget is the work left for evidence, or negative if there is no limit.
	budget   int
	evidence map[evidenceKey]*Evidence
	skip     *skippedRun
}

// New starts a comparison.
func New(a, b Input) (*Comparison, error) {
	c := &Comparison{evidence: map[evidenceKey]*Evidence{}}
	for i, in := range [...]Input{a, b} {
		if in.History.Info().Partial {
			return nil, fmt.Errorf("%s: comparing needs a whole module, but %w", in.History.Path(), history.ErrPartial)
		}
		c.sides[i] = &side{Input: in, ends: map[string]version{}, timelines: map[string]*timeline{}}
	}
	if err := c.onBoth((*side).readSteps); err != nil {
		return nil, err
	}
	c.sameRelease = release(a.History.Info().Tool) != "" && release(a.History.Info().Tool) == release(b.History.Info().Tool) || a.History.Path() == b.History.Path()
	for i, s := range c.sides {
		s.sameRelease = c.sameRelease
		c.noteEnding(i)
	}
	if a, b := c.sides[A].hasCodegen(), c.sides[B].hasCodegen(); a != b {
		c.sides[A].dropCodegen()
		c.sides[B].dropCodegen()
		c.Notes = append(c.Notes, "only one side recorded code generation, so both are compared as they were before it")
	}
	c.alignPipelines()
	return c, c.pairNames()
}

// SideName returns "A" or "B".
func SideName(side int) string { return "AB"[side : side+1] }

func (c *Comparison) noteEnding(i int) {
	if branch := c.sides[i].branch(); branch.Head == c.sides[i].Head && history.OutcomeWord(branch) != "finished" {
		c.Notes = append(c.Notes, fmt.Sprintf("the compile of %s did not finish (%s), so its end is only as far as it came", SideName(i), history.OutcomeText(branch)))
	}
}

func (c *Comparison) onBoth(work func(*side) error) error {
	var group errgroup.Group
	for _, s := range c.sides {
		group.Go(func() error { return work(s) })
	}
	return group.Wait()
}

// The work that [Comparison.Functions] spends on evidence, in runs on a thousand instructions.
const evidenceBudget = 16

// lazyTimelines is how many functions may differ before it is cheaper to replay the whole module once.
const lazyTimelines = 8

// Functions returns all that have a body at either end, the largest difference first.
// It seeks evidence in that order, for as long as that takes little time.
func (c *Comparison) Functions(ctx context.Context) ([]Function, error) {
	if err := c.readEnds(nil); err != nil {
		return nil, err
	}
	var functions []Function
	differing := 0
	for _, name := range slices.Sorted(maps.Keys(c.names)) {
		if !c.sides[A].ends[name].present && !c.sides[B].ends[name].present {
			continue
		}
		f := c.endOf(name)
		if !f.Same {
			differing++
		}
		functions = append(functions, f)
	}
	slices.SortStableFunc(functions, func(x, y Function) int {
		return cmp.Or(cmp.Compare(y.SizeDifference(), x.SizeDifference()), cmp.Compare(y.distance, x.distance))
	})
	if differing > lazyTimelines {
		if err := c.onBoth(func(s *side) error { return s.replay(nil) }); err != nil {
			return nil, err
		}
	}
	c.budget = evidenceBudget
	for i := range functions[:differing] {
		if err := c.explain(ctx, &functions[i]); err != nil {
			return nil, err
		}
	}
	return functions, nil
}

// SizeDifference is what functions are sorted by. It is negative for one that ends the same.
func (f *Function) SizeDifference() int {
	if f.Same {
		return -1
	}
	return abs(f.Sizes[A] - f.Sizes[B])
}

func abs(n int) int { return max(n, -n) }

// Find returns the name of the function that a user means. The error is a [*demangle.NotFound].
func (c *Comparison) Find(query string) (string, error) {
	query = history.BareName(query)
	if name, ok := c.sides[B].shared[query]; ok {
		return name, nil
	}
	return demangle.MatchFunction(query, slices.Sorted(maps.Keys(c.names)))
}

// Function compares the one with a name that [Comparison.Find] gave, and seeks all the evidence that it can.
func (c *Comparison) Function(ctx context.Context, name string) (*Function, error) {
	timelines, err := c.timelines(name)
	if err != nil {
		return nil, err
	}
	if err := c.readEnds([]string{name}); err != nil {
		return nil, err
	}
	f := new(c.endOf(name))
	f.Fates = [2]Fate{timelines[A].fate(), timelines[B].fate()}
	if f.Fates == [2]Fate{Absent, Absent} {
		return nil, errors.New("neither side has a body for " + name)
	}
	if f.Same {
		return f, nil
	}
	c.budget = -1
	return f, c.explain(ctx, f)
}

// Runs returns the aligned runs that changed a function on either side, in order. The first is the input.
func (c *Comparison) Runs(name string) ([]Run, error) {
	t, err := c.trace(name, c.heads())
	if err != nil {
		return nil, err
	}
	return t.runs, nil
}

// readEnds reads the last states of some functions, or given nil of all.
func (c *Comparison) readEnds(names []string) (err error) {
	if c.skip == nil {
		if c.skip, err = c.findSkippedRun(); err != nil {
			return err
		}
	}
	return c.onBoth(func(s *side) error { return s.readEnds(names, c.skip.step != nil) })
}

func (c *Comparison) endOf(name string) Function {
	a, b := c.sides[A].ends[name], c.sides[B].ends[name]
	f := Function{Names: c.names[name], SameCode: a.sameCode(&b), Sizes: [2]int{a.size, b.size}, Fates: [2]Fate{Kept, Kept}}
	f.Same = f.SameCode && a.detail == b.detail
	if !f.SameCode {
		f.distance = distance(a.changes, b.changes, byFeature)
	}
	return f
}

func (c *Comparison) heads() [2]int { return [2]int{c.sides[A].Head, c.sides[B].Head} }

func (c *Comparison) timelines(name string) (both [2]*timeline, err error) {
	if c.sides[A].timelines[name] == nil {
		err = c.onBoth(func(s *side) error { return s.replay(s.function(name)) })
	}
	for i, s := range c.sides {
		if s.timelines[name] == nil {
			s.timelines[name] = newTimeline()
		}
		both[i] = s.timelines[name]
	}
	return both, err
}
