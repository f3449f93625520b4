package compare

import (
	"path"
	"path/filepath"
	"slices"

	"github.com/sbstore/sbstore/internal/base/lazy"
	"github.com/sbstore/sbstore/internal/history/build"
)

// PairStores pairs the stores of two builds by module and stage, in A's order. It also returns those that have no partner.
//
// The builds may lie in different folders, and may compile one source into several objects. So it goes by
// ever less of the names of a module and its output, and pairs only stores that this sets apart on both sides.
func PairStores(builds [2]*build.Build) (pairs [][2]*build.Store, lone [2][]*build.Store) {
	inDir := func(s *build.Store, file string) string {
		if relative, err := filepath.Rel(s.Info.Dir, file); err == nil {
			return relative
		}
		return file
	}
	base := func(file string) string { return path.Base(filepath.ToSlash(file)) }
	keys := []func(*build.Store) [2]string{
		func(s *build.Store) [2]string { return [2]string{inDir(s, s.Module()), inDir(s, s.Info.Output)} },
		func(s *build.Store) [2]string { return [2]string{inDir(s, s.Module())} },
		func(s *build.Store) [2]string { return [2]string{base(s.Module()), inDir(s, s.Info.Output)} },
		func(s *build.Store) [2]string { return [2]string{base(s.Module()), base(filepath.Dir(s.Module()))} },
		func(s *build.Store) [2]string { return [2]string{base(s.Module())} },
		func(s *build.Store) [2]string { return [2]string{moduleHash().ReplaceAllString(base(s.Module()), "")} },
	}
	lone = [2][]*build.Store{slices.Clone(builds[A].Stores), slices.Clone(builds[B].Stores)}
	partners := map[*build.Store]*build.Store{}
	for _, keyOf := range keys {
		groups := map[[3]string][2][]*build.Store{}
		for side, stores := range lone {
			for _, s := range stores {
				names := keyOf(s)
				key := [3]string{s.Stage().String(), names[0], names[1]}
				group := groups[key]
				group[side] = append(group[side], s)
				groups[key] = group
			}
		}
		for _, group := range groups {
			if len(group[A]) == 1 && len(group[B]) == 1 {
				partners[group[A][0]], partners[group[B][0]] = group[B][0], group[A][0]
			}
		}
		for side := range lone {
			lone[side] = slices.DeleteFunc(lone[side], func(s *build.Store) bool { return partners[s] != nil })
		}
	}
	for _, s := range builds[A].Stores {
		if partners[s] != nil {
			pairs = append(pairs, [2]*build.Store{s, partners[s]})
		}
	}
	return pairs, lone
}

// moduleHash is in the name of a codegen unit of rustc, and changes with the compiler and its options.
var moduleHash = lazy.Regexp(`[.-][0-9a-f]{12,16}\b`)
