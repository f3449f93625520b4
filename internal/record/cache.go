package record

import (
	"cmp"
	"crypto/sha256"
	"embed"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"sync"
)

//go:embed plugin
var embedded embed.FS

var pluginSource, _ = fs.Sub(embedded, "plugin")

var sourceDigest = sync.OnceValue(func() string {
	files, _ := fs.Glob(pluginSource, "*") // an embedded folder cannot fail to be read
	texts := make([]string, len(files))
	for i, name := range files {
		text, _ := fs.ReadFile(pluginSource, name)
		texts[i] = string(text)
	}
	return digest(append(texts, compileFlags...)...)
})

func digest(parts ...string) string {
	hash := sha256.New()
	for _, part := range parts {
		fmt.Fprintf(hash, "%d:%s", len(part), part)
	}
	return hex.EncodeToString(hash.Sum(nil)[:12])
}

// stamp changes when the file at path does.
func stamp(path string) string {
	info, err := os.Stat(path)
	if err != nil {
		return path
	}
	return fmt.Sprint(path, info.Size(), info.ModTime().UnixNano())
}

// cacheDir returns the folder for built plugins, which it makes if need be.
func cacheDir() (string, error) {
	dir := os.Getenv("SBSTORE_CACHE")
	if dir == "" {
		user, err := os.UserCacheDir()
		if err != nil {
			return "", fmt.Errorf("there is no folder to keep it in: %w; set SBSTORE_CACHE", err)
		}
		dir = filepath.Join(user, "sbstore")
	}
	dir, err := filepath.Abs(dir)
	if err = cmp.Or(err, os.MkdirAll(dir, 0o700)); err != nil {
		return "", fmt.Errorf("there is no folder to keep it in: %w; set SBSTORE_CACHE", err)
	}
	return dir, nil
}

// recall fills in what an earlier run learned of the tool with this key, and reports whether one did.
func (t *tool) recall(key string) bool {
	dir, err := cacheDir()
	if err != nil {
		return false
	}
	t.entry = filepath.Join(dir, "tool-"+digest(key, sourceDigest())+".json")
	known := *t
	if text, err := os.ReadFile(t.entry); err != nil || json.Unmarshal(text, &known) != nil {
		return false
	} else if _, err := os.Stat(known.Plugin); err != nil {
		return false
	}
	*t = known
	return true
}

// remember saves later runs from asking the tool again. An entry that is torn or lost only costs them that.
func (t *tool) remember() {
	if text, err := json.Marshal(t); err == nil {
		_ = os.WriteFile(t.entry, text, 0o600)
	}
}
