package dump

import (
	"fmt"
	"os"

	"github.com/sbstore/sbstore/internal/history"
	"github.com/sbstore/sbstore/internal/ir"
	"github.com/sbstore/sbstore/internal/storage/lockfile"
	"github.com/sbstore/sbstore/store"
)

// outputs are stores being written. Bad input, however late, must leave no new store and harm no old one.
type outputs []output

// output is written in place, so that it can be read meanwhile; or, if it replaces a store, under a temporary name.
type output struct {
	writer    *history.Writer
	path      string
	replacing *lockfile.Lock
}

func (o *outputs) create(path string, m *ir.Module, info store.Info, force bool) (_ *history.Writer, err error) {
	out := output{path: path}
	if force && lockfile.CheckAbsent(path) != nil {
		out.replacing, err = lockfile.Acquire(path)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", path, err)
		}
		path = out.replacing.TempPath()
	}
	out.writer, err = history.Create(path, m, info, force)
	if err == nil {
		*o = append(*o, out)
	} else if out.replacing != nil {
		out.replacing.Release()
	}
	return out.writer, err
}

func (o *outputs) keep() error {
	for ; len(*o) > 0; *o = (*o)[1:] {
		if out := (*o)[0]; out.replacing != nil {
			if err := out.replacing.Install(); err != nil {
				return fmt.Errorf("replacing %s: %w", out.path, err)
			}
			out.replacing.Release()
		}
	}
	return nil
}

func (o *outputs) discard() {
	for _, out := range *o {
		out.writer.Abandon()
		if out.replacing != nil {
			out.replacing.Release()
		} else {
			_ = os.Remove(out.path) // the error that led here matters more
		}
	}
	*o = nil
}
