// Package options finds what a compiler's or a linker's command tells LLVM, and spells it as opt and llc take it.
package options

import (
	"cmp"
	"path/filepath"
	"strings"

	"github.com/sbstore/sbstore/internal/base/lazy"
)

// Profile starts the option that names a profile to read, whichever kind that is.
const Profile = "-profile-file="

// Words matches the names of the options whose value is a word that names no file.
const Words = `mtriple|march|mcpu|mattr|vector-library|aa-pipeline|relocation-model|code-model|regalloc|` +
	`scalable-vectorization|prefer-predicate-over-epilogue|force-tail-folding-style|enable-ml-inliner|attributor-enable`

var (
	llvmTool = lazy.Regexp(`(^|[-_.])(opt|llc)([-_.]|$)`)
	// lateValue is a word after an option that is its value, and not the input.
	lateValue = lazy.Regexp(`^([0-9]+|true|false)$`)
	// takesWord is an option whose value may be the next word.
	takesWord = lazy.Regexp(`^--?(` + Words + `|(sample-|pgo-test-)?profile-file)$`)
	// profileOption names a profile to read, for clang, its front end, lld, rustc or opt.
	profileOption = lazy.Regexp(`^-*(?:[fCZ]?profile-(?:instr-|sample-)?use|fprofile-instrument-use-path|fauto-profile|` +
		`(?:lto-|plugin-opt=)sample-profile|(?:sample-|pgo-test-)?profile-file)=(.+)$`)
)

// vectorLibraries gives opt's names for the values of clang's -fveclib that it spells otherwise.
var vectorLibraries = map[string]string{"libmvec": "LIBMVEC", "SLEEF": "sleefgnuabi"}

// Of returns a command's options for LLVM, each as one word with its value. It reads no
// file, so it returns each @file too, since that may have more.
func Of(command []string) (options []string) {
	if len(command) == 0 {
		return nil
	}
	words := command[1:]
	if !llvmTool().MatchString(filepath.Base(command[0])) {
		words = forLLVM(unwrapped(words))
	}
	for i, word := range words {
		if len(word) < 2 || word[0] != '-' && word[0] != '@' {
			continue
		}
		if i+1 < len(words) && word[0] == '-' && !strings.Contains(word, "=") && (lateValue().MatchString(words[i+1]) || takesWord().MatchString(word)) {
			word += "=" + words[i+1]
		}
		if profile := profileOption().FindStringSubmatch(word); profile != nil {
			word = Profile + profile[1]
		}
		options = append(options, word)
	}
	return options
}

// forLLVM returns the words that a compiler or a linker hands to LLVM, or that stand for an option of LLVM's.
func forLLVM(args []string) (words []string) {
	for i, arg := range args {
		_, list, isList := strings.Cut(arg, "llvm-args=")
		joined, isJoined := cutAnyPrefix(arg, "-mllvm=", "--mllvm=", "/mllvm:", "-mllvm:")
		ofPlugin, isOfPlugin := cutAnyPrefix(arg, "-plugin-opt=", "--plugin-opt=")
		library, isLibrary := strings.CutPrefix(arg, "-fveclib=")
		switch {
		case strings.HasPrefix(arg, "@") || i > 0 && (args[i-1] == "-mllvm" || args[i-1] == "--mllvm"):
			words = append(words, arg)
		case profileOption().MatchString(arg):
			words = append(words, "-"+arg)
		case isList:
			words = append(words, strings.Fields(list)...)
		case isJoined:
			words = append(words, joined)
		case isOfPlugin && strings.HasPrefix(ofPlugin, "-"):
			words = append(words, ofPlugin)
		case isLibrary:
			words = append(words, "-vector-library="+cmp.Or(vectorLibraries[library], library))
		}
	}
	return words
}

// unwrapped returns a driver's arguments with those for its front end and its linker set free.
func unwrapped(args []string) (words []string) {
	for _, arg := range args {
		if list, ok := strings.CutPrefix(arg, "-Wl,"); ok {
			words = append(words, strings.Split(list, ",")...)
		} else if arg != "-Xclang" && arg != "-Xlinker" && arg != "-Xflang" {
			arg, _ = cutAnyPrefix(arg, "-Xclang=", "/clang:", "-clang:")
			words = append(words, arg)
		}
	}
	return words
}

func cutAnyPrefix(word string, prefixes ...string) (rest string, found bool) {
	for _, prefix := range prefixes {
		if rest, found = strings.CutPrefix(word, prefix); found {
			return rest, true
		}
	}
	return word, false
}

var levelOption = lazy.Regexp(`^(?:-O|--lto-(?:CG)?O|--?plugin-opt=O|(?:-C)?opt-level=)([0-3sz]|fast|g|)$`)

// CodegenLevel returns the level at which a command generates code, as llc's -O takes it.
func CodegenLevel(command []string) int {
	if len(command) == 0 {
		return 2
	}
	program := filepath.Base(command[0])
	linker := strings.Contains(program, "lld")
	level := "0"
	if linker || llvmTool().MatchString(program) {
		level = "2"
	}
	for _, word := range command[1:] {
		// A linker's own -O is not about code.
		if match := levelOption().FindStringSubmatch(word); match != nil && (!linker || !strings.HasPrefix(word, "-O")) {
			level = match[1]
		}
	}
	if level == "" && strings.Contains(program, "rustc") {
		return 3
	}
	return map[string]int{"": 1, "g": 1, "1": 1, "2": 2, "s": 2, "z": 2, "3": 3, "fast": 3}[level]
}
