package record

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/sbstore/sbstore/internal/record/driver"
)

// cache is a folder of built plugins, and of what was learned about tools.
// An entry that is torn or lost costs only the time to make it again.
type cache struct {
	// dir is empty if the user has no folder for caches.
	dir string
}

func findCache() *cache {
	dir := os.Getenv("SBSTORE_CACHE")
	if user, err := os.UserCacheDir(); dir == "" && err == nil {
		dir = filepath.Join(user, "sbstore")
	}
	if dir != "" {
		dir, _ = filepath.Abs(dir)
	}
	return &cache{dir}
}

func (c *cache) create() error {
	err := errors.New("the user has none")
	if c.dir != "" {
		err = os.MkdirAll(c.dir, 0o700)
	}
	if err != nil {
		return fmt.Errorf("there is no folder to keep it in: %w; set SBSTORE_CACHE", err)
	}
	return nil
}

func load[T any](path string) (entry T, ok bool) {
	text, err := os.ReadFile(path)
	if err == nil {
		err = json.Unmarshal(text, &entry)
	}
	return entry, err == nil
}

func save[T any](path string, entry T) error {
	text, err := json.Marshal(entry)
	return cmp.Or(err, os.WriteFile(path, text, 0o600))
}

func digest(parts ...string) string {
	hash := sha256.New()
	for _, part := range parts {
		fmt.Fprintf(hash, "%d:%s", len(part), part)
	}
	return hex.EncodeToString(hash.Sum(nil)[:12])
}

// stamp changes when one of the files does.
func stamp(paths ...string) string {
	stamps := make([]string, len(paths))
	for i, path := range paths {
		if info, err := os.Stat(path); err == nil {
			stamps[i] = fmt.Sprint(info.Size(), info.ModTime().UnixNano())
		}
	}
	return digest(stamps...)
}

// toolKey changes with a tool's file and with the name that it is called by.
func toolKey(t *driver.Tool) string {
	return digest(t.Path, stamp(t.Path), strings.Join(t.Launch, " "), t.Banner)
}

// identify is [driver.Tool.Identify], with what earlier runs learned.
func (c *cache) identify(t *driver.Tool) error {
	// A script, ccache's link or rustup's proxy stays the same when the compiler behind it changes.
	if file, err := filepath.EvalSymlinks(t.Path); err != nil || !driver.Named(file) || isScript(file) {
		t.Banner = t.Ask("--version")
	}
	if strings.HasPrefix(t.Banner, "cargo ") {
		return errors.New("cargo compiles many modules; give --dir for their stores")
	}
	entry := filepath.Join(c.dir, "tool-"+toolKey(t)+".json")
	if known, ok := load[driver.Tool](entry); ok && known.Kind != "" {
		t.Banner, t.Kind, t.LLVM = known.Banner, known.Kind, known.LLVM
		return nil
	}
	err := t.Identify()
	if err == nil && c.create() == nil {
		_ = save(entry, t)
	}
	return err
}

func isScript(path string) bool {
	file, err := os.Open(path)
	if err != nil {
		return false
	}
	defer file.Close()
	var start [2]byte
	_, err = file.Read(start[:])
	return err == nil && string(start[:]) == "#!"
}

// pluginNeed is what a call asks of the plugin.
type pluginNeed struct {
	Codegen bool
	// KeepCommand prefers a way to load it that leaves the command line alone.
	KeepCommand bool
}

// loadedPlugin is a plugin that a tool was seen to load, while its files had the stamp.
type loadedPlugin struct {
	driver.Plugin
	Stamp string
}

// plugin returns a plugin that the tool loads, building it if no earlier run has.
func (c *cache) plugin(ctx context.Context, t *driver.Tool, need pluginNeed, progress func(string)) (driver.Plugin, error) {
	source := plainSource
	if need.Codegen {
		source = codegenSource
	}
	entry := filepath.Join(c.dir, "loads-"+digest(toolKey(t), source.digest(), fmt.Sprint(need), os.Getenv("SBSTORE_LLVM_CONFIG"))+".json")
	if known, ok := load[loadedPlugin](entry); ok && known.Stamp == stamp(known.Path, known.Stub) && isCurrent(known.Path) {
		return known.Plugin, nil
	}
	if err := c.create(); err != nil {
		return driver.Plugin{}, err
	}
	config, flags, err := findHeaders(t)
	if err != nil {
		return driver.Plugin{}, err
	}
	path := filepath.Join(c.dir, fmt.Sprintf("llvm-%d-%s.so", t.Major(), digest(append(flags, source.digest(), t.LLVM[:strings.LastIndexByte(t.LLVM, '.')])...)))
	slow := func() { progress(fmt.Sprintf("building the plugin for LLVM %d, once", t.Major())) }
	if err := source.build(ctx, flags, path, slow); err != nil {
		return driver.Plugin{}, err
	}
	loaders := t.Loaders()
	if need.KeepCommand {
		loaders = append([]driver.Loader{driver.ByPreload}, loaders...)
	}
	for _, loader := range loaders {
		plugin := driver.Plugin{Path: path}
		if err = nil; loader == driver.ByPreload {
			plugin.Stub = filepath.Join(c.dir, "preload-"+stubSource.digest()+".so")
			err = stubSource.build(ctx, nil, plugin.Stub, func() {})
		}
		if err == nil {
			err = tryLoading(ctx, t, plugin, config, need)
		}
		if err == nil {
			_ = save(entry, loadedPlugin{plugin, stamp(plugin.Path, plugin.Stub)})
			return plugin, nil
		}
	}
	return driver.Plugin{}, err
}
