package compare

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/sbstore/sbstore/internal/analysis/compare/normal"
	"github.com/sbstore/sbstore/internal/analysis/repro"
	"github.com/sbstore/sbstore/internal/base/proc"
	"github.com/sbstore/sbstore/internal/ir"
	"github.com/sbstore/sbstore/internal/ir/asm"
	"github.com/sbstore/sbstore/internal/llvm/passes"
	"github.com/sbstore/sbstore/store"
)

// Follows says what a difference goes with, when each side's pass is run on both sides' states.
type Follows string

// The answers, as --json spells them.
const (
	// FollowsCompiler means that the two passes make different things of one input.
	FollowsCompiler Follows = "compiler"
	// FollowsPipeline means that one side lacks the pass, which would have changed its state too.
	FollowsPipeline Follows = "pipeline"
	// FollowsInput means that the two passes agree on each input.
	FollowsInput Follows = "input"
	// FollowsBoth means that they agree on one side's input, and not on the other's.
	FollowsBoth Follows = "both"
	// FollowsUnknown means that they could not be run, or did not do as in the recording.
	FollowsUnknown Follows = "unknown"
)

// Evidence is what came of running each side's pass on each side's state before a run.
type Evidence struct {
	Follows Follows
	// Why is the reason for FollowsUnknown.
	Why string
	// Commands run each side's pass, given an input. One is nil if its side lacks the pass.
	Commands [2][]string
	// Trials[p][i] is side p's pass on side i's state.
	Trials [2][2]Trial
}

// Trial is one run of a pass.
type Trial struct {
	// Failure is opt's complaint, or empty if it ended well.
	Failure string
	Changed bool
	Size    int

	input  []byte
	args   []string
	result version
}

// optTimeout stops a pass that hangs on an input that it never had in the recording.
const optTimeout = 2 * time.Minute

func unknown(format string, args ...any) *Evidence {
	return &Evidence{Follows: FollowsUnknown, Why: fmt.Sprintf(format, args...)}
}

// seekEvidence returns nil if it is not to be sought, or the budget has run out.
func (c *Comparison) seekEvidence(ctx context.Context, run *Run) (*Evidence, error) {
	made := run.step()
	if c.NoEvidence || c.budget == 0 || made == nil {
		return nil, nil
	}
	key := evidenceKey{run.Function, run.Steps}
	if known := c.evidence[key]; known != nil {
		return known, nil
	}
	if run.Stage == store.Codegen {
		return unknown("a pass of the code generator cannot be run on a stored state"), nil
	}
	e := &Evidence{}
	for side, s := range c.sides {
		if run.Lacking[side] {
			continue
		}
		command := repro.OptCommand(ctx, s.History, s.Head, store.PassRun{Pass: made.Pass, Pipeline: c.pipelineOf(side, run), Stage: run.Stage})
		if len(command) == 0 {
			return unknown("no opt pipeline is known for %s", made.Pass), nil
		}
		if _, err := exec.LookPath(command[0]); err != nil {
			return unknown("%s is not installed", command[0]), nil
		}
		e.Commands[side] = command
	}
	if !c.spend(run) {
		return nil, nil
	}
	if err := c.runTrials(ctx, run, e); err != nil {
		return nil, err
	}
	e.judge(run)
	c.evidence[key] = e
	return e, nil
}

// onEitherInput reports whether the two passes were seen to differ on both sides' states.
func (e *Evidence) onEitherInput() bool {
	return (e.Follows == FollowsCompiler || e.Follows == FollowsPipeline) && e.Trials[A][B].Failure == "" && e.Trials[B][A].Failure == ""
}

type evidenceKey struct {
	function string
	steps    [2]int
}

// step returns one of the run's steps, or nil for the input.
func (r *Run) step() *step {
	if v := cmp.Or(r.versions[A], r.versions[B]); v != nil {
		return v.step
	}
	return nil
}

// needsModule reports whether the run's pass looks at the bodies of other functions.
func (r *Run) needsModule() bool {
	unit := passes.Lookup(r.Pass).Unit
	return unit != passes.Function && unit != passes.Loop
}

// spend takes the work of a run's trials from the budget, and reports whether that had enough.
func (c *Comparison) spend(run *Run) bool {
	if c.budget < 0 {
		return true
	}
	size := 2*len(c.names) + max(run.was[A].size, run.was[B].size)
	if run.needsModule() {
		for _, end := range c.sides[A].ends {
			size += 2 * end.size
		}
	}
	work := 1 + size/1000
	affordable := work <= c.budget
	if affordable {
		c.budget -= work
	}
	return affordable
}

// pipelineOf returns the run's pass with a side's own parameters, as -passes= spells it, or "".
func (c *Comparison) pipelineOf(side int, run *Run) string {
	if v := run.versions[side]; v != nil {
		return v.step.Pipeline
	}
	made := run.step()
	start := strings.LastIndexByte(made.Pipeline, '(') + 1
	end := start + len(strings.TrimRight(made.Pipeline[start:], ")"))
	if made.placed != nil && made.placed.partner != nil {
		return made.Pipeline[:start] + made.placed.partner.Name + made.placed.partner.Parameters + made.Pipeline[end:]
	}
	if c.sameRelease {
		return made.Pipeline
	}
	for _, own := range c.sides[side].steps {
		if own.key == made.key {
			return own.Pipeline
		}
	}
	return made.Pipeline[:start] + passes.InPipeline(made.Pipeline) + made.Pipeline[end:]
}

