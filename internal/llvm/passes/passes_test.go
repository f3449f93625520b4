package passes

import (
	"os/exec"
	"strings"
	"testing"

	"github.com/sbstore/sbstore/internal/testutil/testenv"
)

func TestMatches(t *testing.T) {
	for _, c := range []struct {
		query, class string
		want         bool
	}{
		{"instcombine", "InstCombinePass", true}, {"InstCombine", "InstCombinePass", true}, {"early-cse", "EarlyCSEPass", true},
		{"mem2reg", "PromotePass", true}, {"inline", "InlinerPass", true}, {"licm<allowspeculation>", "LICMPass", true},
		{"sccp", "IPSCCPPass", false}, {"instcombine", "AggressiveInstCombinePass", false}, {"<", "SROAPass", false},
	} {
		if got := Matches(c.query, c.class); got != c.want {
			t.Errorf("Matches(%q, %q) = %v", c.query, c.class, got)
		}
	}
	if got := InPipeline("function(loop-mssa(licm<allowspeculation>))"); got != "licm" {
		t.Errorf("InPipeline = %q", got)
	}
}

func TestOnlyInlinersInline(t *testing.T) {
	for name, want := range map[string]bool{"InlinerPass": true, "always-inline": true, "ModuleInlinerWrapperPass": false, "MyInlineAsmPass": false, "": false} {
		if got := Lookup(name).Has(Inlines); got != want {
			t.Errorf("%q inlines: %v", name, got)
		}
	}
}

func TestTableAgreesWithOpt(t *testing.T) {
	const module = "define void @f(i1 %c) {\n br label %l\nl:\n call void @g()\n br i1 %c, label %l, label %e\ne:\n ret void\n}\ndeclare void @g()\n"
	wrappers := map[Unit]string{Module: "module(%)", CallGraph: "cgscc(%)", Function: "function(%)", Loop: "function(loop-mssa(%))"}
	cannotRun := map[string]bool{"SampleProfileLoaderPass": true, "PGOInstrumentationUse": true, "InstrProfiling": true} // without a profile, or on 22
	opt := testenv.Tool(t, "opt-22")
	for unit, wrapper := range wrappers {
		var rows []Pass
		var pipeline []string
		for _, p := range table {
			if p.Unit == unit && !p.Has(RunsOthers|OnlyReads) && !cannotRun[p.Class] {
				rows, pipeline = append(rows, p), append(pipeline, strings.Replace(wrapper, "%", p.Name, 1))
			}
		}
		cmd := exec.Command(opt, "-disable-output", "-disable-verify", "-debug-pass-manager=quiet", "-mtriple=x86_64-linux-gnu", "-passes="+strings.Join(pipeline, ","))
		cmd.Stdin = strings.NewReader(module)
		log, err := cmd.CombinedOutput()
		if err != nil {
			t.Fatalf("%v: %s", err, log)
		}
		for _, p := range rows {
			if !strings.Contains(string(log), "Running pass: "+p.Class+" on ") {
				t.Errorf("%s does not run %s", p.Name, p.Class)
			}
		}
	}
}
