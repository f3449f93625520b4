package main

import (
	"fmt"
	"log"
	"os"
	"os/exec"
	"runtime"
	"strings"

	"github.com/sbstore/sbstore/internal/bench/edits"
	"github.com/sbstore/sbstore/overlay"
)

// editRounds is how many rounds the peer makes.
const editRounds = 100

func (b *bench) editing() {
	if _, err := os.Stat(b.sandboxIR); err != nil {
		log.Printf("skipping the edits, whose peer needs -sandboxir: %v", err)
		return
	}
	peer := b.path("sandboxir")
	flags := strings.Fields(string(must(exec.Command("llvm-config-22", "--cxxflags", "--ldflags", "--libs").Output())))
	run(append([]string{"g++", "-O2", "-DNDEBUG", b.sandboxIR, "-o", peer}, flags...)...)
	for _, name := range []string{"stb_image", "duktape"} {
		ours, theirs := b.pairs(func() (seconds, seconds) { return timeEdits(b.workload(name)), timePeerEdits(peer, b.workload(name)) })
		report(b, "An overlay edit and its revert, "+name, "LLVM's Sandbox IR", ours, theirs, 0.5)
	}
}

func timeEdits(module string) seconds {
	c := must(overlay.ReadFile(module))
	runtime.GC() // of what earlier rows left
	changes, elapsed, err := edits.Run(c, editRounds)
	check(err)
	return seconds(elapsed.Seconds() / float64(changes))
}

func timePeerEdits(peer, module string) seconds {
	var changes int
	var nanoseconds float64
	must(fmt.Sscanf(string(must(exec.Command(peer, module).Output())), "%d changes, %f ns each", &changes, &nanoseconds))
	return seconds(nanoseconds / 1e9)
}
