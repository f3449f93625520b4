package record

import (
	"bytes"
	"encoding/binary"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/sbstore/sbstore/internal/history"
	"github.com/sbstore/sbstore/internal/ir"
	"github.com/sbstore/sbstore/internal/ir/asm"
	"github.com/sbstore/sbstore/internal/record/driver"
	"github.com/sbstore/sbstore/internal/testutil/testenv"
	"github.com/sbstore/sbstore/store"
)

// realStream returns what the plugin sends for a run of opt.
func realStream(tb testing.TB, args ...string) []byte {
	tb.Helper()
	return streamWith(tb, passTraitsSetting(), args...)
}

func streamWith(tb testing.TB, traits string, args ...string) []byte {
	tb.Helper()
	tool, cache, dir := must(driver.Find([]string{testenv.Tool(tb, "opt-22")})), findCache(), tb.TempDir()
	if err := cache.identify(tool); err != nil {
		tb.Fatal(err)
	}
	line := driver.Line{Args: slices.Concat(tool.Launch, args, []string{"-disable-output"})}
	line = must(tool.LoadPlugin(line, must(cache.plugin(tb.Context(), tool, pluginNeed{}, func(string) {}))))
	cmd := tool.Cmd(tb.Context(), line.With(streamsVariable+"="+dir, remarksVariable+"=1", traits))
	if out, err := cmd.CombinedOutput(); err != nil {
		tb.Fatalf("%v\n%s", err, out)
	}
	return must(os.ReadFile(must(filepath.Glob(filepath.Join(dir, "*")))[0]))[spoolBufferSize:]
}

func readStream(dir string, stream []byte) (*recording, error) {
	r := &recording{create: func(m *ir.Module, shelved []store.Snapshot, _, _ string) (*history.Writer, error) {
		return history.Create(filepath.Join(dir, "stream.db"), m, store.Info{}, true, shelved...)
	}}
	err := r.read(bytes.NewReader(stream))
	if r.writer != nil {
		_ = r.writer.Flush() // a damaged stream may have left it broken
		r.writer.Abandon()
	}
	return r, err
}

func FuzzStream(f *testing.F) {
	f.Add(realStream(f, "-passes=early-cse,loop-mssa(licm)", writeIR(f, loop)))
	f.Add(realStream(f, "-passes=globalopt,inline,instcombine", "testdata/oddities.ll"))
	f.Fuzz(func(t *testing.T, stream []byte) { _, _ = readStream(t.TempDir(), stream) })
}

func TestDamagedStreamsAreRefusedOrRead(t *testing.T) {
	stream, dir := realStream(t, "-passes=early-cse,loop-mssa(licm),simplifycfg", writeIR(t, loop)), t.TempDir()
	random, refused := rand.New(rand.NewPCG(1, 2)), 0
	for range testenv.Share(200, 10000) {
		damaged := slices.Clone(stream)
		for range 1 + random.IntN(3) {
			damaged[random.IntN(len(damaged))] = byte(random.IntN(64))
		}
		if _, err := readStream(dir, damaged); err != nil {
			refused++
		}
	}
	if refused == 0 {
		t.Error("no damage was noticed")
	}
	if r, err := readStream(dir, stream[:len(stream)-5]); err != nil || r.steps == 0 {
		t.Errorf("a stream that is cut short gave %d steps and %v", r.steps, err)
	}
}

func TestAMissedChangeIsCorrectedAndReported(t *testing.T) {
	stream := realStream(t, "-passes=dce", writeIR(t, loop))
	// The last message is LLVM's own print of the module.
	at := bytes.LastIndex(stream, []byte("mul i32"))
	copy(stream[at:], "xor")
	r, err := readStream(t.TempDir(), stream)
	if err != nil || r.warning == nil || r.steps != 1 || !strings.Contains(asm.Sprint(r.writer.Module), "%square = xor") {
		t.Errorf("got %v, warning %v, and\n%s", err, r.warning, asm.Sprint(r.writer.Module))
	}
}

func TestAHugeMessageIsRefused(t *testing.T) {
	if _, err := readStream(t.TempDir(), binary.AppendUvarint(nil, 1<<40)); err == nil || !strings.Contains(err.Error(), "limit") {
		t.Errorf("got %v", err)
	}
}
