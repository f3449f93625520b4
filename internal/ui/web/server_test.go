package web

import (
	"bytes"
	"context"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"testing"

	"github.com/sbstore/sbstore/internal/history"
	"github.com/sbstore/sbstore/internal/testutil/historytest"
	"github.com/sbstore/sbstore/store"
)

// The handler is called directly, so no name or address here is ever looked up or dialled.
func TestOnlyOwnHostNamesAreAnswered(t *testing.T) {
	viewer := New(historytest.Open(t, writeStory(t)), "viewer.test")
	arrivedAt := context.WithValue(t.Context(), http.LocalAddrContextKey, &net.TCPAddr{IP: net.IPv4(192, 0, 2, 1), Port: 80})
	for host, allowed := range map[string]bool{
		"localhost:1": true, "LOCALHOST": true, "127.0.0.1:8080": true, "[::1]:80": true, "viewer.test:9": true, "192.0.2.1": true,
		"other.test": false, "localhost.other.test:80": false, "127.0.0.1.other.test": false, "192.0.2.2": false, "": false,
	} {
		for _, path := range []string{"/", "/assets/main.js", "/api/summary"} {
			request, response := httptest.NewRequestWithContext(arrivedAt, http.MethodGet, path, nil), httptest.NewRecorder()
			request.Host = host
			viewer.ServeHTTP(response, request)
			if want := map[bool]int{true: http.StatusOK, false: http.StatusForbidden}[allowed]; response.Code != want {
				t.Errorf("%s of host %q: status %d, want %d", path, host, response.Code, want)
			}
			if !strings.HasPrefix(response.Header().Get("Content-Security-Policy"), "default-src 'none'") {
				t.Errorf("%s of host %q has no content policy", path, host)
			}
		}
	}
}

func TestViewingChangesNothing(t *testing.T) {
	path := writeStory(t)
	before, err := os.ReadFile(path)
	check(t, err)
	site := serve(t, path)
	for _, route := range []string{"summary", "functions", "steps", "diff", "value", "graph"} {
		target := address(site+"/api/"+route, "func", scale, "rev", "1", "value", "%twice")
		if status, body := fetch(t, target); status != http.StatusOK {
			t.Errorf("%s: %s", route, body)
		}
		response, err := http.Post(target, "text/plain", nil)
		check(t, err)
		if response.Body.Close(); response.StatusCode != http.StatusMethodNotAllowed {
			t.Errorf("POST to %s: status %d", route, response.StatusCode)
		}
	}
	if after, _ := os.ReadFile(path); !bytes.Equal(before, after) {
		t.Error("the store changed")
	}
}

func TestWriterIsFollowedAndNotLockedOut(t *testing.T) {
	path := writeStory(t)
	site := serve(t, path)
	first := get[summary](t, site+"/api/summary")

	w := rename(t, path, history.Resumption{}, "live")
	if s := get[summary](t, site+"/api/summary"); s.Steps != first.Steps+1 || s.Branches[0].Outcome != "unfinished" {
		t.Errorf("while it is written: %+v", s)
	}
	if d := get[diffView](t, site+"/api/diff"); d.Step.Pass != "rename" {
		t.Errorf("the head is %+v", d.Step)
	}
	check(t, w.Close(store.Outcome{}))

	w, err := history.Create(path, w.Module, store.Info{Tool: "again"}, true)
	check(t, err)
	check(t, w.Close(store.Outcome{}))
	if s := get[summary](t, site+"/api/summary"); s.Tool != "again" || s.ID == first.ID {
		t.Errorf("after it was replaced: %+v", s)
	}
}

func TestBadQuestionsNameTheirCause(t *testing.T) {
	site := serve(t, writeStory(t))
	for query, want := range map[string]string{
		"diff?rev=99":                  "the last is 6",
		"diff?rev=hoistde":             "hoisted",
		"diff?from=1.9":                "no event 9",
		"diff?func=scael":              "demo::scale",
		"steps?pass=lcim":              "LICM",
		"steps?branch=othr":            "other",
		"graph":                        "choose one",
		"graph?func=outside":           "no body",
		"value?func=scale":             "name a value",
		"value?func=scale&value=twise": "%twice",
		"value?func=scale&value=v999":  "v999",
	} {
		if status, body := fetch(t, site+"/api/"+query); status != http.StatusBadRequest || !bytes.Contains(body, []byte(want)) {
			t.Errorf("%s: status %d, %s; want it to say %q", query, status, body, want)
		}
	}
}

func TestDamageIsReported(t *testing.T) {
	path := writeLong(t, 3000)
	site := serve(t, path)
	check(t, os.Truncate(path, 8192))
	if status, body := fetch(t, site+"/api/diff"); status != http.StatusInternalServerError || !bytes.Contains(body, []byte("damaged")) {
		t.Errorf("status %d: %s", status, body)
	}
}
