package record

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/sbstore/sbstore/events"
	"github.com/sbstore/sbstore/internal/history"
	"github.com/sbstore/sbstore/internal/ir"
	"github.com/sbstore/sbstore/internal/ir/asm"
	"github.com/sbstore/sbstore/internal/ir/match"
	"github.com/sbstore/sbstore/internal/llvm/passes"
	"github.com/sbstore/sbstore/internal/record/infer"
	"github.com/sbstore/sbstore/store"
)

// The passes of steps that no pass made.
const (
	// passReader is for what LLVM changed as it read a checkpoint.
	passReader = "(reader)"
	// passUnknown is for changes whose pass is not known.
	passUnknown = "(unattributed)"
)

// unplacedReason explains a change that the plugin found later than it was made.
const unplacedReason = "an earlier pass made this change outside what was compared after it; 'record --exhaustive' names the pass"

// recording turns the plugin's stream for one module into steps.
type recording struct {
	// create makes the store, once the base is there. It is not called if writer is set from the start.
	create func(m *ir.Module, shelved []store.Snapshot, name, stage string) (*history.Writer, error)
	writer *history.Writer
	// stepStage is the stage of the steps to come. create may set it.
	stepStage store.Stage
	// outlivesPasses is set for a tool that generates code before the plugin learns that the pipeline is over.
	outlivesPasses bool
	// stopped is when the tool was told to stop, if it was.
	stopped time.Time
	// warning is set if a change could not be charged to a pass, or the last state had to be corrected.
	warning error
	steps   int
	// unplaced is set once a step has had changes of an unknown pass.
	unplaced bool

	in           *messages
	mirror       *mirror
	name, stage  string
	based        bool
	passes       []passClass
	pipelineText string
	pipeline     *cursor
	running      []passRun
	clock        time.Time // when the last pass began
	print        lastPrint
}

// passRun is a pass that has begun and not ended.
type passRun struct {
	passClass
	on             passes.Unit
	found, adaptor *passes.Element
	inner          *cursor
	offer, limit   int
	began          time.Time
	function       *ir.Node
	name, scope    string
}

// read follows a stream to its end. After an error the steps so far stand.
func (r *recording) read(stream io.Reader) error {
	m := ir.NewModule()
	if r.writer != nil {
		m = r.writer.Module.Scratch()
	}
	r.in, r.passes, r.pipeline = newMessages(stream), []passClass{{}}, &cursor{within: passes.ParsePipeline("")}
	r.mirror = newMirror(r.in, m)
	if r.writer != nil { // join holds on to nodes
		r.mirror.shelf.close()
	}
	defer func() { r.in, r.mirror, r.print = nil, nil, lastPrint{} }()
	for {
		kind, err := r.in.next()
		if err == nil && kind == msgUnplaced && r.outlivesPasses && len(r.running) == 0 {
			// If the stream ends here, these changes are the code generator's.
			if kind, err = r.in.next(); kind == msgPiece || kind == msgFinish {
				return nil
			}
			err = cmp.Or(r.handle(msgUnplaced), err)
		}
		if errors.Is(err, io.EOF) {
			return nil
		} else if err == nil {
			err = r.handle(kind)
		}
		if r.in.bad {
			return errMalformed
		} else if err != nil || kind == msgFinish {
			return err
		}
	}
}

func (r *recording) handle(kind uint64) error {
	switch kind {
	case msgHello:
		r.name, r.stage, r.clock = r.in.text(), r.in.text(), time.UnixMicro(int64(r.in.number()))
	case msgPipeline:
		r.pipelineText = r.in.text()
		r.pipeline = &cursor{within: passes.ParsePipeline(r.pipelineText)}
	case msgPass:
		r.passes = append(r.passes, passClass{class: r.in.text(), name: r.in.text(), runsOthers: r.in.number() != 0})
	case msgBegin:
		r.begin()
	case msgCodegen:
		return r.startCodegen()
	case msgBase:
		return r.base()
	case msgPlace:
		if !r.based { // the globals before this one are whole
			if err := r.mirror.plan.Apply(); err != nil {
				return inconsistent(err)
			}
			r.mirror.shelf.tidy(nil)
		}
		return r.mirror.handle(kind)
	case msgPiece:
		return r.print.add(r.in.bytes())
	case msgEnd, msgInterlude, msgUnplaced, msgRemark, msgFinish:
		return r.write(kind)
	default:
		return r.mirror.handle(kind)
	}
	return nil
}

