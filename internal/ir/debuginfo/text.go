package debuginfo

import (
	"regexp"
	"slices"
	"strings"
)

// HideAttachments returns the text of an instruction or a header without the metadata
// attachments at its end, which show only numbers. Given the same node's text on the
// other side of a change, it keeps those that the change added or altered.
func HideAttachments(text, other string) string {
	if l, ok := FindMachineLocation(text); ok {
		bare := text[:l.CommentStart] + text[l.CommentEnd:]
		if theirs, _ := FindMachineLocation(other); other != "" && other[theirs.Start:theirs.End] != text[l.Start:l.End] {
			return bare
		}
		return bare[:l.Start] + bare[l.End:]
	}
	bare, attachments := cutAttachments(text)
	if other == "" {
		return bare
	}
	_, others := cutAttachments(other)
	for _, attachment := range slices.Backward(attachments) {
		if !slices.Contains(others, attachment) {
			bare += attachment
		}
	}
	return bare
}

// MachineLocation is where a machine instruction's text has ", debug-location !12", and the comment that spells it out.
type MachineLocation struct{ Start, End, CommentStart, CommentEnd int }

var machineLocation = regexp.MustCompile(`(,? debug-location ![0-9]+)(?:"[^"]*"|[^";])*(;.*?)(?: \{| \}|\n  \})?$`)

// FindMachineLocation reports whether a text is that of a machine instruction with a debug location.
func FindMachineLocation(text string) (_ MachineLocation, ok bool) {
	if !strings.Contains(text, " debug-location !") {
		return MachineLocation{}, false
	}
	at := machineLocation.FindStringSubmatchIndex(text)
	if at == nil {
		return MachineLocation{}, false
	}
	return MachineLocation{at[2], at[3], at[4], at[5]}, true
}

// cutAttachments takes each ", !kind !12" off the end of a text, the last first. A function's have no comma.
func cutAttachments(text string) (bare string, attachments []string) {
	for {
		rest, isNumbered := strings.CutSuffix(strings.TrimRight(text, "0123456789"), " !")
		start := strings.LastIndex(rest, " !")
		if !isNumbered || start < 0 || strings.ContainsAny(rest[start+len(" !"):], ` ,()"`) {
			return text, attachments
		}
		rest = strings.TrimSuffix(rest[:start], ",")
		text, attachments = rest, append(attachments, text[len(rest):])
	}
}
