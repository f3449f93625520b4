// Command peel copies the first iteration of each innermost loop out in front of it.
// It shows loops, dominators and cloning. With -store, each loop is a step of a history.
//
//	peel [-store FILE] INPUT.ll > OUTPUT.ll
package main

import (
	"errors"
	"flag"
	"fmt"
	"log"
	"os"

	"github.com/sbstore/sbstore/overlay"
	"github.com/sbstore/sbstore/replay"
)

func main() {
	log.SetFlags(0)
	log.SetPrefix("peel: ")
	path := flag.String("store", "", "keep the history in this new `file`")
	flag.Parse()
	if flag.NArg() != 1 {
		fmt.Fprintln(os.Stderr, "usage: peel [-store FILE] INPUT.ll > OUTPUT.ll")
		os.Exit(2)
	}
	if err := run(*path, flag.Arg(0)); err != nil {
		log.Fatal(err)
	}
}

func run(path, input string) (err error) {
	c, err := overlay.ReadFile(input)
	if err != nil {
		return err
	}
	if path != "" {
		session, failure := replay.Create(path, c)
		if failure != nil {
			return failure
		}
		session.SetBatching(true)
		defer func() { err = errors.Join(err, session.Close()) }()
	}
	peeled, loops, err := peelAll(c)
	if err != nil {
		return err
	}
	log.Printf("peeled %d of %d innermost loops", peeled, loops)
	_, err = c.WriteTo(os.Stdout)
	return err
}
