package record

import (
	"context"
	"io"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/sbstore/sbstore/internal/history"
	"github.com/sbstore/sbstore/internal/record/driver"
	"github.com/sbstore/sbstore/internal/testutil/testenv"
)

func TestInterruptionEndsCleanly(t *testing.T) {
	path, scratch := filepath.Join(t.TempDir(), "test.db"), t.TempDir()
	// Nothing reads the output, so the tool blocks in its last pass.
	input := writeIR(t, loop+`@long = constant [200000 x i8] c"`+strings.Repeat("x", 200000)+`"`)
	unread, output, err := os.Pipe()
	if err != nil {
		t.Fatal(err)
	}
	defer unread.Close()
	defer output.Close()
	t.Setenv("TMPDIR", scratch)
	ctx, interrupt := context.WithCancel(t.Context())
	defer interrupt()
	go func() {
		_, _ = unread.Read(make([]byte, 1))
		interrupt()
	}()
	result, err := Record(ctx, Options{
		Command: []string{testenv.Tool(t, "opt-22"), "-passes=early-cse", "-S", input}, Store: path, Via: Plugin,
		Streams: Streams{Out: output, Err: io.Discard}, Progress: func(string) {},
	})
	if err != nil || result.Status != 130 {
		t.Fatalf("got status %d and %v", result.Status, err)
	}
	h := must(history.Open(path))
	defer h.Close()
	if branch := h.Current(); !branch.Outcome.Interrupted || branch.Unfinished || branch.Head != 1 {
		t.Errorf("got %+v", branch)
	}
	if left := must(os.ReadDir(scratch)); len(left) > 0 {
		t.Errorf("%s was left behind", left[0].Name())
	}
}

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
