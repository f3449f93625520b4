package pack

import (
	"errors"
	"flag"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"reflect"
	"regexp"
	"strings"
	"testing"

	"github.com/sbstore/sbstore/events"
	"github.com/sbstore/sbstore/internal/history"
	"github.com/sbstore/sbstore/internal/history/fsck"
	"github.com/sbstore/sbstore/internal/ir"
	"github.com/sbstore/sbstore/internal/ir/asm"
	"github.com/sbstore/sbstore/internal/testutil/historytest"
	"github.com/sbstore/sbstore/internal/testutil/testenv"
	"github.com/sbstore/sbstore/migrations"
	"github.com/sbstore/sbstore/store"
)

var writeFormats = flag.Bool("write-formats", false, "write the current format's files in testdata/formats; never for a format that was released")

const pinnedBase = `@g = global i32 7

define i32 @f(i32 %a) #0 {
entry:
  br label %body

body:
  %p = phi i32 [ %a, %entry ]
  %k = load i32, ptr getelementptr (i8, ptr @g, i64 0), align 4
  %x = mul i32 %p, 2
  %y = add i32 %x, %k
  ret i32 %y
}

attributes #0 = { nounwind }

!0 = !{}
`

// pinnedStates gives each revision's text as replacements in the base's.
var pinnedStates = map[string][]string{
	"base":    {"\n!0 = !{}\n", ""},
	"shifted": {"\n!0 = !{}\n", "", "%x = mul i32 %p, 2", "%s = shl i32 %p, 1", "%x, %k", "%s, %k"},
	"2.1":     {"\n!0 = !{}\n", "", "%x = mul i32 %p, 2", "%s = shl i32 %p, 1", "%x, %k", "%s, 0"},
	"2":       {"\n!0 = !{}\n", "", "%x = mul i32 %p, 2", "%s = shl i32 %p, 1", "%x, %k", "%s, %k"},
	"main": {
		"%x = mul i32 %p, 2", "%s = shl i32 %p, 1", "add i32 %x, %k", "add nsw i32 %s, %k",
		"  " + pinnedLoad + "\n", "", "entry:\n", "entry:\n  " + pinnedLoad + ", !noundef !0\n",
	},
	"side": {"\n!0 = !{}\n", "", "%x", "%twice"},
}

var comments = regexp.MustCompile(`(?m)^;.*\n| +;.*`)

const pinnedLoad = "%k = load i32, ptr getelementptr (i8, ptr @g, i64 0), align 4"

var (
	pinnedInfo    = store.Info{Tool: "example", Command: []string{"example", "-O2"}, Module: "pinned.ll", Remarks: true}
	pinnedRemark  = store.Remark{Step: 3, Kind: store.Passed, Pass: "Hoist", Name: "Hoisted", Function: "f", Line: 4, Message: "hoisting load"}
	pinnedVerdict = store.Verdict{Test: "lli {}", Step: 3, Result: "good"}
)

func named(m *ir.Module, name string) *ir.Node {
	for n := range m.Global("f").Descendants() {
		if n.Name() == name {
			return n
		}
	}
	return nil
}

func writePinned(t *testing.T, path string) {
	m := ir.NewModule()
	check(t, asm.Read(m, "pinned.ll", pinnedBase, asm.Options{}))
	w, err := history.Create(path, m, pinnedInfo, true)
	check(t, err)
	commit := func(pass string) {
		_, err := w.Commit(store.Step{Pass: pass, Function: "f", Func: w.Module.Global("f").ID()})
		check(t, err)
	}
	binary := func(opcode string) *ir.Shape {
		return m.Shape(ir.OwnName + " = " + opcode + " i32 " + ir.Hole + ", " + ir.Hole)
	}
	x, y, k := named(m, "x"), named(m, "y"), named(m, "k")
	shift := ir.Content{Name: "s", Shape: binary("shl"), Operands: []*ir.Node{named(m, "p"), m.Constant("i32", "1")}}
	m.SetOperand(y, 0, m.Create(m.Reserve(events.Values), events.Instruction, x.Parent(), x, shift))
	m.Erase(x, named(m, "s"))
	commit("Strength")

	mark := m.Save()
	m.SetOperand(y, 1, m.Constant("i32", "0"))
	tried := m.LoggedSince(mark)
	m.Revert(mark)
	_, err = w.CommitReverted(store.Step{Pass: "Guess", Reason: "not sound", Notes: []store.Note{{Key: "cost", Value: "3"}}}, tried)
	check(t, err)

	m.Move(k, named(m, "entry"), named(m, "entry").First())
	m.Attach(k, []ir.Attachment{{Kind: "noundef", Node: m.Lookup(events.MetadataNodes.ID(0))}})
	m.Reshape(y, binary("add nsw"), 0, 0, nil)
	w.Remark(pinnedRemark)
	commit("Hoist")
	commit("Idle")
	check(t, w.Close(store.Outcome{}))

	w, err = history.Resume(path, history.Resumption{From: "base", Branch: "side"})
	check(t, err)
	w.Module.Rename(named(w.Module, "x"), "twice")
	commit("Name")
	h := historytest.Open(t, path)
	check(t, errors.Join(w.Close(store.Outcome{ExitCode: 1}), h.SetTag(store.Tag{Name: "shifted", Step: 1}, false), h.SaveVerdicts(pinnedVerdict)))
}

