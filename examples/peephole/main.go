// Command peephole is a small optimizer whose every decision is kept in a store.
// It tries each rewrite in a transaction, and accepts or reverts it on a cost.
// Run again after a kill, it carries on, and ends at the same IR.
//
//	peephole -store FILE [-o OUTPUT.ll] INPUT.ll
package main

import (
	"errors"
	"flag"
	"fmt"
	"io/fs"
	"log"
	"os"

	"github.com/sbstore/sbstore/events"
	"github.com/sbstore/sbstore/overlay"
	"github.com/sbstore/sbstore/replay"
)

func main() {
	log.SetFlags(0)
	log.SetPrefix("peephole: ")
	path := flag.String("store", "sbstore.db", "the `file` that keeps the session")
	output := flag.String("o", "", "write the optimized IR to this `file`")
	flag.Parse()
	if flag.NArg() != 1 {
		fmt.Fprintln(os.Stderr, "usage: peephole -store FILE [-o OUTPUT.ll] INPUT.ll")
		os.Exit(2)
	}
	if err := run(*path, flag.Arg(0), *output); err != nil {
		log.Fatal(err)
	}
}

func run(path, inputPath, outputPath string) error {
	input, err := overlay.ReadFile(inputPath)
	if err != nil {
		return err
	}
	session, work, err := open(path, input)
	if err != nil {
		return err
	}
	defer session.Close()
	if warning := session.Warning(); warning != "" {
		log.Print("warning: ", warning)
	}

	o := newOptimizer(session)
	if err := o.run(work); err != nil {
		return err
	}
	if err := errors.Join(session.Close(), session.Context().Verify()); err != nil {
		return err
	}
	fmt.Printf("accepted %d rewrites and reverted %d; %s ends at step %d\n", o.accepted, o.reverted, path, session.Head())
	if outputPath == "" {
		return nil
	}
	return os.WriteFile(outputPath, []byte(session.Context().String()), 0o666)
}

// open starts a session on input, or resumes the one that did. The work is the
// same either way, since a value keeps its ID from one process to the next.
func open(path string, input *overlay.Context) (session *replay.Session, work []events.ID, err error) {
	base, err := replay.At(path, "base")
	switch {
	case errors.Is(err, fs.ErrNotExist):
		base = input
		session, err = replay.Create(path, input)
	case err == nil && base.String() != input.String():
		err = fmt.Errorf("%s was started from another input; name another store", path)
	case err == nil:
		session, err = replay.Resume(path, "")
	}
	if err != nil {
		return nil, nil, err
	}
	for f := range base.Functions() {
		for i := range f.Instructions() {
			work = append(work, i.ID())
		}
	}
	return session, work, nil
}
