package store

import (
	"testing"

	"github.com/sbstore/sbstore/events"
)

func smallChange(function events.ID, count int) Change {
	var change Change
	for i := range count {
		change.Events = append(change.Events, events.Event{Kind: events.UseSet, Class: events.Instruction, Node: events.Values.ID(uint64(9000 + i)), Func: function, Value: 7})
	}
	return change
}

func BenchmarkAppend(b *testing.B) {
	w, change := create(tempPath(b)), smallChange(8, 25)
	for b.Loop() {
		must(w.Append(Step{Pass: "pass", Func: 8}, change))
	}
	check(w.Close(Outcome{}))
}

func BenchmarkAppendAndFlush(b *testing.B) {
	w, change := create(tempPath(b)), smallChange(8, 25)
	for b.Loop() {
		must(w.Append(Step{Pass: "pass", Func: 8}, change))
		check(w.Flush())
	}
	check(w.Close(Outcome{}))
}

func BenchmarkReadAUnit(b *testing.B) {
	path := tempPath(b)
	w := create(path)
	for i := range 5000 {
		must(w.Append(Step{}, smallChange(testFunctions[i%len(testFunctions)], 25)))
	}
	check(w.Close(Outcome{}))
	for b.Loop() {
		s := must(Open(path))
		recipe := must(s.Recipe(8, s.Line(5000)))
		for i := range recipe {
			check(s.TouchEvents(&recipe[i], func(*events.Event) error { return nil }))
		}
		s.Close()
	}
}
