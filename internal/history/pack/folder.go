package pack

import (
	"errors"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"strconv"

	"github.com/sbstore/sbstore/internal/storage/lockfile"
	"github.com/sbstore/sbstore/store"
)

// WriteFolder is [Write] for some stores, at paths within a folder. What they have in common is packed once.
func WriteFolder(folder string, stores []string, path string, replace bool, progress func()) (size int64, err error) {
	names := make([]string, len(stores))
	for i := range stores {
		name, err := filepath.Rel(folder, stores[i])
		if names[i] = filepath.ToSlash(name); err != nil {
			return 0, err
		}
	}
	return writeFile(path, replace, func(c *coder) error {
		c.tag(folderTag)
		c.command(&names)
		for _, path := range stores {
			s, err := store.Open(path)
			if err == nil {
				err = errors.Join(writeStore(c, s, progress), s.Close())
			}
			if err != nil {
				return err
			}
		}
		return nil
	})
}

// readFolder starts after the folder's tag. It leaves any other file in the folder alone.
func (u *unpacker) readFolder(folder string) (stores []string, err error) {
	if stores, err = u.readPaths(folder); err != nil {
		return nil, err
	}
	if os.Mkdir(folder, 0o777) == nil {
		defer os.Remove(folder) // which fails once it has a store
	}
	drafts, err := os.MkdirTemp(folder, ".unpack")
	if err != nil {
		return nil, fmt.Errorf("it holds a folder of stores, which cannot go in %s: %w", folder, errors.Unwrap(err))
	}
	defer os.RemoveAll(drafts)
	for i := range stores {
		if err := u.readStore(u.tag(0), filepath.Join(drafts, strconv.Itoa(i)), i == len(stores)-1); err != nil {
			return nil, err
		}
	}
	for i, target := range stores {
		if err := install(filepath.Join(drafts, strconv.Itoa(i)), target); err != nil {
			return nil, fmt.Errorf("creating %s: %w", target, err)
		}
	}
	return stores, nil
}

// readPaths refuses any that would lead out of the folder, or name a file that is no store.
func (u *unpacker) readPaths(folder string) (stores []string, err error) {
	var names []string
	if u.command(&names); len(names) == 0 {
		u.fail("its folder is empty")
	}
	seen := map[string]bool{}
	for _, name := range names {
		if !filepath.IsLocal(filepath.FromSlash(name)) || name != path.Clean(name) || path.Ext(name) != ".db" || seen[name] {
			u.fail("%q cannot be a store in its folder", name)
		}
		seen[name], stores = true, append(stores, filepath.Join(folder, filepath.FromSlash(name)))
	}
	for i := 0; i < len(stores) && err == nil && !u.replace; i++ {
		err = lockfile.CheckAbsent(stores[i])
	}
	return stores, u.blame(err)
}

// install takes the target's lock, so that it replaces no store that is being written.
func install(draft, target string) error {
	if err := os.MkdirAll(filepath.Dir(target), 0o777); err != nil {
		return err
	}
	lock, err := lockfile.Acquire(target)
	if err != nil {
		return err
	}
	defer lock.Release()
	if err := os.Rename(draft, lock.TempPath()); err != nil {
		return err
	}
	return lock.Install()
}