// stepIdentities are what cannot be known before a store is written.
func stepIdentities(t *testing.T, h *history.History) (text string) {
	for number := range h.NumSteps() + 1 {
		step, err := h.Step(number)
		check(t, err)
		text += fmt.Sprintln(number, step.ID, step.Digest)
	}
	return text
}

// TestPinnedFormats opens a store and a pack of every format that has been released.
func TestPinnedFormats(t *testing.T) {
	current := testenv.Root(t, "testdata", "formats", fmt.Sprint("format", migrations.Current))
	if *writeFormats {
		writePinned(t, current+".db")
		h := historytest.Open(t, current+".db")
		_, err := Write(h.Store, current+".sbpack", true, quiet)
		check(t, errors.Join(err, os.WriteFile(current+".txt", []byte(stepIdentities(t, h)), 0o666)))
	}
	for format := 1; format <= migrations.Current; format++ {
		stem, dir := filepath.Join(filepath.Dir(current), fmt.Sprint("format", format)), t.TempDir()
		upgraded, unpacked := filepath.Join(dir, "upgraded.db"), filepath.Join(dir, "unpacked.db")
		data, err := os.ReadFile(stem + ".db")
		check(t, errors.Join(err, os.WriteFile(upgraded, data, 0o666)))
		_, err = migrations.Upgrade(upgraded)
		check(t, err)
		_, err = Unpack(stem+".sbpack", unpacked, false, quiet)
		check(t, err)
		identities, err := os.ReadFile(stem + ".txt")
		check(t, err)
		for _, path := range []string{stem + ".db", upgraded, unpacked} {
			h := historytest.Open(t, path)
			same(t, "IDs and digests", strings.Fields(stepIdentities(t, h)), strings.Fields(string(identities)))
			checkPinnedStates(t, h)
			checkPinnedRecords(t, h)
		}
	}
}

func same[T any](t *testing.T, what string, got, want T) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Errorf("%s:\n%+v\nwant:\n%+v", what, got, want)
	}
}

func checkPinnedStates(t *testing.T, h *history.History) {
	_, err := fsck.History(h, quiet)
	check(t, err)
	for revision, replacements := range pinnedStates {
		point, err := h.Resolve(revision, nil)
		check(t, err)
		text, err := historytest.Text(h, point)
		check(t, err)
		same(t, revision, comments.ReplaceAllString(text, ""), strings.NewReplacer(replacements...).Replace(pinnedBase))
	}
}

func checkPinnedRecords(t *testing.T, h *history.History) {
	var steps []string
	check(t, h.Walk(func(step *store.Step, change store.Change) error {
		line := fmt.Sprint(step.Parent, " ", step.Pass, " ", step.Reverted, " ", step.Reason, step.Notes)
		for _, e := range change.Events {
			line += " " + e.Kind.String()
		}
		steps = append(steps, line)
		return nil
	}))
	same(t, "steps", steps[1:], []string{
		"0 Strength false [] create use-set erase", "1 Guess true not sound[{cost 3}] use-set",
		"2 Hoist false [] move attach reshape", "0 Name false [] rename",
	})
	remarks, remarksErr := h.Remarks(0, math.MaxInt)
	runs, runsErr := h.Runs()
	verdicts, verdictsErr := h.Verdicts()
	check(t, errors.Join(remarksErr, runsErr, verdictsErr))
	same(t, "info", h.Info(), pinnedInfo)
	same(t, "current branch", h.Current(), store.Branch{Name: "side", Head: 4, Outcome: store.Outcome{ExitCode: 1}})
	same(t, "remarks", remarks, []store.Remark{pinnedRemark})
	same(t, "runs", runs, []store.Run{{Step: 3, Pass: "Idle", Function: "f", Runs: 1}})
	same(t, "verdicts", verdicts, []store.Verdict{pinnedVerdict})
}
