package web

import (
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"sync"

	"github.com/sbstore/sbstore/internal/history"
	"github.com/sbstore/sbstore/internal/history/build"
	"github.com/sbstore/sbstore/store"
)

// maxOpen is how many stores of a build stay open.
const maxOpen = 16

// stores opens what is served: one store, or those of a folder.
type stores struct {
	// folder is empty if one store is served. That is then always the only one open.
	folder string

	mu   sync.Mutex
	open []*history.History // the most recently used last
}

// key is how the parameter "store" spells the path of a store in the folder.
func (s *stores) key(path string) string {
	relative, _ := filepath.Rel(s.folder, path) // the folder's own listing gave the path
	return filepath.ToSlash(relative)
}

// choose returns the store with a key; or, without one, that which has a function; or else the first.
func (s *stores) choose(key, function string) (*history.History, error) {
	if s.folder == "" {
		return s.latest("")
	}
	if key != "" {
		paths, err := build.Find(s.folder)
		if err != nil {
			return nil, err
		}
		at := slices.IndexFunc(paths, func(path string) bool { return s.key(path) == key })
		if at < 0 {
			return nil, fmt.Errorf("there is no store %q in %s", key, s.folder)
		}
		return s.latest(paths[at])
	}
	b, err := build.Open(s.folder)
	if err != nil {
		return nil, err
	} else if len(b.Stores) == 0 {
		return nil, b.Unreadable[0]
	}
	home := b.Stores[0]
	if function != "" {
		if home, _, err = b.FindFunction(function); err != nil {
			return nil, err
		}
	}
	return s.latest(home.Path)
}

// latest takes in new steps, or the new store that has taken the old one's path. An empty path means the only store.
func (s *stores) latest(path string) (*history.History, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	at := slices.IndexFunc(s.open, func(h *history.History) bool { return path == "" || h.Path() == path })
	var h *history.History
	var err error
	if at >= 0 {
		h = s.open[at]
		path, err = h.Path(), h.Refresh()
	}
	if at < 0 || errors.Is(err, store.ErrReplaced) {
		h, err = history.Open(path)
	}
	if err != nil {
		return nil, unreadable{err}
	}
	if at < 0 && len(s.open) == maxOpen {
		at = 0
	}
	if at >= 0 {
		if s.open[at] != h {
			s.open[at].Close()
		}
		s.open = slices.Delete(s.open, at, at+1)
	}
	s.open = append(s.open, h)
	return h, nil
}

// unreadable is a failure of the store, and not of the question.
type unreadable struct{ error }

func (s *stores) close() (err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, h := range s.open {
		err = errors.Join(err, h.Close())
	}
	return err
}

// listedStore is one store of a build.
type listedStore struct {
	Store  string   `json:"store"`
	Module string   `json:"module"`
	Stages []string `json:"stages"`
	// Follows has the stores that this one was made from.
	Follows []string `json:"follows,omitempty"`
}

type storeList struct {
	Stores []listedStore `json:"stores"`
}

// listStores is empty unless a folder is served.
func (s *Server) listStores(*query) (*storeList, error) {
	list := &storeList{Stores: []listedStore{}}
	if s.stores.folder == "" {
		return list, nil
	}
	b, err := build.Open(s.stores.folder)
	if err != nil {
		return nil, err
	}
	for _, member := range b.Stores {
		listed := listedStore{Store: s.stores.key(member.Path), Module: member.Module(), Stages: stageNames(member.Info)}
		for _, p := range b.Predecessors(member) {
			listed.Follows = append(listed.Follows, s.stores.key(p.Path))
		}
		list.Stores = append(list.Stores, listed)
	}
	return list, nil
}

func stageNames(info store.Info) (names []string) {
	for _, s := range history.Stages(info) {
		names = append(names, s.Stage.String())
	}
	return names
}
