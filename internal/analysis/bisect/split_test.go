package bisect_test

import (
	"bytes"
	"errors"
	"math/rand/v2"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/sbstore/sbstore/internal/analysis/bisect"
	"github.com/sbstore/sbstore/internal/analysis/bisect/split"
	"github.com/sbstore/sbstore/internal/analysis/oracle"
	"github.com/sbstore/sbstore/internal/history"
	"github.com/sbstore/sbstore/internal/record"
	"github.com/sbstore/sbstore/internal/testutil/historytest"
	"github.com/sbstore/sbstore/internal/testutil/testenv"
	"github.com/sbstore/sbstore/overlay"
	"github.com/sbstore/sbstore/replay"
)

var check = historytest.Check

func recordFile(t *testing.T, tool string, args ...string) *history.History {
	t.Helper()
	path := filepath.Join(t.TempDir(), "s.db")
	_, err := record.Record(t.Context(), record.Options{
		Command: append([]string{testenv.Tool(t, tool)}, args...), Store: path, Via: record.Plugin,
		Warn: func(message string) { t.Log(message) }, Progress: func(string) {},
	})
	check(t, err)
	return historytest.Open(t, path)
}

func candidate(t *testing.T, s *split.Step, set split.Set) string {
	t.Helper()
	var text strings.Builder
	check(t, s.Write(&text, set))
	return text.String()
}

// splitExactly splits a step, and checks that none of it and all of it give the states on either side.
func splitExactly(t *testing.T, h *history.History, number int) *split.Step {
	t.Helper()
	step, err := h.Step(number)
	check(t, err)
	if step.Reverted {
		return nil
	}
	s, err := split.New(h, &step)
	check(t, err)
	fine, coarse := s.Fine(), s.Coarse()
	for _, c := range []struct {
		set   split.Set
		state int
	}{{fine.Closure(fine.Within(s.All())), number}, {s.None(), step.Parent}, {coarse.Closure(coarse.Within(s.All())), number}} {
		want, err := historytest.Text(h, history.Point{Step: c.state})
		check(t, err)
		if got := candidate(t, s, c.set); got != want {
			t.Fatalf("step %d (%s) does not give state %d:\n%s\nwant:\n%s", number, step.Pass, c.state, got, want)
		}
	}
	return s
}

// checkCandidates has LLVM verify so many choices from each step that can be split. It returns how many it tried.
func checkCandidates(t *testing.T, h *history.History, opt string, every, choices int) (tried int) {
	t.Helper()
	random := rand.New(rand.NewPCG(1, 2))
	for number := 1; number <= h.NumSteps(); number += every {
		s := splitExactly(t, h, number)
		if before, after := s.Faults(); before != nil || after != nil {
			t.Fatalf("step %d: %v, %v", number, before, after)
		}
		seen := map[string]bool{s.None().Key(): true, s.All().Key(): true}
		for i := range choices {
			grouping := []*split.Grouping{s.Fine(), s.Coarse()}[i%4/3]
			groups := grouping.Within(s.All())
			if len(groups) < 2 {
				continue
			}
			random.Shuffle(len(groups), func(i, j int) { groups[i], groups[j] = groups[j], groups[i] })
			set := grouping.Valid(t.Context(), groups[:1+i%2*random.IntN(len(groups)-1)])
			if seen[set.Key()] {
				continue
			}
			seen[set.Key()], tried = true, tried+1
			verify := exec.Command(opt, "-passes=verify", "-disable-output")
			verify.Stdin = bytes.NewBufferString(candidate(t, s, set))
			if output, err := verify.CombinedOutput(); err != nil || len(output) > 0 {
				step, _ := h.Step(number)
				t.Errorf("step %d (%s), events %v: %v\n%.600s", number, step.Pass, s.Events(set), err, output)
				break
			}
		}
	}
	return tried
}

func TestCandidatesAreValidForLLVM(t *testing.T) {
	for release, flags := range map[string][]string{"14": {"-O3"}, "19": {"-O3", "-fno-discard-value-names"}, "22": {"-O3", "-g"}} {
		t.Run(release, func(t *testing.T) {
			h := recordFile(t, "clang++-"+release, append(flags, "-c", "testdata/mixed.cpp", "-o", filepath.Join(t.TempDir(), "mixed.o"))...)
			choices := 1
			if testenv.Thorough() {
				choices = 40
			}
			if tried := checkCandidates(t, h, testenv.Tool(t, "opt-"+release), 1, choices); tried < 20 {
				t.Errorf("only %d candidates were neither all of a step nor none of it", tried)
			}
		})
	}
}

func TestSplitKeepsTheEffectOfAnyEvents(t *testing.T) {
	for seed := range uint64(4) {
		path := filepath.Join(t.TempDir(), "s.db")
		historytest.Random(t, path, seed, 40)
		h := historytest.Open(t, path)
		for number := 1; number <= h.NumSteps(); number++ {
			splitExactly(t, h, number)
		}
	}
}

// No rule sees that the move of %b needs the later erasure of %early, which needs the wrong edit.
func TestLeavesOutAGroupThatOnlyBringsTheWrongOneAlong(t *testing.T) {
	c, err := overlay.Parse(`define i32 @f(i32 %a) {
  %b = add i32 %a, 1
  %early = mul i32 %b, 2
  %late = sub i32 %early, 3
  %last = xor i32 %late, %b
  ret i32 %last
}`)
	check(t, err)
	path := filepath.Join(t.TempDir(), "s.db")
	session, err := replay.Create(path, c)
	check(t, err)
	body := slices.Collect(c.Function("f").Instructions())
	check(t, c.Update("sink", func(*overlay.Tx) error {
		return errors.Join(body[0].MoveBefore(body[3]), body[1].ReplaceAllUsesWith(c.ConstInt(c.IntType(32), 666)), body[1].EraseFromParent())
	}))
	check(t, session.Close())

	h := historytest.Open(t, path)
	test := oracle.Test{Command: []string{"sh", "-c", `"$0" -passes=verify -disable-output {} && ! grep -q 666 {}`, testenv.Tool(t, "opt-22")}}
	report, err := bisect.Run(t.Context(), h, bisect.Options{Test: test, Bad: h.Head(), Edits: true})
	check(t, err)
	if got := report.Edits.Events; len(got) != 2 || got[0].Text != "%late = sub i32 666, 3" || got[1].Node != body[1].ID() {
		t.Errorf("found %+v, want the use-set and the erasure", got)
	}
}
