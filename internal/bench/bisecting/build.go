package bisecting

import (
	_ "embed"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"sort"
	"strings"
	"time"

	"github.com/sbstore/sbstore/internal/history"
)

const (
	// files is how many the build has. The one numbered guiltyFile is miscompiled.
	files, guiltyFile = 40, 27
	line              = "make -s clean all"
)

// miscompiled is a program that InstCombine of LLVM 19 gets wrong, in the function magnitude.
//
//go:embed testdata/fabs-nan.ll
var miscompiled string

// makefile lets a script give each file its own flags, as FLAGS_m07.
const makefile = `all: prog
prog: $(patsubst %,%.o,$(basename $(sort $(wildcard m*.c m*.ll))))
	clang-19 $^ -o $@
%.o: %.c
	clang-19 -w -O2 $(FLAGS_$*) -c $< -o $@
%.o: %.ll
	clang-19 -w -O2 $(FLAGS_$*) -c $< -o $@
clean:
	rm -f *.o prog
`

// BuildCosts are CPU times, with those of all the processes that were started.
type BuildCosts struct {
	// Ours includes the recording. Script runs the same line for each probe. ByHand
	// is that script, but once it knows the file it compiles only that one.
	Ours, Script, ByHand time.Duration
}

// CompareBuild has bisect --build and the usual script find a miscompiled module among copies of
// stb_sprintf, in a new folder. It fails unless both find it, and ours within its promised number of tests.
func CompareBuild(sbstore, dir string) (costs BuildCosts, err error) {
	sources := map[string]string{"Makefile": makefile, fmt.Sprintf("m%02d.ll", guiltyFile): miscompiled}
	for i := range files {
		if i != guiltyFile {
			sources[fmt.Sprintf("m%02d.c", i)] = fmt.Sprintf(
				"#define STB_SPRINTF_IMPLEMENTATION\n#define STB_SPRINTF_DECORATE(name) m%d_##name\n#include <stb/stb_sprintf.h>\n", i)
		}
	}
	err = errors.Join(os.RemoveAll(dir), os.MkdirAll(dir, 0o755))
	for name, text := range sources {
		err = errors.Join(err, os.WriteFile(filepath.Join(dir, name), []byte(text), 0o644))
	}
	if err != nil {
		return costs, err
	}
	ours := meter{dir: dir}
	limit, err := ours.bisect(sbstore)
	if err != nil {
		return costs, err
	}
	script := meter{dir: dir}
	file := sort.Search(files-1, func(last int) bool {
		var flags []string
		for i := last + 1; i < files; i++ {
			flags = append(flags, fmt.Sprintf("FLAGS_m%02d=-O0", i))
		}
		return script.fails(line, flags...)
	})
	byHand := script
	found := script.searchLimit(line, file)
	byHand.searchLimit(fmt.Sprintf("rm m%02d.o; make -s", file), file)
	if file != guiltyFile || found != limit {
		return costs, fmt.Errorf("bisect gives the limit %d, and the script %d in file %d", limit, found, file)
	}
	return BuildCosts{ours.cpu, script.cpu, byHand.cpu}, nil
}

// meter adds up the CPU time of commands.
type meter struct {
	dir string
	cpu time.Duration
}

func (m *meter) run(env []string, command ...string) ([]byte, error) {
	cmd := exec.Command(command[0], command[1:]...)
	cmd.Dir, cmd.Env = m.dir, append(os.Environ(), env...)
	output, err := cmd.Output()
	if cmd.ProcessState != nil {
		m.cpu += cmd.ProcessState.UserTime() + cmd.ProcessState.SystemTime()
	}
	return output, err
}

func (m *meter) fails(build string, env ...string) bool {
	_, err := m.run(env, "sh", "-c", build+" && ./prog")
	return err != nil
}

// searchLimit counts a file's pass runs, and searches them. It checks no end and confirms nothing, which favours it.
func (m *meter) searchLimit(build string, file int) int {
	flags := func(limit int) string { return fmt.Sprintf("FLAGS_m%02d=-mllvm -opt-bisect-limit=%d", file, limit) }
	listing, _ := m.run([]string{flags(-1)}, "sh", "-c", fmt.Sprintf("rm m%02[1]d.o; make -s m%02[1]d.o 2>&1", file)) // a failure shows as a wrong limit
	return sort.Search(strings.Count(string(listing), "BISECT:"), func(limit int) bool { return m.fails(build, flags(limit)) })
}

// bisect returns the -opt-bisect-limit of the step that bisect --build finds.
func (m *meter) bisect(sbstore string) (limit int, err error) {
	output, err := m.run(nil, sbstore, "bisect", "--json", "--build", line, "--", "./prog")
	if failed, ok := errors.AsType[*exec.ExitError](err); ok {
		return 0, fmt.Errorf("%w: %s", err, failed.Stderr)
	}
	var answer struct {
		Store       string
		Step, Tests int
	}
	if err := errors.Join(err, json.Unmarshal(output, &answer)); err != nil {
		return 0, err
	}
	h, err := history.Open(filepath.Join(m.dir, answer.Store))
	if err != nil {
		return 0, err
	}
	defer h.Close()
	if most := math.Log2(files) + math.Log2(float64(h.NumSteps())) + 8; float64(answer.Tests) > most {
		return 0, fmt.Errorf("%d test runs, where %.1f are promised", answer.Tests, most)
	}
	step, err := h.Step(answer.Step)
	return step.BisectLimit, err
}
