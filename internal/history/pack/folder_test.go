package pack

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/sbstore/sbstore/internal/testutil/historytest"
)

func TestAFolderComesBackWholeOrNotAtAll(t *testing.T) {
	dir, singles := t.TempDir(), int64(0)
	var paths []string
	for i, seed := range []uint64{1, 2, 1} {
		path := filepath.Join(dir, fmt.Sprint(i, ".db"))
		historytest.Random(t, path, seed, 20)
		size, err := Write(historytest.Open(t, path).Store, path+".sbpack", false, quiet)
		check(t, err)
		paths, singles = append(paths, path), singles+size
	}
	pack, target := filepath.Join(dir, "all.sbpack"), filepath.Join(dir, "again")
	size, err := WriteFolder(dir, paths, pack, false, quiet)
	if check(t, err); size > singles*3/4 {
		t.Errorf("%d bytes together, and %d apart", size, singles)
	}
	data, err := os.ReadFile(pack)
	check(t, errors.Join(err, os.WriteFile(pack+".cut", data[:len(data)-2], 0o666)))
	_, err = Unpack(pack+".cut", target, false, quiet)
	if _, statErr := os.Stat(target); !errors.Is(err, ErrDamaged) || statErr == nil {
		t.Errorf("a cut pack gives %v, and its folder %v", err, statErr)
	}

	restored, err := Unpack(pack, target, false, quiet)
	check(t, err)
	files, err := os.ReadDir(target)
	check(t, err)
	same(t, "how many stores and files", []int{len(restored), len(files)}, []int{3, 3})
	for i, path := range restored {
		same(t, path, historytest.Records(t, historytest.Open(t, path)), historytest.Records(t, historytest.Open(t, paths[i])))
	}
}

func TestAPackWritesNothingButStoresInItsFolder(t *testing.T) {
	dir := t.TempDir()
	source, pack := filepath.Join(dir, "source.db"), filepath.Join(dir, "odd.sbpack")
	historytest.Random(t, source, 1, 2)
	s := historytest.Open(t, source).Store
	for _, names := range [][]string{{"../out.db"}, {filepath.Join(dir, "out.db")}, {"a/../../out.db"}, {"Makefile"}, {"a.db", "a.db"}, {}} {
		_, err := writeFile(pack, true, func(c *coder) (err error) {
			c.tag(folderTag)
			c.command(&names)
			for range names {
				err = errors.Join(err, writeStore(c, s, quiet))
			}
			return err
		})
		check(t, err)
		_, err = Unpack(pack, filepath.Join(dir, "target"), true, quiet)
		if files, _ := os.ReadDir(dir); !errors.Is(err, ErrDamaged) || len(files) != 2 {
			t.Errorf("%q: %v, and there are %v", names, err, files)
		}
	}
}
