package repro

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/sbstore/sbstore/internal/base/lazy"
	"github.com/sbstore/sbstore/internal/base/proc"
	"github.com/sbstore/sbstore/internal/history"
	"github.com/sbstore/sbstore/internal/llvm/options"
	"github.com/sbstore/sbstore/store"
)

// A store has machine functions as LLVM dumps them, which llc cannot read back. So llc
// makes the .mir files from stored IR, and its dumps on the way are held against the store's.

var (
	shortName = lazy.Regexp(`^[a-z][a-z0-9-]*$`)
	// selects matches the printed names of the passes that make a machine function.
	selects = lazy.Regexp(`Instruction Selection|^IRTranslator$`)
	picFlag = lazy.Regexp(`!"PIC Level", i32 [12]`)
)

// machineRun is a run of instruction selection or of a machine pass.
type machineRun struct {
	*reproducer
	// before and after are the function's dumps, or empty where there is none.
	before, after string
	// llc is the program with its options, and instance counts the pass's earlier runs in the pipeline.
	llc      []string
	instance int
}

// asMachineRun returns nil if the run is of a pass on IR.
func (r *reproducer) asMachineRun(states []history.Point) (*machineRun, error) {
	run := r.report.Run
	if run.Stage != store.Codegen {
		return nil, nil
	}
	var dumps [2]strings.Builder
	selected := selects().MatchString(run.Pass)
	for i, point := range states {
		state, err := r.history.At(point)
		if err != nil {
			return nil, err
		}
		for function := range state.Module.MachineFunctions() {
			selected = selected || run.Function == "" || function.Name() == run.Function
			if function.Name() == run.Function {
				err = state.WriteFunction(&dumps[i], function)
			}
		}
		if err != nil {
			return nil, err
		}
	}
	if !selected {
		return nil, nil
	}
	return &machineRun{reproducer: r, before: normalized(dumps[0].String()), after: normalized(dumps[1].String())}, nil
}

// write writes the inputs, and finds the command.
func (m *machineRun) write(ctx context.Context, before history.Point) error {
	report := &m.report
	report.Outcome, report.Machine = NotRun, true
	lines, err := m.compilations(before)
	if err != nil {
		return err
	}
	if err := m.create(Before, 0o666, writerOf(lines[0].module)); err != nil {
		return err
	}
	m.llc, report.Command = lines[0].llc, lines[0].llc
	switch _, missing := exec.LookPath(m.llc[0]); {
	case missing != nil:
		report.Why = m.llc[0] + " cannot be found; install it, or name another with --opt"
		return nil
	case report.Run.Function == "" || !m.selects() && !shortName().MatchString(report.Run.Pipeline):
		report.Why = "llc cannot be told to run this pass on one function, so " + Script + " runs all of code generation"
		return nil
	}
	reached, err := m.reach(ctx, lines)
	if err != nil {
		return err
	} else if m.Died != nil {
		return m.isolateDeath(ctx, reached)
	}
	if err := m.isolate(ctx); err != nil {
		return err
	}
	report.Outcome, report.Reproduced = Same, reached
	if !reached {
		report.Outcome, report.Differing = Different, []string{"@" + report.Run.Function}
		report.Why = "llc does not come to the recorded machine code from the stored IR, so the files only resemble it; " +
			"text does not keep the order of uses, and llc may lack an option of the compiler's"
	}
	return nil
}

func (m *machineRun) selects() bool {
	return m.before == "" || selects().MatchString(m.report.Run.Pass)
}

// compilation is a way to come to the run.
type compilation struct {
	module []byte
	llc    []string
}

// compilations returns the ways to try, the likeliest first.
func (m *machineRun) compilations(before history.Point) (all []compilation, err error) {
	start := before
	for start.Step > 0 {
		step, err := m.history.Step(start.Step)
		if err != nil {
			return nil, err
		} else if step.Stage != store.Codegen {
			break
		}
		start = history.Point{Step: step.Parent}
	}
	var modules [2]bytes.Buffer
	for i, point := range [...]history.Point{start, before} {
		state, err := m.history.At(point)
		if err == nil {
			err = state.WriteModule(&modules[i])
		}
		if err != nil {
			return nil, err
		}
	}
	s := m.settings()
	m.report.Dropped = s.dropped
	llc := []string{m.tools("llc", nil)[0], "-O" + strconv.Itoa(options.CodegenLevel(s.line))}
	if picFlag().Match(modules[0].Bytes()) && !slices.ContainsFunc(s.kept, func(o string) bool { return strings.Contains(o, "relocation-model") }) {
		llc = append(llc, "-relocation-model=pic")
	}
	for _, hidden := range [...][]string{nil, {"-trap-unreachable"}, {"-fp-contract=fast"}} { // which a front end may set
		line := slices.Concat(llc, s.kept, hidden)
		// The second way leaves out the back end's IR passes, whose results the store has.
		all = append(all, compilation{modules[0].Bytes(), line},
			compilation{modules[1].Bytes(), append(slices.Clip(line), "-start-after=stack-protector")})
	}
	return all, nil
}

