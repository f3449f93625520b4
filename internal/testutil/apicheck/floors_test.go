package apicheck_test

import (
	"os"
	"path"
	"slices"
	"strings"
	"testing"

	"golang.org/x/tools/go/packages"

	"github.com/sbstore/sbstore/internal/testutil/testenv"
)

// floors are from the bottom up. A package is on the floor with the longest path that leads to it.
var floors = []string{
	"internal/base", "internal/storage", "events", "internal/llvm", "internal/ir", "migrations", "store", "internal/history",
	"internal/overlayaccess/hook", "overlay", "internal/overlayaccess", "overlay/llir", "replay",
	"internal/record", "internal/analysis", "replay/query", "internal/ui", "internal/testutil", "internal/bench", "examples", "cmd",
}

// forbidden lists the imports that point down and are still wrong.
var forbidden = [][2]string{
	{"overlay", "store"}, {"overlay", "internal/history"}, {"overlay", "internal/storage"}, // the overlay knows no storage
	{"internal/ui/web", "internal/ui/term"},
	{"cmd", "internal/testutil"},
}

func isWithin(pkg, folder string) bool { return strings.HasPrefix(pkg+"/", folder+"/") }

func floorOf(pkg string) int {
	best := -1
	for i, floor := range floors {
		if isWithin(pkg, floor) && (best < 0 || len(floor) > len(floors[best])) {
			best = i
		}
	}
	return best
}

// ownImports returns, for each of the project's packages, those of the project that it imports.
func ownImports(t *testing.T) map[string][]string {
	loaded, err := packages.Load(&packages.Config{Mode: packages.NeedName | packages.NeedImports}, module+"...")
	if err != nil || len(loaded) == 0 {
		t.Fatalf("the packages don't load: %v", err)
	}
	imports := map[string][]string{}
	for _, p := range loaded {
		var own []string
		for imported := range p.Imports {
			if rest, ok := strings.CutPrefix(imported, module); ok {
				own = append(own, rest)
			}
		}
		imports[strings.TrimPrefix(p.PkgPath, module)] = own
	}
	return imports
}

func TestImportsPointDown(t *testing.T) {
	for pkg, imports := range ownImports(t) {
		if floorOf(pkg) < 0 {
			t.Errorf("%s is on no floor", pkg)
		}
		for _, imported := range imports {
			isForbidden := slices.ContainsFunc(forbidden, func(f [2]string) bool { return isWithin(pkg, f[0]) && isWithin(imported, f[1]) })
			if floorOf(imported) > floorOf(pkg) || isForbidden {
				t.Errorf("%s must not import %s", pkg, imported)
			}
		}
	}
}

func TestArchitectureNamesEveryPackage(t *testing.T) {
	text, err := os.ReadFile(testenv.Root(t, "ARCHITECTURE.md"))
	if err != nil {
		t.Fatal(err)
	}
	for pkg := range ownImports(t) {
		isDetail := slices.ContainsFunc([]string{"internal/testutil", "internal/bench", "examples"}, func(f string) bool { return isWithin(pkg, f) })
		if name := path.Base(pkg); !isDetail && !strings.Contains(string(text), name+"`") {
			t.Errorf("ARCHITECTURE.md does not say what %s is for", pkg)
		}
	}
}
