package main

import (
	"os"
	"os/exec"
	"runtime/debug"
	"slices"
	"strconv"
	"time"

	"github.com/sbstore/sbstore/events"
	"github.com/sbstore/sbstore/internal/bench/bisecting"
	"github.com/sbstore/sbstore/internal/history"
	"github.com/sbstore/sbstore/internal/ir"
	"github.com/sbstore/sbstore/overlay"
)

// revisionSamples is how many revisions, evenly spread, stand for any revision. The slowest counts.
const revisionSamples = 9

func (b *bench) queries() {
	const name = "duktape"
	h := must(history.Open(b.store(name)))
	defer h.Close()
	plain := b.inTurn(b.plain(name))[0].wall
	var slowestFunction seconds
	var slowestModule []cost
	for i := range revisionSamples {
		point := history.Point{Step: h.NumSteps() * i / (revisionSamples - 1)}
		function, _ := largestFunction(h, point)
		slowestFunction = max(slowestFunction, b.inTurn(b.ask(name, "show", point.String(), "--func", function))[0].wall)

		show, text := b.ask(name, "show", point.String()), b.path("state.ll")
		check(os.WriteFile(text, must(exec.Command(show[0], show[1:]...).Output()), 0o644))
		c := b.inTurn(show, []string{opt, "-S", text, "-o", os.DevNull})
		if slowestModule == nil || c[0].wall/c[1].wall > slowestModule[0].wall/slowestModule[1].wall {
			slowestModule = c
		}
	}
	slowest := "slowest of " + strconv.Itoa(revisionSamples) + " revisions"
	report(b, "`show --func`, duktape's largest function, "+slowest, plainPeer, slowestFunction, plain, 0.003)
	report(b, "`show`, all of duktape, "+slowest, "`opt -S` on that text", slowestModule[0].wall, slowestModule[1].wall, 0.5)

	function, value := largestFunction(h, h.Head())
	c := b.inTurn(b.ask(name, "blame", "--func", function), b.ask(name, "history", value.String(), "--func", function), b.ask(name, "search", "poison"))
	report(b, "`blame`, duktape's largest function", plainPeer, c[0].wall, plain, 0.01)
	report(b, "`history` of a value in it", plainPeer, c[1].wall, plain, 0.01)
	report(b, "`search poison`, all of duktape's history", plainPeer, c[2].wall, plain, 0.05)
}

// largestFunction also returns the instruction in its middle.
func largestFunction(h *history.History, point history.Point) (name string, middle events.ID) {
	state := must(h.At(point))
	check(state.LoadBodies())
	most := 0
	for function := range state.Module.TopLevel(events.Function) {
		body := slices.DeleteFunc(slices.Collect(function.Descendants()), func(n *ir.Node) bool { return n.Class() != events.Instruction })
		if len(body) > most {
			most, name, middle = len(body), function.Name(), body[len(body)/2].ID()
		}
	}
	return name, middle
}

func (b *bench) reading() {
	path := b.workload("duktape")
	ours, theirs := b.pairs(func() (seconds, seconds) {
		debug.FreeOSMemory() // so that it starts as a new process would
		start := time.Now()
		must(overlay.ReadFile(path))
		return seconds(time.Since(start).Seconds()), run(opt, "-disable-output", "-disable-verify", path).wall
	})
	report(b, "Reading duktape's IR into the overlay", "`opt -disable-output -disable-verify`", ours, theirs, 0.5)
}

// bisecting runs each side once, since the scripted search takes minutes.
func (b *bench) bisecting() {
	const name, peer = "duktape", "a scripted `-opt-bisect-limit` search"
	b.store("long") // builds the plugin
	recording := run(b.record(name)...).wall
	ours, scripted, err := bisecting.Compare(b.sbstore, opt, b.workload(name), b.store(name))
	check(err)
	report(b, "`bisect` on duktape", peer, seconds(ours.Seconds()), seconds(scripted.Seconds()), 1.0/30)
	report(b, "… with the recording", peer, seconds(ours.Seconds())+recording, seconds(scripted.Seconds()), 0)
}
