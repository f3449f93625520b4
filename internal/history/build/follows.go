package build

import (
	"path/filepath"
	"slices"
	"strings"

	"github.com/sbstore/sbstore/store"
)

// Resolve returns the store of a module that another was made from, or nil if the build lacks it.
//
// A predecessor with a digest is that very recording or nothing, since another
// compile of the same file may differ. Without one, it is the only earlier store
// that has its output, or else its module's name.
func (b *Build) Resolve(p store.Predecessor, follower *Store) *Store {
	if p.Head != (store.Digest{}) {
		return first(b.where(func(s *Store) bool { return slices.Contains(s.heads, p.Head) }))
	}
	found := b.where(func(s *Store) bool {
		return s.Stage() < follower.Stage() && p.Output != "" && within(s.Info.Dir, s.Info.Output) == within(follower.Info.Dir, p.Output)
	})
	if len(found) == 0 {
		found = b.where(func(s *Store) bool {
			return s.Stage() < follower.Stage() && p.Module != "" && s.Info.Module == p.Module
		})
	}
	if len(found) != 1 {
		return nil
	}
	return found[0]
}

// Predecessors returns the stores of the build that s follows.
func (b *Build) Predecessors(s *Store) (found []*Store) {
	for _, p := range s.Info.Follows {
		if earlier := b.Resolve(p, s); earlier != nil {
			found = append(found, earlier)
		}
	}
	return found
}

// Successors returns the stores that follow s.
func (b *Build) Successors(s *Store) []*Store {
	alone := &Build{Stores: []*Store{s}} // a cheap test first, since a link may follow thousands
	return b.where(func(later *Store) bool {
		return slices.ContainsFunc(later.Info.Follows, func(p store.Predecessor) bool {
			if alone.Resolve(p, later) == nil {
				return false
			}
			// A name may fit s and yet stand for another store. A digest fits only copies of s.
			earlier := b.Resolve(p, later)
			return earlier != nil && (p.Head != store.Digest{} || earlier.Path == filepath.Clean(s.Path))
		})
	})
}

// Siblings returns the stores that hold the other modules of the command that made s.
// Their names start with its own.
func Siblings(s *store.Store) (paths []string) {
	stem := strings.TrimSuffix(filepath.Clean(s.Path()), ".db") + "."
	named := slices.DeleteFunc(listBeside(s.Path()), func(path string) bool {
		rest, ok := strings.CutPrefix(path, stem)
		return !ok || !strings.HasSuffix(rest, ".db")
	})
	for _, other := range Of(named).Stores {
		if slices.Equal(other.Info.Command, s.Info().Command) {
			paths = append(paths, other.Path)
		}
	}
	return paths
}

func (b *Build) where(test func(*Store) bool) (found []*Store) {
	for _, s := range b.Stores {
		if test(s) {
			found = append(found, s)
		}
	}
	return found
}

func first(stores []*Store) *Store {
	if len(stores) == 0 {
		return nil
	}
	return stores[0]
}

func within(dir, path string) string {
	if filepath.IsAbs(path) {
		return filepath.Clean(path)
	}
	return filepath.Join(dir, path)
}
