// Package dump makes a history out of text: files of IR, and the logs that LLVM
// writes under -print-changed, -print-after-all and their kin. It streams, and
// holds little more than one state of each module.
package dump

import (
	"bufio"
	"cmp"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/sbstore/sbstore/internal/history"
	"github.com/sbstore/sbstore/internal/ir"
	"github.com/sbstore/sbstore/internal/ir/asm"
	"github.com/sbstore/sbstore/internal/record/infer"
	"github.com/sbstore/sbstore/store"
)

// Options say where the histories go.
type Options struct {
	// StoreFor is asked once for each module, by its ID, for the path of its
	// store. An empty path skips the module. See [OneStore].
	StoreFor func(module string) string
	// Force replaces a store that is there, once the new one is whole.
	Force bool
	// Resume, if set, takes the first module's steps instead of a new store.
	Resume *history.Writer
	// Info starts that of each store. Identity, Partial and more Notes are filled in, and Module if it is empty.
	Info store.Info
	// Other, if set, gets all text that is no part of a dump, such as warnings.
	Other io.Writer
	// SkipDamaged counts and skips a dump that cannot be read. Otherwise only the last may be so.
	SkipDamaged bool
	// Blocks chooses, from 1, among the code blocks of a Markdown file that hold IR. It is needed if there are several.
	Blocks []int
	// Progress, if set, gets a copy of the bytes that [Importer.ReadFiles] reads.
	Progress io.Writer
}

// OneStore is a StoreFor that gives path to the first module whose ID holds part.
func OneStore(path, part string) func(string) string {
	return func(module string) (chosen string) {
		if strings.Contains(module, part) {
			chosen, path = path, ""
		}
		return chosen
	}
}

// Result describes one finished store.
type Result struct {
	Path, Module string
	Steps        int
	Partial      bool
	// Notes are those that were added to the store's own: what was skipped, and why.
	Notes []store.Note
}

// Importer reads inputs in order, and is then closed or abandoned.
type Importer struct {
	options   Options
	histories []*moduleHistory
	// current takes the sections that do not name their module. It is nil within a skipped module.
	current        *moduleHistory
	started        bool
	skippedModules map[string]bool
	firstSkipped   string
	outputs        outputs

	firstFile  string
	emptyFile  string
	otherLines int
	crash      crashReport
	inFlight   store.PassRun

	// unreadable is the error in the latest section. If no other follows, the dump was cut.
	unreadable      error
	unreadableAt    string
	damagedSections int
	firstDamaged    string
}

// textError is a fault of the input, after which a history can carry on.
type textError struct{ error }

func (e textError) Unwrap() error { return e.error }

// ErrNoIR is wrapped by the error of [Importer.Close] when the input held no state to make a store of.
var ErrNoIR = errors.New("no IR to import")

// New returns an importer that has read nothing.
func New(options Options) *Importer {
	return &Importer{options: options, skippedModules: map[string]bool{}}
}

const lineBuffer = 256 << 10

// ReadDump reads a log to its end. Errors call it name.
func (im *Importer) ReadDump(name string, r io.Reader) error {
	return im.readDump(name, bufio.NewReaderSize(r, lineBuffer), true)
}

// readDump reads one log. Only the final input may be cut short.
func (im *Importer) readDump(name string, r *bufio.Reader, final bool) error {
	im.firstFile = cmp.Or(im.firstFile, name)
	s := scanner{input: r, file: name, other: im.other}
	p := newPipeline(im)
	err := s.scan(func(s *section) error {
		s.last = s.last && final
		return p.add(s)
	})
	return cmp.Or(p.close(), err)
}

func (im *Importer) other(line []byte) {
	if im.options.Other != nil {
		_, _ = im.options.Other.Write(line) // a closed terminal must not end a recording
	}
	if !isBlank(line) {
		im.otherLines++
		im.crash.read(line)
	}
}

func (im *Importer) section(s *section) error {
	if err := im.reportUnreadable(); err != nil {
		return err
	}
	im.inFlight = (store.PassRun{})
	if s.kind == before {
		im.inFlight.Pass = s.pass
		if len(s.functions) == 1 {
			im.inFlight.Function = s.functions[0]
		}
	}
	place := func() string { return fmt.Sprintf("%s:%d", s.file, s.line) }
	if s.last && s.content == nothing && s.kind <= after || s.last && s.content == wholeModule && !strings.Contains(s.text, "\n") {
		im.unreadable, im.unreadableAt = errCut, place()
		return nil
	}
	if s.content == diffOnly {
		return fmt.Errorf("%s: a dump from -print-changed=diff lacks too much to rebuild IR from; use plain -print-changed", place())
	}
	h := im.route(s)
	if h == nil {
		return nil
	}
	err := h.add(s)
	if errors.As(err, new(textError)) {
		im.unreadable, im.unreadableAt = err, place()
		return nil
	}
	return err
}