func (r *recording) write(kind uint64) error {
	switch {
	case !r.based || kind == msgEnd && len(r.running) == 0:
		return errMalformed
	case kind == msgRemark:
		r.remark()
		return nil
	case kind == msgFinish:
		return r.finish()
	case kind == msgInterlude:
		return r.commit(r.innermost(), ending{doubtful: r.in.number() != 0})
	case kind == msgUnplaced:
		return r.commit(passRun{passClass: passClass{class: passUnknown}}, ending{doubtful: true})
	}
	err := r.commit(r.innermost(), ending{ended: true, duration: time.Duration(r.in.number()), preservedAll: r.in.number() != 0, doubtful: r.in.number() != 0})
	r.running = r.running[:len(r.running)-1]
	return err
}

func (r *recording) base() (err error) {
	if r.based {
		return errMalformed
	} else if err = r.mirror.apply(); err != nil {
		return err
	}
	if r.writer != nil {
		err = r.join()
	} else if r.writer, err = r.create(r.mirror.module, r.mirror.shelf.snapshots(), r.name, r.stage); err == nil {
		err = r.writer.UpdateInfo(r.noteStage)
	}
	r.based = err == nil
	return err
}

// noteStage lists the stage in info, with its pipeline.
func (r *recording) noteStage(info *store.Info) {
	info.Stages = slices.Clone(info.Stages) // the modules of one command start from one Info
	at := slices.IndexFunc(info.Stages, func(s store.StageInfo) bool { return s.Stage == r.stepStage })
	if at < 0 {
		at, info.Stages = len(info.Stages), append(info.Stages, store.StageInfo{Stage: r.stepStage})
	}
	info.Stages[at].Pipeline = passes.Respell(r.pipelineText)
}

// join gives each value that LLVM read from a checkpoint the identity that it had there.
func (r *recording) join() error {
	read, m := r.mirror.module, r.writer.Module
	counterpart, err := match.Identical(read, m, false)
	if err != nil {
		if err = r.correct(asm.Sprint(read), passReader, "LLVM upgraded or normalised the checkpoint as it read it"); err != nil {
			return err
		}
		if counterpart, err = match.Identical(read, m, false); err != nil {
			return fmt.Errorf("the tool's input is not the checkpoint: %w", err)
		}
	}
	r.mirror.moveTo(m, counterpart)
	return nil
}

// correct adds a step that leads to text.
func (r *recording) correct(text, pass, reason string) error {
	update, err := infer.New(r.writer.Module).Read(infer.Text{File: r.name, Source: text})
	if err == nil {
		err = update.Apply()
	}
	if err == nil && len(r.writer.Module.Logged()) > 0 {
		r.steps++
		_, err = r.writer.Commit(store.Step{Pass: pass, Reason: reason, Stage: r.stepStage})
	}
	return err
}

// warn keeps a warning for the caller, and in the store.
func (r *recording) warn(warning error) error {
	r.warning = errors.Join(r.warning, warning)
	return r.writer.UpdateInfo(func(info *store.Info) {
		info.Notes = append(info.Notes, store.Note{Key: "warning", Value: warning.Error()})
	})
}

func (r *recording) begin() {
	run := passRun{passClass: entry(r.in, r.passes, r.in.number()), on: passes.Unit(r.in.number())}
	run.offer, run.limit = int(int32(r.in.number())), int(int32(r.in.number()))
	r.clock = r.clock.Add(time.Duration(r.in.number()) * time.Microsecond)
	run.began = r.clock
	header, functions := r.mirror.value(), r.mirror.list((*mirror).value)
	if len(functions) == 1 {
		run.function, run.name = functions[0], functions[0].Name()
	}
	run.scope = scope(run.on, header, functions)

	at := r.pipeline
	if len(r.running) > 0 {
		at = r.running[len(r.running)-1].inner
	}
	if at != nil {
		run.adaptor = at.within
		run.found, run.inner = at.enter(run.passClass)
	}
	r.running = append(r.running, run)
}

