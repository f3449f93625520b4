package main

import (
	"cmp"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/sbstore/sbstore/internal/testutil/testenv"
)

func TestMain(m *testing.M) { testscript.Main(m, map[string]func(){"sbstore": main}) }

// TestScripts runs testdata/script. Beside testscript's own commands a script has:
//
//	needs TOOL...      skip unless the tools are installed; "shared" also sets $SHARED
//	status N CMD ARG...  run a program, and fail unless it exits with N
//
// The condition [thorough] is [testenv.Thorough].
func TestScripts(t *testing.T) {
	cache, _ := os.UserCacheDir() // shared, so that the plugin is built once
	testscript.Run(t, testscript.Params{
		Dir: "testdata/script",
		Setup: func(env *testscript.Env) error {
			env.Setenv("XDG_CACHE_HOME", cache)
			env.Setenv("RUSTUP_HOME", cmp.Or(os.Getenv("RUSTUP_HOME"), filepath.Join(os.Getenv("HOME"), ".rustup")))
			env.Setenv("ROOT", testenv.Root(t))
			env.Values[testKey{}] = env.T()
			return nil
		},
		Condition: func(name string) (bool, error) {
			if name != "thorough" {
				return false, fmt.Errorf("unknown condition %q", name)
			}
			return testenv.Thorough(), nil
		},
		Cmds: map[string]func(*testscript.TestScript, bool, []string){"needs": needs, "status": status},
	})
}

type testKey struct{}

func needs(ts *testscript.TestScript, _ bool, tools []string) {
	for _, tool := range tools {
		_, err := exec.LookPath(tool)
		if tool == "shared" {
			ts.Setenv("SHARED", ts.Getenv("ROOT")+"/../shared")
			_, err = os.Stat(ts.Getenv("SHARED"))
		}
		if err != nil && testenv.NoSkip() {
			ts.Fatalf("needs %s", tool)
		} else if err != nil {
			ts.Value(testKey{}).(testscript.T).Skip("needs " + tool)
		}
	}
}

func status(ts *testscript.TestScript, _ bool, args []string) {
	got := 0
	if err := ts.Exec(args[1], args[2:]...); err != nil {
		exit, ok := err.(*exec.ExitError) //nolint:errorlint // testscript returns it as it is
		if !ok {
			ts.Fatalf("%v", err)
		}
		got = exit.ExitCode()
	}
	if strconv.Itoa(got) != args[0] {
		ts.Fatalf("%s: exit status %d, want %s", strings.Join(args[1:], " "), got, args[0])
	}
}
