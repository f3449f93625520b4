package web

import (
	"encoding/json"
	"io"
	"net/http"
	"net/http/httptest"
	"net/url"
	"path/filepath"
	"testing"

	"github.com/sbstore/sbstore/internal/history"
	"github.com/sbstore/sbstore/internal/ir"
	"github.com/sbstore/sbstore/internal/ir/asm"
	"github.com/sbstore/sbstore/internal/testutil/historytest"
	"github.com/sbstore/sbstore/store"
)

var check = historytest.Check

// markup would leave a trace if the page ever took it for HTML.
const markup = `<img src=x onerror="window.ran=1"></script>&amp;`

const source = `define i32 @_ZN4demo5scaleEii(i32 %n, i32 %k) {
entry:
  br label %loop

loop:
  %i = phi i32 [ 0, %entry ], [ %next, %loop ]
  %twice = mul i32 %k, 2
  %next = add i32 %i, %twice
  %more = icmp slt i32 %next, %n
  br i1 %more, label %loop, label %detour

detour:
  br label %exit

exit:
  ret i32 %next
}

define i32 @"<img src=x onerror=\22window.ran=1\22></script>&amp;"(i32 %a) {
"<b>bold</b>":
  %"<i>" = add i32 %a, 0
  ret i32 %"<i>"
}

define void @"\FFodd"() {
  ret void
}

define void @0() {
  ret void
}

declare void @outside()
`

const scale = "_ZN4demo5scaleEii"

func local(function *ir.Node, name string) *ir.Node {
	for n := range function.Descendants() {
		if n.Name() == name {
			return n
		}
	}
	return nil
}

func create(tb testing.TB, base string, info store.Info) (path string, w *history.Writer) {
	path, m := filepath.Join(tb.TempDir(), "viewed.db"), ir.NewModule()
	check(tb, asm.Read(m, "base.ll", base, asm.Options{}))
	w, err := history.Create(path, m, info, false)
	check(tb, err)
	tb.Cleanup(w.Abandon)
	return path, w
}

// writeStory makes a history with one of each thing that the viewer shows:
//
//	1 LICM hoists %twice                     4 InstCombine replaces %twice with %shifted
//	2 a pass named in HTML, on markup        5 SimplifyCFG removes %detour; then the compiler dies
//	3 a reverted attempt                     6 on the branch "other", forked at 1
func writeStory(tb testing.TB) string {
	path, w := create(tb, source, store.Info{Tool: "test", Module: markup, Remarks: true})
	m := w.Module
	f, odd := m.Global(scale), m.Global(markup)
	commit := func(pass string, on *ir.Node) {
		_, err := w.Commit(store.Step{Pass: pass, Function: on.Name(), Func: on.ID()})
		check(tb, err)
	}
	entry, twice, next := local(f, "entry"), local(f, "twice"), local(f, "next")

	m.Move(twice, entry, entry.Last())
	for range 2 {
		w.Remark(store.Remark{Kind: store.Passed, Function: scale, File: "scale.c", Line: 3, Column: 9, Message: "hoisting mul"})
	}
	commit("LICMPass", f)

	m.SetOperand(local(odd, "<i>"), 1, m.Constant("i32", "7"))
	w.Remark(store.Remark{Kind: store.Analysis, Function: markup, Message: markup})
	commit(markup, odd)
	w.Remark(store.Remark{Kind: store.Missed, Function: scale, Message: "loop not vectorized"})
	commit("LoopVectorizePass", f)

	shift := func(name string) *ir.Node {
		shape := m.Shape(ir.OwnName + " = shl i32 " + ir.Hole + ", " + ir.Hole)
		content := ir.Content{Name: name, Shape: shape, Operands: []*ir.Node{local(f, "k"), m.Constant("i32", "1")}}
		made := m.Create(m.Reserve(twice.ID().Space()), twice.Class(), entry, twice, content)
		m.SetOperand(next, 1, made)
		return made
	}
	mark := m.Save()
	shift("tried")
	_, err := w.CommitReverted(store.Step{Pass: "try-shift", Function: scale, Func: f.ID(), Reason: "too costly", Notes: []store.Note{{Key: "cost", Value: "9"}}}, m.LoggedSince(mark))
	check(tb, err)
	m.Revert(mark)

	m.Erase(twice, shift("shifted"))
	commit("InstCombinePass", f)

	m.SetOperand(local(f, "loop").Last(), 2, local(f, "exit"))
	m.Erase(local(f, "detour"), nil)
	commit("SimplifyCFGPass", f)
	check(tb, w.Close(store.Outcome{Signal: "SIGSEGV", FailedIn: store.PassRun{Pass: "GVNPass", Function: scale}}))

	annotate(tb, path)
	return path
}

func annotate(tb testing.TB, path string) {
	check(tb, rename(tb, path, history.Resumption{From: "1", Branch: "other"}, "counter").Close(store.Outcome{}))
	h := historytest.Open(tb, path)
	check(tb, h.SwitchBranch(store.MainBranch))
	check(tb, h.SetTag(store.Tag{Name: "hoisted", Step: 1}, false))
	check(tb, h.SaveVerdicts(store.Verdict{Test: "earlier", Step: 5, Result: "good"},
		store.Verdict{Test: "last", Step: 2, Result: "good"}, store.Verdict{Test: "last", Step: 4, Result: "bad", Detail: "exit status 1"},
		store.Verdict{Test: "last", Step: 4, Result: "culprit", Detail: "the first bad step"}, store.Verdict{Test: "aborted", Step: 1, Result: "bad"}))
}

// rename adds a step that renames the loop's phi, and leaves the writer open.
func rename(tb testing.TB, path string, at history.Resumption, name string) *history.Writer {
	w, err := history.Resume(path, at)
	check(tb, err)
	tb.Cleanup(w.Abandon)
	w.Module.Rename(local(w.Module.Global(scale), "loop").First(), name)
	_, err = w.Commit(store.Step{Pass: "rename", Function: scale})
	check(tb, err)
	check(tb, w.Flush())
	return w
}

// serve runs the viewer of a store on loopback until the test ends, and returns its URL.
func serve(tb testing.TB, path string) string {
	h, err := history.Open(path)
	check(tb, err)
	viewer := New(h, "viewer.test")
	server := httptest.NewServer(viewer)
	tb.Cleanup(func() {
		server.Close()
		viewer.Close()
	})
	return server.URL
}

// address joins a URL and the names and values of its parameters.
func address(base string, parameters ...string) string {
	values := url.Values{}
	for i := 0; i < len(parameters); i += 2 {
		values.Set(parameters[i], parameters[i+1])
	}
	return base + "?" + values.Encode()
}

func fetch(tb testing.TB, address string) (status int, body []byte) {
	tb.Helper()
	response, err := http.Get(address)
	check(tb, err)
	defer response.Body.Close()
	body, err = io.ReadAll(response.Body)
	check(tb, err)
	return response.StatusCode, body
}

func get[T any](tb testing.TB, base string, parameters ...string) (answer T) {
	tb.Helper()
	status, body := fetch(tb, address(base, parameters...))
	if status != http.StatusOK {
		tb.Fatalf("%s: status %d: %s", address(base, parameters...), status, body)
	}
	check(tb, json.Unmarshal(body, &answer))
	return answer
}
