package verifier_test

import (
	"os/exec"
	"strings"
	"testing"

	"github.com/sbstore/sbstore/internal/ir"
	"github.com/sbstore/sbstore/internal/ir/asm"
	"github.com/sbstore/sbstore/internal/ir/verifier"
	"github.com/sbstore/sbstore/internal/testutil/testenv"
)

func TestRejectsWhatLLVMRejects(t *testing.T) {
	const diamond = "e: br i1 %c, label %l, label %j\nl: %x = add i32 %a, 1\nbr label %j\nj: "
	const invoke = "%x = invoke i32 @g() to label %n unwind label %u\n"
	for want, body := range map[string]string{
		"needs a block":                     "",
		"does not end in a terminator":      "%x = add i32 %a, 1",
		"branches to the entry":             "e: br label %e",
		"%y does not dominate this use":     "%x = add i32 %y, 1\n%y = add i32 %a, 1\nret i32 %x",
		"%s does not dominate this use":     "%s = add i32 %s, 1\nret i32 %s",
		"%x does not dominate this use":     diamond + "ret i32 %x",
		"%x does not dominate the end of":   diamond + "%p = phi i32 [ %x, %e ], [ %x, %l ]\nret i32 %p",
		"lacks an entry":                    diamond + "%p = phi i32 [ %x, %l ]\nret i32 %p",
		"no edge is left":                   diamond + "%p = phi i32 [ 0, %e ], [ %x, %l ], [ %x, %l ]\nret i32 %p",
		"only phis may come before a phi":   diamond + "%y = add i32 1, 1\n%p = phi i32 [ 0, %e ], [ %x, %l ]\nret i32 %p",
		"two different values":              "e: br i1 %c, label %j, label %j\nj: %p = phi i32 [ 0, %e ], [ 1, %e ]\nret i32 %p",
		"operand %c is i1, and i32":         "%x = add i32 %a, %c\nret i32 %x",
		"fadd needs floats":                 "%x = fadd i32 %a, %a\nret i32 %x",
		"trunc needs other types":           "%x = trunc i32 %a to i64\nret i32 0",
		"ret needs i32":                     "ret i1 %c",
		"call needs 1 arguments":            "call i32 (i32, ...) @g()\nret i32 0",
		"two cases":                         "switch i32 %a, label %j [ i32 -1, label %j i32 4294967295, label %j ]\nj: ret i32 0",
		"musttail":                          "%x = musttail call i32 @f(i32 %a, i1 %c)\nret i32 %a",
		"successor 1 cannot be %u":          invoke + "n: ret i32 %x\nu: ret i32 0",
		"successor 0 cannot be %u":          invoke + "n: br label %u\nu: landingpad i8 cleanup\nret i32 0",
		"not dominate this use, in @f: ret": invoke + "n: ret i32 0\nu: landingpad i8 cleanup\nret i32 %x",
	} {
		rejects(t, want, "declare i32 @g()\ndefine i32 @f(i32 %a, i1 %c) personality ptr @g {\n"+body+"\n}")
	}
}

func TestRejectsFaultsOfGlobalsAndSettings(t *testing.T) {
	const start = "declare i32 @personality(...)\ndeclare void @llvm.trap()\ndefine void @f(ptr %p) personality ptr @personality {\nentry:\n"
	const invoke = "invoke i32 (...) @personality() to label %done unwind label %pad\ndone:\nret void\npad:\nlandingpad i32 cleanup\n"
	for want, text := range map[string]string{
		"needs a definition":     "@d = external global i32\n@a = alias i32, ptr @d",
		"not a global":           "@a = alias i32, ptr null",
		"not a function":         "@d = global i32 0\n@i = ifunc i32 (), ptr @d",
		"has no address":         start + "store ptr blockaddress(@f, %entry), ptr %p\nret void }",
		"can only be called":     start + "store ptr @llvm.trap, ptr %p\nret void }",
		"in the entry block":     start + "landingpad i32 cleanup\nret void }",
		"exceptions are i32":     start + invoke + "resume i64 0 }",
		"a scalar for xchg":      start + "atomicrmw xchg ptr %p, <2 x half> zeroinitializer seq_cst\nret void }",
		"one of the predicates":  start + "icmp oeq i32 1, 2\nret void }",
		"that is a power of two": start + "load i32, ptr %p, align 3\nret void }",
	} {
		rejects(t, want, text)
	}
}

// rejects checks that the verifier says want of a module, and that LLVM rejects it too.
func rejects(t *testing.T, want, text string) {
	t.Helper()
	m := ir.NewModule()
	if err := asm.Read(m, "test", text, asm.Options{}); err != nil {
		t.Fatal(err)
	}
	if err := verifier.New(m).All(); err == nil || !strings.Contains(err.Error(), want) {
		t.Errorf("got %v, want %q, for:\n%s", err, want, text)
	}
	opt := exec.Command(testenv.Tool(t, "opt-22"), "-passes=verify", "-disable-output")
	if opt.Stdin = strings.NewReader(text); opt.Run() == nil {
		t.Errorf("LLVM accepts:\n%s", text)
	}
}