func scope(on passes.Unit, header *ir.Node, functions []*ir.Node) string {
	switch {
	case on == passes.CallGraph:
		names := make([]string, len(functions))
		for i, function := range functions {
			names[i] = function.Name()
		}
		return "(" + strings.Join(names, ", ") + ")"
	case header == nil:
		return ""
	case header.Name() == "":
		return "loop " + header.ID().String()
	}
	return "loop %" + header.Name()
}

// innermost returns the pass that is running.
func (r *recording) innermost() passRun {
	if len(r.running) == 0 {
		return passRun{passClass: passClass{class: passUnknown}}
	}
	return r.running[len(r.running)-1]
}

// ending is what the plugin says at the end of a batch of changes.
type ending struct {
	// ended is set if the pass is over. doubtful is set if an earlier pass may have made some of the changes.
	ended, preservedAll, doubtful bool
	duration                      time.Duration
}

// commit charges the changes so far to a run.
func (r *recording) commit(run passRun, end ending) error {
	if err := r.mirror.apply(); err != nil {
		return err
	}
	step := store.Step{
		Pass: run.class, Function: run.name, Scope: run.scope, Stage: r.stepStage,
		Offer: run.offer, BisectLimit: run.limit, PreservedAll: end.preservedAll,
	}
	if run.function != nil && run.function.Class() == events.Function {
		step.Func = run.function.ID()
	}
	if run.found != nil {
		step.Place = run.found.Place
	} else if run.backEndPlace != 0 {
		r.placeInBackEnd(&step, run)
	}
	if !run.runsOthers { // or the time of the passes within would count twice
		step.Duration = end.duration
	}
	changed := len(r.writer.Module.Logged()) > 0
	if !changed && (run.runsOthers || !end.ended) {
		return nil
	}
	if changed {
		r.steps++
		step.Pipeline = spell(run.passClass, run.on, run.found, run.adaptor)
	}
	if changed && end.doubtful {
		if err := r.markUnplaced(&step); err != nil {
			return err
		}
	}
	_, err := r.writer.Commit(step)
	r.mirror.shelf.tidy(run.function)
	return err
}

// markUnplaced says on a step that its changes, or some of them, are of a pass that is not known.
func (r *recording) markUnplaced(step *store.Step) error {
	if step.Pass == passUnknown {
		step.Reason = unplacedReason
	} else {
		step.Notes = []store.Note{{Key: history.MixedNote, Value: "earlier passes"}}
	}
	if r.unplaced {
		return nil
	}
	r.unplaced = true
	return r.warn(errors.New("a pass made a change that was only found later, in a step that says so; 'record --exhaustive' names the pass"))
}

func (r *recording) remark() {
	in := r.in
	remark := store.Remark{
		Kind: store.RemarkKind(min(in.number(), uint64(store.Analysis))), Origin: in.text(), Name: in.text(), Function: in.text(),
		File: in.text(), Line: int(uint32(in.number())), Column: int(uint32(in.number())), Message: in.text(),
	}
	for range in.count() / 2 {
		remark.Args = append(remark.Args, store.Note{Key: in.text(), Value: in.text()})
	}
	if len(r.running) > 0 {
		remark.Pass = r.running[len(r.running)-1].class
	}
	r.writer.Remark(remark)
}

// inFlight returns the pass that was running when the stream ended, if one was.
func (r *recording) inFlight() store.PassRun {
	if len(r.running) == 0 {
		return store.PassRun{}
	}
	run := r.running[len(r.running)-1]
	name := run.name
	if name == "" {
		name = strings.Trim(run.scope, "()")
	}
	inFlight := store.PassRun{
		Pass: run.class, Pipeline: spell(run.passClass, run.on, run.found, run.adaptor), Function: name,
		Offer: run.offer, BisectLimit: run.limit, Stage: r.stepStage,
	}
	if !r.stopped.IsZero() {
		inFlight.Duration = max(r.stopped.Sub(run.began), 0)
	}
	return inFlight
}
