package record

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/sbstore/sbstore/store"
)

// Siblings returns the paths of the stores beside s that hold the other modules of its command.
func Siblings(s *store.Store) (paths []string) {
	dir, name := filepath.Split(s.Path())
	entries, _ := os.ReadDir(filepath.Clean(dir)) // a folder that can't be listed shows none
	for _, entry := range entries {
		rest, ok := strings.CutPrefix(entry.Name(), strings.TrimSuffix(name, ".db")+".")
		if !ok || !strings.HasSuffix(rest, ".db") || !entry.Type().IsRegular() {
			continue
		}
		if other, err := store.Open(dir + entry.Name()); err == nil {
			if slices.Equal(other.Info().Command, s.Info().Command) {
				paths = append(paths, other.Path())
			}
			other.Close()
		}
	}
	return paths
}
