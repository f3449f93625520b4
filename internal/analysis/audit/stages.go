package audit

import (
	"errors"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/sbstore/sbstore/events"
	"github.com/sbstore/sbstore/internal/history"
	"github.com/sbstore/sbstore/internal/history/build"
	"github.com/sbstore/sbstore/internal/ir"
	"github.com/sbstore/sbstore/internal/ir/debuginfo"
	"github.com/sbstore/sbstore/internal/ir/match"
	"github.com/sbstore/sbstore/store"
)

// A store made at link time starts from what the compiles of its modules ended with. The two
// share no IDs, so a function of its base is found again by name, and its values by structure.

// StartsAtLink reports whether a history's base was made by earlier compiles.
func StartsAtLink(h *history.History) bool { return history.Stages(h.Info())[0].Stage == store.Link }

// stage is a store on the way back from the one that was asked about.
type stage struct {
	*history.History
	// store is nil for the one that was asked about.
	store *build.Store
	// end is the step that the next stage took over, or that was asked about.
	end int
	// depth counts the joins on the way here.
	depth int

	debug *debuginfo.Reader
	chain *stageChain
	// earlier lists the stores that this one follows, and homes those of them that have each plain name. They are read on first use.
	earlier []predecessor
	homes   map[string][]predecessor
	joins   map[events.ID]*join
	// base and head are the states at step 0 and at end, once they are needed.
	base, head *history.State
}

type predecessor struct {
	store *build.Store
	head  store.Digest
}

// stageChain holds the stores that a query has opened.
type stageChain struct {
	build  *build.Build
	opened map[stageKey]*stage
}

// maxStages bounds a walk back, in case stores claim to follow one another in a ring.
const maxStages = 4

type stageKey struct {
	store *build.Store
	depth int
}

// newStage starts a walk back from a step of h. Close it afterwards.
func newStage(h *history.History, end int) *stage {
	return &stage{History: h, end: end, debug: h.DebugInfo(end), chain: &stageChain{opened: map[stageKey]*stage{}}}
}

// close closes the earlier stores.
func (s *stage) close() {
	for _, earlier := range s.chain.opened {
		earlier.Close()
	}
}

// predecessors returns the stores that s follows and that lie beside it.
func (s *stage) predecessors() ([]predecessor, error) {
	if s.earlier != nil || len(s.Info().Follows) == 0 || s.depth == maxStages {
		return s.earlier, nil
	}
	if s.chain.build == nil {
		s.chain.build = build.Beside(s.Path())
	}
	self, err := build.Describe(s.History)
	if err != nil {
		return nil, err
	}
	s.earlier = []predecessor{}
	for _, p := range s.Info().Follows {
		found := s.chain.build.Resolve(p, self)
		if found != nil && !slices.ContainsFunc(s.earlier, func(e predecessor) bool { return e.store == found }) {
			s.earlier = append(s.earlier, predecessor{found, p.Head})
		}
	}
	return s.earlier, nil
}

func (s *stage) open(p predecessor) (*stage, error) {
	key := stageKey{p.store, s.depth + 1}
	if opened := s.chain.opened[key]; opened != nil {
		return opened, nil
	}
	h, err := history.Open(p.store.Path)
	if err != nil {
		return nil, err
	}
	opened := &stage{History: h, store: p.store, end: h.Head().Step, depth: key.depth, chain: s.chain}
	s.chain.opened[key] = opened
	for _, branch := range h.Branches() {
		if step, err := h.Step(branch.Head); err != nil {
			return nil, err
		} else if step.Digest == p.head {
			opened.end = branch.Head
		}
	}
	opened.debug = h.DebugInfo(opened.end)
	return opened, nil
}

// eachEarlier calls visit for every store that s follows, directly or not, each after those that it follows itself.
func (s *stage) eachEarlier(seen map[*build.Store]bool, visit func(*stage) error) error {
	list, err := s.predecessors()
	for i := 0; i < len(list) && err == nil; i++ {
		var earlier *stage
		if earlier, err = s.open(list[i]); err == nil && !seen[earlier.store] {
			seen[earlier.store] = true
			err = errors.Join(earlier.eachEarlier(seen, visit), visit(earlier))
		}
	}
	return err
}

// linkSuffix is what linking adds to a local name: to export it from its module, or to tell it from another module's.
var linkSuffix = regexp.MustCompile(`(\.llvm\.\d+|\.\d+)+$`)

func plainName(name string) string { return linkSuffix.ReplaceAllString(name, "") }

func (s *stage) homesOf(name string) ([]predecessor, error) {
	if s.homes != nil {
		return s.homes[plainName(name)], nil
	}
	list, err := s.predecessors()
	paths := make([]string, len(list))
	for i, p := range list {
		paths[i] = p.store.Path
	}
	s.homes = map[string][]predecessor{}
	i := 0
	for answer := range build.Each(paths, (*history.History).Functions) {
		for _, f := range answer.Result {
			if homes := s.homes[plainName(f.Name)]; len(homes) == 0 || homes[len(homes)-1] != list[i] {
				s.homes[plainName(f.Name)] = append(homes, list[i])
			}
		}
		err = errors.Join(err, answer.Err)
		i++
	}
	return s.homes[plainName(name)], err
}

