package pack

import (
	"bufio"
	"bytes"
	"errors"
	"io"
	"math/rand/v2"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"github.com/klauspost/compress/zstd"

	"github.com/sbstore/sbstore/events"
	"github.com/sbstore/sbstore/internal/history"
	"github.com/sbstore/sbstore/internal/history/fsck"
	"github.com/sbstore/sbstore/internal/testutil/historytest"
	"github.com/sbstore/sbstore/internal/testutil/testenv"
	"github.com/sbstore/sbstore/store"
)

var check = historytest.Check

func quiet() {}

// roundTrip checks that a store comes back whole and sound, and returns its pack.
func roundTrip(tb testing.TB, path string) (pack []byte, restored *history.History) {
	h := historytest.Open(tb, path)
	size, err := Write(h.Store, path+".sbpack", false, quiet)
	check(tb, err)
	_, err = Unpack(path+".sbpack", path+".again", false, quiet)
	check(tb, err)
	restored = historytest.Open(tb, path+".again")
	_, err = fsck.History(restored, quiet)
	check(tb, err)
	if got, want := historytest.Records(tb, restored), historytest.Records(tb, h); got != want {
		tb.Fatalf("got:\n%.3000s\nwant:\n%.3000s", got, want)
	}
	pack, err = os.ReadFile(path + ".sbpack")
	if check(tb, err); int64(len(pack)) != size {
		tb.Errorf("%d bytes were reported, of %d", size, len(pack))
	}
	return pack, restored
}

func smallPack(tb testing.TB) []byte {
	path := filepath.Join(tb.TempDir(), "small.db")
	historytest.Random(tb, path, 5, 8)
	pack, _ := roundTrip(tb, path)
	return pack
}

func TestRandomHistoriesComeBack(t *testing.T) {
	for seed := range testenv.Share(2, 30) {
		path := filepath.Join(t.TempDir(), "random.db")
		want := historytest.Random(t, path, uint64(seed), 60)
		_, h := roundTrip(t, path)
		for point, text := range want {
			if got, err := historytest.Text(h, point); err != nil || got != text {
				t.Fatalf("seed %d at %s: %v\n%s\nwant:\n%s", seed, point, err, got, text)
			}
		}
	}
}

// filled sets every exported field, so that one added to a record later cannot be left out of packs unnoticed.
func filled[T any]() (record T) {
	count := 0
	var fill func(reflect.Value)
	fill = func(v reflect.Value) {
		switch count++; {
		case !v.CanSet():
		case v.Kind() == reflect.String:
			v.SetString(strings.Repeat("\xffé", count))
		case v.Kind() == reflect.Bool:
			v.SetBool(true)
		case v.CanInt():
			v.SetInt(int64(count))
		case v.CanUint():
			v.SetUint(uint64(count))
		case v.Kind() == reflect.Slice:
			v.Set(reflect.MakeSlice(v.Type(), 1, 1))
			fill(v.Index(0))
		case v.Kind() == reflect.Array:
			fill(v.Index(0))
		case v.Kind() == reflect.Struct:
			for i := range v.NumField() {
				fill(v.Field(i))
			}
		}
	}
	fill(reflect.ValueOf(&record).Elem())
	return record
}

func TestEveryFieldComesBack(t *testing.T) {
	path := filepath.Join(t.TempDir(), "full.db")
	check(t, historytest.Create(t, path).Close(store.Outcome{}))
	h := historytest.Open(t, path)
	w, err := h.Continue(store.Continuation{Command: []string{"a b", ""}})
	check(t, err)
	step, err := w.Append(filled[store.Step](), store.Change{})
	check(t, errors.Join(err, w.UpdateInfo(func(info *store.Info) { *info = filled[store.Info]() }),
		w.AddRemarks(filled[store.Remark]()), w.AddRuns(filled[store.Run]()), w.Close(filled[store.Outcome]()),
		h.SaveVerdicts(filled[store.Verdict]()), h.SetTag(store.Tag{Name: "t", Step: 1}, false)))
	_, h = roundTrip(t, path)
	if got, _ := h.Step(1); !reflect.DeepEqual(got, step) || !reflect.DeepEqual(h.Info(), filled[store.Info]()) || h.Current().Outcome != filled[store.Outcome]() {
		t.Errorf("got %+v", got)
	}
}

