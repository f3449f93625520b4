// Package testenv finds what tests need from outside the project. A test skips
// when the thing is missing, unless SBSTORE_NO_SKIP is set: then it fails.
package testenv

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

// Missing ends the test because what it names is not on this machine.
func Missing(tb testing.TB, what string) {
	tb.Helper()
	if NoSkip() {
		tb.Fatalf("needs %s", what)
	}
	tb.Skipf("needs %s", what)
}

// NoSkip reports whether a missing tool is a failure.
func NoSkip() bool { return os.Getenv("SBSTORE_NO_SKIP") != "" }

// Tool returns the path of a program, such as opt-22.
func Tool(tb testing.TB, name string) string {
	tb.Helper()
	path, err := exec.LookPath(name)
	if err != nil {
		Missing(tb, name+" on PATH")
	}
	return path
}

// Root returns the path of a file of the project.
func Root(tb testing.TB, elem ...string) string {
	tb.Helper()
	for dir := startDir; dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		if _, err := os.Stat(filepath.Join(dir, "go.mod")); err == nil {
			return filepath.Join(dir, filepath.Join(elem...))
		}
	}
	tb.Fatalf("no go.mod above %s", startDir)
	return ""
}

// startDir is read once, since tests change directory.
var startDir, _ = os.Getwd()

// Shared returns the path of a file in the folder of public test material beside the project.
func Shared(tb testing.TB, elem ...string) string {
	tb.Helper()
	path := Root(tb, "..", "shared", filepath.Join(elem...))
	if _, err := os.Stat(path); err != nil {
		Missing(tb, filepath.Join("..", "shared", filepath.Join(elem...)))
	}
	return path
}

// Run gives input to a program and returns its standard output. The test fails if the program does.
func Run(tb testing.TB, input, name string, args ...string) string {
	tb.Helper()
	var stderr strings.Builder
	cmd := exec.Command(Tool(tb, name), args...)
	cmd.Stdin, cmd.Stderr = strings.NewReader(input), &stderr
	out, err := cmd.Output()
	if err != nil {
		tb.Fatalf("%s %s: %v\n%s", name, strings.Join(args, " "), err, stderr.String())
	}
	return string(out)
}

// Thorough reports whether SBSTORE_THOROUGH asks seeded and corpus tests for
// their full size. Otherwise they run a quick share.
func Thorough() bool { return os.Getenv("SBSTORE_THOROUGH") != "" }

// Share returns full if [Thorough], and otherwise quick.
func Share(quick, full int) int {
	if Thorough() {
		return full
	}
	return quick
}