// join ties a function of a link-time base to the one that an earlier store ended with.
type join struct {
	*stage
	function *history.Function
	id       events.ID
	// values gives the earlier ID of each value that was paired.
	values map[events.ID]events.ID
	// identical is set if the two are the same throughout. rivals counts the other stores that fit as well.
	identical bool
	rivals    int
	score     [3]int // higher is better, the first deciding
}

// IdenticalCode is the basis of a join that leaves no doubt.
const IdenticalCode = "identical code"

// basis says what the join rests on.
func (j *join) basis() string {
	switch {
	case j.rivals > 0:
		return "link order, among " + strconv.Itoa(j.rivals+1) + " modules with the same code"
	case j.identical:
		return IdenticalCode
	}
	return "similar code"
}

// joinOf returns the join of a function of the base, or nil if no earlier store has its body.
func (s *stage) joinOf(function events.ID) (best *join, err error) {
	if known, ok := s.joins[function]; ok || len(s.Info().Follows) == 0 {
		return known, nil
	}
	if s.base == nil {
		if s.base, err = s.At(history.Point{}); err != nil {
			return nil, err
		}
		s.joins = map[events.ID]*join{}
	}
	s.joins[function] = nil
	later := s.base.Module.Lookup(function)
	if later == nil || later.Shape().Opcode() != "define" {
		return nil, nil
	}
	homes, err := s.homesOf(later.Name())
	if err == nil {
		err = s.base.Load(events.Unit(function))
	}
	for i := 0; i < len(homes) && err == nil; i++ {
		var candidates []*join
		candidates, err = s.candidatesIn(homes[i], later)
		for _, j := range candidates {
			if best == nil || slices.Compare(j.score[:], best.score[:]) > 0 {
				best = j
			} else if j.score == best.score {
				best.rivals++
			}
		}
	}
	s.joins[function] = best
	return best, err
}

// candidatesIn pairs a function with each of an earlier store's that has its plain name and enough of its code.
func (s *stage) candidatesIn(home predecessor, later *ir.Node) (candidates []*join, err error) {
	earlier, err := s.open(home)
	if err == nil && earlier.head == nil {
		earlier.head, err = earlier.At(history.Point{Step: earlier.end})
	}
	if err != nil {
		return nil, err
	}
	name := plainName(later.Name())
	for n := range earlier.head.Module.TopLevel(events.Function) {
		if !strings.HasPrefix(n.Name(), name) || plainName(n.Name()) != name || n.Shape().Opcode() != "define" {
			continue
		}
		if err := earlier.head.Load(events.Unit(n.ID())); err != nil {
			return nil, err
		}
		j := pairFunctions(later, n, s.debug, earlier.debug)
		if j == nil {
			continue
		}
		// An imported body is another module's. An inline function's may be only on loan in the earlier store too.
		isOwn, onLoan := home == s.earlier[0], strings.Contains(later.Shape().Text(), "available_externally")
		if !strings.Contains(n.Shape().Text(), "available_externally") && (!onLoan || !isOwn) {
			j.score[2]++
		}
		if j.function, err = earlier.FindFunction(n.Name()); err != nil {
			return nil, err
		}
		j.stage, candidates = earlier, append(candidates, j)
	}
	return candidates, nil
}

// pairFunctions returns nil for functions that are declared in different places, or that share less than half of their code.
func pairFunctions(later, earlier *ir.Node, laterDebug, earlierDebug *debuginfo.Reader) *join {
	if a, b := laterDebug.Of(later), earlierDebug.Of(earlier); len(a) > 0 && len(b) > 0 && a[0] != b[0] {
		return nil
	}
	// Linking renames local functions and constants, and merges types.
	known := func(n *ir.Node) (match.Hash, bool) {
		if n.Class() == events.Function {
			return match.HashOf(plainName(n.Name())), true
		}
		return 0, true
	}
	j := &join{id: earlier.ID(), values: map[events.ID]events.ID{}, identical: true}
	for _, pair := range match.Functions(later, earlier, match.Options{A: &match.Hasher{Known: known}, B: &match.Hasher{Known: known}}) {
		j.identical = j.identical && pair.Confidence == match.Certain
		j.values[pair.A.ID()] = pair.B.ID()
		if pair.A.Class() == events.Instruction && pair.Confidence > match.Guess {
			j.score[0]++
			j.score[1] += sameInitializers(pair.A, pair.B)
		}
	}
	if j.score[0]*2 < max(sizeOf(later), sizeOf(earlier)) {
		return nil
	}
	if j.identical {
		j.score[0]++
	}
	return j
}

// sameInitializers counts the global variables of two instructions that hold the same, which tells apart functions that differ only in a string.
func sameInitializers(a, b *ir.Node) (count int) {
	initializer := func(n *ir.Node) string {
		if n.Class() != events.Variable || n.NumOperands() == 0 || n.Operand(0).Class() != events.Constant {
			return ""
		}
		return n.Operand(0).Shape().Text()
	}
	for i := range min(a.NumOperands(), b.NumOperands()) {
		if text := initializer(a.Operand(i)); text != "" && text == initializer(b.Operand(i)) {
			count++
		}
	}
	return count
}
