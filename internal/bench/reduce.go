package main

import (
	"encoding/json"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"

	"github.com/sbstore/sbstore/internal/base/phrase"
	"github.com/sbstore/sbstore/overlay"
	"github.com/sbstore/sbstore/replay"
	"github.com/sbstore/sbstore/store"
)

// miscompiles holds the cases that reduce and llvm-reduce are compared on.
const miscompiles = "../shared/miscompiles"

// reducing gives both reducers the same module and the same script, which counts its runs.
func (b *bench) reducing() {
	for _, path := range must(filepath.Glob(filepath.Join(miscompiles, "*", "case.json"))) {
		b.reduceCase(filepath.Dir(path))
	}
	b.reducePlanted()
}

// reduceCase reduces the input of the guilty pass, with the script that repro writes.
func (b *bench) reduceCase(dir string) {
	var c struct {
		LLVM   int
		Passes string
		Limit  int `json:"bisect_limit"`
		Crash  bool
	}
	check(json.Unmarshal(must(os.ReadFile(filepath.Join(dir, "case.json"))), &c))
	name, release := filepath.Base(dir), strconv.Itoa(c.LLVM)
	db, folder := b.path("reduce-"+name+".db"), b.path("reduce-"+name)
	err := exec.Command(b.sbstore, "-s", db, "record", "--", "opt-"+release, "-passes="+c.Passes, "-disable-output", filepath.Join(dir, "base.ll")).Run()
	script := phrase.ShellLine("sh", filepath.Join(folder, "interesting.sh")) + ` "$1"`
	if c.Crash {
		run(b.sbstore, "-s", db, "repro", "head", "-f", "-o", folder)
		b.compareReducers(name, release, db, "head", script)
		return
	}
	check(err)
	step := strconv.Itoa(findStep(db, func(s *store.Step) bool { return s.BisectLimit == c.Limit }))
	run(b.sbstore, "-s", db, "repro", step, "-f", "-o", folder, "--", "sh", "-c", `ulimit -t 1; exec lli-`+release+` "$1"`, "sh", "{}")
	// A main that takes arguments gets garbage, and then passes or fails by chance.
	b.compareReducers(name, release, db, step+"~1", `grep -q '^define.* @main()' "$1" && `+script)
}

func findStep(db string, wanted func(*store.Step) bool) int {
	s := must(store.Open(db))
	defer s.Close()
	for number := 1; number <= s.NumSteps(); number++ {
		if wanted(new(must(s.Step(number)))) {
			return number
		}
	}
	log.Fatalf("%s lacks the guilty step", db)
	return 0
}

// plantedIn gets a select that LLVM 19 folds to fabs, which is wrong for a NaN.
const plantedIn = "stbi__hdr_to_ldr"

func (b *bench) reducePlanted() {
	flags := append([]string{"-O2", "-Xclang", "-disable-llvm-passes", "-S", "-emit-llvm", "-o", "-"}, b.source("stb_image")...)
	text := must(exec.Command("clang-19", flags...).Output())
	c := must(overlay.Parse(string(text)))
	for i := range c.Function(plantedIn).Instructions() {
		if f := i.CalledFunction(); f != nil && f.Name() == "pow" {
			at, zero, user := overlay.After(i), c.ConstZero(c.DoubleType()), slices.Collect(i.Uses())[0]
			check(user.Set(must(at.CreateSelect(must(at.CreateCmp(overlay.FCmpOLE, i, zero)), must(at.CreateBinary(overlay.OpFSub, zero, i)), i))))
		}
	}
	input, db := b.path("planted.ll"), b.path("reduce-planted.db")
	check(os.WriteFile(input, []byte(c.String()), 0o666))
	const pass = "instcombine<no-verify-fixpoint>"
	run(b.sbstore, "-s", db, "record", "--", "opt-19", "-passes=function(sroa),function("+pass+")", "-disable-output", input)
	step := findStep(db, func(s *store.Step) bool { return s.Pass == "InstCombinePass" && s.Function == plantedIn })
	b.compareReducers("a fold planted in stb_image", "19", db, strconv.Itoa(step)+"~1",
		`! grep -q 'call.*@llvm.fabs' "$1" && opt-19 -S '-passes=`+pass+`' "$1" | grep -q 'call.*@llvm.fabs'`)
}

type count float64

func (c count) String() string { return strconv.Itoa(int(c)) }

func (b *bench) compareReducers(what, release, db, revision, line string) {
	input, output, script, tally := b.path("reduce-in.ll"), b.path("reduce-out.ll"), b.path("reduce.sh"), b.path("reduce.runs")
	check(os.WriteFile(input, []byte(must(replay.At(db, revision)).String()), 0o666))
	check(os.WriteFile(script, []byte("#!/bin/sh\necho >>"+phrase.ShellLine(tally)+"\n"+line+"\n"), 0o777))
	measure := func(command ...string) (instructions, tests count) {
		check(os.WriteFile(tally, nil, 0o666))
		run(command...)
		for f := range must(overlay.ReadFile(output)).Functions() {
			instructions += count(len(slices.Collect(f.Instructions())))
		}
		return instructions, count(len(must(os.ReadFile(tally))))
	}
	peer := []string{"llvm-reduce-" + release, "--test=" + script, "-o", output, input}
	if release == "19" { // its own instcombine would stop on the check for a fixpoint
		peer = append(peer, "--ir-passes=function(sroa,instcombine<no-verify-fixpoint>,gvn,simplifycfg,infer-address-spaces)")
	}
	ourSize, ourTests := measure(b.sbstore, "-s", db, "reduce", revision, "-o", output, "--", script, "{}")
	theirSize, theirTests := measure(peer...)
	report(b, "`reduce` "+what+": instructions left", "`"+peer[0]+"`", ourSize, theirSize, 1.2)
	report(b, "… tests", "`"+peer[0]+"`", ourTests, theirTests, 0.5)
}