// reach looks for a compilation that comes to the recorded states. It leaves that one in place, or else the first.
func (m *machineRun) reach(ctx context.Context, lines []compilation) (bool, error) {
	for _, line := range lines {
		if err := os.WriteFile(m.path(Before), line.module, 0o666); err != nil {
			return false, err
		}
		m.llc = line.llc
		reached, err := m.trace(ctx)
		if reached || err != nil {
			return reached, err
		} else if m.report.Ending.TimedOut > 0 {
			break
		}
	}
	m.llc, m.instance, m.report.Ending = lines[0].llc, 0, proc.Ending{}
	return false, os.WriteFile(m.path(Before), lines[0].module, 0o666)
}

// trace runs llc with dumps around each pass, since an analysis has none of its own, and reports whether it comes to the recorded run.
func (m *machineRun) trace(ctx context.Context) (_ bool, err error) {
	run := m.report.Run
	log := &dumpLog{pass: run.Pass, after: m.after, found: -1}
	args := slices.Concat(m.llc, []string{"-print-before-all", "-print-after-all", "-filter-print-funcs=" + run.Function, "-print-slotindexes=false", "-o", os.DevNull, "--", m.path(Before)})
	m.announce(m.llc)
	if m.report.Ending, err = (proc.Command{Args: args, Timeout: m.patience(), Stderr: log}).Run(ctx); err != nil {
		return false, err
	}
	m.report.Ending.Stderr = ""
	if m.Died != nil {
		m.instance = log.runs
		return m.report.Ending.Status != 0 && log.last == m.before, nil
	}
	m.instance = log.found
	return log.found >= 0, nil
}

// dumpLog reads llc's dumps of one function as they come, and looks for the run of a pass that leaves a state.
type dumpLog struct {
	pass, after string
	// runs counts those of the pass so far. found is how many came before the one that was sought, or -1.
	runs, found int
	last        string
	pending     []byte
}

func (l *dumpLog) Write(text []byte) (int, error) {
	const end = "\n# End machine code for function "
	searched := max(len(l.pending)-len(end), 0)
	l.pending = append(l.pending, text...)
	for {
		at := bytes.Index(l.pending[searched:], []byte(end))
		if at < 0 {
			return len(text), nil
		}
		chunk := string(l.pending[:searched+at+1])
		l.pending, searched = l.pending[searched+at+len(end):], 0
		banner, dump, _ := strings.Cut(chunk[max(strings.LastIndex(chunk, "*** IR Dump "), 0):], "\n")
		dump = normalized(dump)
		if l.found < 0 && dump == l.after {
			l.found = l.runs
		}
		if name := strings.TrimPrefix(banner, "*** IR Dump After "+l.pass); strings.HasPrefix(name, " (") || strings.HasPrefix(name, " ***") {
			l.runs++
		}
		l.last = dump
	}
}

// stopping returns the line that stops "before" or "after" the pass.
func (m *machineRun) stopping(side string) []string {
	pass := m.report.Run.Pipeline
	if m.selects() && (!shortName().MatchString(pass) || pass == "amdgpu-isel") { // LLVM 14 has no name for it, or that of another target
		side, pass = "before", "finalize-isel"
	} else if m.instance > 0 {
		pass += "," + strconv.Itoa(m.instance)
	}
	return append(slices.Clip(m.llc), "-stop-"+side+"="+pass)
}

// running returns the line that runs a pass on a .mir file.
func (m *machineRun) running(pass string) []string {
	return append(slices.DeleteFunc(slices.Clone(m.llc), func(word string) bool { return strings.HasPrefix(word, "-start-") }), "-run-pass="+pass)
}

// output returns what a line makes of a file, or nothing if it fails.
func (m *machineRun) output(ctx context.Context, line []string, path string) ([]byte, proc.Ending, error) {
	var output bytes.Buffer
	ending, err := proc.Run(ctx, slices.Concat(line, []string{"-o", "-", "--", path}), m.patience(), &output)
	if ending.Status != 0 {
		return nil, ending, err
	}
	return output.Bytes(), ending, err
}

