package record

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/sbstore/sbstore/events"
	"github.com/sbstore/sbstore/internal/history"
	"github.com/sbstore/sbstore/internal/history/build"
	"github.com/sbstore/sbstore/internal/ir"
	"github.com/sbstore/sbstore/internal/record/driver"
	"github.com/sbstore/sbstore/store"
)

// A link finds the store of each of its inputs by the file's content, which
// outlasts copying and archiving, and which a stale store of the same name lacks.
const contentKey = "output sha256"

func contentOf(file io.Reader) string {
	hash := sha256.New()
	_, _ = io.Copy(hash, file) // a file that cannot be read matches no store
	return hex.EncodeToString(hash.Sum(nil))
}

func contentAt(path string) string {
	if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() {
		return ""
	}
	file, err := os.Open(path)
	if err != nil {
		return ""
	}
	defer file.Close()
	return contentOf(file)
}

// linkInputs finds the modules that the link of one call was made from.
type linkInputs struct {
	*reading
	modules []*followed

	found bool
	all   []linkInput
}

// linkInput is a module that a link was given.
type linkInput struct {
	store.Predecessor
	// is reports whether a ThinLTO back end's module is this one.
	is func(module string) bool
	// functions has the names that its store knows.
	functions map[string]bool
}

// compiled describes a store that a link may follow.
type compiled struct {
	path    string
	info    store.Info
	head    store.Digest
	written int64
}

// linksItself reports whether the call is rustc's, and ran LTO on its own codegen units.
func (l *linkInputs) linksItself() bool {
	return l.Call.Kind == driver.Rustc && slices.ContainsFunc(l.modules, func(m *followed) bool { return m.job.Stage == store.Link })
}

// predecessors returns what a module at link time follows: for full LTO all
// inputs; for ThinLTO its own, and then those that it may have imported from.
func (l *linkInputs) predecessors(module *followed) (follows []store.Predecessor) {
	if module.job.Stage != store.Link {
		return nil
	}
	if !l.found {
		l.found = true
		l.find(module.job)
	}
	own := slices.IndexFunc(l.all, func(input linkInput) bool { return input.is(module.name) })
	full := module.stage == "lto" || module.name == combinedModule
	if own >= 0 {
		follows = append(follows, l.all[own].Predecessor)
	}
	for i, input := range l.all {
		if i != own && (full || slices.ContainsFunc(module.imports, func(name string) bool { return input.functions[name] })) {
			follows = append(follows, input.Predecessor)
		}
	}
	return follows
}

func (l *linkInputs) find(link driver.Job) {
	var own []string
	for _, module := range l.modules {
		if module.job.Stage == store.Optimize && module.writer != nil {
			own = append(own, module.path)
		}
	}
	for _, c := range describe(own) {
		l.add(c, c.info.Output, func(module string) bool { return module == c.info.Module || isTemporaryOf(module, c.info.Module) })
	}
	if len(link.Inputs) == 0 {
		return
	}
	byContent := l.storesByContent()
	if l.Call.Kind == driver.Rustc {
		l.addCrates(link.Inputs, byContent)
		return
	}
	for _, path := range link.Inputs {
		for object := range driver.Objects(path) {
			l.addObject(path, object, byContent)
		}
	}
}

func (l *linkInputs) addObject(path string, object driver.Object, byContent map[string][]compiled) {
	stores := byContent[contentOf(object)]
	if len(stores) == 0 && !object.IsBitcode() {
		return
	}
	// lld calls a member "lib.a(a.o at 68)".
	output, suffix := path, ""
	if object.Member != "" {
		output, suffix = fmt.Sprintf("%s(%s)", path, object.Member), fmt.Sprintf("(%s at %d)", filepath.Base(object.Member), object.Offset)
	}
	is := func(module string) bool {
		file, ok := strings.CutSuffix(module, suffix)
		return ok && (file == path || filepath.Join(l.Call.Dir, file) == path)
	}
	// Two compiles may have made the same bytes.
	c := compiled{info: store.Info{Module: filepath.Base(output)}}
	if at := slices.IndexFunc(stores, func(c compiled) bool { return c.info.Output == path }); len(stores) > 0 {
		c = stores[max(at, 0)]
	}
	l.add(c, output, is)
}

