package main

import (
	"bytes"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/sbstore/sbstore/events"
	"github.com/sbstore/sbstore/internal/analysis/audit"
	"github.com/sbstore/sbstore/internal/history"
	"github.com/sbstore/sbstore/internal/testutil/testenv"
)

// TestDebugInfoAgreesWithTheText holds source and debug-loss against what regular expressions make of
// the printed states. It takes the program of a script, or stb_image if thorough.
func TestDebugInfoAgreesWithTheText(t *testing.T) {
	source := []string{"-xc++", "-"}
	program, err := os.ReadFile("testdata/script/audit_variables.txtar")
	failOn(t, err)
	_, text, _ := strings.Cut(string(program), "-- lost.c --\n")
	text = "#include <vector>\n#define _Bool bool\n" + text + "int sum(std::vector<int> &v) { int s = 0; for (int x : v) s += x; return s; }\n"
	if testenv.Thorough() {
		source = []string{"-DSTB_IMAGE_IMPLEMENTATION", "-xc", "/usr/include/stb/stb_image.h"}
	}
	module := testenv.Run(t, text, "clang-22", append([]string{"-O2", "-g", "-Xclang", "-disable-llvm-passes", "-S", "-emit-llvm", "-o-"}, source...)...)
	path := filepath.Join(t.TempDir(), "s.db")
	testenv.Run(t, module, "sbstore", "record", "-s", path, "--", "opt-22", "-O2", "-disable-output")
	h, err := history.Open(path)
	failOn(t, err)
	defer h.Close()
	printed := testenv.Run(t, module, "opt-22", "-O2", "-S")
	t.Run("source", func(t *testing.T) { checkSources(t, h, printed) })
	t.Run("debug-loss", func(t *testing.T) { checkDebugLoss(t, h) })
}

// TestMachineSourcesAgreeWithLLVM holds the source of each final machine instruction against the comment that LLVM prints for it.
func TestMachineSourcesAgreeWithLLVM(t *testing.T) {
	source := []string{testenv.Root(t, "internal", "record", "testdata", "machine.c")}
	if testenv.Thorough() {
		source = []string{"-DSTB_IMAGE_IMPLEMENTATION", "-xc", "/usr/include/stb/stb_image.h"}
	}
	testenv.Tool(t, "clang-22")
	path := filepath.Join(t.TempDir(), "s.db")
	testenv.Run(t, "", "sbstore", append([]string{"record", "-s", path, "--codegen", "--", "clang-22", "-O2", "-g", "-c", "-o", path + ".o"}, source...)...)
	h, err := history.Open(path)
	failOn(t, err)
	defer h.Close()
	head, err := h.At(h.Head())
	failOn(t, err)
	comment := regexp.MustCompile(`debug-location !\d+[^;]*; ([^ :]+:[1-9]\d*)`)
	located, selected := 0, 0
	for function := range head.Module.MachineFunctions() {
		f, err := h.FindFunction(function.Name())
		failOn(t, err)
		blamed, err := audit.Blame(h, f, h.Head())
		failOn(t, err)
		for _, line := range blamed.Lines {
			if want := comment.FindStringSubmatch(line.Text); want != nil {
				located++
				if !strings.HasPrefix(line.Source.String(), want[1]+":") {
					t.Errorf("%s is at %s", line.Text, line.Source)
				}
				if line.Machine.IR != nil {
					selected++
				}
			}
		}
	}
	t.Logf("%d have a line, and %d of those an IR instruction", located, selected)
	if selected*3 < located*2 || located == 0 {
		t.Error("too few have an IR instruction")
	}
}

var (
	metadataLine = regexp.MustCompile(`(?m)^(!\d+) = (.*)$`)
	definition   = regexp.MustCompile(`(?ms)^define [^@]*@([\w.]+)\(.*?^}`)
	instruction  = regexp.MustCompile(`(?m)^  [^ \]](?:.*\[\n(?:    .*\n)*  \])?.*(?:\n          .*)*`)
	debugRecord  = regexp.MustCompile(`#dbg_\w+\((.*), (!\d+), !DIExpression\([^)]*\)(?:, !\d+, (.*), !DIExpression\([^)]*\))?, (!\d+)\)`)
	killedValue  = regexp.MustCompile(`\b(poison|undef)\b|^!(\{\}|\d+)$`)
)

