package main

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"strings"

	"github.com/sbstore/sbstore/internal/base/phrase"
	"github.com/sbstore/sbstore/internal/history"
	"github.com/sbstore/sbstore/internal/history/build"
	"github.com/sbstore/sbstore/internal/history/pack"
	"github.com/sbstore/sbstore/internal/llvm/demangle"
	"github.com/sbstore/sbstore/store"
)

// chosenPath returns the store, or the folder of stores, that the user chose. It is empty if they chose none.
func (a *app) chosenPath() string { return cmp.Or(a.store, os.Getenv("SBSTORE")) }

// storePath is chosenPath, or else the default store.
func (a *app) storePath() string { return cmp.Or(a.chosenPath(), "sbstore.db") }

// open opens the store for reading. It is closed when the command ends.
// Of a folder it opens the only store, or the one that has the function of --func.
func (a *app) open() (*history.History, error) {
	path := a.storePath()
	if build.IsFolder(path) {
		chosen, err := a.chooseStore(path)
		if err != nil {
			return nil, err
		}
		path = chosen
	}
	h, err := history.Open(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("there is no store at %s; make one with 'sbstore record', 'import' or 'demo', or name one with -s", path)
	}
	if errors.Is(err, store.ErrNotStore) && pack.IsPack(path) {
		return nil, fmt.Errorf("%s: not an sbstore file: it is a pack; 'sbstore unpack' restores the store from it", path)
	}
	a.history = h
	if err == nil && h.Warning() != "" {
		a.notef("warning: %s", h.Warning())
	}
	return h, err
}

// openBuild describes the folder of stores that the user chose, and warns of those that don't open.
func (a *app) openBuild() (*build.Build, error) {
	b, err := build.Open(a.storePath())
	if err != nil {
		return nil, err
	}
	for _, err := range b.Unreadable {
		a.notef("skipped %v", err)
	}
	if len(b.Stores) == 0 {
		return nil, fmt.Errorf("no store in %s opens", a.storePath())
	}
	return b, nil
}

func (a *app) chooseStore(folder string) (string, error) {
	b, err := a.openBuild()
	switch {
	case err != nil:
		return "", err
	case len(b.Stores) == 1:
		return b.Stores[0].Path, nil
	case a.function == "":
		return "", fmt.Errorf("%s holds a build of %s, and this needs one of them; give -s its file, or name a function with --func where the command takes that\n"+
			"'sbstore info -s %s' lists them", folder, phrase.Count(len(b.Stores), "store"), phrase.ShellLine(folder))
	}
	home, name, err := b.FindFunction(a.function)
	if err != nil {
		return "", err
	}
	a.function = name
	a.notef("%s is in %s (%s, stage %s)", demangle.Short(name), home.Path, home.Module(), home.Stage())
	return home.Path, nil
}

// eachStore calls visit with the store, or with each store of a folder in turn.
// It goes on past one that fails, and then fails itself.
func (a *app) eachStore(visit func(*history.History) error) error {
	if !build.IsFolder(a.storePath()) {
		h, err := a.open()
		if err != nil {
			return err
		}
		return visit(h)
	}
	b, err := a.openBuild()
	if err != nil {
		return err
	}
	failed := len(b.Unreadable)
	for _, s := range b.Stores {
		h, err := history.Open(s.Path)
		if err == nil {
			err = visit(h)
			h.Close()
		}
		if err != nil {
			failed++
			a.notef("%v", err)
		}
	}
	if failed > 0 {
		return fmt.Errorf("%d of %s gave no answer, so this one is incomplete", failed, phrase.Count(len(b.Stores)+len(b.Unreadable), "store"))
	}
	return nil
}

// openWithin is open, and also finds the function of --func. That is nil without the flag.
func (a *app) openWithin() (*history.History, *history.Function, error) {
	h, err := a.open()
	if err != nil || a.function == "" {
		return h, nil, err
	}
	f, err := h.FindFunction(a.function)
	return h, f, err
}

// pointToSiblings adds, to the error for an unknown name, the other stores in which it may be.
func (a *app) pointToSiblings(err error) error {
	if missing := new(demangle.NotFound); a.history == nil || !errors.As(err, &missing) || missing.Ambiguous {
		return err
	}
	if siblings := build.Siblings(a.history.Store); len(siblings) > 0 {
		return fmt.Errorf("%w\nThe same command recorded other modules; try -s with one of:\n  %s", err, strings.Join(siblings, "\n  "))
	}
	return err
}

// linkEdge says that a history stops before link time, and where it goes on. It is empty for any other.
func linkEdge(h *history.History) string {
	if !slices.Contains(h.Info().Unrecorded, store.Link) {
		return ""
	}
	const edge = "this history stops before link-time optimization"
	if self, err := build.Describe(h); err == nil {
		if later := build.Beside(h.Path()).Successors(self); len(later) > 0 {
			return edge + ", and goes on in " + later[0].Path
		}
	}
	return edge + ", which may change the code again; 'sbstore record --dir' on the whole build records the link too"
}
