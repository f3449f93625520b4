// Package build reads a folder of stores as one build: its modules, their
// stages, and which store follows which.
package build

import (
	"cmp"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/sbstore/sbstore/internal/history"
	"github.com/sbstore/sbstore/store"
)

// Build describes some stores. It holds none of them open.
type Build struct {
	// Stores are in the order of their first stage, and then of their paths.
	Stores []*Store
	// Unreadable has an error for each file that looks like a store and did not open.
	Unreadable []error
}

// Store describes one store of a build.
type Store struct {
	Path string
	Info store.Info
	// heads are the digests of its branches' last steps.
	heads []store.Digest
}

// Module returns the module's name, or else the file's.
func (s *Store) Module() string { return cmp.Or(s.Info.Module, filepath.Base(s.Path)) }

// ModuleName is [Store.Module] for a store that is open.
func ModuleName(h *history.History) string { return (&Store{Path: h.Path(), Info: h.Info()}).Module() }

// Stage returns the stage that the store starts in.
func (s *Store) Stage() store.Stage { return history.Stages(s.Info)[0].Stage }

// IsFolder reports whether path names a build, and not one store.
func IsFolder(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.IsDir()
}

// Find returns the .db files in a folder and below it, in the order of their paths. None is an error.
func Find(folder string) (paths []string, err error) {
	err = fs.WalkDir(os.DirFS(folder), ".", func(path string, entry fs.DirEntry, err error) error {
		if err != nil && path == "." {
			return fmt.Errorf("%s: %w", folder, err)
		}
		// A folder that cannot be read is listed, so that opening it reports the cause.
		if err != nil || isStoreFile(entry) {
			paths = append(paths, filepath.Join(folder, filepath.FromSlash(path)))
		}
		return nil
	})
	if err == nil && len(paths) == 0 {
		err = fmt.Errorf("there is no .db store in %s; 'sbstore record --dir' makes them", folder)
	}
	return paths, err
}

func isStoreFile(entry fs.DirEntry) bool {
	return !entry.IsDir() && strings.HasSuffix(entry.Name(), ".db") && !strings.HasPrefix(entry.Name(), ".")
}

// Open describes the stores in a folder and below it.
func Open(folder string) (*Build, error) {
	paths, err := Find(folder)
	if err != nil {
		return nil, err
	}
	return Of(paths), nil
}

// Beside describes the stores in the same folder as one store, that one included.
func Beside(path string) *Build { return Of(listBeside(path)) }

// listBeside finds none in a folder that can't be listed.
func listBeside(path string) (paths []string) {
	dir := filepath.Dir(path)
	entries, _ := os.ReadDir(dir)
	for _, entry := range entries {
		if isStoreFile(entry) {
			paths = append(paths, filepath.Join(dir, entry.Name()))
		}
	}
	return paths
}

// Of describes the stores at some paths.
func Of(paths []string) *Build {
	b := &Build{}
	for answer := range Each(paths, Describe) {
		if answer.Err != nil {
			b.Unreadable = append(b.Unreadable, answer.Err)
		} else {
			b.Stores = append(b.Stores, answer.Result)
		}
	}
	slices.SortStableFunc(b.Stores, func(x, y *Store) int { return cmp.Compare(x.Stage(), y.Stage()) })
	return b
}

// Describe describes a store that is open.
func Describe(h *history.History) (*Store, error) {
	s := &Store{Path: h.Path(), Info: h.Info()}
	for _, branch := range h.Branches() {
		head, err := h.Step(branch.Head)
		if err != nil {
			return nil, err
		}
		s.heads = append(s.heads, head.Digest)
	}
	return s, nil
}

// Paths returns the paths of the stores, in order.
func (b *Build) Paths() []string {
	paths := make([]string, len(b.Stores))
	for i, s := range b.Stores {
		paths[i] = s.Path
	}
	return paths
}
