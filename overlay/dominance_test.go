package overlay_test

import (
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/sbstore/sbstore/internal/testutil/overlaytest"
	"github.com/sbstore/sbstore/internal/testutil/testenv"
	"github.com/sbstore/sbstore/overlay"
)

// ourAnalyses lists each block's immediate dominator, and each loop with its depth, its latches and its exiting blocks.
func ourAnalyses(c *overlay.Context) (facts []string) {
	var addLoops func(f *overlay.Function, loops []*overlay.Loop)
	addLoops = func(f *overlay.Function, loops []*overlay.Loop) {
		for _, l := range loops {
			var blocks []string
			latches, exiting := l.Latches(), l.ExitingBlocks()
			for _, b := range l.Blocks() {
				text := b.Ident()
				for k, is := range []bool{b == l.Header(), slices.Contains(latches, b), slices.Contains(exiting, b)} {
					if is {
						text += []string{"<header>", "<latch>", "<exiting>"}[k]
					}
				}
				blocks = append(blocks, text)
			}
			facts = append(facts, loopFact(f.Name(), fmt.Sprint(l.Depth()), blocks))
			addLoops(f, l.SubLoops())
		}
	}
	for f := range c.Functions() {
		for b := range f.Blocks() {
			if idom := b.ImmediateDominator(); idom != nil {
				facts = append(facts, f.Name()+": "+b.Ident()+" under "+idom.Ident())
			}
		}
		addLoops(f, f.Loops())
	}
	slices.Sort(facts)
	return facts
}

func loopFact(function, depth string, blocks []string) string {
	slices.Sort(blocks)
	return function + ": loop at depth " + depth + " of " + strings.Join(blocks, ",")
}

var (
	printedFunction = regexp.MustCompile(`^(?:DominatorTree for function: (.*)|Loop info for function '(.*)':)$`)
	printedBlock    = regexp.MustCompile(`^ *\[(\d+)\] (%.*) \{`)
	printedLoop     = regexp.MustCompile(`Loop at depth (\d+) containing: (.*)`)
)

// llvmAnalyses is ourAnalyses from what opt prints.
func llvmAnalyses(t *testing.T, c *overlay.Context) (facts []string) {
	opt := exec.Command(testenv.Tool(t, "opt-22"), "-disable-output", "-disable-verify", "-disable-auto-upgrade-debug-info",
		"-passes=print<domtree>,print<loops>")
	opt.Stdin = strings.NewReader(c.String())
	out, err := opt.CombinedOutput()
	if err != nil {
		t.Fatalf("%v: %s", err, out)
	}
	var function string
	var path []string // from the entry down the tree
	for line := range strings.SplitSeq(string(out), "\n") {
		if m := printedFunction.FindStringSubmatch(line); m != nil {
			function = m[1] + m[2]
		} else if m := printedBlock.FindStringSubmatch(line); m != nil {
			level := must(strconv.Atoi(m[1]))
			path = append(path[:level-1], m[2])
			if level > 1 {
				facts = append(facts, function+": "+m[2]+" under "+path[level-2])
			}
		} else if m := printedLoop.FindStringSubmatch(line); m != nil {
			facts = append(facts, loopFact(function, m[1], strings.Split(m[2], ",")))
		}
	}
	slices.Sort(facts)
	return facts
}

func sameAnalyses(t *testing.T, c *overlay.Context) (facts int) {
	t.Helper()
	got, want := ourAnalyses(c), llvmAnalyses(t, c)
	for k := range max(len(got), len(want)) {
		if k >= len(got) || k >= len(want) || got[k] != want[k] {
			t.Fatalf("we have %q\nLLVM has %q", got[k:min(k+1, len(got))], want[k:min(k+1, len(want))])
		}
	}
	return len(got)
}

// rewire makes random edits and reverts of the control flow, with questions between them so that stale answers would show.
func rewire(f fixture, random *rand.Rand, rounds int) {
	functions := slices.DeleteFunc(slices.Collect(f.Functions()), (*overlay.Function).IsDeclaration)
	for range rounds {
		function := functions[random.IntN(len(functions))]
		tx := f.Save("")
		for range 1 + random.IntN(4) {
			function.Loops()
			blocks := slices.Collect(function.Blocks())
			b, other := blocks[random.IntN(len(blocks))], blocks[random.IntN(len(blocks))]
			switch end := b.Terminator(); random.IntN(5) { // a refusal changes nothing, and is as good
			case 0:
				_, _ = b.SplitBefore(end, "")
			case 1:
				_ = b.MergeIntoPredecessor()
			case 2:
				must(function.CloneBlocks([]*overlay.Block{b}, ""))
			default:
				if other != function.EntryBlock() {
					_ = end.SetSuccessor(random.IntN(end.NumSuccessors()+1), other)
				}
			}
		}
		function.Loops()
		if random.IntN(2) == 0 {
			f.ok(tx.Revert())
		} else {
			f.ok(tx.Accept())
		}
	}
}

func TestDominatorsAndLoopsAreLLVMs(t *testing.T) {
	for seed := range seeds(6, 200) {
		f, random := parse(t, overlaytest.Sample), rand.New(rand.NewPCG(seed, 0))
		for range 3 {
			rewire(f, random, 30)
			sameAnalyses(t, f.Context)
		}
	}
}

// SBSTORE_MODULES is a pattern for large modules to try too, such as the benchmark's workloads.
func TestDominatorsAndLoopsOfLargeModules(t *testing.T) {
	paths := must(filepath.Glob(os.Getenv("SBSTORE_MODULES")))
	for _, path := range append(paths, testenv.Root(t, "examples", "peephole", "testdata", "checksum.ll")) {
		f := fixture{must(overlay.ReadFile(path)), t}
		before := sameAnalyses(t, f.Context)
		rewire(f, rand.New(rand.NewPCG(1, 0)), min(before/4, 1000))
		t.Logf("%s: %d facts, and %d after edits", path, before, sameAnalyses(t, f.Context))
	}
}

func TestALoopFollowsEditsAndReverts(t *testing.T) {
	f := parse(t, overlaytest.Sample)
	l := f.b("one").Loop()
	f.is(all(l.Header(), l.Depth(), l.Preheader() == nil, l.Contains(f.b("done"))), "%loop 1 true false")
	f.is(slices.Concat(l.Latches(), l.ExitingBlocks(), l.ExitBlocks()), "%latch %latch %done")
	f.is(all(f.i("item").Dominates(f.i("extra").OperandUse(0)), f.i("step").Dominates(f.i("i").OperandUse(1)),
		f.i("step").Dominates(f.i("i").OperandUse(0)), f.i("step").Dominates(f.i("more").OperandUse(0))), "true true false false")
	f.reverted(func() {
		f.ok(f.end("latch").SetSuccessor(0, f.b("done")))
		f.is(all(len(l.Blocks()), l.Depth(), f.b("one").Loop() == nil), "0 0 true")
	})
	f.is(f.b("one").Loop(), l)
	f.is(len(l.Blocks()), 4)
}
