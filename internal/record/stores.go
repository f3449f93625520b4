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
	"github.com/sbstore/sbstore/internal/record/driver"
	"github.com/sbstore/sbstore/store"
)

// stores gives each module of one call of a tool a store of its own.
type stores struct {
	*reading
	// unordered is set when no module is the first, because the tool works on several at once.
	unordered bool
	contents  map[string]string // of outputs, by path

	mu    sync.Mutex
	taken map[string]bool
}

func newStores(r *reading) *stores {
	unordered := r.From == "" && (r.Call.Kind == driver.Rustc || r.Call.Jobs[0].Stage == store.Link)
	return &stores{reading: r, unordered: unordered, contents: map[string]string{}, taken: map[string]bool{}}
}

// callKey is the key of the note that holds a store's [driver.Call.Key].
const callKey = "call"

// infoFor returns what is known of a job's stores before it runs.
func (s *stores) infoFor(job driver.Job) store.Info {
	info := store.Info{
		Tool: s.Call.String(), Command: s.Command, Remarks: s.Remarks, Dir: s.Call.Dir, Stages: []store.StageInfo{{Stage: job.Stage}},
	}
	if !slices.Equal(job.Command, s.Command) && s.From == "" {
		info.Job = job.Command
	}
	if job.Output != driver.Stream {
		info.Output = job.Output
	}
	if s.Dir != "" {
		info.Notes = []store.Note{{Key: callKey, Value: s.Call.Key}}
	}
	if job.Bitcode {
		info.Unrecorded = []store.Stage{store.Link, store.Codegen}
	} else if job.MachineCode {
		info.Unrecorded = []store.Stage{store.Codegen}
	}
	return info
}

// contentNote returns the note by which a link finds a job's stores, if its output may be optimized again.
func (s *stores) contentNote(job driver.Job) []store.Note {
	if job.MachineCode && !job.Bitcode && filepath.Ext(job.Output) != ".rlib" || s.outcome.ExitCode != 0 {
		return nil
	}
	if _, known := s.contents[job.Output]; !known {
		s.contents[job.Output] = contentAt(job.Output)
	}
	if s.contents[job.Output] == "" {
		return nil
	}
	return []store.Note{{Key: contentKey, Value: s.contents[job.Output]}}
}

const (
	// combinedModule is LLVM's name for the module that full LTO makes of all others.
	combinedModule = "ld-temp.o"
	// flang and zig give all their modules one name.
	flangModule, zigModule = "FIRModule", "BitcodeBuffer"
)

var (
	unsafeInName = regexp.MustCompile(`[^\pL\pN_.+-]+`)
	// A codegen unit is named crate.hash-cgu.N.
	crateHash = regexp.MustCompile(`\.[0-9a-f]{12,16}-cgu\.`)
	// memberOffset ends lld's name for a member of an archive.
	memberOffset = regexp.MustCompile(` at \d+\)$`)
)

// stem returns the start of a store's file name, without its extension.
func (s *stores) stem(module, pipeline string) string {
	if module == combinedModule {
		module = s.Call.Output
	} else if sources := s.Call.AnyCompile().Inputs; (module == flangModule || module == zigModule) && len(sources) == 1 {
		module = sources[0]
	} else if match := temporaryObject.FindStringSubmatch(filepath.Base(module)); match != nil && s.Call.Linker != "" {
		module = match[1] + ".o"
	}
	name := memberOffset.ReplaceAllString(crateHash.ReplaceAllString(filepath.Base(module), ".cgu"), "")
	name = fmt.Sprintf("%.48s", strings.Trim(unsafeInName.ReplaceAllString(name, "_"), "_.-"))
	if name = cmp.Or(name, "module"); pipeline == "thinlto" || pipeline == "lto" {
		name += "." + pipeline
	}
	if s.Dir == "" {
		return strings.TrimSuffix(s.Store, ".db") + "." + name
	}
	// One file may be compiled in two ways, and two files may have one name.
	return filepath.Join(s.Dir, name+"-"+digest(append([]string{s.Call.Dir, module}, s.Command...)...)[:8])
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
func (s *stores) choose(module, pipeline string) string {
	if s.Dir == "" && !s.unordered && s.claim(s.Store) {
		return s.Store
	}
	stem := s.stem(module, pipeline)
	for n, path := 2, stem+".db"; ; n, path = n+1, fmt.Sprintf("%s.%d.db", stem, n) {
		if _, err := os.Lstat(path); s.claim(path) && (err != nil || s.Force) {
			return path
		}
	}
}

// create makes a store with m and its shelved bodies as the base, and returns its path.
func (s *stores) create(m *ir.Module, shelved []store.Snapshot, module, pipeline string, job driver.Job) (*history.Writer, string, error) {
	info := s.infoFor(job)
	info.Module = module
	if job.Stage == store.Optimize {
		pipeline = "" // before LLVM 20 the plugin may take another for ThinLTO's
	}
	for {
		path := s.choose(module, pipeline)
		w, err := history.Create(path, m, info, s.Force, shelved...)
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
