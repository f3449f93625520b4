package rebuild

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/sbstore/sbstore/internal/record/driver"
)

// sideExtensions are those of the files that a compiler writes beside its output, under the same stem.
var sideExtensions = []string{".d", ".dwo", ".gcno", ".su", ".json", ".opt.yaml", ".rmeta", ".rlib"}

// watched tells what a call read from what it wrote.
type watched struct {
	call *driver.Call
	// before has each path that the call may touch, and its stamp as the call began.
	before map[string]stamp
	// headers is where clang lists the files that it includes.
	headers string
}

// stamp tells two versions of a file apart. It is zero for all but a regular file.
type stamp struct{ size, modified int64 }

func stampOf(path string) stamp {
	info, err := os.Stat(path)
	if err != nil || !info.Mode().IsRegular() {
		return stamp{}
	}
	return stamp{info.Size(), info.ModTime().UnixNano()}
}

// watch notes the files of a call that is about to run: those that its arguments name, and those beside its outputs.
func watch(call *driver.Call, headers string) *watched {
	w := &watched{call, map[string]stamp{}, headers}
	paths, outputs := []string{}, []string{call.Output}
	for _, job := range call.Jobs {
		paths, outputs = append(paths, job.Inputs...), append(outputs, job.Output)
		paths = append(paths, namedBy(job.Command[1:])...)
	}
	for _, output := range outputs {
		if !filepath.IsAbs(output) {
			continue
		}
		dir, name := filepath.Split(strings.TrimSuffix(output, filepath.Ext(output)))
		paths = append(paths, output, output+".d")
		for _, extension := range sideExtensions {
			paths = append(paths, dir+name+extension)
		}
		if call.Kind == driver.Rustc { // libNAME.rlib goes with NAME.d
			paths = append(paths, dir+strings.TrimPrefix(name, "lib")+".d")
		}
	}
	for _, path := range append(paths, namedBy(call.Command[1:])...) {
		w.before[w.abs(path)] = stampOf(w.abs(path))
	}
	return w
}

// namedBy returns all that may be a path among arguments such as -Wp,-MD,FILE, name=FILE and @FILE.
func namedBy(args []string) (paths []string) {
	for _, arg := range args {
		paths = append(append(paths, arg), strings.FieldsFunc(arg, func(r rune) bool { return strings.ContainsRune("=,@", r) })...)
	}
	return paths
}

func (w *watched) abs(path string) string {
	if filepath.IsAbs(path) {
		return filepath.Clean(path)
	}
	return filepath.Join(w.call.Dir, path)
}

func (w *watched) environment() []string {
	return []string{"CC_PRINT_HEADERS=1", "CC_PRINT_HEADERS_FILE=" + w.headers}
}

// files returns, once the call has ended, what it read and what it wrote.
func (w *watched) files() (inputs, outputs []string) {
	for path, before := range w.before {
		switch stampOf(path) {
		case stamp{}:
		case before:
			inputs = append(inputs, path)
		default:
			outputs = append(outputs, path)
		}
	}
	// A header or a Rust module may be generated, by a program that the build itself compiles.
	listed, _ := os.ReadFile(w.headers) // only clang writes it
	included := strings.Split(string(listed), "\n")
	for _, output := range outputs {
		if w.call.Kind == driver.Rustc && filepath.Ext(output) == ".d" {
			rules, _ := os.ReadFile(output) // it was there a moment ago
			included = append(included, strings.Fields(string(rules))...)
		}
	}
	for _, path := range included {
		if path := w.abs(path); stampOf(path) != (stamp{}) && !slices.Contains(outputs, path) {
			inputs = append(inputs, path)
		}
	}
	slices.Sort(inputs)
	slices.Sort(outputs)
	return slices.Compact(inputs), outputs
}
