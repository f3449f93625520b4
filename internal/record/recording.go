package record

import (
	"errors"
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/sbstore/sbstore/events"
	"github.com/sbstore/sbstore/internal/history"
	"github.com/sbstore/sbstore/internal/ir"
	"github.com/sbstore/sbstore/internal/ir/asm"
	"github.com/sbstore/sbstore/internal/ir/match"
	"github.com/sbstore/sbstore/internal/ir/reconcile"
	"github.com/sbstore/sbstore/internal/record/infer"
	"github.com/sbstore/sbstore/store"
)

// The passes of steps that no pass made.
const (
	// passReader is for what LLVM changed as it read a checkpoint.
	passReader = "(reader)"
	// passUnknown is for changes that were found after the last pass.
	passUnknown = "(unattributed)"
)

// recording turns the plugin's stream for one module into steps.
type recording struct {
	// create makes the store, once the base is there. It is not called if writer is set from the start.
	create func(m *ir.Module, name, stage string) (*history.Writer, error)
	writer *history.Writer
	// warning is set if the last state had to be corrected.
	warning error
	steps   int

	in          *messages
	mirror      *mirror
	name, stage string
	based       bool
	passes      []passClass
	pipeline    *cursor
	running     []passRun
}

// passRun is a pass that has begun and not ended.
type passRun struct {
	passClass
	on             unitKind
	found, adaptor *stage
	inner          *cursor
	limit          int
	function       *ir.Node
	name, scope    string
}

// read follows a stream to its end. After an error the steps so far stand.
func (r *recording) read(stream io.Reader) error {
	m := ir.NewModule()
	if r.writer != nil {
		m = r.writer.Module.Scratch()
	}
	r.in, r.passes, r.pipeline = newMessages(stream), []passClass{{}}, &cursor{within: &stage{}}
	r.mirror = newMirror(r.in, m)
	defer func() { r.in, r.mirror = nil, nil }()
	for {
		kind, err := r.in.next()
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
		r.name, r.stage = r.in.text(), r.in.text()
	case msgPipeline:
		r.pipeline = &cursor{within: parsePipeline(r.in.text())}
	case msgPass:
		r.passes = append(r.passes, passClass{r.in.text(), r.in.text(), r.in.number() != 0})
	case msgBegin:
		r.begin()
	case msgBase:
		return r.base()
	case msgEnd, msgInterlude, msgRemark, msgFinish:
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
		return r.finish(r.in.text())
	case kind == msgInterlude:
		return r.commit(0, false, false)
	}
	duration, preservedAll := time.Duration(r.in.number()), r.in.number() != 0
	err := r.commit(duration, preservedAll, true)
	r.running = r.running[:len(r.running)-1]
	return err
}

func (r *recording) base() (err error) {
	if r.based {
		return errMalformed
	} else if err = r.mirror.apply(); err != nil {
		return err
	}
	r.mirror.plan = reconcile.New(r.mirror.module) // the old one's buffers are as large as the module
	if r.writer != nil {
		err = r.join()
	} else {
		r.writer, err = r.create(r.mirror.module, r.name, r.stage)
	}
	r.based = err == nil
	return err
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
		_, err = r.writer.Commit(store.Step{Pass: pass, Reason: reason})
	}
	return err
}

// finish holds the last state against LLVM's own print of it.
func (r *recording) finish(text string) error {
	if text == "" {
		return nil
	}
	printed := r.writer.Module.Scratch()
	if err := asm.Read(printed, r.name, text, asm.Options{}); err != nil {
		r.warning = fmt.Errorf("the last state could not be checked against LLVM's: %w", err)
	} else if _, err := match.Identical(printed, r.writer.Module, true); err != nil {
		r.warning = fmt.Errorf("the plugin missed a change, so the last step makes up for it and earlier states may lack it; %w", err)
		if err := r.correct(text, passUnknown, r.warning.Error()); err != nil {
			return err
		}
	}
	if r.warning == nil {
		return nil
	}
	return r.writer.UpdateInfo(func(info *store.Info) {
		info.Notes = append(info.Notes, store.Note{Key: "warning", Value: r.warning.Error()})
	})
}

func (r *recording) begin() {
	run := passRun{passClass: entry(r.in, r.passes, r.in.number()), on: unitKind(r.in.number()), limit: int(int32(r.in.number()))}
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

func scope(on unitKind, header *ir.Node, functions []*ir.Node) string {
	switch {
	case on == onComponent:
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

// commit charges the changes so far to the innermost pass that is running.
func (r *recording) commit(duration time.Duration, preservedAll, ended bool) error {
	if err := r.mirror.apply(); err != nil {
		return err
	}
	run := passRun{passClass: passClass{class: passUnknown}}
	if len(r.running) > 0 {
		run = r.running[len(r.running)-1]
	}
	step := store.Step{Pass: run.class, Function: run.name, Scope: run.scope, BisectLimit: run.limit, PreservedAll: preservedAll}
	if run.function != nil && run.function.Class() == events.Function {
		step.Func = run.function.ID()
	}
	if !run.runsOthers { // or the time of the passes within would count twice
		step.Duration = duration
	}
	if len(r.writer.Module.Logged()) > 0 {
		r.steps++
		step.Pipeline = spell(run.passClass, run.on, run.found, run.adaptor)
	} else if run.runsOthers || !ended {
		return nil
	}
	_, err := r.writer.Commit(step)
	return err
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
	return store.PassRun{Pass: run.class, Pipeline: spell(run.passClass, run.on, run.found, run.adaptor), Function: name, BisectLimit: run.limit}
}
