package driver

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/sbstore/sbstore/internal/base/lazy"
	"github.com/sbstore/sbstore/store"
)

var (
	lldNames   = fileNames(`lld|ld\.lld|ld64\.lld|lld-link|wasm-ld`)
	lldVersion = lazy.Regexp(`\bLLD (\d+\.\d+\.\d+)`)
)

const lldOption = "--load-pass-plugin="

type lld struct{ byOption }

func (lld) named(file string) bool { return lldNames().MatchString(file) }

func (lld) recognize(t *Tool) (string, bool) { return firstGroup(lldVersion, t.Banner) }

func (lld) classify(c *Call) { addLink(c, c.Command, c.args()) }

func (lld) loadPlugin(t *Tool, line Line, plugin string) (Line, error) {
	return line.inserting(len(t.Launch), lldOption+plugin), nil
}

func (lld) printChanges(_ *Tool, line Line, _ bool) (Line, error) {
	return line, errors.New("link-time optimization is recorded only through the plugin")
}

// trial has LLVM's own opt make the bitcode, since a linker reads no text.
func (lld) trial(t *Tool, dir, llvmConfig string) ([]string, error) {
	if !strings.Contains(t.Banner, "GNU linkers") {
		return nil, errors.New("only lld's ELF linker is known to load plugins")
	}
	answer, _ := exec.Command(llvmConfig, "--bindir", "--host-target").Output()
	bin, target, _ := strings.Cut(strings.TrimSpace(string(answer)), "\n")
	assemble := exec.Command(filepath.Join(bin, "opt"), "-mtriple="+target, "-o", filepath.Join(dir, "f.bc"))
	assemble.Stdin = strings.NewReader(emptyFunction)
	if err := assemble.Run(); err != nil {
		return nil, fmt.Errorf("%s is needed to try it: %w", assemble.Path, err)
	}
	return []string{"-shared", "f.bc", "-o", "f.so"}, nil
}

// addLink adds the job of a linker's command if it gets any bitcode, and reports whether it does.
func addLink(c *Call, command, args []string) bool {
	args = c.expanded(args, splitWords)
	joined, _ := joinedValue(args, "--output=", "-out:", "/out:")
	c.Output = c.abs(cmp.Or(valueOf(args, "-o"), joined, "a.out"))
	job := Job{Stage: store.Link, Command: command, Output: c.Output, MachineCode: true}
	job.Cached = hasPrefixed(args, "--thinlto-cache-dir", "-thinlto-cache-dir", "-plugin-opt=cache-dir=", "--plugin-opt=cache-dir=")
	fat := hasAny(args, "--fat-lto-objects")
	for _, path := range linkedFiles(c, args) {
		if path != c.Output && !slices.Contains(job.Inputs, path) && (holdsBitcode(path) || fat && filepath.Ext(path) == ".o") {
			job.Inputs = append(job.Inputs, path)
		}
	}
	if len(job.Inputs) == 0 && !slices.ContainsFunc(c.Jobs, func(compile Job) bool { return compile.Bitcode }) {
		return false
	}
	c.Jobs = append(c.Jobs, job)
	return true
}

// linkedFiles returns the words of a link that may be files, and the archives that its -l options find.
func linkedFiles(c *Call, args []string) (paths []string) {
	var dirs, libraries []string
	for i := 0; i < len(args); i++ {
		arg := args[i]
		if (arg == "-L" || arg == "-l") && i+1 < len(args) {
			i++
			arg += args[i]
		}
		switch {
		case strings.HasPrefix(arg, "-L"):
			dirs = append(dirs, c.abs(arg[2:]))
		case strings.HasPrefix(arg, "-l:"):
			libraries = append(libraries, arg[3:])
		case strings.HasPrefix(arg, "-l"):
			libraries = append(libraries, "lib"+arg[2:]+".a")
		case !strings.HasPrefix(arg, "-"):
			paths = append(paths, c.abs(arg))
		}
	}
	static := hasAny(args, "-static", "-Bstatic")
	for _, library := range libraries {
		for _, dir := range dirs {
			path := filepath.Join(dir, library)
			if !static && exists(strings.TrimSuffix(path, ".a")+".so") {
				break
			}
			if exists(path) {
				paths = append(paths, path)
				break
			}
		}
	}
	return paths
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

func holdsBitcode(path string) bool {
	for object := range Objects(path) {
		if object.IsBitcode() {
			return true
		}
	}
	return false
}

// IsBitcode reports whether the object is bitcode, bare or in Apple's wrapper.
func (o Object) IsBitcode() bool {
	magic := make([]byte, 4)
	_, _ = o.ReadAt(magic, 0) // what is too short to read is no bitcode
	return bytes.Equal(magic, []byte("BC\xc0\xde")) || bytes.Equal(magic, []byte("\xde\xc0\x17\x0b"))
}
