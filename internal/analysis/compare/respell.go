package compare

import (
	"bytes"
	"regexp"
	"strconv"
	"strings"

	"github.com/sbstore/sbstore/internal/base/lazy"
)

// respelling takes out of a line what the releases before one cannot read.
type respelling struct {
	since       int
	pattern     func() *regexp.Regexp
	replacement string
}

var respellings = []respelling{
	{22, lazy.Regexp(` nocreateundeforpoison\b|, target_mem\d: \w+`), ""},
	{22, lazy.Regexp(`(call void @llvm\.lifetime\.\w+\.p\d+\()`), "${1}i64 -1, "},
	{22, lazy.Regexp(`(declare void @llvm\.lifetime\.\w+\.p\d+\()`), "${1}i64 immarg, "},
	{21, lazy.Regexp(` captures\(none\)`), " nocapture"},
	{21, lazy.Regexp(` captures\([^)]*\)| dead_on_return\b(\(\d+\))?|, errnomem: \w+`), ""},
	{21, lazy.Regexp(`memory\(errnomem: (\w+)\)`), "memory($1)"},
	{20, lazy.Regexp(`(icmp) samesign\b|(fptrunc|fpext)( (fast|nnan|ninf|nsz|arcp|contract|afn|reassoc))+`), "$1$2"},
	{19, lazy.Regexp(` range\([^)]*\)| initializes\((\([^)]*\),? ?)*\)| inrange\([^)]*\)`), ""},
	{19, lazy.Regexp(`(getelementptr(?: inbounds)?|trunc)(?: (?:nusw|nuw|nsw))+|(uitofp) nneg`), "$1$2"},
	{18, lazy.Regexp(`(zext) nneg|(or) disjoint| (?:dead_on_unwind|writable)\b`), "$1$2"},
	{17, lazy.Regexp(` nofpclass\([^)]*\)`), ""},
	{15, lazy.Regexp(` (nocallback|allocptr|allocalign|presplitcoroutine)\b| allockind\([^)]*\)`), ""},
	{15, lazy.Regexp(`uwtable\(\w+\)`), "uwtable"},
}

var (
	debugLine   = lazy.Regexp(`^(\s+#dbg_|\s+(tail )?call void @llvm\.dbg\.|![a-z])`)
	debugNode   = lazy.Regexp(`^(!\d+ = )(distinct )?!DI.*`)
	debugUse    = lazy.Regexp(`,? !(dbg|DIAssignID) !\d+`)
	splat       = lazy.Regexp(`(<(\d+) x [^>]+>[^(]*?)splat \(([^()]+)\)`)
	memoryWords = lazy.Regexp(` memory\(([^)]*)\)`)
)

// respell returns a module of one release as an older one reads it, and the options that this takes. It leaves
// out debug info, named metadata, and the flags and attributes that came later. A newer release needs no help.
func respell(text []byte, from, to int) (_ []byte, options []string) {
	if to == 0 || to >= from {
		return text, nil
	}
	if to < 15 && from >= 15 {
		options = []string{"-opaque-pointers"}
	}
	var out bytes.Buffer
	for line := range strings.Lines(string(text)) {
		if debugLine().MatchString(line) {
			continue
		}
		line = debugUse().ReplaceAllString(debugNode().ReplaceAllString(line, "$1!{}"), "")
		for _, r := range respellings {
			if to < r.since && r.since <= from && !strings.Contains(line, ` c"`) {
				line = r.pattern().ReplaceAllString(line, r.replacement)
			}
		}
		if to < 18 && strings.Contains(line, "splat (") {
			line = expandSplats(line)
		}
		if to < 16 && strings.HasPrefix(line, "attributes ") {
			line = memoryWords().ReplaceAllStringFunc(line, oldMemoryWords)
		}
		out.WriteString(line)
	}
	return out.Bytes(), options
}

func expandSplats(line string) string {
	for found := splat().FindStringSubmatch(line); found != nil; found = splat().FindStringSubmatch(line) {
		count, _ := strconv.Atoi(found[2])
		members := strings.Repeat(", "+found[3], min(max(count, 1), 1<<12))
		line = strings.Replace(line, found[0], found[1]+"<"+members[len(", "):]+">", 1)
	}
	return line
}

// oldMemoryWords spells memory(...) as the attributes that it took the place of.
func oldMemoryWords(attribute string) string {
	var reads, writes, argument, inaccessible, other bool
	for part := range strings.SplitSeq(memoryWords().FindStringSubmatch(attribute)[1], ", ") {
		place, access, ok := strings.Cut(part, ": ")
		if !ok {
			place, access = "", part
		}
		if access != "none" {
			reads, writes = reads || strings.HasPrefix(access, "read"), writes || strings.HasSuffix(access, "write")
			argument, inaccessible, other = argument || place == "argmem", inaccessible || place == "inaccessiblemem", other || place == ""
		}
	}
	words := map[[2]bool]string{{false, false}: " readnone", {true, false}: " readonly", {false, true}: " writeonly"}[[2]bool{reads, writes}]
	if !other {
		words += map[[2]bool]string{{true, false}: " argmemonly", {false, true}: " inaccessiblememonly", {true, true}: " inaccessiblemem_or_argmemonly"}[[2]bool{argument, inaccessible}]
	}
	return words
}
