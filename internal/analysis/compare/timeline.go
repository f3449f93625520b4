package compare

import (
	"maps"
	"slices"
	"strings"

	"github.com/sbstore/sbstore/events"
	"github.com/sbstore/sbstore/internal/analysis/compare/normal"
	"github.com/sbstore/sbstore/internal/history"
	"github.com/sbstore/sbstore/internal/ir"
	"github.com/sbstore/sbstore/internal/ir/match"
)

// version is a function after one step, or in the input.
type version struct {
	step    *step // nil for the input
	present bool  // whether it has a body
	code    match.Hash
	// detail also hashes flags, attributes and metadata. It is zero unless one release made both sides.
	detail match.Hash
	size   int
	// changes lead from the version before.
	changes []change
	// inlined are the functions that the step inlined into it, in order.
	inlined []string
}

func (v *version) number() int {
	if v.step == nil {
		return 0
	}
	return v.step.Number
}

func (v *version) sameCode(other *version) bool {
	return v.present == other.present && v.code == other.code
}

// timeline is a function's versions on one side, the input first.
type timeline struct {
	versions []*version
	form     *normal.Form // of the last, while the history is replayed
	// emptied is set if the inliner took the body, as it does before the function is erased.
	emptied bool
}

func newTimeline() *timeline { return &timeline{versions: []*version{{}}, form: &normal.Form{}} }

func (t *timeline) last() *version { return t.versions[len(t.versions)-1] }

// upTo returns the versions up to and with a step.
func (t *timeline) upTo(step int) []*version {
	end, _ := slices.BinarySearchFunc(t.versions, step+1, func(v *version, number int) int { return v.number() - number })
	return t.versions[:end]
}

func (t *timeline) fate() Fate {
	switch {
	case t.last().present:
		return Kept
	case t.emptied:
		return Inlined
	case slices.ContainsFunc(t.versions, func(v *version) bool { return v.present }):
		return Removed
	}
	return Absent
}

// stateReader makes the forms of a state's functions, wherever the state moves.
type stateReader struct {
	*history.State
	side   *side
	module *ir.Module
	forms  *normal.Reader
	hasher *match.Hasher
	err    error // of loading metadata for the hasher
}

func (s *side) open(step int) (*stateReader, error) {
	state, err := s.History.At(history.Point{Step: step})
	return &stateReader{State: state, side: s}, err
}

func (s *side) newReader(m *ir.Module) *normal.Reader {
	reader := normal.NewReader(m)
	reader.Rename, reader.AcrossReleases = s.sharedName, !s.sameRelease
	return reader
}

func (r *stateReader) read(function *ir.Node, form *normal.Form) {
	if r.module != r.Module {
		r.module, r.forms = r.Module, r.side.newReader(r.Module)
		r.hasher = &match.Hasher{Depth: 3, Known: r.skipDebugInfo}
	}
	if function == nil {
		*form = normal.Form{}
	} else {
		r.forms.Read(function, form)
	}
}

func (r *stateReader) skipDebugInfo(n *ir.Node) (match.Hash, bool) {
	if n.ID().Space() == events.Values {
		return 0, true // the normal form has globals
	}
	if r.err == nil {
		r.err = r.LoadNode(n)
	}
	return 0, !n.Live() || strings.HasPrefix(n.Shape().Opcode(), "!DI")
}

func (r *stateReader) detail(function *ir.Node) match.Hash {
	sum := r.hasher.Content(function)
	for n := range function.Descendants() {
		if n.Class() == events.Instruction {
			sum = sum.With(r.hasher.Content(n))
		}
	}
	return sum
}

// body returns the function with a shared name, as machine code if there is that, or nil if it has no body.
func (r *stateReader) body(name string) *ir.Node {
	var found *ir.Node
	for _, id := range r.side.ids[name] {
		n := r.Module.Lookup(id)
		if n != nil && r.side.sharedName(n.Name()) == name && (n.IsMachine() || found == nil && n.Shape().Opcode() == "define") {
			found = n
		}
	}
	return found
}

// readEnds reads the last states of some functions, or given nil of all. With exact, the detail of each hashes all but its names.
func (s *side) readEnds(names []string, exact bool) error {
	r, err := s.open(s.Head)
	if err != nil {
		return err
	}
	if names == nil {
		names = slices.Collect(maps.Keys(s.ids))
	}
	var form normal.Form
	for _, name := range names {
		function := r.body(name)
		if function == nil {
			continue
		}
		if err := r.Load(events.Unit(function.ID())); err != nil {
			return err
		}
		r.read(function, &form)
		end := version{present: true, code: form.Code, size: form.Size, changes: allFeatures(&form)}
		if exact && !function.IsMachine() {
			end.detail = r.hasher.Global(function)
		}
		s.ends[name] = end
	}
	return r.err
}

// replay makes the timeline of one function, or given nil those of all.
func (s *side) replay(only *history.Function) error {
	r, err := s.open(0)
	if err != nil {
		return err
	}
	ids := s.ids
	if only == nil {
		err = r.LoadBodies()
	} else {
		ids, err = map[string][]events.ID{only.Name: only.IDs}, r.Load(only.Units()...)
	}
	if err != nil {
		return err
	}
	p := replayer{stateReader: r, spare: &normal.Form{}}
	namesOf := map[events.Unit][]string{}
	for name, list := range ids {
		s.timelines[name] = newTimeline()
		p.addVersion(name, nil)
		for _, id := range list {
			namesOf[events.Unit(id)] = append(namesOf[events.Unit(id)], name)
		}
	}
	for _, step := range s.steps {
		for _, unit := range step.Units {
			for _, name := range namesOf[unit] {
				if err := r.Seek(step.Number); err != nil {
					return err
				}
				p.addVersion(name, step)
			}
		}
	}
	for name := range ids {
		s.timelines[name].form = nil
	}
	return r.err
}

type replayer struct {
	*stateReader
	spare *normal.Form
	edits editFinder
}

func (p *replayer) addVersion(name string, step *step) {
	t, function := p.side.timelines[name], p.body(name)
	if step != nil && t.last().step == step {
		return
	}
	inlines := step.inlines()
	if inlines && t.last().present && (function == nil || isEmptied(function) && step.Function != function.Name()) {
		t.emptied = true
	}
	if t.emptied && function != nil && isEmptied(function) {
		function = nil
	}
	if function == nil && !t.last().present {
		return
	}
	form := p.spare
	p.read(function, form)
	v := &version{step: step, present: function != nil, code: form.Code, size: form.Size}
	v.changes = p.edits.between(t.form, form, function.IsMachine())
	if p.side.sameRelease && function != nil {
		v.detail = p.detail(function)
	}
	if inlines && function != nil {
		v.inlined = p.inlinedCallees(t.form)
	}
	if step == nil {
		t.versions = t.versions[:0]
	}
	t.versions, t.form, p.spare = append(t.versions, v), form, t.form
}

// isEmptied reports whether a body is just "unreachable".
func isEmptied(function *ir.Node) bool {
	block := function.Last()
	if block == nil || block.Prev() != nil && block.Prev().Class() == events.Block {
		return false
	}
	return block.First() != nil && block.First().Shape().Opcode() == "unreachable"
}

// inlinedCallees returns those of the calls that the last step erased.
func (p *replayer) inlinedCallees(before *normal.Form) (names []string) {
	for i := range before.Items {
		if item := &before.Items[i]; item.Callee != "" && item.Node.Erased() {
			names = append(names, p.side.sharedName(item.Callee))
		}
	}
	slices.Sort(names)
	return names
}
