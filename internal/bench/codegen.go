package main

import (
	"os"
	"os/exec"
	"slices"
)

// compile is the plain compile of a workload's source.
func (b *bench) compile(name string) []string {
	return slices.Concat([]string{clang, "-O2", "-c", "-o", os.DevNull}, b.source(name))
}

func (b *bench) recordCompile(name, store string, flags ...string) []string {
	return slices.Concat([]string{b.sbstore, "-s", b.path(store), "record", "--force"}, flags, []string{"--"}, b.compile(name))
}

func (b *bench) codegen() {
	const whole, optimizer = "codegen.db", "optimizer.db"
	run(b.recordCompile("stb_image", optimizer)...)
	run(b.recordCompile("stb_image", whole, "--codegen")...) // builds the plugin
	stage := fileSize(b.path(whole)) - fileSize(b.path(optimizer))
	for _, name := range []string{"stb_image", "json", "duktape"} {
		costs := b.inTurn(b.recordCompile(name, whole, "--codegen"), b.compile(name))
		report(b, "`record --codegen` "+name, "`clang -O2 -c`", costs[0].wall, costs[1].wall, 1.6)
		report(b, "… its processor time with the compiler's", "`clang -O2 -c`", costs[0].cpu, costs[1].cpu, 0)
	}
	report(b, "Stage `codegen` of stb_image", "`llc -print-changed=quiet` text", stage, fileSize(b.machineDump("stb_image")), 0.2)
}

// machineDump returns the path of what llc prints about an optimized workload under -print-changed=quiet.
func (b *bench) machineDump(name string) string {
	path, optimized := b.path(name+".llc.dump"), b.path(name+".O2.bc")
	if _, err := os.Stat(path); err != nil {
		run(opt, "-O2", b.workload(name), "-o", optimized)
		keepErrors(exec.Command("llc-22", "-O2", "-relocation-model=pic", "-print-changed=quiet", optimized, "-o", os.DevNull), path)
	}
	return path
}
