package compare

import (
	"maps"
	"slices"

	"github.com/sbstore/sbstore/internal/history"
	"github.com/sbstore/sbstore/internal/llvm/passes"
	"github.com/sbstore/sbstore/store"
)

// placedPass is a pass of one side's pipeline.
type placedPass struct {
	*passes.Element
	stage store.Stage
	// position orders the passes of both sides. A pass shares it with its partner, which is nil if the other side lacks it.
	position int
	partner  *placedPass
	// phase counts the pipeline's outermost elements, each of which goes over the whole module before the next starts.
	phase int
}

func (p *placedPass) key() string {
	if p.Name == "inline" && p.Parameters == "<only-mandatory>" {
		return "always-inline"
	}
	return p.Name
}

// readPipeline gives the steps their places, unless one does not fit: a branch may have run another pipeline than the store names.
func (s *side) readPipeline() {
	starts := map[store.Stage][2]int{}
	for _, stage := range history.Stages(s.History.Info()) {
		if stage.Stage == store.Codegen && !s.sameRelease { // releases rename its passes, so only those that both have can be aligned
			continue
		}
		first := len(s.pipeline)
		for phase, element := range passes.ParsePipeline(stage.Pipeline).Inner {
			s.addPasses(element, stage.Stage, phase)
		}
		starts[stage.Stage] = [2]int{first, len(s.pipeline)}
	}
	placed := make([]*placedPass, len(s.steps))
	for i, step := range s.steps {
		span := starts[step.Stage]
		if step.Place == 0 || span[0] == span[1] {
			continue
		}
		at := span[0] + step.Place - 1
		if at >= span[1] || s.pipeline[at].Name != passes.InPipeline(step.Pipeline) {
			s.pipeline = nil
			return
		}
		placed[i] = s.pipeline[at]
	}
	for i, step := range s.steps {
		step.placed = placed[i]
	}
}

func (s *side) addPasses(element *passes.Element, stage store.Stage, phase int) {
	if !element.Adaptor {
		s.pipeline = append(s.pipeline, &placedPass{Element: element, stage: stage, phase: phase})
	}
	for _, inner := range element.Inner {
		s.addPasses(inner, stage, phase)
	}
}

func (c *Comparison) alignPipelines() {
	c.sides[A].readPipeline()
	c.sides[B].readPipeline()
	a, b := c.sides[A].pipeline, c.sides[B].pipeline
	if len(a) == 0 || len(b) == 0 {
		for _, s := range c.sides {
			s.pipeline = nil
			for _, step := range s.steps {
				step.placed = nil
			}
		}
		return
	}
	alike := func(i, j int) int {
		if i < 0 || j < 0 || i >= len(a) || j >= len(b) || a[i].stage != b[j].stage || a[i].key() != b[j].key() {
			return 0
		}
		return 1
	}
	pairs := alignLists(len(a), len(b), func(i, j int) int { return alike(i, j) * (2 + alike(i-1, j-1) + alike(i+1, j+1)) })
	i, j, position := 0, 0, 0
	for _, pair := range append(pairs, [2]int{len(a), len(b)}) {
		for _, lone := range slices.Concat(a[i:pair[A]], b[j:pair[B]]) {
			position++
			lone.position = position
		}
		i, j, position = pair[A]+1, pair[B]+1, position+1
		if pair[A] < len(a) {
			x, y := a[pair[A]], b[pair[B]]
			x.position, y.position, x.partner, y.partner = position, position, y, x
		}
	}
}

// OnlyIn returns the passes that one side runs and the other does not, as -passes= names them. Where the
// pipelines were recorded, that is place by place. Otherwise it is those that the other side never ran.
func (c *Comparison) OnlyIn(side int) (names []string) {
	own, other := c.sides[side], c.sides[1-side]
	shown := func(name string) bool { return !passes.Lookup(name).Has(passes.OnlyReads | passes.RunsOthers) }
	for _, p := range own.pipeline {
		if p.partner == nil && shown(p.Name) && (p.stage != store.Codegen || own.hasCodegen()) {
			names = append(names, p.Name)
		}
	}
	if own.pipeline != nil || own.runs == nil || other.runs == nil {
		return names
	}
	for key := range maps.Keys(own.runs) {
		if key[1] == "" && other.runs[key] == 0 && shown(key[0]) {
			names = append(names, key[0])
		}
	}
	slices.Sort(names)
	return names
}

// lacks reports whether a side is known not to have made the run that a step of the other side is.
func (s *side) lacks(other *step) bool {
	if other.Stage == store.Codegen && !s.sameRelease {
		return false
	}
	if other.placed != nil {
		return other.placed.partner == nil || s.runs != nil && s.runs[[2]string{other.key}] == 0 && passes.Lookup(other.Pass).Unit != passes.Loop
	}
	// A side without loops runs no loop pass, and that is no difference of pipelines.
	return s.runs != nil && s.runs[[2]string{other.key}] == 0 && (passes.Lookup(other.Pass).Unit != passes.Loop || s.runs[[2]string{"licm"}]+s.runs[[2]string{"indvars"}] > 0)
}
