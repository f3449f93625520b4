package diff

// InOld reports whether the row stands for a line at this place in the old state.
func (r Row) InOld() bool { return r.Op != Added && r.Op != MovedTo }

// InNew reports whether the row stands for a line at this place in the new state.
func (r Row) InNew() bool { return r.Op != Removed && r.Op != MovedFrom }

// ReadsSame reports whether the row is one text at one place. A changed line can be:
// its new operand may have taken the name or the number of the old one.
func (r Row) ReadsSame() bool { return r.Op == Same || r.Op == Changed && r.Old.Text == r.New.Text }

// Hunks returns the runs of rows that are within context of one that does not read the same.
func Hunks(rows []Row, context int) (spans []Span) {
	context = min(context, len(rows))
	for i, row := range rows {
		if row.ReadsSame() {
			continue
		}
		hunk := Span{max(0, i-context), min(len(rows), i+1+context)}
		if last := len(spans) - 1; last >= 0 && hunk.Start <= spans[last].End {
			spans[last].End = hunk.End
		} else {
			spans = append(spans, hunk)
		}
	}
	return spans
}
