package compare

import (
	"slices"
	"strings"

	"github.com/sbstore/sbstore/events"
	"github.com/sbstore/sbstore/internal/base/lazy"
	"github.com/sbstore/sbstore/internal/history"
	"github.com/sbstore/sbstore/internal/llvm/demangle"
	"github.com/sbstore/sbstore/internal/llvm/passes"
	"github.com/sbstore/sbstore/store"
)

// side is what has been read of one history. Its maps go by the names that stand for both sides.
type side struct {
	Input
	sameRelease bool
	steps       []*step // in order, without those that were reverted
	// runs counts the runs of each pass on each function, and with no function on all. It is nil if the store has no tallies.
	runs     map[[2]string]int
	pipeline []*placedPass

	ids    map[string][]events.ID
	shared map[string]string // from its own name for a function

	ends      map[string]version
	timelines map[string]*timeline
}

// step is a step, and where it stands in the pipeline.
type step struct {
	store.Step
	// key is the same for a pass in every release.
	key string
	// placed is nil if the pipeline is not known.
	placed *placedPass
}

func passKey(class string) string {
	if name := passes.Lookup(class).Name; name != "" {
		return name
	}
	return class
}

func (s *step) inlines() bool { return s != nil && passes.Lookup(s.Pass).Has(passes.Inlines) }

func (s *side) readSteps() error {
	line, keys := s.History.Line(s.Head), map[string]string{}
	keyOf := func(class string) string {
		if keys[class] == "" {
			keys[class] = passKey(class)
		}
		return keys[class]
	}
	for stored, err := range s.History.Steps(line.After(0)) {
		if err != nil {
			return err
		}
		if !stored.Reverted {
			s.steps = append(s.steps, &step{Step: stored, key: keyOf(stored.Pass)})
		}
	}
	idle, err := s.History.Runs()
	if err != nil || len(idle) == 0 || s.History.Info().Identity != store.Exact {
		return err
	}
	s.runs = map[[2]string]int{}
	count := func(key, function string, runs int) {
		s.runs[[2]string{key}] += runs
		if function != "" {
			s.runs[[2]string{key, function}] += runs
		}
	}
	for _, run := range idle {
		if line.Contains(run.Step) {
			count(keyOf(run.Pass), run.Function, run.Runs)
		}
	}
	for _, step := range s.steps {
		count(step.key, step.Function, 1)
	}
	return nil
}

func (s *side) hasCodegen() bool {
	return len(s.steps) > 0 && s.steps[len(s.steps)-1].Stage == store.Codegen
}

func (s *side) dropCodegen() {
	if at := slices.IndexFunc(s.steps, func(s *step) bool { return s.Stage == store.Codegen }); at >= 0 {
		s.Head, s.steps = s.steps[at].Parent, s.steps[:at]
	}
}

// stepAt returns the index of the first step that is not below a number.
func (s *side) stepAt(number int) int {
	at, _ := slices.BinarySearchFunc(s.steps, number, func(s *step, number int) int { return s.Number - number })
	return at
}

// branch returns the one that the side ends on.
func (s *side) branch() store.Branch {
	branches := s.History.Branches()
	at := slices.IndexFunc(branches, func(b store.Branch) bool { return b.Head == s.Head })
	if at < 0 {
		at = slices.IndexFunc(branches, func(b store.Branch) bool { return s.History.Line(b.Head).Contains(s.Head) })
	}
	if at < 0 {
		return s.History.Current()
	}
	return branches[at]
}

func (s *side) command() []string {
	if command := s.branch().Command; len(command) > 0 {
		return command
	}
	return s.History.Info().Command
}

// Command returns what was run to make a side, if anything was.
func (c *Comparison) Command(side int) []string { return c.sides[side].command() }

// History returns that of a side.
func (c *Comparison) History(side int) *history.History { return c.sides[side].History }

// Names returns each side's own name for a function. It is empty where a side never had it.
func (c *Comparison) Names(name string) [2]string { return c.names[name] }

var llvmRelease = lazy.Regexp(`\(LLVM ([0-9]{1,3}\.[^)]*)\)`)

// release returns "22.1.8" for the tool "opt-22 (LLVM 22.1.8)", or "" if that is not known.
func release(tool string) string {
	if found := llvmRelease().FindStringSubmatch(tool); found != nil {
		return found[1]
	}
	return ""
}

func (s *side) function(name string) *history.Function {
	return &history.Function{Name: name, IDs: s.ids[name]}
}

func (s *side) sharedName(own string) string {
	if name, ok := s.shared[own]; ok {
		return name
	}
	return own
}

// compilerSuffix is a hash that rustc or ThinLTO puts on a name. It differs from one compile to the next.
var compilerSuffix = lazy.Regexp(`(17h[0-9a-f]{16}E)?(\.llvm\.[0-9]+)?$`)

func stableName(name string) string {
	if strings.HasPrefix(name, "_R") { // Rust's own mangling has hashes throughout
		return demangle.Demangle(name)
	}
	return compilerSuffix().ReplaceAllString(name, "")
}

// pairNames pairs functions by name; or else by what is left without hashes, if that leaves one on each side.
func (c *Comparison) pairNames() error {
	var ids [2]map[string][]events.ID
	for i, s := range c.sides {
		listed, err := s.History.Functions()
		if err != nil {
			return err
		}
		ids[i], s.ids, s.shared = map[string][]events.ID{}, map[string][]events.ID{}, map[string]string{}
		for _, f := range listed {
			ids[i][f.Name] = append(ids[i][f.Name], f.ID)
		}
	}
	if len(ids[A][""])+len(ids[B][""]) > 0 {
		c.Notes = append(c.Notes, "functions without names are not compared")
	}
	lone := map[string][2][]string{}
	for i := range ids {
		delete(ids[i], "")
		for name := range ids[i] {
			if ids[1-i][name] == nil {
				group := lone[stableName(name)]
				group[i] = append(group[i], name)
				lone[stableName(name)] = group
			}
		}
	}
	for _, group := range lone {
		if len(group[A]) == 1 && len(group[B]) == 1 {
			c.sides[B].shared[group[B][0]] = group[A][0]
		}
	}
	c.names = map[string][2]string{}
	for i, s := range c.sides {
		for own, list := range ids[i] {
			name := s.sharedName(own)
			both := c.names[name]
			both[i] = own
			c.names[name], s.ids[name] = both, list
		}
	}
	return nil
}
