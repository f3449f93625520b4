package record

import (
	"os"
	"regexp"
	"slices"
	"strings"
)

// withOptions returns the command with more options, where they disturb no others.
func (t *tool) withOptions(command []string, options ...string) []string {
	at := len(t.launch)
	if t.Kind == clang && len(command) > 1 && command[1] == "-cc1" {
		at++
	} else if t.Kind == clang {
		options = slices.Concat([]string{"--start-no-unused-arguments"}, options, []string{"--end-no-unused-arguments"})
	}
	return slices.Insert(slices.Clone(command), at, options...)
}

// loading returns the command that loads a plugin, and what it needs in its environment.
func (t *tool) loading(plugin string, command []string) (_, env []string) {
	switch t.Kind {
	case clang:
		return t.withOptions(command, "-fpass-plugin="+plugin), nil
	case opt:
		return t.withOptions(command, "-load-pass-plugin="+plugin), nil
	}
	return t.withUnstable(command, "-Zllvm-plugins="+plugin)
}

// dumping returns the command that prints each change to standard error, and what it needs in its environment.
func (t *tool) dumping(command []string, wholeModule bool) (_, env []string) {
	flags := []string{"-print-changed"}
	if wholeModule {
		flags = append(flags, "-print-module-scope")
	}
	switch t.Kind {
	case clang:
		var options []string
		for _, flag := range flags {
			options = append(options, "-mllvm", flag)
		}
		return t.withOptions(command, options...), nil
	case opt:
		return t.withOptions(command, flags...), nil
	}
	// Threads would mix their lines. One codegen unit would do too, but that changes the output.
	return t.withUnstable(command, "-Cllvm-args="+strings.Join(flags, " "), "-Zno-parallel-backend")
}

// withUnstable is withOptions for options that a stable rustc would refuse.
func (t *tool) withUnstable(command []string, options ...string) (_, env []string) {
	if os.Getenv("RUSTC_BOOTSTRAP") == "" && !strings.Contains(t.banner, "-nightly") && !strings.Contains(t.banner, "-dev") {
		// That variable also opens unstable language features, and may change how symbols are mangled.
		options, env = append(options, "-Zallow-features="), []string{"RUSTC_BOOTSTRAP=1"}
		if t.LegacyMangling && !slices.ContainsFunc(command, choosesMangling.MatchString) {
			options = append(options, "-Zunstable-options", "-Csymbol-mangling-version=legacy")
		}
	}
	return t.withOptions(command, options...), env
}

var (
	clangQuery      = regexp.MustCompile(`^(-E|-M|-MM|-###|-fsyntax-only|--version|--?help|-dump(version|machine)|--?print-.*)$`)
	clangSource     = regexp.MustCompile(`^(-|-x.*|@.*|[^-].*\.(?i:c|cc|cp|cpp|cppm|cxx|c\+\+|i|ii|m|mm|mi|mii|cu|hip|cl|hlsl|ll|bc|pcm))$`)
	rustcQuery      = regexp.MustCompile(`^(-V|-vV|--version|-h|--help|--explain|--print(=.*)?|--emit=(dep-info,)?metadata)$`)
	choosesMangling = regexp.MustCompile(`symbol[-_]mangling[-_]version|instrument[-_]coverage`)
	optQuery        = regexp.MustCompile(`^--?(version|help.*|print-passes)$`)
)

// optimizes reports whether a call may run passes, unlike one that links, preprocesses or asks for the version.
func (t *tool) optimizes(args []string) bool {
	has := func(pattern *regexp.Regexp) bool { return slices.ContainsFunc(args, pattern.MatchString) }
	switch t.Kind {
	case clang:
		return has(clangSource) && !has(clangQuery)
	case rustc:
		return !has(rustcQuery)
	}
	return !has(optQuery)
}