// reportUnreadable fails on, or counts, an unreadable section once more input shows that it was not just cut short.
func (im *Importer) reportUnreadable() error {
	err := im.unreadable
	im.unreadable = nil
	if err == nil {
		return nil
	}
	if !im.options.SkipDamaged {
		return fmt.Errorf("%w\nIf compilers or threads shared this log, run one at a time (for rustc, -Ccodegen-units=1); --skip-damaged reads the rest", err)
	}
	im.damagedSections++
	im.firstDamaged = cmp.Or(im.firstDamaged, im.unreadableAt)
	return nil
}

func moduleID(text string) (id string, ok bool) {
	line, _, _ := strings.Cut(strings.TrimLeft(text, "\r\n"), "\n")
	id, ok = strings.CutPrefix(strings.TrimSpace(line), moduleComment)
	return strings.Clone(strings.Trim(id, "'")), ok
}

// route returns the history that a section belongs to, or nil if its module is skipped.
func (im *Importer) route(s *section) *moduleHistory {
	id, named := "", false
	if s.content == wholeModule && !s.isFile {
		id, named = moduleID(s.text)
	}
	switch {
	case !named && im.started:
	case named && im.current != nil && im.current.Module == "":
		im.current.Module = id
	case im.skippedModules[id]:
		im.current = nil
	default:
		at := slices.IndexFunc(im.histories, func(h *moduleHistory) bool { return h.Module == id })
		im.started = true
		if at >= 0 {
			im.current = im.histories[at]
		} else {
			im.current = im.newHistory(id)
		}
	}
	return im.current
}

func (im *Importer) newHistory(module string) *moduleHistory {
	h := &moduleHistory{Result: Result{Module: module}, module: ir.NewModule(), create: im.create}
	if w := im.options.Resume; w != nil && len(im.histories) == 0 {
		h.writer, h.module, h.sawWhole = w, w.Module, true
	} else if im.options.StoreFor != nil {
		h.Path = im.options.StoreFor(module)
	}
	if h.Path == "" && h.writer == nil {
		if module != "" {
			im.skippedModules[module], im.firstSkipped = true, cmp.Or(im.firstSkipped, module)
		}
		return nil
	}
	h.tracker = infer.New(h.module)
	im.histories = append(im.histories, h)
	return h
}

func (im *Importer) create(h *moduleHistory) (*history.Writer, error) {
	info := im.options.Info
	info.Identity, info.Partial, info.Module = store.Inferred, h.Partial, cmp.Or(info.Module, h.Module, sourceFile(h.module))
	return im.outputs.create(h.Path, h.module, info, im.options.Force)
}

func sourceFile(m *ir.Module) string {
	for n := range m.Root().Children() {
		if quoted, ok := strings.CutPrefix(n.Shape().Text(), "source_filename = "); ok {
			return asm.Unquote(quoted)
		}
	}
	return ""
}

// InFlight returns the pass that had started and not ended where the input
// stops, going by a last "Before" dump or by LLVM's stack dump. It may be zero.
func (im *Importer) InFlight() store.PassRun {
	if im.inFlight.Pass == "" {
		return im.crash.run
	}
	run := im.inFlight
	run.Pipeline, run.Function = im.crash.run.Pipeline, cmp.Or(run.Function, im.crash.run.Function)
	return run
}

// Outcome returns how the tool ended, as far as its log tells.
func (im *Importer) Outcome() store.Outcome {
	if !im.crash.seen {
		return store.Outcome{}
	}
	return store.Outcome{Signal: "crashed, as its log shows", FailedIn: im.InFlight()}
}

// Close finishes each store with an outcome. After an error it has abandoned them.
func (im *Importer) Close(outcome store.Outcome) (results []Result, err error) {
	defer im.Abandon()
	for _, h := range im.histories {
		if h.writer == nil {
			continue
		}
		h.Notes = im.notes(h)
		err := h.writer.UpdateInfo(func(info *store.Info) {
			info.Identity, info.Module = store.Inferred, cmp.Or(info.Module, h.Module)
			info.Notes = slices.Concat(info.Notes, h.Notes)
		})
		err = cmp.Or(err, h.writer.Close(outcome))
		if err != nil {
			return nil, err
		}
		results = append(results, h.Result)
	}
	if len(results) == 0 {
		return nil, im.whyEmpty()
	}
	return results, im.outputs.keep()
}

func (im *Importer) whyEmpty() error {
	why := "expected LLVM IR, or a log with lines such as \"*** IR Dump After\""
	switch {
	case errors.Is(im.unreadable, errCut):
		return fmt.Errorf("%s: %w: %w", im.unreadableAt, ErrNoIR, errCut)
	case im.unreadable != nil:
		return fmt.Errorf("%w: %w", ErrNoIR, im.unreadable)
	case len(im.skippedModules) > 0:
		why = "no module has the name asked for; the first is " + im.firstSkipped
	case len(im.histories) == 0:
	case im.histories[0].loopSections > 0:
		why = "the dump shows only loops; add -print-module-scope, or -print-loop-func-scope (LLVM 20 and later)"
	case im.histories[0].machineSections > 0:
		why = "the dump shows only machine IR"
	default:
		why = "no IR follows the dump's banners"
	}
	return fmt.Errorf("%s:1: %w: %s", im.firstFile, ErrNoIR, why)
}

// Abandon removes the stores that were begun. After Close it does nothing.
func (im *Importer) Abandon() { im.outputs.discard() }