// printedMetadata holds the text of each numbered node.
type printedMetadata map[string]string

func metadataIn(text string) printedMetadata {
	nodes := printedMetadata{}
	for _, m := range metadataLine.FindAllStringSubmatch(text, -1) {
		nodes[m[1]] = m[2]
	}
	return nodes
}

func (p printedMetadata) field(node, name string) string {
	text := strings.Replace(p[node], "(", " ", 1)
	_, value, _ := strings.Cut(text, " "+name+": ")
	value, _, _ = strings.Cut(strings.TrimSuffix(value, ")"), ",")
	return strings.Trim(value, `"`)
}

// checkSources compares blame at the head with LLVM's own print of it.
func checkSources(t *testing.T, h *history.History, printed string) {
	nodes, checked := metadataIn(printed), 0
	for _, function := range definition.FindAllStringSubmatch(printed, -1) {
		var want, got []string
		for _, line := range instruction.FindAllString(function[0], -1) {
			_, node, _ := strings.Cut(line, "!dbg ")
			node, _, _ = strings.Cut(node, ",")
			var chain []string
			for ; node != ""; node = nodes.field(node, "inlinedAt") {
				column := nodes.field(node, "column")
				if column == "" {
					column = "0"
				}
				chain = append(chain, nodes.field(nodes.field(nodes.field(node, "scope"), "file"), "filename")+":"+nodes.field(node, "line")+":"+column)
			}
			want = append(want, strings.Join(chain, " inlined at "))
		}
		f, err := h.FindFunction(function[1])
		failOn(t, err)
		blamed, err := audit.Blame(h, f, h.Head())
		failOn(t, err)
		for _, line := range blamed.Lines {
			if line.Class == events.Instruction {
				got = append(got, line.Source.String())
			}
		}
		checked += len(want)
		if strings.Join(got, "\n") != strings.Join(want, "\n") {
			t.Errorf("%s: got\n%s\nwant\n%s", f.Name, strings.Join(got, "\n"), strings.Join(want, "\n"))
		}
	}
	t.Logf("%d instructions", checked)
	if checked == 0 {
		t.Error("no instruction was checked")
	}
}

// checkDebugLoss counts, for each pass, the variables that have a location in a function's text before a step and none after it.
func checkDebugLoss(t *testing.T, h *history.History) {
	state, err := h.At(history.Point{})
	failOn(t, err)
	failOn(t, state.LoadAll())
	inlinedAt := func(location string) string {
		id, _ := events.ParseID(location)
		return printedMetadata{location: state.Printer().Text(state.Module.Lookup(id))}.field(location, "inlinedAt")
	}
	// liveIn has an entry for each variable of the units' functions, by function; none for a function with no body.
	liveIn := func(units []events.Unit) map[string]map[string]bool {
		live := map[string]map[string]bool{}
		for _, unit := range units {
			var text bytes.Buffer
			if n := state.Module.Lookup(events.ID(unit)); n != nil && n.Class() == events.Function {
				failOn(t, state.WriteFunction(&text, n))
				if first := instruction.Find(text.Bytes()); first != nil && !bytes.HasPrefix(first, []byte("  unreachable")) {
					live[n.Name()] = map[string]bool{}
				}
				for _, r := range debugRecord.FindAllStringSubmatch(text.String(), -1) {
					if !killedValue.MatchString(r[1]) || r[3] != "" && !killedValue.MatchString(r[3]) {
						live[n.Name()][r[2]+inlinedAt(r[4])] = true
					}
				}
			}
		}
		return live
	}
	want, got := map[string]int{}, map[string]int{}
	for step, err := range h.Select(history.Span{To: h.Head()}, nil, "") {
		failOn(t, err)
		before := liveIn(step.Units)
		failOn(t, state.Seek(step.Number))
		for function, after := range liveIn(step.Units) {
			for variable := range before[function] {
				if !after[variable] {
					want[step.Pass]++
				}
			}
		}
	}
	losses, err := audit.CountDebugLoss(h, audit.Filter{Span: history.Span{To: h.Head()}})
	failOn(t, err)
	for _, loss := range losses {
		for _, v := range loss.Variables {
			if !v.InCopy {
				got[loss.Pass]++
			}
		}
	}
	t.Log(want)
	if len(want) == 0 || !maps.Equal(got, want) {
		t.Errorf("got %v", got)
	}
}
