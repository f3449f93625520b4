package record

import (
	"bytes"
	"cmp"
	"strings"

	"github.com/sbstore/sbstore/events"
	"github.com/sbstore/sbstore/internal/ir"
	"github.com/sbstore/sbstore/internal/record/machine"
	"github.com/sbstore/sbstore/store"
)

// The messages of code generation, which goes on in the stream of the optimizer. See plugin/codegen.
const (
	msgCodegen     = 64 + iota // how many of the passes just announced are the back end's pipeline
	msgMachineNode             // value, class, IR value, bundle bits, name, text, the references' spellings in lines, their refs
)

// startCodegen makes all steps from here on steps of the back end.
func (r *recording) startCodegen() error {
	count := r.in.number()
	if !r.based || count >= uint64(len(r.passes)) {
		return errMalformed
	}
	pipeline := r.passes[len(r.passes)-int(count):]
	names := make([]string, len(pipeline))
	for i := range pipeline {
		pipeline[i].backEndPlace = i + 1
		names[i] = cmp.Or(pipeline[i].name, strings.ReplaceAll(pipeline[i].class, " ", "-"))
	}
	r.mirror.shelf.close() // machine code refers to the IR throughout
	r.stepStage, r.pipeline, r.pipelineText = store.Codegen, nil, strings.Join(names, ",")
	return r.writer.UpdateInfo(r.noteStage)
}

// placeInBackEnd fills in what differs in a step of the back end.
func (r *recording) placeInBackEnd(step *store.Step, run passRun) {
	step.Place = run.backEndPlace
	if run.function == nil {
		return
	}
	if selected := r.mirror.machine.functions[run.function]; selected != nil {
		step.Func = selected.ID()
	}
}

// machineMirror is the part of a [mirror] that reads machine code.
type machineMirror struct {
	reader  machine.Reader
	printed machine.Printed
	// functions has the machine function of each IR function that was selected.
	functions map[*ir.Node]*ir.Node
}

func (r *mirror) wantMachineNode() {
	in, m, p := r.in, &r.machine, &r.machine.printed
	n := r.needed(r.value())
	p.Class, p.Origin = events.Class(in.number()), r.value()
	bundle := in.number()
	p.BundledBefore, p.BundledAfter = bundle&1 != 0, bundle&2 != 0
	p.Name, p.Text, p.References = in.bytes(), in.bytes(), p.References[:0]
	spellings := in.bytes()
	for _, target := range r.list((*mirror).ref) {
		var spelling []byte
		spelling, spellings, _ = bytes.Cut(spellings, []byte("\n"))
		p.References = append(p.References, machine.Reference{Spelling: spelling, Node: target})
	}
	if in.bad {
		return
	}
	if p.Class == events.Function {
		if m.functions == nil {
			m.functions = map[*ir.Node]*ir.Node{}
		}
		m.functions[p.Origin] = n
	}
	m.reader.Module = r.module
	m.reader.Want(r.plan, n, p)
}
