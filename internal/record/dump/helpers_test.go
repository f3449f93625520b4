package dump_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/sbstore/sbstore/internal/history"
	"github.com/sbstore/sbstore/internal/record/dump"
	"github.com/sbstore/sbstore/internal/testutil/testenv"
	"github.com/sbstore/sbstore/store"
)

func check(tb testing.TB, err error) {
	tb.Helper()
	if err != nil {
		tb.Fatal(err)
	}
}

func writeFile(tb testing.TB, name, text string) string {
	tb.Helper()
	path := filepath.Join(tb.TempDir(), name)
	check(tb, os.WriteFile(path, []byte(text), 0o600))
	return path
}

// logOf runs a tool and returns its standard error.
func logOf(tb testing.TB, name string, args ...string) string {
	tb.Helper()
	log, err := runLogged(tb, name, args...)
	if err != nil {
		tb.Fatalf("%s %v: %v\n%.2000s", name, args, err, log)
	}
	return log
}

// runLogged uses a file, since LLVM writes a dump a few bytes at a time and a pipe makes that slow.
func runLogged(tb testing.TB, name string, args ...string) (string, error) {
	tb.Helper()
	file, err := os.Create(filepath.Join(tb.TempDir(), "log"))
	check(tb, err)
	defer file.Close()
	cmd := exec.Command(testenv.Tool(tb, name), args...)
	cmd.Stderr = file
	failure := cmd.Run()
	log, err := os.ReadFile(file.Name())
	check(tb, err)
	return string(log), failure
}

// imported is a finished store.
type imported struct {
	*history.History
	tb    testing.TB
	steps []store.Step // but for the base
}

func tryImport(tb testing.TB, options dump.Options, paths ...string) (*imported, error) {
	tb.Helper()
	folder := tb.TempDir()
	path := filepath.Join(folder, "history.db")
	if options.StoreFor == nil {
		options.StoreFor = dump.OneStore(path, "")
	}
	im := dump.New(options)
	files, _, err := dump.List(paths)
	if err == nil {
		err = im.ReadFiles(files)
	}
	var results []dump.Result
	if err == nil {
		results, err = im.Close(im.Outcome())
	}
	im.Abandon()
	if err != nil {
		if left, _ := os.ReadDir(folder); len(left) > 0 {
			tb.Errorf("%s is left after the error %v", left[0].Name(), err)
		}
		return nil, err
	}
	return open(tb, results[0].Path), nil
}

func open(tb testing.TB, path string) *imported {
	tb.Helper()
	h, err := history.Open(path)
	check(tb, err)
	tb.Cleanup(func() { h.Close() })
	result := &imported{History: h, tb: tb}
	for number := 1; number <= h.Head().Step; number++ {
		step, err := h.Step(number)
		check(tb, err)
		result.steps = append(result.steps, step)
	}
	return result
}

func importPaths(tb testing.TB, paths ...string) *imported {
	tb.Helper()
	h, err := tryImport(tb, dump.Options{}, paths...)
	check(tb, err)
	return h
}

func importLog(tb testing.TB, log string) *imported {
	tb.Helper()
	return importPaths(tb, writeFile(tb, "dump.log", log))
}

func (h *imported) module(step int) string {
	h.tb.Helper()
	state, err := h.At(history.Point{Step: step})
	check(h.tb, err)
	var text strings.Builder
	check(h.tb, state.WriteModule(&text))
	return text.String()
}

// function returns "" if the function is not there.
func (h *imported) function(step int, name string) string {
	h.tb.Helper()
	state, err := h.At(history.Point{Step: step})
	check(h.tb, err)
	function := state.Module.Global(name)
	if function == nil {
		return ""
	}
	var text strings.Builder
	check(h.tb, state.LoadFunction(function))
	check(h.tb, state.WriteFunction(&text, function))
	return text.String()
}

func (h *imported) note(key string) string {
	for _, note := range h.Info().Notes {
		if note.Key == key {
			return note.Value
		}
	}
	return ""
}

func (h *imported) passes() string {
	var names []string
	for _, step := range h.steps {
		names = append(names, step.Pass)
	}
	return strings.Join(names, " ")
}
