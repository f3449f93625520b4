package rebuild

import (
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"

	"github.com/sbstore/sbstore/internal/record/driver"
	"github.com/sbstore/sbstore/internal/record/gate"
)

// cache keeps what each call makes with all its passes, and with none. Whatever
// goes wrong with it only means that the call is run.
type cache struct {
	folder string
	sums   map[string]fileSum
}

type fileSum struct {
	stamp stamp
	sum   string
}

// slot is a place in the cache. Its context must be the same for its entry to be of use.
type slot struct {
	call    *driver.Call
	limit   int
	context string
}

// entry is what a call made, and from what.
type entry struct {
	Command []string
	Context string
	Inputs  map[string]string // the sum of each
	Outputs []string
	// Digest is over the contents of the outputs.
	Digest string
	Units  []gate.Seen
}

func newCache(folder string) cache { return cache{folder, map[string]fileSum{}} }

func (c *cache) path(s slot, name string) string {
	return filepath.Join(c.folder, fmt.Sprint(s.call.Key, "-", s.limit), name)
}

// sum returns the digest of an input, or nothing if it cannot be read.
func (c *cache) sum(path string) string {
	now := stampOf(path)
	if known, ok := c.sums[path]; !ok || known.stamp != now {
		c.sums[path] = fileSum{now, sumOf(path)}
	}
	return c.sums[path].sum
}

func sumOf(path string) string {
	file, err := os.Open(path)
	if err != nil {
		return ""
	}
	defer file.Close()
	sum := sha256.New()
	if _, err := io.Copy(sum, file); err != nil {
		return ""
	}
	return fmt.Sprintf("%x", sum.Sum(nil))
}

// describe returns the entry for a call that has ended.
func (c *cache) describe(s slot, w *watched, units []gate.Seen) *entry {
	inputs, outputs := w.files()
	e := &entry{Command: s.call.Command, Context: s.context, Inputs: map[string]string{}, Units: units}
	if s.call.Output != "" && !slices.Contains(outputs, filepath.Clean(s.call.Output)) {
		return e
	}
	var sums []string
	for _, path := range outputs {
		sums = append(sums, sumOf(path))
	}
	for _, path := range inputs {
		e.Inputs[path] = c.sum(path)
	}
	e.Outputs, e.Digest = outputs, digest(sums...)
	return e
}

func (c *cache) save(s slot, e *entry) {
	if s.call.ReadsStdin() {
		return
	}
	text, err := json.Marshal(e)
	err = errors.Join(err, os.RemoveAll(c.path(s, "")), os.MkdirAll(c.path(s, ""), 0o700))
	for i, path := range e.Outputs {
		err = errors.Join(err, CopyFile(path, c.path(s, fmt.Sprint(i))))
	}
	if err == nil { // last, so that an entry is whole or is not there
		_ = os.WriteFile(c.path(s, "entry"), text, 0o600)
	}
}

// restore puts a call's outputs in place, and returns their entry; or returns nil, and the call must run.
func (c *cache) restore(s slot) *entry {
	var e entry
	text, err := os.ReadFile(c.path(s, "entry"))
	if err != nil || json.Unmarshal(text, &e) != nil || e.Context != s.context || !slices.Equal(e.Command, s.call.Command) {
		return nil
	}
	for path, sum := range e.Inputs {
		if c.sum(path) != sum {
			return nil
		}
	}
	for i, path := range e.Outputs {
		if CopyFile(c.path(s, fmt.Sprint(i)), path) != nil {
			return nil
		}
	}
	return &e
}

// CopyFile makes a new file at to, with the contents and the permissions of from.
func CopyFile(from, to string) error {
	source, err := os.Open(from)
	if err != nil {
		return err
	}
	defer source.Close()
	info, err := source.Stat()
	if err != nil {
		return err
	}
	_ = os.Remove(to) // it may be a hard link, or a program that is running
	target, err := os.OpenFile(to, os.O_WRONLY|os.O_CREATE|os.O_EXCL, info.Mode().Perm())
	if err != nil {
		return err
	}
	_, err = io.Copy(target, source)
	return errors.Join(err, target.Close())
}
