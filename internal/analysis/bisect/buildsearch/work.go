package buildsearch

import (
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/sbstore/sbstore/internal/analysis/oracle"
)

// workFolder holds one search's verdicts and reusable objects. It is in the user's
// cache, where the line's own cleaning does not reach and a later search finds it.
type workFolder struct {
	path  string
	notef func(format string, args ...any)
	// verdicts go by the digest of what the build made, so a change of the sources outdates them by itself.
	verdicts map[string]oracle.Verdict
	// fresh has the digests that this search has come to, and reused counts those that an earlier one judged.
	fresh  map[string]bool
	reused int
}

func openWorkFolder(o *Options) (*workFolder, error) {
	here, err := os.Getwd()
	if err != nil {
		return nil, err
	}
	cache, err := os.UserCacheDir()
	if err != nil || os.MkdirAll(filepath.Join(cache, "sbstore"), 0o700) != nil {
		return nil, errors.New("there is no cache folder for the search's files; set XDG_CACHE_HOME to one that can be written")
	}
	key := sha256.Sum256(fmt.Appendf(nil, "%q %q %q", here, o.Line, o.Test))
	w := &workFolder{path: filepath.Join(cache, "sbstore", fmt.Sprintf("bisect-%x", key[:8])), notef: o.Notef, verdicts: map[string]oracle.Verdict{}, fresh: map[string]bool{}}
	if !o.Resume {
		err = os.RemoveAll(w.path)
	} else if text, unread := os.ReadFile(w.journal()); unread != nil || json.Unmarshal(text, &w.verdicts) != nil {
		o.Notef("no verdicts are saved for this line and test, so the search starts afresh")
	}
	return w, errors.Join(err, os.MkdirAll(w.builds(), 0o700))
}

func (w *workFolder) journal() string { return filepath.Join(w.path, "verdicts.json") }

func (w *workFolder) builds() string { return filepath.Join(w.path, "builds") }

// removeBuilds frees all but the verdicts.
func (w *workFolder) removeBuilds() { _ = os.RemoveAll(w.builds()) }

// use notes that a verdict stood in for a run of the test.
func (w *workFolder) use(digest string) {
	if !w.fresh[digest] {
		w.reused++
	}
	w.fresh[digest] = true
}

// save keeps a verdict on disk if it can. A search is worth finishing without.
func (w *workFolder) save(digest string, v oracle.Verdict) {
	w.verdicts[digest], w.fresh[digest] = v, true
	text, err := json.Marshal(w.verdicts)
	if err == nil {
		err = os.WriteFile(w.journal(), text, 0o600)
	}
	if err != nil {
		w.notef("a verdict was not saved for --resume: %v", err)
	}
}
