package main

import (
	"os"
	"path/filepath"
	"slices"
)

// examplesMakefile builds the programs that come with zlib1g-dev. Their files are
// small, so what each recorded call costs, whatever its size, weighs much here.
const examplesMakefile = `VPATH = /usr/share/doc/zlib1g-dev/examples
CC = ` + clang + `
CFLAGS = -O2 -w $(LTO)
LDFLAGS = -O2 -fuse-ld=lld $(LTO)
LDLIBS = -lz
PROGRAMS = enough example fitblk gun gzappend gzjoin gznorm minigzip zpipe
all: $(PROGRAMS) gzlog.o zran.o
$(PROGRAMS): %: %.o
`

// project makes a folder with a Makefile, and returns its path.
func (b *bench) project(name, makefile string) string {
	dir := b.path(name)
	check(os.MkdirAll(dir, 0o755))
	check(os.WriteFile(filepath.Join(dir, "Makefile"), []byte(makefile), 0o644))
	return dir
}

func (b *bench) wholeBuild() {
	dir := b.project("examples", examplesMakefile)
	for _, lto := range []string{"", "-flto=thin"} {
		plain := []string{"make", "-B", "-j2", "-C", dir, "LTO=" + lto}
		recorded := slices.Concat([]string{b.sbstore, "record", "--force", "--dir", b.path("examples/stores"), "--"}, plain)
		run(recorded...) // builds the plugin
		costs := b.inTurn(recorded, plain)
		what := "`record --dir` on zlib's examples, CPU time"
		if lto != "" {
			what = "… with `" + lto + "`"
		}
		report(b, what, "`make -j2`", costs[0].cpu, costs[1].cpu, 1.6)
	}
}