// stateBefore returns the step after which a side made the run. One that changed nothing has no step, but
// it came before the function's next one, and before the pipeline went on to its next phase.
func (c *Comparison) stateBefore(side int, run *Run) int {
	if v := run.versions[side]; v != nil {
		return v.step.Parent
	}
	s, made, state := c.sides[side], run.step(), run.Before[side]
	next := s.nextChange(run.Function, state)
	for _, step := range s.steps[s.stepAt(state+1):s.stepAt(next)] {
		known := made.placed != nil && made.placed.partner != nil
		if known && step.placed != nil && (step.Stage != made.Stage || step.placed.phase > made.placed.partner.phase) || !known && !made.inlines() {
			break
		}
		state = step.Number
	}
	return state
}

// nextChange returns the function's first step after one, or a number beyond the head.
func (s *side) nextChange(name string, after int) int {
	t := s.timelines[name]
	if done := len(t.upTo(after)); done < len(t.versions) {
		return t.versions[done].number()
	}
	return s.Head + 1
}

// moduleText prints a state. Unless it is to be whole, every body but the function's is just "unreachable".
func (s *side) moduleText(step int, function string, whole bool) ([]byte, error) {
	state, err := s.open(step)
	if err != nil {
		return nil, err
	}
	var text bytes.Buffer
	if whole {
		err = state.WriteModule(&text)
		return text.Bytes(), err
	}
	if err := state.Load(s.function(function).Units()...); err != nil {
		return nil, err
	}
	for n := range state.Module.Root().Descendants() {
		if err := state.LoadAddressed(n); err != nil {
			return nil, err
		}
	}
	if _, err := state.Reachable(state.Module.Root().Descendants()); err != nil {
		return nil, err
	}
	err = state.Printer().Module(&text)
	return bytes.ReplaceAll(text.Bytes(), []byte(" {\n}\n"), []byte(" {\n  unreachable\n}\n")), err
}

func (s *side) major() int {
	text, _, _ := strings.Cut(release(s.History.Info().Tool), ".")
	major, _ := strconv.Atoi(text)
	return major
}

func (c *Comparison) runTrials(ctx context.Context, run *Run, e *Evidence) error {
	folder, err := os.MkdirTemp("", "sbstore-compare-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(folder)
	group, ctx := errgroup.WithContext(ctx)
	for input, s := range c.sides {
		state := c.stateBefore(input, run)
		group.Go(func() error {
			text, err := s.moduleText(state, run.Function, run.needsModule())
			for pass := 0; pass < len(c.sides) && err == nil; pass++ {
				t := &e.Trials[pass][input]
				if e.Commands[pass] == nil {
					t.input = text
				} else {
					var options []string
					t.input, options = respell(text, s.major(), c.sides[pass].major())
					t.args = append(append(t.args, e.Commands[pass]...), options...)
				}
				err = t.run(ctx, filepath.Join(folder, SideName(pass)+SideName(input)+".ll"), s, c.names[run.Function][input])
				t.Changed = !t.result.sameCode(run.was[input])
			}
			return err
		})
	}
	return group.Wait()
}

// run runs the trial's command on its input, if it has one, and reads the function out of the result.
func (t *Trial) run(ctx context.Context, path string, s *side, function string) error {
	output := bytes.NewBuffer(t.input)
	if t.args != nil {
		if err := os.WriteFile(path, t.input, 0o600); err != nil {
			return err
		}
		output = &bytes.Buffer{}
		ending, err := proc.Run(ctx, append(t.args[:len(t.args):len(t.args)], "-S", path), optTimeout, output)
		if err != nil {
			return err
		}
		if ending.Status != 0 {
			complaint, _, _ := strings.Cut(strings.ReplaceAll(ending.Stderr, path+":", "line "), "\n")
			t.Failure = cmp.Or(complaint, ending.String())
			return nil
		}
	}
	m := ir.NewModule()
	if err := asm.Read(m, "the result", output.String(), asm.Options{}); err != nil {
		t.Failure = err.Error()
	} else if n := m.Global(function); n != nil && n.Shape().Opcode() == "define" {
		var form normal.Form
		s.newReader(m).Read(n, &form)
		t.result, t.Size = version{present: true, code: form.Code, changes: allFeatures(&form)}, form.Size
	}
	return nil
}

func (e *Evidence) judge(run *Run) {
	e.Follows = FollowsUnknown
	for side := range e.Trials {
		own := &e.Trials[side][side]
		// A loop pass ran on one loop in the recording, and runs on all here.
		alike := own.result.sameCode(run.now[side]) || passes.Lookup(run.Pass).Unit == passes.Loop && own.Changed
		if own.Failure != "" {
			e.Why = fmt.Sprintf("the pass fails on %s's own state: %s", SideName(side), own.Failure)
			return
		}
		if !alike {
			e.Why = fmt.Sprintf("alone, the pass does not do what it did in %s; it may need what earlier passes had worked out", SideName(side))
			return
		}
	}
	if e.Trials[A][A].result.sameCode(&e.Trials[B][B].result) {
		e.Why = "the run changes no code, but only flags, attributes or the order of things"
		return
	}
	var agree, disagree int
	for input := range e.Trials {
		own, other := &e.Trials[input][input], &e.Trials[1-input][input]
		// Releases differ in small things all the time. What counts is whether they make most of this run's difference.
		switch {
		case other.Failure != "":
			e.Why = fmt.Sprintf("%s's opt cannot read %s's state: %s", SideName(1-input), SideName(input), other.Failure)
		case own.result.sameCode(&other.result) || 2*distance(own.result.changes, other.result.changes, byCost) < run.growth:
			agree++
		default:
			disagree++
		}
	}
	switch {
	case disagree > 0 && run.Lacking != [2]bool{} && agree == 0:
		e.Follows = FollowsPipeline
	case disagree > 0 && agree > 0:
		e.Follows = FollowsBoth
	case disagree > 0:
		e.Follows = FollowsCompiler
	case agree > 0:
		e.Follows = FollowsInput
	}
}
