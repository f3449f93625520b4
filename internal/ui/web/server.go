// Package web serves the viewer: one embedded page, and the few read-only JSON
// routes that it calls. docs/viewer.md describes them.
package web

import (
	"embed"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"sync/atomic"

	"github.com/sbstore/sbstore/internal/analysis/diff"
	"github.com/sbstore/sbstore/internal/history"
	"github.com/sbstore/sbstore/store"
)

//go:embed assets
var assets embed.FS

// Server is the viewer of one store, or of a folder of them. Each request sees all that has been written by then.
type Server struct {
	hostName string
	routes   *http.ServeMux
	stores   *stores

	walk          diff.Walk
	lastLife      atomic.Pointer[life]
	lastIdleIndex atomic.Pointer[idleIndex]
}

// New returns the viewer of a history, and takes over closing it. It answers to
// loopback names, to the address that a request came in on, and to hostName.
func New(h *history.History, hostName string) *Server {
	return newServer(&stores{open: []*history.History{h}}, hostName)
}

// NewForBuild is [New] for a folder of stores.
func NewForBuild(folder, hostName string) *Server {
	return newServer(&stores{folder: folder}, hostName)
}

func newServer(served *stores, hostName string) *Server {
	s := &Server{hostName: hostName, routes: http.NewServeMux(), stores: served}
	s.addPage("assets/page.html")
	s.routes.Handle("GET /api/summary", route(s, s.describeHistory))
	s.routes.Handle("GET /api/stores", route(s, s.listStores))
	s.routes.Handle("GET /api/remarks", route(s, listRemarks))
	s.routes.Handle("GET /api/functions", route(s, listFunctions))
	s.routes.Handle("GET /api/steps", route(s, listSteps))
	s.routes.Handle("GET /api/diff", route(s, s.describeDiff))
	s.routes.Handle("GET /api/graph", route(s, describeGraph))
	s.routes.Handle("GET /api/source", route(s, describeSource))
	s.routes.Handle("GET /api/value", route(s, s.describeValue))
	return s
}

func (s *Server) addPage(file string) {
	s.routes.HandleFunc("GET /{$}", func(w http.ResponseWriter, r *http.Request) { http.ServeFileFS(w, r, assets, file) })
	s.routes.HandleFunc("GET /assets/{file}", serveAsset)
}

// Close lets go of the stores.
func (s *Server) Close() error { return s.stores.close() }

// ServeHTTP implements [http.Handler].
func (s *Server) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	setPolicy(w.Header())
	if !isOwnHost(r, s.hostName) {
		http.Error(w, "sbstore serve does not answer to this host name; open the URL that it printed, or give the name in --addr", http.StatusForbidden)
		return
	}
	s.routes.ServeHTTP(w, r)
}

type failure struct {
	Error string `json:"error"`
}

// route serves the answer to a query of a store.
func route[T any](s *Server, answer func(*query) (T, error)) http.HandlerFunc {
	return respond(func(params url.Values) (result T, err error) {
		q, err := s.newQuery(params)
		if err != nil {
			return result, err
		}
		return answer(q)
	})
}

// respond serves an answer as JSON.
func respond[T any](answer func(url.Values) (T, error)) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		defer func() {
			if fault := recover(); fault != nil {
				writeJSON(w, http.StatusInternalServerError, failure{fmt.Sprintf("internal error: %v; please report it, with this URL and the store", fault)})
			}
		}()
		result, err := answer(r.URL.Query())
		switch {
		case errors.As(err, new(unreadable)):
			writeJSON(w, http.StatusInternalServerError, failure{err.Error()})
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
