// Package web serves the viewer: one embedded page, and the few read-only JSON
// routes that it calls. docs/viewer.md describes them.
package web

import (
	"embed"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"sync"
	"sync/atomic"

	"github.com/sbstore/sbstore/internal/history"
	"github.com/sbstore/sbstore/store"
)

//go:embed assets
var assets embed.FS

// Server is the viewer of one store. Each request sees all that has been written by then.
type Server struct {
	hostName string
	routes   *http.ServeMux

	lastLife      atomic.Pointer[life]
	lastIdleIndex atomic.Pointer[idleIndex]

	mu      sync.Mutex
	history *history.History
}

// New returns the viewer of a history, and takes over closing it. It answers to
// loopback names, to the address that a request came in on, and to hostName.
func New(h *history.History, hostName string) *Server {
	s := &Server{hostName: hostName, routes: http.NewServeMux(), history: h}
	s.routes.HandleFunc("GET /{$}", func(w http.ResponseWriter, r *http.Request) {
		http.ServeFileFS(w, r, assets, "assets/page.html")
	})
	s.routes.HandleFunc("GET /assets/{file}", serveAsset)
	s.routes.Handle("GET /api/summary", route(s, describeHistory))
	s.routes.Handle("GET /api/functions", route(s, listFunctions))
	s.routes.Handle("GET /api/steps", route(s, listSteps))
	s.routes.Handle("GET /api/diff", route(s, s.describeDiff))
	s.routes.Handle("GET /api/graph", route(s, describeGraph))
	s.routes.Handle("GET /api/value", route(s, s.describeValue))
	return s
}

// Close lets go of the store.
func (s *Server) Close() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.history.Close()
}

// ServeHTTP implements [http.Handler].
func (s *Server) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	setPolicy(w.Header())
	if !isOwnHost(r, s.hostName) {
		http.Error(w, "sbstore serve does not answer to this host name; open the URL that it printed, or give the name in --addr", http.StatusForbidden)
		return
	}
	s.routes.ServeHTTP(w, r)
}

// latest takes in new steps, or the new store that has taken the old one's path.
func (s *Server) latest() (*history.History, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	err := s.history.Refresh()
	if !errors.Is(err, store.ErrReplaced) {
		return s.history, err
	}
	h, err := history.Open(s.history.Path())
	if err == nil {
		s.history.Close()
		s.history = h
	}
	return h, err
}

type failure struct {
	Error string `json:"error"`
}

// route serves the answer to a query as JSON.
func route[T any](s *Server, answer func(*query) (T, error)) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		defer func() {
			if fault := recover(); fault != nil {
				writeJSON(w, http.StatusInternalServerError, failure{fmt.Sprintf("internal error: %v; please report it, with this URL and the store", fault)})
			}
		}()
		h, err := s.latest()
		if err != nil {
			writeJSON(w, http.StatusInternalServerError, failure{err.Error()})
			return
		}
		var result T
		q, err := newQuery(h, r.URL.Query())
		if err == nil {
			result, err = answer(q)
		}
		switch {
		case errors.Is(err, store.ErrDamaged):
			writeJSON(w, http.StatusInternalServerError, failure{err.Error() + "; 'sbstore verify --salvage FILE' copies what is intact to a new store"})
		case err != nil:
			writeJSON(w, http.StatusBadRequest, failure{err.Error()})
		default:
			writeJSON(w, http.StatusOK, result)
		}
	}
}

func writeJSON(w http.ResponseWriter, status int, value any) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(value) // fails only if the browser has gone
}
