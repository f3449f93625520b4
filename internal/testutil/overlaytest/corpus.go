package overlaytest

import (
	"path/filepath"
	"testing"

	"github.com/sbstore/sbstore/internal/testutil/testenv"
)

// Corpus returns one in every few of LLVM's own test modules, or all of them in a thorough run.
func Corpus(tb testing.TB, every int) []string {
	tb.Helper()
	all, err := filepath.Glob(filepath.Join(testenv.Shared(tb, "llvm-tests"), "*", "*.ll"))
	if err != nil || len(all) == 0 {
		tb.Fatalf("no modules in llvm-tests: %v", err)
	}
	var paths []string
	for i, path := range all {
		if i%every == 0 || testenv.Thorough() {
			paths = append(paths, path)
		}
	}
	return paths
}
