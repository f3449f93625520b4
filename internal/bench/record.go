package main

import (
	"math/rand/v2"
	"os"
	"slices"
	"strings"
)

const plainPeer = "`opt -O2`"

func (b *bench) recording() {
	b.store("long") // builds the plugin
	for _, w := range []struct {
		name   string
		target float64
	}{{"stb_image", 1.3}, {"json", 1.3}, {"duktape", 1.3}, {"stb_image-g", 2}} {
		costs := b.inTurn(b.record(w.name), b.plain(w.name))
		report(b, "`record` "+w.name, plainPeer, costs[0].wall, costs[1].wall, w.target)
		report(b, "… its own peak memory", plainPeer, costs[0].own, costs[1].own, 2)
	}
	b.recordingClang()
}

// recordingClang measures whole compiles, by the CPU time of all their processes.
func (b *bench) recordingClang() {
	table := make([]byte, 30e6)
	_, _ = rand.NewChaCha8([32]byte{}).Read(table) // it cannot fail
	check(os.WriteFile(b.path("table.bin"), table, 0o644))
	for _, w := range []struct {
		what, file, source, flags string
		target                    float64
	}{
		{"json, from source", "json.cpp", jsonSource, "-O2 -g -c", 1.6},
		{"a 30 MB `#embed`", "table.c", "const unsigned char table[] = {\n#embed \"table.bin\"\n};\n", "-O2 -c", 1.5},
	} {
		check(os.WriteFile(b.path(w.file), []byte(w.source), 0o644))
		plain := slices.Concat([]string{clang, "-w", b.path(w.file), "-o", b.path("plain.o")}, strings.Fields(w.flags))
		costs := b.inTurn(append([]string{b.sbstore, "-s", b.path("clang.db"), "record", "--force", "--via", "plugin", "--"}, plain...), plain)
		report(b, "`record` "+w.what+", CPU time", "`clang "+w.flags+"`", costs[0].cpu, costs[1].cpu, w.target)
	}
}

// growth compares how much more ten times the input costs us and LLVM. Our memory includes the compiler's.
func (b *bench) growth() {
	b.store("long")
	for _, w := range [][2]string{{"stb_image", "10 times the functions"}, {"long", "one function 10 times as long"}} {
		small, large := w[0], w[0]+"-x10"
		c := b.inTurn(b.record(small), b.record(large), b.plain(small), b.plain(large))
		report(b, "Growth of `record` time, "+w[1], plainPeer, factor(c[1].wall/c[0].wall), factor(c[3].wall/c[2].wall), 1)
		report(b, "… of its memory with the compiler's", plainPeer, factor((c[1].own+c[1].children)/(c[0].own+c[0].children)), factor(c[3].own/c[2].own), 1)
		report(b, "… that memory at the larger size", plainPeer, c[1].own+c[1].children, c[3].own, 1.6)
	}
}

func (b *bench) importing() {
	const megabytesPerSecond = 50
	for _, name := range []string{"stb_image", "json"} {
		dump := b.dump(name)
		c := b.inTurn([]string{b.sbstore, "-s", b.path("imported.db"), "import", "--force", dump})
		report(b, "`import` of that text for "+name, "50 MB a second", c[0].wall, seconds(fileSize(dump)/megabytesPerSecond), 1)
	}
}
