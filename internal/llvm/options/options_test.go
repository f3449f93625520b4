package options

import (
	"strings"
	"testing"
)

func TestEachSpellingIsFound(t *testing.T) {
	for command, want := range map[string]string{
		"clang -O2 -mllvm -a=1 -mllvm=-b -Xclang -mllvm -Xclang -c=2 -mllvm -d -mllvm 4 x.c":   "-a=1 -b -c=2 -d=4",
		"clang-cl /clang:-mllvm /clang:-a @more.rsp":                                           "-a @more.rsp",
		"clang -flto a.o -Wl,-mllvm,-a,--plugin-opt=-b -Xlinker --mllvm=-c -Wl,-plugin-opt=O2": "-a -b -c",
		"clang -fprofile-use=p -fveclib=SLEEF":                                                 "-profile-file=p -vector-library=sleefgnuabi",
		"clang -cc1 -fprofile-instrument-use=llvm -fprofile-instrument-use-path=p":             "-profile-file=p",
		"ld.lld --lto-sample-profile=s":                                                        "-profile-file=s",
		"rustc -Cllvm-args=-a -C llvm-args=--b=1 -C profile-use=p":                             "-a --b=1 -profile-file=p",
		"/opt/bin/opt-22 in.ll -mcpu znver3 -n 3 -sample-profile-file s -":                     "-mcpu=znver3 -n=3 -profile-file=s",
		"/opt/bin/optimizing-cc -n":                                                            "",
	} {
		if got := strings.Join(Of(strings.Fields(command)), " "); got != want {
			t.Errorf("%s: got %q, want %q", command, got, want)
		}
	}
}

func TestCodegenLevels(t *testing.T) {
	for command, want := range map[string]int{
		"clang -cc1 a.c": 0, "clang -cc1 -O3 -Os": 2, "llc-22 a.ll": 2, "llc -O0": 0, "ld.lld -O1": 2, "ld.lld -plugin-opt=O3": 3, "rustc -O": 3, "rustc -C opt-level=1": 1,
	} {
		if got := CodegenLevel(strings.Fields(command)); got != want {
			t.Errorf("%s: got %d, want %d", command, got, want)
		}
	}
}
