package main

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/sbstore/sbstore/internal/ir"
	"github.com/sbstore/sbstore/internal/ir/asm"
)

const (
	opt   = "opt-22"
	clang = "clang-22"

	imageSource = "#define STB_IMAGE_IMPLEMENTATION\n#include <stb/stb_image.h>\n"
	jsonSource  = `#include <iostream>
#include <nlohmann/json.hpp>
int main() {
  nlohmann::json document = nlohmann::json::parse(std::cin);
  document["n"] = document.size();
  std::cout << document.dump(2) << "\n";
}
`
	// longStatements is the size of the smaller module that has one function.
	longStatements = 400
)

// workload returns the path of a module of unoptimised IR, which it builds on first use.
func (b *bench) workload(name string) string {
	path := b.path(name + ".ll")
	if _, err := os.Stat(path); err == nil {
		return path
	}
	switch name {
	case "stb_image-x10":
		b.linkCopies(path, b.workload("stb_image"), 10)
	default:
		run(slices.Concat([]string{clang, "-O2", "-Xclang", "-disable-llvm-passes", "-S", "-emit-llvm", "-o", path}, b.source(name))...)
	}
	return path
}

// source writes a workload's source, and returns the arguments that give it to clang.
func (b *bench) source(name string) []string {
	text, flags := imageSource, []string{"-xc"}
	switch name {
	case "stb_image-g":
		flags = append(flags, "-g")
	case "json":
		text, flags = jsonSource, []string{"-xc++"}
	case "duktape":
		files := must(exec.Command("dpkg", "-L", "duktape-dev").Output())
		path := string(regexp.MustCompile(`(?m)^.*/duktape/duktape\.c$`).Find(files))
		text, flags = string(must(os.ReadFile(path))), append(flags, "-I", filepath.Dir(path))
	case "long":
		text = longFunction(longStatements)
	case "long-x10":
		text = longFunction(10 * longStatements)
	}
	path := b.path(name + ".source")
	check(os.WriteFile(path, []byte(text), 0o644))
	return append(flags, path)
}

// linkCopies joins copies of a module, in each of which what it defines has other names.
func (b *bench) linkCopies(path, original string, copies int) {
	link := []string{"llvm-link-22", "-S", "-o", path}
	for i := range copies {
		m := ir.NewModule()
		check(asm.ReadFile(m, original))
		for n := range m.Root().Children() {
			if n.IsGlobal() && n.Shape().Opcode() != "declare" && n.Shape().Opcode() != "external" {
				m.Rename(n, fmt.Sprint(n.Name(), ".copy", i))
			}
		}
		link = append(link, b.path(fmt.Sprint("copy", i, ".ll")))
		check(os.WriteFile(link[len(link)-1], []byte(asm.Sprint(m)), 0o644))
	}
	run(link...)
}

// longFunction is one function of branches, calls and, now and then, a loop.
func longFunction(statements int) string {
	var source strings.Builder
	source.WriteString("void sink(unsigned);\nunsigned huge(unsigned *a, unsigned n) {\n  unsigned x = n;\n")
	for i := range statements {
		if i%10 == 0 {
			fmt.Fprintf(&source, "  for (unsigned i = 0; i < n; i++) x += a[i] * %d + (n >> %d);\n", i+3, i%31)
		} else {
			fmt.Fprintf(&source, "  if (a[%d] > x) sink(x ^ %d); else x = x * 3 + a[%d];\n", i, i, i%17)
		}
	}
	return source.String() + "  return x;\n}\n"
}

func (b *bench) plain(name string) []string {
	return []string{opt, "-O2", b.workload(name), "-o", os.DevNull}
}

func (b *bench) record(name string) []string {
	return append([]string{b.sbstore, "-s", b.path(name + ".db"), "record", "--force", "--via", "plugin", "--"}, b.plain(name)...)
}

// store returns the path of a workload's recording, which it makes on first use.
func (b *bench) store(name string) string {
	path := b.path(name + ".db")
	if _, err := os.Stat(path); err != nil {
		run(b.record(name)...)
	}
	return path
}

// ask is a command line for sbstore on a workload's recording.
func (b *bench) ask(name string, args ...string) []string {
	return append([]string{b.sbstore, "-s", b.store(name)}, args...)
}

// dump returns the path of what opt prints about a workload under -print-changed=quiet.
func (b *bench) dump(name string) string {
	path := b.path(name + ".dump")
	if _, err := os.Stat(path); err != nil {
		keepErrors(exec.Command(opt, "-O2", "-print-changed=quiet", "-disable-output", b.workload(name)), path)
	}
	return path
}

// keepErrors runs a command with its standard error in a file, which appears only when it is whole.
func keepErrors(cmd *exec.Cmd, path string) {
	file := must(os.Create(path + ".new"))
	cmd.Stderr = file
	measure(cmd)
	check(file.Close())
	check(os.Rename(file.Name(), path))
}
