package debuginfo

import (
	"slices"
	"strings"
)

// HideAttachments returns the text of an instruction or a header without the metadata
// attachments at its end, which show only numbers. Given the same node's text on the
// other side of a change, it keeps those that the change added or altered.
func HideAttachments(text, other string) string {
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