func TestARepetitiveHistorySpansBlocksAndIsPadded(t *testing.T) {
	path := filepath.Join(t.TempDir(), "dull.db")
	w := historytest.Create(t, path)
	for i := range 40 {
		w.Module.Rename(w.Module.Global("f").Last().First(), strings.Repeat("x", 300_000+i))
		_, err := w.Commit(store.Step{})
		check(t, err)
	}
	check(t, w.Close(store.Outcome{}))
	if pack, _ := roundTrip(t, path); !bytes.HasSuffix(pack, make([]byte, 1000)) {
		t.Errorf("its %d bytes have no padding", len(pack))
	}
}

// unpackBytes fails the test if an error leaves a file behind.
func unpackBytes(t *testing.T, dir string, pack []byte) (path string, err error) {
	path = filepath.Join(dir, "unpacked.db")
	os.Remove(path)
	err = readFrame(bytes.NewReader(pack), int64(len(pack)), func(c *coder) error {
		_, err := (&unpacker{coder: c, progress: quiet}).readContent(path)
		return err
	})
	if files, _ := os.ReadDir(dir); err != nil && len(files) > 0 {
		t.Fatalf("%v, and %v is left", err, files)
	}
	return path, err
}

func isRefusal(err error) bool {
	return errors.Is(err, ErrDamaged) || errors.Is(err, ErrNotPack) || errors.Is(err, ErrNewer)
}

func TestADamagedPackIsRefusedOrRight(t *testing.T) {
	pack, dir, random := smallPack(t), t.TempDir(), rand.New(rand.NewPCG(1, 1))
	path, err := unpackBytes(t, dir, pack)
	check(t, err)
	want := historytest.Records(t, historytest.Open(t, path))
	for seed := range testenv.Share(100, 1000) {
		data := bytes.Clone(pack)
		switch at := random.IntN(len(data)); seed % 4 {
		case 0:
			data = data[:at]
		case 1:
			data = data[:len(data)-1-seed/4%20]
		default:
			data[at] ^= 1 << random.IntN(8)
		}
		if path, err := unpackBytes(t, dir, data); err == nil && historytest.Records(t, historytest.Open(t, path)) != want || err != nil && !isRefusal(err) {
			t.Errorf("seed %d: %v", seed, err)
		}
	}
	pack[len(signature)]++
	if _, err := unpackBytes(t, dir, pack); !errors.Is(err, ErrNewer) {
		t.Errorf("a newer format: %v", err)
	}
}

func TestASmallPackCannotAskForMuchMemory(t *testing.T) {
	for name, record := range map[string]func(c *coder, i int){
		"many records": func(c *coder, _ int) { c.term(&events.Term{}) },
		"a long word":  func(c *coder, _ int) { c.term(&events.Term{Type: longWord}) },
		"scattered IDs": func(c *coder, i int) {
			c.term(&events.Term{Operands: []events.ID{events.MetadataNodes.ID(uint64(i) << 8)}})
		},
	} {
		file, err := os.Create(filepath.Join(t.TempDir(), "bomb"))
		check(t, err)
		_, err = write(file, func(c *coder) error {
			c.tag(infoTag)
			c.startStore()
			c.info(new(store.Info))
			for i := 0; c.weight < 2*freeWeight; i++ {
				c.tag(termTag)
				record(c, i)
			}
			c.weight = -2 * freeWeight // so that it gets no padding
			return nil
		})
		check(t, errors.Join(err, file.Close()))
		if _, err := Unpack(file.Name(), file.Name()+".db", false, quiet); !errors.Is(err, ErrDamaged) || !strings.Contains(err.Error(), "expands") {
			t.Errorf("%s: %v", name, err)
		}
	}
}

var longWord = strings.Repeat("x", 1<<20)

// FuzzUnpack mutates what is inside the zstd frame, whose checksum would stop
// nearly all else, and ignores the digests. Whatever unpacks must verify and print.
func FuzzUnpack(f *testing.F) {
	in, err := zstd.NewReader(bytes.NewReader(smallPack(f)))
	check(f, err)
	content, err := io.ReadAll(in)
	check(f, err)
	in.Close()
	f.Add(content)
	dir := f.TempDir()
	f.Fuzz(func(t *testing.T, content []byte) {
		path := filepath.Join(dir, "fuzzed.db")
		c := newCoder(columns{in: bufio.NewReader(bytes.NewReader(content)), format: Format, limit: freeWeight + weightPerByte*int64(len(content))})
		u := unpacker{coder: c, replace: true, progress: quiet, ignoreDigests: true}
		err := u.readStore(u.tag(0), path, true)
		if isRefusal(err) {
			return
		}
		check(t, err)
		h := historytest.Open(t, path)
		_, err = fsck.History(h, quiet)
		check(t, err)
		// An odd module may have no text, but must not panic.
		_, _ = historytest.Text(h, h.Head())
	})
}
