package record

import (
	"context"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/sbstore/sbstore/internal/record/driver"
	"github.com/sbstore/sbstore/internal/testutil/testenv"
)

func TestParallelRunsBuildOnce(t *testing.T) {
	dir := t.TempDir()
	compiler, calls := filepath.Join(dir, "compiler"), filepath.Join(dir, "calls")
	if err := os.WriteFile(compiler, []byte("#!/bin/sh\necho >>'"+calls+"'; sleep 0.2; echo whole >plugin.so\n"), 0o700); err != nil {
		t.Fatal(err)
	}
	t.Setenv("SBSTORE_CXX", compiler)
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	var runs sync.WaitGroup
	for range 4 {
		runs.Go(func() {
			plugin := filepath.Join(dir, "plugin.so")
			if err := plainSource.build(ctx, nil, plugin, func() {}); err != nil {
				t.Error(err)
			} else if text := string(must(os.ReadFile(plugin))); text != "whole\n" {
				t.Errorf("the plugin holds %q", text)
			}
		})
	}
	runs.Wait()
	if count := len(must(os.ReadFile(calls))); count != 1 {
		t.Errorf("the compiler ran %d times", count)
	}
}

func TestMissingHeadersNameThePackage(t *testing.T) {
	_, _, err := findHeaders(&driver.Tool{LLVM: "99.1.0"})
	if err == nil || !strings.Contains(err.Error(), "install llvm-99-dev") {
		t.Errorf("got %v", err)
	}
}

func writeScript(t *testing.T, path, text string) string {
	t.Helper()
	if err := os.WriteFile(path, []byte("#!/bin/sh\n"+text+"\n"), 0o700); err != nil {
		t.Fatal(err)
	}
	return path
}

func TestThePluginIsBuiltAgainIfItOrAHeaderChanges(t *testing.T) {
	dir := t.TempDir()
	header, calls, plugin := filepath.Join(dir, "build tree", "llvm", "config.h"), filepath.Join(dir, "calls"), filepath.Join(dir, "plugin.so")
	if err := os.MkdirAll(filepath.Dir(header), 0o700); err != nil {
		t.Fatal(err)
	}
	rule := "plugin.so: plugin.cpp " + strings.ReplaceAll(header, " ", `\ `)
	t.Setenv("SBSTORE_CXX", writeScript(t, filepath.Join(dir, "compiler"), "echo >>'"+calls+"'; echo whole >plugin.so; printf '%s' '"+rule+"' >plugin.d"))
	for i, step := range []struct {
		change func()
		builds int
	}{
		{func() { writeScript(t, header, "one") }, 1},
		{func() {}, 1},
		{func() { writeScript(t, header, "another") }, 2},
		{func() { writeScript(t, plugin, "damaged") }, 3},
	} {
		step.change()
		if err := plainSource.build(t.Context(), nil, plugin, func() {}); err != nil {
			t.Fatal(err)
		}
		if got := len(must(os.ReadFile(calls))); got != step.builds {
			t.Errorf("after change %d it was built %d times, want %d", i, got, step.builds)
		}
	}
}

func TestASlowBuildOfThePluginIsAnnounced(t *testing.T) {
	dir := t.TempDir()
	told := filepath.Join(dir, "told")
	t.Setenv("SBSTORE_CXX", writeScript(t, filepath.Join(dir, "compiler"), "until [ -e '"+told+"' ]; do sleep 0.1; done; echo >plugin.so"))
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	if err := plainSource.build(ctx, nil, filepath.Join(dir, "plugin.so"), func() { _ = os.WriteFile(told, nil, 0o600) }); err != nil {
		t.Errorf("the compiler waited for the announcement in vain: %v", err)
	}
}

func TestTheCompilerBehindCcacheIsAskedEachTime(t *testing.T) {
	masquerade, behind, cache := t.TempDir(), t.TempDir(), &cache{t.TempDir()}
	if err := os.Symlink(testenv.Tool(t, "ccache"), filepath.Join(masquerade, "clang")); err != nil {
		t.Fatal(err)
	}
	t.Setenv("CCACHE_DIR", t.TempDir())
	t.Setenv("PATH", masquerade+":"+behind+":"+os.Getenv("PATH"))
	for _, version := range []string{"22.1.0", "19.1.0"} {
		writeScript(t, filepath.Join(behind, "clang"), "echo clang version "+version)
		tool := must(driver.Find([]string{"clang"}))
		if err := cache.identify(tool); err != nil || tool.LLVM != version {
			t.Errorf("got LLVM %s and %v, want %s", tool.LLVM, err, version)
		}
	}
}
