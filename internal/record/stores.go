package record

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/sbstore/sbstore/internal/history"
	"github.com/sbstore/sbstore/internal/ir"
	"github.com/sbstore/sbstore/store"
)

// stores gives each module of one run of a tool a store of its own.
type stores struct {
	*Options
	info store.Info
	// unordered is set when no module is the first, because the tool works on several at once.
	unordered bool

	mu    sync.Mutex
	taken map[string]bool
}

var (
	unsafeInName = regexp.MustCompile(`[^\pL\pN_.+-]+`)
	// A codegen unit is named crate.hash-cgu.N.
	crateHash = regexp.MustCompile(`\.[0-9a-f]{12,16}-cgu\.`)
)

// stem returns the start of a store's file name, without its extension.
func (s *stores) stem(module, stage string) string {
	name := crateHash.ReplaceAllString(filepath.Base(module), ".cgu")
	name = fmt.Sprintf("%.48s", strings.Trim(unsafeInName.ReplaceAllString(name, "_"), "_.-"))
	if name = cmp.Or(name, "module"); stage == "thinlto" || stage == "lto" {
		name += "." + stage
	}
	if s.Dir == "" {
		return strings.TrimSuffix(s.Store, ".db") + "." + name
	}
	// One file may be compiled in two ways, and two files may have one name.
	here, _ := os.Getwd()
	return filepath.Join(s.Dir, name+"-"+digest(append([]string{here, module}, s.Command...)...)[:8])
}

// claim reports whether no other module of this run has asked for path.
func (s *stores) claim(path string) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	free := !s.taken[path]
	s.taken[path] = true
	return free
}

// choose returns the path for a module's store.
func (s *stores) choose(module, stage string) string {
	if s.Dir == "" && !s.unordered && s.claim(s.Store) {
		return s.Store
	}
	stem := s.stem(module, stage)
	for n, path := 2, stem+".db"; ; n, path = n+1, fmt.Sprintf("%s.%d.db", stem, n) {
		if _, err := os.Lstat(path); s.claim(path) && (err != nil || s.Force) {
			return path
		}
	}
}

// create makes a store with m as its base, and returns its path.
func (s *stores) create(m *ir.Module, module, stage string) (*history.Writer, string, error) {
	info := s.info
	info.Module = module
	for {
		path := s.choose(module, stage)
		w, err := history.Create(path, m, info, s.Force)
		// Another process may have chosen the same name.
		if path == s.Store || !errors.Is(err, store.ErrBusy) && !errors.Is(err, store.ErrExists) {
			return w, path, err
		}
	}
}

// promote gives the path that the user chose to the longest history, if none has it.
func (s *stores) promote(recorded []Recorded) error {
	if s.Dir != "" || !s.unordered || len(recorded) == 0 {
		return nil
	}
	slices.SortStableFunc(recorded, func(a, b Recorded) int { return cmp.Compare(b.Steps, a.Steps) })
	if err := s.checkFree(); err != nil {
		return err
	}
	if err := os.Rename(recorded[0].Path, s.Store); err != nil {
		return err
	}
	recorded[0].Path = s.Store
	return nil
}

// checkFree fails if the chosen store is there and may not be replaced.
func (o *Options) checkFree() error {
	if _, err := os.Lstat(o.Store); err == nil && !o.Force {
		return fmt.Errorf("%s %w", o.Store, store.ErrExists)
	}
	if _, err := os.Stat(filepath.Dir(o.Store)); err != nil {
		return fmt.Errorf("cannot make %s: %w", o.Store, err)
	}
	return nil
}
