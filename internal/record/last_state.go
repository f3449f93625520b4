package record

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/klauspost/compress/s2"

	"github.com/sbstore/sbstore/events"
	"github.com/sbstore/sbstore/internal/ir"
	"github.com/sbstore/sbstore/internal/ir/asm"
	"github.com/sbstore/sbstore/internal/ir/match"
)

// lastPrint is LLVM's own print of the last state, kept compressed.
type lastPrint struct {
	packed bytes.Buffer
	writer *s2.Writer
	length int
	// leftOut are the positions of the variables that it shows without their large initializers.
	leftOut []uint64
}

func (p *lastPrint) add(piece []byte) error {
	if p.length += len(piece); p.length > asm.MaxSize {
		return errTooLarge
	} else if p.writer == nil {
		p.writer = s2.NewWriter(&p.packed, s2.WriterConcurrency(1), s2.WriterBlockSize(64<<10))
	}
	_, err := p.writer.Write(piece)
	return err
}

func (p *lastPrint) open() io.Reader { return s2.NewReader(bytes.NewReader(p.packed.Bytes())) }

// pieces yields the text, cut after functions and between metadata nodes.
func (p *lastPrint) pieces(yield func(string) bool) {
	text := bufio.NewScanner(p.open())
	text.Buffer(make([]byte, 256<<10), asm.MaxSize+1)
	text.Split(splitPrint())
	for text.Scan() && yield(text.Text()) {
	}
}

// splitPrint searches each byte about once, though a scanner offers a long piece again after every read.
func splitPrint() bufio.SplitFunc {
	const functionEnd = "\n}\n"
	from := 0
	return func(data []byte, atEOF bool) (int, []byte, error) {
		cut := 0
		if at := bytes.LastIndex(data[from:], []byte(functionEnd)); at >= 0 {
			cut = from + at + len(functionEnd)
		} else if at = bytes.LastIndex(data[from:], []byte("\n!")); at >= 0 {
			cut = from + at + 1
		} else if atEOF {
			cut = len(data)
		}
		if cut == 0 {
			from = max(len(data)-len(functionEnd), 0)
			return 0, nil, nil
		}
		from = 0
		return cut, data[:cut], nil
	}
}

// finish holds the last state against LLVM's own print of it.
func (r *recording) finish() error {
	if r.print.writer == nil {
		return nil
	} else if err := r.print.writer.Close(); err != nil {
		return err
	}
	for range r.in.count() {
		r.print.leftOut = append(r.print.leftOut, r.in.number())
	}
	if r.agreesWithPrint() {
		return nil
	}
	r.mirror.shelf.close()
	var text strings.Builder
	printed := r.writer.Module.Scratch()
	_, err := io.Copy(&text, r.print.open())
	if err == nil {
		err = asm.Read(printed, r.name, text.String(), asm.Options{})
	}
	if err != nil {
		return r.warn(fmt.Errorf("the last state could not be checked against LLVM's: %w", err))
	}
	r.restoreTables(printed)
	if _, err := match.Identical(printed, r.writer.Module, true); err != nil {
		if r.mirror.machine.functions != nil { // a correction would erase the machine code
			return r.warn(fmt.Errorf("the plugin missed a change to the IR, so states may lack it; %w", err))
		}
		missed := fmt.Errorf("the plugin missed a change, so the last step makes up for it and earlier states may lack it; %w", err)
		return errors.Join(r.warn(missed), r.correct(asm.Sprint(printed), passUnknown, missed.Error()))
	}
	return nil
}

// agreesWithPrint compares a function at a time, so that neither module is ever whole. It can't tell what differs.
func (r *recording) agreesWithPrint() bool {
	m, shelf := r.writer.Module, r.mirror.shelf
	definitions := slices.DeleteFunc(slices.Collect(m.TopLevel(events.Function)), func(f *ir.Node) bool {
		return f.IsMachine() || f.Shape().Opcode() != "define"
	})
	printed, walk, agree := m.Scratch(), match.NewWalk(true), true
	err := asm.ReadPieces(printed, r.name, r.print.pieces, asm.Options{BodyRead: func(function *ir.Node, _ string) {
		if agree = agree && len(definitions) > 0; agree {
			shelf.take(definitions[0])
			agree, definitions = walk.Bodies(function, definitions[0]), definitions[1:]
			shelf.tidy(nil)
		}
		if function.SelfContained() {
			eraseBody(function)
		}
	}})
	if err != nil || !agree || len(definitions) > 0 {
		return false
	}
	r.restoreTables(printed)
	return walk.Modules(printed, m) == nil
}

// restoreTables gives the variables that were printed without their large initializers the recorded ones.
func (r *recording) restoreTables(printed *ir.Module) {
	ours, theirs := slices.Collect(r.writer.Module.TopLevel(events.Variable)), slices.Collect(printed.TopLevel(events.Variable))
	for _, at := range r.print.leftOut {
		if at < uint64(min(len(ours), len(theirs))) && ours[at].NumOperands() > 0 && theirs[at].NumOperands() > 0 {
			if table := ours[at].Operand(0); table.Class() == events.Constant && table.NumOperands() == 0 {
				printed.SetOperand(theirs[at], 0, table)
			}
		}
	}
}
