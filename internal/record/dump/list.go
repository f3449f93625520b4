package dump

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"

	"github.com/sbstore/sbstore/internal/base/lazy"
)

// dumpFile is the name of a file in an -ir-dump-directory: the run's number, the module's hash, and the run.
var dumpFile = lazy.Regexp(`^(\d+)-([0-9a-f]+)-(.*)-(before|after|invalidated)\.ll$`)

// List returns the files that paths stand for, in the order to read them, and
// their total size, or -1 if that is not known. "-" is standard input.
func List(paths []string) (files []string, size int64, err error) {
	known := true
	for _, path := range paths {
		inside := []string{path}
		if info, err := os.Stat(path); path != "-" && err == nil && info.IsDir() {
			inside, err = listFolder(path)
			if err != nil {
				return nil, 0, err
			}
		}
		for _, file := range inside {
			info, err := os.Stat(file)
			if file != "-" && err != nil {
				return nil, 0, err
			}
			known = known && file != "-" && info.Mode().IsRegular()
			if known {
				size += info.Size()
			}
		}
		files = append(files, inside...)
	}
	if !slices.ContainsFunc(files, func(file string) bool { return !isDumpFile(file) }) {
		sortDumpFiles(files)
	}
	if !known {
		size = -1
	}
	return files, size, nil
}

func isDumpFile(path string) bool { return dumpFile().MatchString(filepath.Base(path)) }

func listFolder(folder string) (files []string, err error) {
	entries, err := os.ReadDir(folder)
	for _, entry := range entries {
		if isDumpFile(entry.Name()) {
			files = append(files, filepath.Join(folder, entry.Name()))
		}
	}
	if err == nil && len(files) == 0 {
		err = fmt.Errorf("%s holds no files from -ir-dump-directory; to import other files, name them in order", folder)
	}
	sortDumpFiles(files)
	return files, err
}

func sortDumpFiles(files []string) {
	type key struct {
		module string
		number int
	}
	type entry struct {
		key
		run, kind string
	}
	entries, runs, lagging := make(map[string]entry, len(files)), map[key]string{}, false
	for _, file := range files {
		parts := dumpFile().FindStringSubmatch(filepath.Base(file))
		number, _ := strconv.Atoi(parts[1]) // one that overflows goes last
		e := entry{key{parts[2], min(number, 1<<29)}, parts[3], parts[4]}
		other, taken := runs[e.key]
		// LLVM 22 gives an "invalidated" file the number of the run before.
		entries[file], runs[e.key], lagging = e, e.run, lagging || taken && other != e.run
	}
	position := func(e entry) int {
		switch {
		case e.kind == "before":
			return 2 * e.number
		case e.kind == "invalidated" && lagging:
			return 2*e.number + 3
		}
		return 2*e.number + 1
	}
	slices.SortStableFunc(files, func(a, b string) int {
		return cmp.Or(cmp.Compare(entries[a].module, entries[b].module), cmp.Compare(position(entries[a]), position(entries[b])))
	})
}
