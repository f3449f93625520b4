package record

import (
	"bytes"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/sbstore/sbstore/internal/history"
	"github.com/sbstore/sbstore/internal/testutil/testenv"
	"github.com/sbstore/sbstore/store"
)

func TestMain(m *testing.M) {
	RunHelper()
	os.Exit(m.Run())
}

var linkSources = map[string]string{
	"sum.c":  "static int scale(int x) { return x * 3; }\nint sum(int *p, int n) { int t = 0; while (n--) t += scale(p[n]); return t; }\n",
	"idle.c": "int idle(int x) { return x ^ 5; }\n",
	"main.c": "int sum(int *, int);\nint main(int n, char **v) { int a[4] = {n, 2, 3, 4}; return sum(a, n & 3); }\n",
}

// inFolder moves the test to a new folder with some files.
func inFolder(t *testing.T, files map[string]string) {
	t.Helper()
	t.Chdir(t.TempDir())
	for name, text := range files {
		if err := os.WriteFile(name, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
}

func recordBuildOf(t *testing.T, o Options, line string) Result {
	t.Helper()
	var log strings.Builder
	o.Command, o.Dir, o.Streams = []string{testenv.Tool(t, "sh"), "-ec", line}, "stores", Streams{Err: &log}
	o.Warn = func(message string) { t.Errorf("warning: %s", message) }
	result, err := Record(t.Context(), o)
	if err != nil || result.Status != 0 {
		t.Fatalf("status %d, %v\n%s", result.Status, err, log.String())
	}
	return result
}

// sectionsOf keeps the dumps of one module's passes, without those of the code generator.
func sectionsOf(dump, module string) string {
	var kept strings.Builder
	bodies := dumpBanner.Split(dump, -1)[1:]
	for i, banner := range dumpBanner.FindAllStringSubmatch(dump, -1) {
		if strings.HasPrefix(bodies[i], "; ModuleID = '"+module+"'") && !strings.Contains(banner[0], ") on ") {
			kept.WriteString(banner[0] + bodies[i])
		}
	}
	return kept.String()
}

func TestLinkTimeStatesAreLLDs(t *testing.T) {
	for _, release := range []string{"19", "22"} {
		for mode, wantFollows := range map[string]map[string]string{
			"full": {"ld-temp.o": "main.c idle.c sum.c"},
			"thin": {"main.o": "main.c sum.c", "idle.o": "idle.c", "libsum.a(sum.o": "sum.c"},
		} {
			t.Run(release+"/"+mode, func(t *testing.T) {
				clang := testenv.Tool(t, "clang-"+release) + " -O2 -flto=" + mode
				testenv.Tool(t, "ld.lld-"+release)
				inFolder(t, linkSources)
				link := clang + " -fuse-ld=lld main.o idle.o libsum.a -o prog"
				result := recordBuildOf(t, Options{}, clang+" -c sum.c idle.c main.c; llvm-ar-"+release+" rc libsum.a sum.o; "+link)
				program := must(os.ReadFile("prog"))
				dump := must(exec.Command("sh", "-c", link+" -Wl,--threads=1,-mllvm,-print-changed=quiet,-mllvm,-print-module-scope").CombinedOutput())
				if !bytes.Equal(program, must(os.ReadFile("prog"))) {
					t.Error("recording changed the program")
				}

				heads, linked, snapshots := map[string]store.Digest{}, 0, 0
				for _, r := range result.Recorded {
					h := must(history.Open(r.Path))
					defer h.Close()
					if r.Stage == store.Optimize {
						heads[r.Module] = must(h.Step(h.NumSteps())).Digest
						if !slices.Contains(h.Info().Unrecorded, store.Link) || filepath.Ext(h.Info().Output) != ".o" {
							t.Errorf("%s: got %+v", r.Module, h.Info())
						}
						continue
					}
					linked++
					sections := sectionsOf(string(dump), r.Module)
					snapshots += strings.Count(sections, "IR Dump After")
					checkSnapshots(t, recorded{History: h}, sections)
					var follows []string
					for _, p := range h.Info().Follows {
						if follows = append(follows, p.Module); p.Head != heads[p.Module] {
							t.Errorf("%s follows %s by another digest than its head's", r.Module, p.Module)
						}
					}
					if name, _, _ := strings.Cut(r.Module, " at "); strings.Join(follows, " ") != wantFollows[name] {
						t.Errorf("%s follows %q, want %q", r.Module, follows, wantFollows[name])
					}
					for _, step := range (recorded{History: h}).steps() {
						if step.Stage != store.Link {
							t.Errorf("%s: step %d is of stage %s", r.Module, step.Number, step.Stage)
						}
					}
				}
				if linked != len(wantFollows) || snapshots < 5 {
					t.Errorf("%d modules at link time, with %d snapshots of lld's", linked, snapshots)
				}
			})
		}
	}
}