// addCrates adds the codegen units of some Rust libraries, and of those that they use in turn.
func (l *linkInputs) addCrates(libraries []string, byContent map[string][]compiled) {
	libraries = slices.Clone(libraries)
	for i := 0; i < len(libraries); i++ {
		stores := byContent[contentAt(libraries[i])]
		if len(stores) == 0 {
			l.add(compiled{info: store.Info{Module: filepath.Base(libraries[i])}}, libraries[i], func(string) bool { return false })
			continue
		}
		added := map[string]bool{}
		for _, c := range stores {
			if !added[c.info.Module] {
				added[c.info.Module] = true
				l.add(c, libraries[i], func(module string) bool { return strings.Contains(module+".", c.info.Module+".") })
			}
		}
		for _, used := range driver.Crates(stores[0].info.Dir, stores[0].info.Command) {
			if !slices.Contains(libraries, used) {
				libraries = append(libraries, used)
			}
		}
	}
}

func (l *linkInputs) add(c compiled, output string, is func(string) bool) {
	input := linkInput{store.Predecessor{Module: c.info.Module, Output: output, Head: c.head}, is, map[string]bool{}}
	if s, err := store.Open(c.path); err == nil {
		functions, _ := s.Functions()
		for _, f := range functions {
			input.functions[f.Name] = true
		}
		s.Close()
	}
	l.all = append(l.all, input)
}

// storesByContent returns the stores that were made beside ours, by the content of their outputs: the latest stage first, and then the newest.
func (l *linkInputs) storesByContent() map[string][]compiled {
	paths, _ := filepath.Glob(filepath.Join(globEscaped(cmp.Or(l.Dir, filepath.Dir(l.Store))), "[^.]*.db"))
	stores := describe(paths)
	slices.SortFunc(stores, func(a, b compiled) int {
		return cmp.Or(cmp.Compare(history.Stages(b.info)[0].Stage, history.Stages(a.info)[0].Stage), cmp.Compare(b.written, a.written))
	})
	byContent := map[string][]compiled{}
	for _, c := range stores {
		for _, note := range c.info.Notes {
			if note.Key == contentKey {
				byContent[note.Value] = append(byContent[note.Value], c)
			}
		}
	}
	return byContent
}

var globSpecial = regexp.MustCompile(`[*?[]`)

func globEscaped(path string) string { return globSpecial.ReplaceAllString(path, "[$0]") }

// describe leaves out what does not open.
func describe(paths []string) (stores []compiled) {
	answers := build.Each(paths, func(h *history.History) (compiled, error) {
		// The first branch is the recording; another may be the current one by now.
		head, err := h.Step(h.Branches()[0].Head)
		return compiled{h.Path(), h.Info(), head.Digest, head.Time().UnixNano()}, err
	})
	for answer := range answers {
		if answer.Err == nil {
			stores = append(stores, answer.Result)
		}
	}
	return stores
}

// temporaryObject matches the object that clang's driver makes of a source for its own link.
var temporaryObject = regexp.MustCompile(`^(.*)-[0-9a-f]{6}\.o$`)

func isTemporaryOf(object, source string) bool {
	match := temporaryObject.FindStringSubmatch(filepath.Base(object))
	stem, _, _ := strings.Cut(filepath.Base(source), ".")
	return match != nil && match[1] == stem
}

// importedFunctions returns the names, as their own modules had them, of the bodies that are here only to be inlined.
func importedFunctions(m *ir.Module) (names []string) {
	for f := range m.TopLevel(events.Function) {
		if strings.Contains(f.Shape().Text(), "available_externally") {
			name, _, _ := strings.Cut(f.Name(), ".llvm.")
			names = append(names, name)
		}
	}
	return names
}
