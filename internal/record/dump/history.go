package dump

import (
	"errors"
	"slices"

	"github.com/sbstore/sbstore/events"
	"github.com/sbstore/sbstore/internal/history"
	"github.com/sbstore/sbstore/internal/ir"
	"github.com/sbstore/sbstore/internal/ir/asm"
	"github.com/sbstore/sbstore/internal/llvm/passes"
	"github.com/sbstore/sbstore/internal/record/infer"
	"github.com/sbstore/sbstore/store"
)

// moduleHistory turns the sections of one module into steps.
type moduleHistory struct {
	Result
	// create makes the store, once there is a base.
	create  func(*moduleHistory) (*history.Writer, error)
	module  *ir.Module
	tracker *infer.Tracker
	writer  *history.Writer

	pending  pendingRuns
	sawWhole bool
	// moduleScope is set once a pass on less than the module has printed all of it.
	moduleScope bool
	// verbose is set when every run has a banner; function is then the one being worked on.
	verbose  bool
	function string
	// shown is the last text, which most dumps repeat, and shownFunctions are those in it if it is not whole.
	shown          []byte
	shownFunctions []string
	counts
}

// errCut is the error for a section that may lack its end.
var errCut = errors.New("the text stops before the end of the IR")

func (h *moduleHistory) isDefined(name string) bool {
	n := h.module.Global(name)
	return n != nil && n.First() != nil
}

// runOf says what a section's pass ran on, and which functions it may have changed.
func (h *moduleHistory) runOf(s *section) (r run, functions []string) {
	r = run{pass: s.pass, scope: s.scope, onLoop: s.unit == onLoop || s.content == loopOnly}
	r.wide = s.unit == onModule || s.unit == onComponent || s.unit == unstated && s.content == wholeModule
	functions = s.functions
	// LLVM 15 and 16 name a loop as they do a function.
	if s.unit == onFunction && (r.onLoop || h.sawWhole && h.verbose && s.kind == idle && h.module.Global(functions[0]) == nil) {
		r.onLoop, r.scope, functions = true, "loop %"+functions[0], nil
	}
	if len(functions) == 0 && (r.onLoop || s.kind == invalidated) && h.verbose && h.function != "" {
		functions = []string{h.function}
	}
	if len(functions) == 1 {
		r.function, h.function = functions[0], functions[0]
	}
	return r, functions
}

// add takes the next section. After an error in its text, the history is as it was.
func (h *moduleHistory) add(s *section) error {
	if s.machine || s.content == machineCode {
		if s.kind <= after {
			h.machineSections++
		}
		return nil
	}
	h.verbose = h.verbose || s.kind == idle || s.kind == silent
	r, functions := h.runOf(s)
	var err error
	switch {
	case s.kind == silent:
		return nil
	case s.kind == idle:
		if h.writer != nil {
			h.writer.Tally(r.pass, r.function, 1, 0)
		}
		return nil
	case s.content == loopOnly:
		h.loopSections++
	case s.content == nothing:
		if s.kind != invalidated {
			h.emptySections++
		}
	case s.content == someFunctions && h.moduleScope && !h.Partial:
		// The code generator's module passes print so under -filter-print-funcs. The next dump is whole again.
	default:
		h.moduleScope = h.moduleScope || s.content == wholeModule && !r.wide && s.kind != atStart && !s.invalidated
		err = h.show(s, r)
		if err == nil && s.kind != before {
			return nil
		}
	}
	if s.kind != atStart {
		h.pending.add(r, functions)
	}
	return err
}

// show brings the module to the state in a section.
func (h *moduleHistory) show(s *section, r run) error {
	text := infer.Text{File: s.file, FirstLine: s.line, Source: s.text, Partial: s.content == someFunctions}
	own := &r
	if s.kind != after || isReadOnly(s.pass) {
		own = nil
	}
	if own != nil && !s.isFile {
		text.Pass = s.pass
	} else if !s.isFile {
		text.Pass = h.pending.latest(s.functions)
	}
	if h.writer == nil {
		return h.start(s, text)
	}
	var err error
	switch repeated := s.text != "" && string(h.shown) == s.text; {
	case repeated && text.Partial:
		err = h.commit(own, h.pending.take(h.shownFunctions))
	case repeated:
		err = h.commit(own, h.pending.takeAll())
	case text.Partial:
		err = h.showFunctions(s, text, own)
	default:
		err = h.showModule(s, text, own)
	}
	if err == nil && own == nil && s.kind == after {
		h.writer.Tally(r.pass, r.function, 1, 0)
	}
	return err
}

func (h *moduleHistory) read(s *section, text infer.Text) (*infer.Update, error) {
	if s.update != nil {
		s.update.Pass = text.Pass
		return s.update, nil
	}
	update, err := h.tracker.Read(text)
	if err == nil && s.last && looksCut(s, update.Parsed(), h.module) {
		err = errCut
	}
	if err != nil {
		return nil, textError{err}
	}
	return update, nil
}

