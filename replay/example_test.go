package replay_test

import (
	"errors"
	"fmt"
	"io/fs"
	"log"
	"os"
	"path/filepath"
	"strconv"

	"github.com/sbstore/sbstore/overlay"
	"github.com/sbstore/sbstore/replay"
)

const doubling = `
define i32 @twice(i32 %x) {
  %y = mul i32 %x, 2
  ret i32 %y
}`

// raise does one step of work, in a new session or in the one that is at path.
func raise(path string) error {
	session, err := replay.Resume(path, "")
	if errors.Is(err, fs.ErrNotExist) {
		var input *overlay.Context
		if input, err = overlay.Parse(doubling); err == nil {
			session, err = replay.Create(path, input)
		}
	}
	if err != nil {
		return err
	}
	c := session.Context()
	done, _ := strconv.Atoi(string(session.Cursor())) // zero at first
	err = c.Update("raise", func(tx *overlay.Tx) error {
		tx.SetReason("more is better")
		session.SetCursor([]byte(strconv.Itoa(done + 1)))
		y := c.Function("twice").EntryBlock().First()
		return y.SetOperand(1, c.ConstInt(y.Type(), int64(3+done)))
	})
	return errors.Join(err, session.Close())
}

// Each call of raise could be another process. Every state that they passed through can be had again.
func Example() {
	dir, err := os.MkdirTemp("", "example")
	if err != nil {
		log.Fatal(err)
	}
	defer os.RemoveAll(dir)
	path := filepath.Join(dir, "pass.db")

	if err := errors.Join(raise(path), raise(path), raise(path)); err != nil {
		log.Fatal(err)
	}
	for _, revision := range []string{"base", "raise#2", "head"} {
		f, err := replay.FunctionAt(path, revision, "twice")
		if err != nil {
			log.Fatal(err)
		}
		fmt.Println(revision+":", f.Lookup("y"))
	}

	fork, err := replay.Fork(path, "head~2", "what-if")
	if err != nil {
		log.Fatal(err)
	}
	defer fork.Close()
	fmt.Printf("%s: %s, with cursor %s\n", fork.Branch(), fork.Context().Function("twice").Lookup("y"), fork.Cursor())
	// Output:
	// base: %y = mul i32 %x, 2
	// raise#2: %y = mul i32 %x, 4
	// head: %y = mul i32 %x, 5
	// what-if: %y = mul i32 %x, 3, with cursor 1
}
