package dump

import (
	"fmt"

	"github.com/sbstore/sbstore/internal/base/phrase"
	"github.com/sbstore/sbstore/store"
)

// counts says what a module's dump held that did not become a step of its own.
type counts struct {
	loopSections, machineSections, emptySections int
	mixedSteps                                   int
	// baseAfter is the pass that the first state was printed after, if any.
	baseAfter string
	// excerpt is the first use of something undefined in a file of plain IR, with its place.
	excerpt string
}

// notes returns what a user of the history should know of its source.
func (im *Importer) notes(h *moduleHistory) (notes []store.Note) {
	note := func(applies bool, key, format string, args ...any) {
		if applies {
			notes = append(notes, store.Note{Key: key, Value: fmt.Sprintf(format, args...)})
		}
	}
	note(h.baseAfter != "", "base", "the state after %s, since the dump does not show the input", h.baseAfter)
	note(h.excerpt != "", "not a whole module", "%s", h.excerpt)
	note(im.emptyFile != "", "empty file", "%s, taken for a module with nothing in it; LLVM writes dumps to standard error", im.emptyFile)
	note(h.loopSections > 0, "skipped loop dumps",
		"%d, which show only a loop; add -print-loop-func-scope (LLVM 20 and later) or -print-module-scope", h.loopSections)
	note(h.mixedSteps > 0, "mixed steps", "%d may include the work of passes whose result is not in the dump; 'log -v' names them", h.mixedSteps)
	note(h.machineSections > 0, "skipped machine IR", "%s", phrase.Count(h.machineSections, "dump"))
	note(h.emptySections > 0, "skipped empty dumps", "%d", h.emptySections)
	note(im.otherLines > 0, "skipped other text", "%s, such as warnings", phrase.Count(im.otherLines, "line"))
	note(im.damagedSections > 0, "skipped damaged dumps", "%d, the first at %s", im.damagedSections, im.firstDamaged)
	note(im.unreadable != nil, "cut short", "the last dump, at %s, is not whole and was left out", im.unreadableAt)
	note(len(im.skippedModules) > 0, "skipped modules", "%d, the first being %s; choose one with --module", len(im.skippedModules), im.firstSkipped)
	return notes
}
