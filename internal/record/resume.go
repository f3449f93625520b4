package record

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/sbstore/sbstore/internal/history"
	"github.com/sbstore/sbstore/internal/ir"
	"github.com/sbstore/sbstore/internal/ir/asm"
	"github.com/sbstore/sbstore/store"
)

// Placeholder stands for a checkpoint's IR in a command.
const Placeholder = "{}"

// resume records the call on a branch from the checkpoint. That becomes the current one only if all goes well.
func (j *job) resume(ctx context.Context) error {
	s, err := store.Open(j.Store)
	if err != nil {
		return err
	}
	defer s.Close()
	before := s.Current().Name
	w, err := history.Resume(j.Store, history.Resumption{From: j.From, Branch: j.Branch, Fork: true, Command: j.Command})
	if err != nil {
		return err
	}
	if w.Warning != "" {
		j.Warn("warning: " + w.Warning)
	}
	branch := w.Branch().Name
	err = j.recordFrom(ctx, w)
	w.Abandon()
	if branch == before || err == nil && j.result.Outcome == (store.Outcome{}) && j.result.Skipped == "" {
		return err
	}
	if j.ran {
		j.Warn(fmt.Sprintf("the failed run is on branch %s; the current branch is still %s", branch, before))
	}
	return errors.Join(err, s.Refresh(), s.SwitchBranch(before))
}

func (j *job) recordFrom(ctx context.Context, w *history.Writer) error {
	scratch, err := newScratch()
	if err != nil {
		return err
	}
	defer scratch.remove()
	path := filepath.Join(scratch.dir, "checkpoint.ll")
	if err := writeCheckpoint(path, w.Module); err != nil {
		return err
	}
	j.line.Args = make([]string, len(j.Command))
	for i, word := range j.Command {
		j.line.Args[i] = strings.ReplaceAll(word, Placeholder, path)
	}
	if j.result.Call = j.tool.Classify(j.line.Args); len(j.result.Jobs) == 0 {
		j.result.Skipped = j.Command[0] + " runs no pass with these arguments"
		if err := j.run(ctx, j.line, j.Streams); err != nil {
			return err
		}
		return w.Close(j.result.Outcome)
	}
	return j.record(ctx, w)
}

func writeCheckpoint(path string, m *ir.Module) error {
	file, err := os.Create(path)
	if err != nil {
		return err
	}
	printer := asm.NewPrinter(m)
	printer.UniqueNames = true
	return errors.Join(printer.Module(file), file.Close())
}
