package dump_test

import (
	"cmp"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/sbstore/sbstore/events"
	"github.com/sbstore/sbstore/internal/analysis/audit"
	"github.com/sbstore/sbstore/internal/record"
	"github.com/sbstore/sbstore/internal/testutil/testenv"
)

// creators returns the pass that made each instruction at the head, by function.
func (h *imported) creators() map[string][]string {
	state, err := h.At(h.Head())
	check(h.tb, err)
	passes := map[string][]string{}
	for n := range state.Module.TopLevel(events.Function) {
		if n.Shape().Opcode() != "define" {
			continue
		}
		function, err := h.FindFunction(n.Name())
		check(h.tb, err)
		blamed, err := audit.Blame(h.History, function, h.Head())
		check(h.tb, err)
		for _, line := range blamed.Lines {
			if line.Class == events.Instruction {
				passes[n.Name()] = append(passes[n.Name()], line.Created.Pass)
			}
		}
	}
	return passes
}

// agreement returns the share of instructions that two histories blame on the same pass, and logs the worst confusions.
func agreement(t *testing.T, exact, inferred *imported) float64 {
	t.Helper()
	same, total, confusions, guessed := 0, 0, map[string]int{}, inferred.creators()
	for function, passes := range exact.creators() {
		if len(guessed[function]) != len(passes) {
			t.Fatalf("%s has %d instructions, want %d", function, len(guessed[function]), len(passes))
		}
		for i, pass := range passes {
			total++
			if guessed[function][i] == pass {
				same++
			} else {
				confusions[pass+" taken for "+guessed[function][i]]++
			}
		}
	}
	worst := slices.SortedFunc(maps.Keys(confusions), func(a, b string) int { return cmp.Compare(confusions[b], confusions[a]) })
	t.Logf("%d of %d agree: %.1f%%", same, total, 100*float64(same)/float64(total))
	for _, confusion := range worst[:min(len(worst), 12)] {
		t.Logf("%6d %s", confusions[confusion], confusion)
	}
	return float64(same) / float64(total)
}

func TestInferredIdentitiesAgreeWithLLVMs(t *testing.T) {
	for _, name := range []string{"stb_sprintf", "stb_image"}[:testenv.Share(1, 2)] {
		t.Run(name, func(t *testing.T) {
			if _, err := os.Stat("/usr/include/stb/" + name + ".h"); err != nil {
				testenv.Missing(t, "libstb-dev")
			}
			source := "#define " + strings.ToUpper(name) + "_IMPLEMENTATION\n#include <stb/" + name + ".h>\n"
			input := writeFile(t, name+".ll", testenv.Run(t, source, "clang-22", "-xc", "-O2", "-Xclang", "-disable-llvm-passes", "-S", "-emit-llvm", "-", "-o", "-"))
			command := []string{"opt-22", "-O2", "-disable-output", input}
			path, note := filepath.Join(t.TempDir(), "exact.db"), func(message string) { t.Log(message) }
			_, err := record.Record(t.Context(), record.Options{Command: command, Store: path, Via: record.Plugin, Warn: note, Progress: note})
			check(t, err)
			exact := open(t, path)
			forms := []string{"-print-changed -print-loop-func-scope"}
			if testenv.Thorough() && name == "stb_sprintf" { // a module for each of stb_image's changes is too much text
				forms = append(forms, "-print-changed -print-module-scope", "-print-changed=quiet -print-module-scope")
			}
			for _, form := range forms {
				t.Log(form)
				inferred := importLog(t, logOf(t, command[0], append(command[1:], strings.Fields(form)...)...))
				if share := agreement(t, exact, inferred); share < 0.95 {
					t.Errorf("with %s, only %.1f%% agree", form, 100*share)
				}
			}
		})
	}
}
