package history_test

import (
	"strings"
	"testing"
	"time"

	"github.com/sbstore/sbstore/internal/history"
	"github.com/sbstore/sbstore/store"
)

// namedHistory has four steps of two events: LICM on f, GVN on h, LICM on h and LICM on f.
func namedHistory(t *testing.T) *history.History {
	t.Helper()
	path, w := create(t)
	for i, run := range [][2]string{{"LICMPass", "f"}, {"GVNPass", "h"}, {"LICMPass", "h"}, {"LICMPass", "f"}} {
		time.Sleep(2 * time.Millisecond)
		function := w.Module.Global(run[1])
		w.Module.Rename(function.Last().First(), "first"+strings.Repeat("x", i))
		w.Module.Rename(function.Last().First(), "second"+strings.Repeat("x", i))
		_, err := w.Commit(store.Step{Pass: run[0], Function: run[1], Func: function.ID()})
		check(t, err)
	}
	_, err := w.Commit(store.Step{Pass: "SROAPass"})
	check(t, err)
	check(t, w.Close(store.Outcome{}))
	h := open(t, path)
	check(t, h.SetTag(store.Tag{Name: "mark", Step: 2, Event: 1}, false))
	check(t, h.AddBranch("side", 1))
	return h
}

func TestResolve(t *testing.T) {
	h := namedHistory(t)
	third, err := h.Step(3)
	check(t, err)
	for revision, want := range map[string]string{
		"base": "0", "0": "0", "head": "4", "3": "3", "3.2": "3.2", "mark": "2.1", "side": "1", "main~1": "3",
		"head~4": "0", "head~": "3", "head~1~2": "1", "3.1~1": "2", "mark~0": "2.1", "licm#2": "3", "LICMPass#3~1": "3",
		third.ID.String(): "3", third.EventID(2).String(): "3.2", strings.ToLower(third.EventID(1).String()): "3.1",
		third.Time().Format(time.RFC3339Nano): "3", third.Time().Add(-time.Microsecond).Format(time.RFC3339Nano): "2",
		"2999-01-01T00:00:00+02:00": "4",
	} {
		if got, err := h.Resolve(revision, nil); err != nil || got.String() != want {
			t.Errorf("%s is %s, %v; want %s", revision, got, err, want)
		}
	}
	for revision, want := range map[string]string{
		"5": "the last is 4", "3.3": "has no event 3", "3.0": "counted from 1", "head~5": "before the base", "mrak": "try mark",
		"licm#4": "3 of its runs", "sroa#1": "0 of its runs", "lcim#1": "LICMPass", "1999-01-01T00:00:00Z": "starts later",
		third.EventID(3).String(): "no step or event", "": "not a revision", "99999999999999999999": "not a revision",
	} {
		if _, err := h.Resolve(revision, nil); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s gives %v; want %q", revision, err, want)
		}
	}
	f, err := h.FindFunction("@f")
	check(t, err)
	if got, err := h.Resolve("licm#2", f); err != nil || got.Step != 4 {
		t.Errorf("licm#2 within f is %s, %v", got, err)
	}
}

func TestSelect(t *testing.T) {
	h := namedHistory(t)
	for text, want := range map[string]string{"1..3": "23", "..2": "12", "2..": "34", "2.1..3": "23", "3..1": "", "3": "123", "side..main": "234"} {
		span, _, err := h.ResolveSpan(text, nil)
		check(t, err)
		got := ""
		for step, err := range h.Select(span, nil, "") {
			check(t, err)
			got += history.Point{Step: step.Number}.String()
		}
		if got != want {
			t.Errorf("%s selects %q; want %q", text, got, want)
		}
	}
}
