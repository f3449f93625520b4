package audit

import (
	"bytes"
	"cmp"
	"regexp"
	"slices"
	"strings"

	"github.com/sbstore/sbstore/events"
	"github.com/sbstore/sbstore/internal/history"
	"github.com/sbstore/sbstore/internal/ir"
	"github.com/sbstore/sbstore/internal/ir/asm"
	"github.com/sbstore/sbstore/internal/ir/debuginfo"
)

// SearchOptions say what [Search] looks for.
type SearchOptions struct {
	Filter
	Pattern *regexp.Regexp
	// Net leaves out the hits that have Both set.
	Net bool
	// Reverted takes in what reverted steps tried.
	Reverted bool
	// Line, if not zero, keeps to the code of a source line and what was inlined at it.
	Line debuginfo.Line
	// Earlier searches the stores that a link-time store follows too, and first. Ancestry says where each link-time hit was compiled.
	Earlier, Ancestry bool
}

// Hit is a matching instruction, debug record or function attribute that a step added or
// removed. A change in place removes the old text and adds the new.
type Hit struct {
	Stamp
	Function string
	Value    events.ID
	Added    bool
	// Text is as show prints it after the step if Added, and otherwise before.
	Text string
	// Other is the text on the other side of a change in place, and Both says that it matches too.
	Other    string
	Both     bool
	Reverted bool
	Source   debuginfo.Location
	// Variable is set for a debug record.
	Variable *debuginfo.Variable
	// Header is set if Text is a function's header.
	Header bool
	// Attributes are those of a function or a call that the other side lacks. Of a header's, only those that match.
	Attributes []string
	Ancestry   *Ancestry

	function events.ID
}

// Search visits the hits of each step, oldest first, as git log -G finds them in
// the text that show prints. New numbers for unnamed values and a move within a
// function are no change. A debug record also matches with its variable's name spelled out.
func Search(h *history.History, options SearchOptions, visit func(Hit) error) error {
	if StartsAtLink(h) && (options.Earlier || options.Ancestry) {
		s := newStage(h, options.Span.To.Step)
		defer s.close()
		return s.searchEarlier(options, visit)
	}
	names, err := functionNames(h)
	if err != nil {
		return err
	}
	s := searcher{
		SearchOptions: options, names: names, debug: h.DebugInfo(options.Span.To.Step), visit: visit,
		anchored: strings.Contains(options.Pattern.String(), "^") || strings.Contains(options.Pattern.String(), `\A`),
	}
	for c, err := range textChanges(h, &options, names) {
		if err == nil {
			err = s.report(c)
		}
		if err != nil {
			return err
		}
	}
	return s.debug.Err()
}

// searcher tries the pattern on each change.
type searcher struct {
	SearchOptions
	names    map[events.ID]string
	debug    *debuginfo.Reader
	anchored bool
	visit    func(Hit) error
}

func (s *searcher) report(c *textChange) error {
	before, after, inPlace := &c.before, &c.after, c.inPlace
	lost, removed := s.matchSide(before, after, inPlace)
	gained, added := s.matchSide(after, before, inPlace)
	both := inPlace && removed && added
	if both && s.Net && !before.header {
		return nil
	}
	emit := func(own, other *version, attributes []string) error {
		hit := Hit{
			Stamp: c.stamp, Function: s.names[own.function], Value: c.id, Added: own == after, Text: oneLine(own.text), Both: both,
			Reverted: c.reverted, Variable: s.debug.Variable(own.variable), Header: own.header, Attributes: attributes, function: own.function,
		}
		hit.Source = sourceOf(s.debug.Location(own.location), hit.Variable)
		if err := s.debug.Err(); err != nil { // the source may be cut short, and a caller that stops early would never know
			return err
		}
		if inPlace {
			hit.Other = oneLine(other.text)
		}
		if s.Line.Line > 0 && !slices.ContainsFunc(hit.Source, s.Line.Holds) {
			return nil
		}
		return s.visit(hit)
	}
	if removed {
		if err := emit(before, after, lost); err != nil {
			return err
		}
	}
	if added {
		return emit(after, before, gained)
	}
	return nil
}

// matchSide reports whether one side of a change is a hit, and returns its [Hit.Attributes].
func (s *searcher) matchSide(own, other *version, inPlace bool) (attributes []string, matches bool) {
	if own.text == nil {
		return nil, false
	}
	if own.header || inPlace && own.group != other.group {
		attributes = lacking(own.attributes(), other.attributes())
	}
	matching := slices.DeleteFunc(slices.Clone(attributes), func(text string) bool { return !matchesWords(s.Pattern, text) })
	switch {
	case !own.header:
		return attributes, len(matching) > 0 || s.matches(own)
	case len(matching) > 0:
		return matching, true
	}
	// A pattern may span several words, as "define.*norecurse" does.
	return attributes, inPlace && matchesWords(s.Pattern, own.spelledHeader()) && !matchesWords(s.Pattern, other.spelledHeader())
}

func (v *version) attributes() []attribute {
	if v.header {
		return append(attributesIn(strings.ReplaceAll(v.shape.Text(), ir.Hole, "...")), attributesIn(groupText(v.group))...)
	}
	return attributesIn(groupText(v.group))
}

func (v *version) spelledHeader() string {
	return debuginfo.HideAttachments(string(v.text), "") + " " + groupText(v.group)
}

// matches tries each line as show prints it. It tries the text on one line too, if that could match when they do not.
func (s *searcher) matches(v *version) bool {
	for line := range bytes.SplitSeq(v.text, []byte("\n")) {
		if s.Pattern.Match(line) {
			return true
		}
	}
	if variable := s.debug.Variable(v.variable); variable != nil && s.Pattern.MatchString(variable.Spell(oneLine(v.text))) {
		return true
	}
	return (s.anchored || bytes.IndexByte(v.text, '\n') >= 0) && s.Pattern.MatchString(oneLine(v.text))
}

// oneLine drops the indent, and joins the lines of a switch, an invoke or a landingpad.
func oneLine(text []byte) string { return asm.OneLine(string(bytes.TrimLeft(text, " "))) }

// sourceOf returns a node's location. A debug record's own often has no line, so it gets that of its variable.
func sourceOf(location debuginfo.Location, variable *debuginfo.Variable) debuginfo.Location {
	if variable == nil || location.HasLine() || len(location) == 0 {
		return location
	}
	return append(debuginfo.Location{cmp.Or(variable.Declared, location[0])}, location[1:]...)
}