// start makes the base. A whole module keeps its numbers and its use-list orders.
func (h *moduleHistory) start(s *section, text infer.Text) (err error) {
	if text.Partial {
		update, err := h.read(s, text)
		if err != nil {
			return err
		}
		if err := update.Apply(); err != nil {
			return err
		}
		h.Partial = true
	} else {
		base := ir.NewModule()
		if err := asm.Read(base, s.file, s.text, asm.Options{FirstLine: s.line}); err != nil {
			return textError{err}
		} else if s.last && looksCut(s, base, h.module) {
			return textError{errCut}
		}
		h.module, h.tracker, h.sawWhole = base, infer.New(base), true
	}
	h.pending.takeAll()
	if s.kind == after && !isReadOnly(s.pass) && !s.isFile {
		h.baseAfter = s.pass
	}
	h.writer, err = h.create(h)
	return err
}

// definedNames lists the functions that have a body in a parsed text, but for some.
func definedNames(parsed *ir.Module, except ...string) (names []string) {
	for function := range parsed.TopLevel(events.Function) {
		if function.First() != nil && function.Shape().Text() != "" && !slices.Contains(except, function.Name()) {
			names = append(names, function.Name())
		}
	}
	return names
}

func (h *moduleHistory) showFunctions(s *section, text infer.Text, own *run) error {
	update, err := h.read(s, text)
	if err != nil {
		return err
	}
	if !h.Partial {
		h.Partial = true
		if err := h.writer.UpdateInfo(func(info *store.Info) { info.Partial = true }); err != nil {
			return err
		}
	}
	names := definedNames(update.Parsed())
	isNew := !h.sawWhole && slices.ContainsFunc(names, func(name string) bool { return name != "" && !h.isDefined(name) })
	if err := update.Apply(); err != nil {
		return err
	}
	h.shown, h.shownFunctions = append(h.shown[:0], s.text...), names
	hidden := h.pending.take(names)
	if isNew && !s.isFile {
		return h.commitFirstDump(s)
	}
	return h.commit(own, hidden)
}

func (h *moduleHistory) showModule(s *section, text infer.Text, own *run) error {
	update, err := h.read(s, text)
	if err != nil {
		return err
	}
	h.shown = h.shown[:0]
	if reread, err := h.commitEarlier(s, text, update.Parsed(), own); err != nil {
		return err
	} else if reread {
		update, err = h.tracker.Read(text)
		if err != nil {
			return err
		}
	}
	if err := update.Apply(); errors.As(err, new(*asm.SyntaxError)) {
		return textError{err}
	} else if err != nil {
		return err
	}
	h.shown, h.sawWhole = append(h.shown[:0], s.text...), true
	return h.commit(own, h.pending.takeAll())
}

func (h *moduleHistory) commitFirstDump(s *section) error {
	step := store.Step{Pass: FirstDump, Reason: "the dump shows this for the first time; it may be older"}
	if s.kind == after {
		step.Notes = []store.Note{{Key: history.MixedNote, Value: s.pass}}
	}
	return h.write(step, s.content == wholeModule)
}

func (h *moduleHistory) commit(own *run, hidden []run) error {
	if len(h.module.Logged()) == 0 {
		for _, r := range hidden {
			if own == nil || r.pass != own.pass {
				h.writer.Tally(r.pass, r.function, 1, 0)
			}
		}
		if own != nil {
			h.writer.Tally(own.pass, own.function, 1, 0)
		}
		return nil
	}
	step := attribute(own, hidden)
	if (own == nil || !own.wide) && !passes.Lookup(step.Pass).Has(passes.Inlines) && h.onlyErasesFunctions() && !slices.ContainsFunc(hidden, run.isOnModule) {
		if own != nil {
			h.writer.Tally(own.pass, own.function, 1, 0)
		}
		return h.write(store.Step{Pass: Unreported, Reason: "LLVM erases dead functions between passes"}, true)
	}
	if len(step.Notes) > 0 {
		h.mixedSteps++
	}
	wide := own != nil && own.wide || own == nil && len(hidden) > 0 && hidden[0].wide && hidden[0].pass == step.Pass
	return h.write(step, wide)
}

// write commits the logged edits. Unless the pass is wide, it ran on one function, named or not.
func (h *moduleHistory) write(step store.Step, wide bool) error {
	if len(h.module.Logged()) == 0 {
		return nil
	}
	function := h.module.Global(step.Function)
	if function == nil && !wide {
		function = h.onlyChangedFunction()
		if function != nil {
			step.Function = function.Name()
		}
	}
	step.Func = function.ID()
	_, err := h.writer.Commit(step)
	h.Steps++
	return err
}

func (h *moduleHistory) onlyErasesFunctions() bool {
	return !slices.ContainsFunc(h.module.Logged(), func(e events.Event) bool { return e.Kind != events.Erase || e.Class != events.Function })
}

// onlyChangedFunction returns the function whose body the logged edits are in, if there is just one.
func (h *moduleHistory) onlyChangedFunction() *ir.Node {
	var only events.ID
	for _, e := range h.module.Logged() {
		if e.Func == 0 || e.Class == events.Function {
			continue
		} else if only != 0 && e.Func != only {
			return nil
		}
		only = e.Func
	}
	return h.module.Lookup(only)
}
