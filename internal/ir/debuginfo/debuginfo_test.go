package debuginfo

import (
	"fmt"
	"slices"
	"testing"

	"github.com/sbstore/sbstore/events"
	"github.com/sbstore/sbstore/internal/ir"
	"github.com/sbstore/sbstore/internal/ir/asm"
)

const module = `
define void @f(i32 %x, ptr %p) !dbg !2 {
    #dbg_value(i32 %x, !4, !DIExpression(), !6)
    #dbg_value(i32 poison, !4, !DIExpression(), !6)
    #dbg_value(!DIArgList(i32 %x, i32 undef), !4, !DIExpression(DW_OP_LLVM_arg, 0), !6)
    #dbg_value(!DIArgList(), !4, !DIExpression(DW_OP_constu, 3, DW_OP_stack_value), !6)
    #dbg_declare(!{}, !4, !DIExpression(), !6)
    #dbg_assign(i1 poison, !4, !DIExpression(), !8, ptr %p, !DIExpression(), !6)
    #dbg_assign(i1 poison, !4, !DIExpression(), !8, ptr poison, !DIExpression(), !6)
    #dbg_label(!4, !6)
  call void @llvm.dbg.value(metadata i32 7, metadata !4, metadata !DIExpression()) #0, !dbg !6
  call void @llvm.dbg.value(metadata !9, metadata !4, metadata !DIExpression()), !dbg !6
  ret void, !dbg !6
}
declare void @llvm.dbg.value(metadata, metadata, metadata)
attributes #0 = { nounwind }
!1 = !DIFile(filename: "src/a.c", directory: "/w")
!2 = distinct !DISubprogram(name: "f", scope: !1, file: !1, line: 3, retainedNodes: !10)
!3 = distinct !DILexicalBlock(scope: !2, file: !5, line: 4)
!4 = !DILocalVariable(name: "line: 9", scope: !3, file: !5, line: 5)
!5 = !DIFile(filename: "b.h", directory: "/w")
!6 = !DILocation(line: 6, column: 2, scope: !3, inlinedAt: !7)
!7 = distinct !DILocation(line: 8, column: 1, scope: !2)
!8 = distinct !DIAssignID()
!9 = !{}
!10 = !{!4}
`

func TestLocationsAndRecords(t *testing.T) {
	m := ir.NewModule()
	if err := asm.Read(m, "a.ll", module, asm.Options{}); err != nil {
		t.Fatal(err)
	}
	r := NewReader(func(id events.ID) (*ir.Node, error) { return m.Lookup(id), nil })
	function := m.Global("f")
	var live []bool
	for n := range function.Last().Children() {
		if got := r.Of(n).String(); got != "b.h:6:2 inlined at src/a.c:8:1" {
			t.Errorf("%s is at %s", n.Shape().Opcode(), got)
		}
		if record, ok := RecordOf(n); ok {
			live = append(live, record.Live)
			if got := fmt.Sprint(*r.Variable(record.Variable), r.InlinedAt(record.Location)); got != "{!4 line: 9 b.h:5:0 !2 f} !7" {
				t.Errorf("the variable is %s", got)
			}
		}
	}
	if want := []bool{true, false, false, true, false, true, false, true, false}; !slices.Equal(live, want) {
		t.Errorf("live: got %v, want %v", live, want)
	}
	if got := fmt.Sprint(r.Of(function), r.Retained(LocationID(function))); got != "src/a.c:3:0 [!4]" {
		t.Errorf("the function has %s", got)
	}
}

func TestLines(t *testing.T) {
	place := Position{File: "src/util.c", Line: 7, Directory: "/home/me"}
	for text, want := range map[string]bool{
		"util.c:7": true, "./src/util.c:7:12": true, "/home/me/src/util.c:7": true, `src\util.c:7`: true,
		"til.c:7": false, "lib/util.c:7": false, "util.c:8": false,
	} {
		if line, err := ParseLine(text); err != nil || line.Holds(place) != want {
			t.Errorf("%s: got %t, %v", text, !want, err)
		}
	}
}

func TestHideAttachments(t *testing.T) {
	for _, c := range [][3]string{
		{"ret i32 1, !dbg !4, !tbaa.struct !12", "", "ret i32 1"},
		{"ret i32 1, !dbg !4, !a !5, !b !6", "ret i32 2, !a !5", "ret i32 1, !dbg !4, !b !6"},
		{"define void @f() #0 !dbg !13", "", "define void @f() #0"},
		{"#dbg_label(!4, !6)", "", "#dbg_label(!4, !6)"},
		{"call void @f(metadata !3), !dbg !1", "", "call void @f(metadata !3)"},
	} {
		if got := HideAttachments(c[0], c[1]); got != c[2] {
			t.Errorf("%q against %q: got %q", c[0], c[1], got)
		}
	}
}
