package debuginfo

import "testing"

func TestHideMachineLocation(t *testing.T) {
	const load = `$eax = MOV32rm $rdi, debug-location !7 :: (load (s32) from %ir."a;b", !tbaa !3); a.c:2:3 @[ a.c:9 ]`
	for _, c := range []struct{ text, other, want string }{
		{load, "", `$eax = MOV32rm $rdi :: (load (s32) from %ir."a;b", !tbaa !3)`},
		{"RET 0, debug-location !7; a.c:2", "RET 8, debug-location !7; a.c:2", "RET 0"},
		{"RET 0, debug-location !7; a.c:2", "RET 0, debug-location !71; a.c:3", "RET 0, debug-location !7"},
		{"RET 0, debug-location !7; a.c:2", "RET 0", "RET 0, debug-location !7"},
		{"BUNDLE debug-location !7; a.c:2 {", "", "BUNDLE {"},
	} {
		if got := HideAttachments(c.text, c.other); got != c.want {
			t.Errorf("%q beside %q gives %q, want %q", c.text, c.other, got, c.want)
		}
	}
}
