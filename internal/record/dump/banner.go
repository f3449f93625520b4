package dump

import (
	"strings"

	"github.com/sbstore/sbstore/internal/base/lazy"
	"github.com/sbstore/sbstore/internal/llvm/passes"
)

// bannerKind is what a banner says of its pass.
type bannerKind uint8

const (
	atStart     bannerKind = iota // the input follows
	before                        // the pass is about to run
	after                         // it has run
	idle                          // it changed nothing
	invalidated                   // it destroyed its loop or component, and nothing follows
	silent                        // it is an adaptor, or was filtered out
)

// unitKind is what a pass ran on.
type unitKind uint8

const (
	unstated unitKind = iota // the legacy pass manager does not always say
	onModule
	onComponent
	onFunction // in LLVM 15 and 16, a loop looks the same
	onLoop
)

// banner is a line such as "*** IR Dump After SROAPass on main ***".
type banner struct {
	kind bannerKind
	unit unitKind
	pass string
	// functions are those that the banner names. A large component's are cut short.
	functions []string
	// scope is the loop or the component.
	scope string
	// invalidated is set when the pass destroyed what it ran on, so that the whole module follows.
	invalidated bool
	// machine is set for a pass of the code generator that works on machine IR.
	machine bool
}

const bannerStart = "*** IR "

// isBanner looks at a line's start. LLVM 18 and later make some banners comments.
func isBanner(line []byte) bool {
	if len(line) > 2 && (line[0] == ';' || line[0] == '#') && line[1] == ' ' {
		line = line[2:]
	}
	return len(line) >= len(bannerStart) && string(line[:len(bannerStart)]) == bannerStart
}

// parseBanner takes a line that [isBanner], and also returns what follows the banner on it.
func parseBanner(line string) (b banner, rest string, ok bool) {
	_, text, _ := strings.Cut(line, bannerStart)
	text, rest, ok = strings.Cut(text, " ***")
	if !ok {
		return b, "", false
	}
	text, ok = b.cutKind(text)
	if ok && b.kind != atStart {
		b.parsePass(text, strings.TrimSpace(rest))
	}
	if b.kind == invalidated && passes.Lookup(b.pass).Has(passes.RunsOthers) {
		b.kind = silent
	}
	b.machine = b.machine || line[0] == '#'
	if !strings.HasPrefix(rest, ";") && !strings.HasPrefix(rest, "de") {
		rest = ""
	}
	return b, rest, ok
}

func (b *banner) cutKind(text string) (string, bool) {
	for _, form := range [...]struct {
		prefix, suffix string
		kind           bannerKind
	}{
		{"Dump After ", " omitted because no change", idle},
		{"Pass ", " ignored", silent},
		{"Dump After ", " filtered out", silent},
		{"Dump After ", " (invalidated)", after},
		{"Dump After ", "", after},
		{"Dump Before ", "", before},
		{"Pass ", " invalidated", invalidated},
		{"Deleted After ", "", invalidated},
		{"Dump At Start", "", atStart},
	} {
		if rest, ok := strings.CutPrefix(text, form.prefix); ok {
			rest, ok = strings.CutSuffix(rest, form.suffix)
			if ok {
				b.kind, b.invalidated = form.kind, form.suffix == " (invalidated)"
				return rest, true
			}
		}
	}
	return "", false
}

// className returns the length of the first word, in which brackets may hold spaces.
func className(text string) int {
	depth := 0
	for i := range len(text) {
		switch text[i] {
		case '<', '(':
			depth++
		case '>', ')':
			depth--
		case ' ':
			if depth == 0 {
				return i
			}
		}
	}
	return len(text)
}

var legacyPass = lazy.Regexp(`^.*? \(([^ ()]+)\)(?: on (.*))?$`)

func (b *banner) parsePass(text, trailer string) {
	length := className(text)
	if unit, ok := strings.CutPrefix(text[length:], " on "); ok || length == len(text) {
		b.pass = text[:length]
		if name := strings.TrimLeft(b.pass, "0123456789"); strings.HasPrefix(name, "-") { // -print-after-pass-number
			b.pass = name[1:]
		}
		if ok {
			b.parseUnit(unit)
		}
		return
	}
	b.pass = text
	if parts := legacyPass().FindStringSubmatch(text); parts != nil {
		b.pass, b.machine = parts[1], parts[2] != ""
	}
	if name, ok := strings.CutPrefix(trailer, "(function: "); ok {
		b.unit, b.functions = onFunction, []string{strings.TrimSuffix(name, ")")}
	} else if name, ok := strings.CutPrefix(trailer, "(loop: "); ok {
		b.unit, b.scope = onLoop, "loop "+strings.TrimSuffix(name, ")")
	}
}

func (b *banner) parseUnit(unit string) {
	loop, function, inFunction := strings.Cut(unit, " in function ")
	switch {
	case unit == "[module]":
		b.unit = onModule
	case inFunction && strings.HasPrefix(loop, "loop "):
		b.unit, b.scope, b.functions = onLoop, loop, []string{function}
	case strings.Contains(unit, "Loop at depth "):
		b.unit, b.scope = onLoop, "loop"
		if blocks, _, ok := strings.Cut(unit, "<header>"); ok {
			b.scope += " " + blocks[max(strings.LastIndexByte(blocks, '%'), 0):]
		}
	case unit == "<unnamed loop>":
		b.unit, b.scope = onLoop, "loop %"+unit
	case strings.HasPrefix(unit, "(") && strings.HasSuffix(unit, ")"):
		b.unit, b.scope, b.functions = onComponent, unit, strings.Split(unit[1:len(unit)-1], ", ")
	default:
		b.unit, b.functions = onFunction, []string{unit}
	}
}

// isReadOnly reports whether a pass is one of those that never change IR.
func isReadOnly(pass string) bool { return passes.Lookup(pass).Has(passes.OnlyReads) }
