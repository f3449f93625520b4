// Command bench runs sbstore and each of its peers side by side, and prints a
// table of ratios. It needs Linux and the packages that docs/performance.md lists.
package main

import (
	"flag"
	"fmt"
	"log"
	"os"
	"path/filepath"
	"regexp"
	"strings"
)

// bench holds what all rows share. Its methods end the program on an error.
type bench struct {
	dir, sbstore string
	runs         int
	sandboxIR    string
	missed       int
}

// groups are in the order of the table.
var groups = []struct {
	name string
	run  func(*bench)
}{
	{"record", (*bench).recording},
	{"codegen", (*bench).codegen},
	{"build", (*bench).wholeBuild},
	{"growth", (*bench).growth},
	{"query", (*bench).queries},
	{"compare", (*bench).comparing},
	{"size", (*bench).sizes},
	{"import", (*bench).importing},
	{"read", (*bench).reading},
	{"edit", (*bench).editing},
	{"bisect", (*bench).bisecting},
	{"bisect-build", (*bench).bisectingBuild},
	{"resume", (*bench).resuming},
	{"reduce", (*bench).reducing},
}

func main() {
	log.SetFlags(0)
	log.SetPrefix("bench: ")
	var b bench
	flag.StringVar(&b.dir, "dir", filepath.Join(os.TempDir(), "sbstore-bench"), "where workloads are built and kept")
	flag.IntVar(&b.runs, "runs", 3, "how many times each side runs; the median counts")
	flag.StringVar(&b.sandboxIR, "sandboxir", "../shared/peers/sandboxir.cpp", "the source of the Sandbox IR peer")
	only := flag.String("only", "", "run only the groups that match this `regexp`: "+groupNames())
	flag.Parse()
	chosen := must(regexp.Compile(*only))

	b.dir = must(filepath.Abs(b.dir))
	check(os.MkdirAll(b.dir, 0o755))
	for _, stale := range must(filepath.Glob(b.path("*.db"))) { // made by another build
		check(os.Remove(stale))
	}
	b.sbstore = b.path("sbstore")
	run("go", "build", "-o", b.sbstore, "github.com/sbstore/sbstore/cmd/sbstore")

	fmt.Println("| What | Peer | Ours | Peer's | Ratio | Target | Met |\n|---|---|--:|--:|--:|--:|---|")
	for _, group := range groups {
		if chosen.MatchString(group.name) {
			group.run(&b)
		}
	}
	fmt.Printf("\nTargets missed: %d\n", b.missed)
}

func groupNames() string {
	var names []string
	for _, group := range groups {
		names = append(names, group.name)
	}
	return strings.Join(names, ", ")
}

func (b *bench) path(name string) string { return filepath.Join(b.dir, name) }

// quantity is a measured figure, of which less is better.
type quantity interface {
	fmt.Stringer
	~float64
}

type (
	seconds   float64
	megabytes float64
	factor    float64
)

func (s seconds) String() string {
	switch {
	case s < 1e-3:
		return fmt.Sprintf("%.0f ns", s*1e9)
	case s < 1:
		return fmt.Sprintf("%.0f ms", s*1e3)
	}
	return fmt.Sprintf("%.2f s", s)
}

func (m megabytes) String() string { return fmt.Sprintf("%.2f MB", m) }
func (f factor) String() string    { return fmt.Sprintf("×%.1f", f) }

// report prints a row. The target is the highest ratio that meets it, or zero if there is none.
func report[Q quantity](b *bench, what, peer string, ours, theirs Q, target float64) {
	ratio, goal, met := float64(ours/theirs), "", ""
	if target > 0 {
		if goal, met = fmt.Sprintf("%.3g", target), "yes"; ratio > target {
			met = "**no**"
			b.missed++
		}
	}
	fmt.Printf("| %s | %s | %s | %s | %.3g | %s | %s |\n", what, peer, ours, theirs, ratio, goal, met)
}

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}

func must[T any](value T, err error) T {
	check(err)
	return value
}