// writeMIR has llc write the machine code on one side of the pass, if it can stop there.
func (m *machineRun) writeMIR(ctx context.Context, name, side string) ([]byte, error) {
	text, _, err := m.output(ctx, m.stopping(side), m.path(Before))
	if err != nil || text == nil {
		return nil, err
	}
	return text, m.create(name, 0o666, writerOf(text))
}

// isolate chooses the line that does least: the pass alone, or else all that leads up to it.
func (m *machineRun) isolate(ctx context.Context) error {
	report := &m.report
	var before []byte
	var err error
	if !m.selects() {
		if before, err = m.writeMIR(ctx, BeforeMIR, "before"); err != nil {
			return err
		}
	}
	after, err := m.writeMIR(ctx, AfterMIR, "after")
	if err != nil || after == nil {
		report.Command = m.llc
		return err
	}
	if report.Command = m.stopping("after"); before == nil || m.body(before) == m.body(after) {
		return nil
	}
	// A pass may use an analysis only if it is there.
	for _, analyses := range [...]string{"", "livevars,", "machine-loops,livevars,", "liveintervals,"} {
		alone := m.running(analyses + report.Run.Pipeline)
		got, _, err := m.output(ctx, alone, m.path(BeforeMIR))
		if err != nil {
			return err
		} else if got != nil && m.body(got) == m.body(after) {
			report.Command, report.InputFile = alone, BeforeMIR
			return nil
		}
	}
	m.alternative = append(m.running(report.Run.Pipeline), "-o", "-", BeforeMIR)
	return nil
}

// isolateDeath finds the shortest line that dies or hangs too.
func (m *machineRun) isolateDeath(ctx context.Context, reached bool) (err error) {
	report := &m.report
	report.Command = m.llc
	attempts := [][]string{m.llc}
	if !m.selects() && reached {
		before, err := m.writeMIR(ctx, BeforeMIR, "before")
		if err != nil {
			return err
		} else if before != nil {
			attempts = [][]string{m.running(report.Run.Pipeline), m.llc}
		}
	}
	for i, line := range attempts {
		input := Before
		if i < len(attempts)-1 {
			input = BeforeMIR
		}
		if _, report.Ending, err = m.output(ctx, line, m.path(input)); err != nil {
			return err
		}
		if report.Ending.Status != 0 && m.endsAlike(report.Ending, m.llc[0]) {
			report.Command, report.InputFile, report.Outcome, report.Reproduced = line, input, Failed, true
			return nil
		}
	}
	report.Outcome = Different
	if report.Ending.Status != 0 {
		report.Outcome = Failed
	}
	report.Why = "llc may lack an option of the compiler's, and text does not keep the order of uses"
	return nil
}

var (
	// numbered matches what is numbered differently from run to run: metadata.
	numbered = lazy.Regexp(`(?:distinct )?!DILocation\([^()]*(?:\([^()]*\))?[^()]*\)|![0-9]+|<0x[0-9a-f]+>`)
	// renumbered matches what llc may number anew after reading a .mir file: blocks and registers.
	renumbered = lazy.Regexp(`\bbb\.[0-9]+|%[0-9]+`)
	// incidental matches the column of slot indexes, and labels, which have names only on the way to assembly text.
	incidental = lazy.Regexp(`(?m)^\t|<mcsymbol [^<>]*>`)
)

// normalized returns a dump as it reads in any run.
func normalized(dump string) string {
	dump, _, _ = strings.Cut(dump, "# End machine code for function ")
	return byFirstUse(incidental().ReplaceAllString(dump, ""), numbered())
}

// byFirstUse numbers the matches of a pattern in the order of their first use.
func byFirstUse(text string, pattern *regexp.Regexp) string {
	numbers := map[string]string{}
	return pattern.ReplaceAllStringFunc(text, func(match string) string {
		numbers[match] = cmp.Or(numbers[match], fmt.Sprint("#", len(numbers)))
		return numbers[match]
	})
}

// body returns the function's instructions in a .mir file.
func (m *machineRun) body(mir []byte) string {
	for document := range strings.SplitSeq(string(mir), "\n---\n") {
		head, _, _ := strings.Cut(document, "\n")
		if name, ok := strings.CutPrefix(head, "name:"); ok && strings.Trim(name, ` '"`) == m.report.Run.Function {
			_, body, _ := strings.Cut(document, "\nbody:")
			return byFirstUse(normalized(body), renumbered())
		}
	}
	return ""
}
