package bisect

import (
	"strings"
	"testing"

	"github.com/sbstore/sbstore/internal/testutil/testenv"
)

const awkwardHeaders = `
define internal ptr addrspace(1) @"odd (name"(ptr byval({ i32 }) %0) unnamed_addr addrspace(0) #0 section "a)" {
  %2 = load ptr addrspace(1), ptr %0
  %slot = alloca i32
  ret ptr addrspace(1) %2
}
define dereferenceable(4) ptr @tail(ptr %p) {
  store i32 0, ptr %p
  %q = musttail call ptr @tail(ptr %p)
  ret ptr %q
}
attributes #0 = { alwaysinline minsize optsize }
`

func TestUnoptimizableFormIsValid(t *testing.T) {
	modules := map[string]string{"22": awkwardHeaders}
	for _, release := range []string{"14", "19"} {
		modules[release] = testenv.Run(t, "", testenv.Tool(t, "clang++-"+release), "-Os", "-g", "-S", "-emit-llvm", "-o", "-", "testdata/mixed.cpp")
	}
	for release, module := range modules {
		got, ok := unoptimizable(module)
		if !ok || strings.Count(got, " noinline optnone") != strings.Count(module, "\ndefine ") || !strings.Contains(got, "br label %sbstore.1") {
			t.Fatalf("LLVM %s: %t\n%s", release, ok, got)
		}
		testenv.Run(t, got, testenv.Tool(t, "opt-"+release), "-passes=verify", "-disable-output")
	}
}
