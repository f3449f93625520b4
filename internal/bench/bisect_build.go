package main

import "github.com/sbstore/sbstore/internal/bench/bisecting"

// bisectingBuild runs each side once, since the script takes minutes.
func (b *bench) bisectingBuild() {
	run(b.sbstore, "record", "--force", "-s", b.path("empty.db"), "--", "clang-19", "-O1", "-c", "-x", "c", "/dev/null", "-o", b.path("empty.o")) // builds the plugin
	costs := must(bisecting.CompareBuild(b.sbstore, b.path("forty-files")))
	ours := seconds(costs.Ours.Seconds())
	report(b, "`bisect --build` on 40 files, with its recording, CPU time", "halving the files at `-O0`, then `-opt-bisect-limit`", ours, seconds(costs.Script.Seconds()), 1.0/5)
	report(b, "… the same", "that script, compiling one file in its second half", ours, seconds(costs.ByHand.Seconds()), 0)
}
