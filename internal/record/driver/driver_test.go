package driver

import (
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/sbstore/sbstore/internal/testutil/testenv"
)

// describe returns a call's jobs, as "optimize a.c>a.o", with "+" after one that ends in bitcode.
func describe(c Call) string {
	var jobs []string
	for _, job := range c.Jobs {
		text := fmt.Sprintf("%s %s>%s", job.Stage, strings.Join(job.Inputs, ","), job.Output)
		if job.Bitcode {
			text += "+"
		}
		jobs = append(jobs, strings.ReplaceAll(text, c.Dir+"/", ""))
	}
	if c.IsProbe() {
		jobs = append(jobs, "probe")
	}
	return strings.Join(jobs, "; ")
}

func inFolder(t *testing.T, files map[string]string) {
	t.Helper()
	t.Chdir(t.TempDir())
	for name, text := range files {
		if err := os.WriteFile(name, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
}

func TestClangIsAskedWhatACallDoes(t *testing.T) {
	inFolder(t, map[string]string{"a.c": "", "b c.c": "", "m.ccm": "", "conftest.c": "", "s.s": "", "plain.o": "", "bit.o": "BC\xc0\xde", "args": `-c "b c.c"`})
	for line, want := range map[string]string{
		"clang-22 -O2 -c a.c":                             "optimize a.c>a.o",
		"clang-22 -c a.c -mllvm -print-after=licm":        "optimize a.c>a.o",
		"clang-22 a.c -Xlinker --print-gc-sections":       "optimize a.c>",
		"clang-22 -std=c++20 -c m.ccm":                    "optimize m.ccm>m.o",
		"clang-22 -save-temps -O2 -c a.c":                 "optimize a.bc>a.s",
		"clang-22 @args":                                  "optimize b c.c>b c.o",
		"clang-22 -flto=thin -c a.c":                      "optimize a.c>a.o+",
		"clang-22 -flto -fno-lto -c a.c":                  "optimize a.c>a.o",
		"clang-22 -flto a.c bit.o plain.o -o p":           "optimize a.c>+; link bit.o>p",
		"clang-22 -cc1 -emit-obj -o x.o a.c":              "optimize a.c>x.o",
		"clang-cl-22 /O2 /c a.c":                          "optimize a.c>a.obj",
		"clang-22 -c conftest.c":                          "optimize conftest.c>conftest.o; probe",
		"clang-22 -x c - -c -o /dev/null":                 "optimize ->/dev/null; probe",
		"clang-22 plain.o":                                "",
		"clang-22 -E a.c":                                 "",
		"clang-22 -c s.s":                                 "",
		"clang-22 -fsyntax-only a.c":                      "",
		"clang-22 --print-search-dirs a.c":                "",
		"llc-22 -march x86-64 a.c -o a.s":                 "codegen a.c>a.s",
		"opt-22 -O2 -S":                                   "optimize ->-",
		"opt-22 --version":                                "",
		"ld.lld-22 -shared -L . -l:bit.o plain.o -o x.so": "link bit.o>x.so",
	} {
		command := strings.Fields(line)
		tool := At(testenv.Tool(t, command[0]), command)
		if err := tool.Identify(); err != nil {
			t.Fatal(err)
		}
		if got := describe(tool.Classify(command)); got != want {
			t.Errorf("%s: got %q, want %q", line, got, want)
		}
	}
}

func TestATemplateGivesWhatTheDriverWould(t *testing.T) {
	inFolder(t, map[string]string{"one.c": "", "two.c": ""})
	tool := At(testenv.Tool(t, "clang-22"), []string{"clang-22"})
	if err := tool.Identify(); err != nil {
		t.Fatal(err)
	}
	for args, fits := range map[string]bool{
		"-O2 -c X.c": true,
		"-flto=thin -MD -MT d/X.c.o -MF d/X.c.o.d -o d/X.c.o -c ./X.c": true,
		"-MD -c X.c":               false,
		"-g -gsplit-dwarf -c X.c":  false,
		"--coverage -c X.c -o X.o": false,
		"X.c -o X":                 false,
	} {
		line := func(name string) []string { return strings.Fields("clang-22 " + strings.ReplaceAll(args, "X", name)) }
		template := tool.Classify(line("one"))
		if got, ok := template.Like(line("two")); ok != fits {
			t.Errorf("%s: fits is %t", args, ok)
		} else if want := tool.Classify(line("two")); ok && !reflect.DeepEqual(got, want) {
			t.Errorf("%s: got\n%+v\nwant\n%+v", args, got, want)
		}
	}
}

func TestOtherToolsLinesAreRead(t *testing.T) {
	inFolder(t, map[string]string{"args": "--crate-type\nlib\nmy-lib.rs\n"})
	for line, want := range map[string]string{
		"rustc -O m.rs --print=link-args":     "optimize m.rs>m; link >m",
		"rustc m.rs --print file-names":       "",
		"rustc m.rs --emit=dep-info,metadata": "",
		"rustc +nightly -vV":                  "",
		"rustc @args -Clinker-plugin-lto":     "optimize my-lib.rs>libmy_lib.rlib+",
		"rustc --crate-name a m.rs -C lto=fat -C extra-filename=-1 --out-dir d --extern b=d/libb.rmeta": "optimize m.rs>d/a-1; link d/libb.rlib>d/a-1",
		"ldc -O2 -c a.d -of=x.o -flto=thin":         "optimize a.d>x.o+",
		"ldc -run a.d":                              "",
		"zig build-obj -Mroot=z.zig -femit-bin=z.o": "optimize z.zig>z.o",
		"zig fmt z.zig":                             "",
	} {
		command := strings.Fields(line)
		tool := At("", command)
		tool.Kind = Kind(command[0])
		if got := describe(tool.Classify(command)); got != want {
			t.Errorf("%s: got %q, want %q", line, got, want)
		}
	}
}

func TestUnstableOptionsOpenNothingOfTheUsers(t *testing.T) {
	tool := &Tool{Launch: []string{"rustc"}, Banner: "rustc 1.95.0", Kind: Rustc}
	for bootstrap, allowed := range map[string]bool{"1": true, "other,part": true, "other": false, "0": false, "-1": false, "": false} {
		t.Setenv("RUSTC_BOOTSTRAP", bootstrap)
		line, err := tool.PrintChanges(Line{Args: []string{"rustc", "--crate-name", "part", "p.rs"}}, true)
		if err != nil || slices.Contains(line.Env, "RUSTC_BOOTSTRAP=1") == allowed {
			t.Errorf("RUSTC_BOOTSTRAP=%s: got %q and %v", bootstrap, line, err)
		}
		if _, err := tool.PrintChanges(Line{Args: []string{"rustc", "--crate-name", "part", "-Zprobe", "p.rs"}}, true); (err == nil) != allowed {
			t.Errorf("RUSTC_BOOTSTRAP=%s, with the user's -Z: got %v", bootstrap, err)
		}
	}
}

func TestArchivesYieldTheirMembers(t *testing.T) {
	const long = "a-name-too-long-for-the-header.o"
	inFolder(t, map[string]string{"odd.o": "x", long: "BC\xc0\xde"})
	for archive, flags := range map[string]string{"full.a": "rcS", "thin.a": "rcST"} {
		testenv.Run(t, "", "llvm-ar-22", flags, archive, "odd.o", long)
		var got []string
		for object := range Objects(archive) {
			got = append(got, fmt.Sprint(filepath.Base(object.Member), " ", object.Size(), " ", object.IsBitcode()))
		}
		if want := []string{"odd.o 1 false", long + " 4 true"}; !slices.Equal(got, want) {
			t.Errorf("%s: got %q, want %q", archive, got, want)
		}
	}
}
