package record

import (
	"errors"
	"os"
	"path/filepath"
	"strings"

	"github.com/sbstore/sbstore/internal/history"
	"github.com/sbstore/sbstore/internal/ir/asm"
)

// Placeholder stands for a checkpoint's IR in a command.
const Placeholder = "{}"

// resume opens a branch at the checkpoint, and puts its IR in the command.
func (j *job) resume() (err error) {
	j.resumed, err = history.Resume(j.Store, history.Resumption{From: j.From, Branch: j.Branch, Fork: true, Command: j.Command})
	if err != nil {
		return err
	}
	if j.resumed.Warning != "" {
		j.Warn("warning: " + j.resumed.Warning)
	}
	path := filepath.Join(j.scratch, "checkpoint.ll")
	file, err := os.Create(path)
	if err == nil {
		printer := asm.NewPrinter(j.resumed.Module)
		printer.UniqueNames = true
		err = errors.Join(printer.Module(file), file.Close())
	}
	if err != nil {
		j.resumed.Abandon()
		return err
	}
	j.command = make([]string, len(j.Command))
	for i, word := range j.Command {
		j.command[i] = strings.ReplaceAll(word, Placeholder, path)
	}
	return nil
}
