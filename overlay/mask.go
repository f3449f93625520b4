package overlay

import (
	"math/bits"
	"slices"
)

// ShuffleMask is the mask of a shufflevector, with what it takes to classify it.
// The tests are those of LLVM: a poison element matches anything.
type ShuffleMask struct {
	// Elements count through the first input and then the second. -1 is poison.
	Elements []int
	// InputLen is the length of each input.
	InputLen int
	// Scalable says that both lengths are multiplied at run time. Such a mask is at most a splat.
	Scalable bool
}

// Commuted returns the mask that gives the same result with the inputs exchanged.
func (m ShuffleMask) Commuted() ShuffleMask {
	m.Elements = convert(m.Elements, func(e int) int {
		if e >= m.InputLen {
			return e - m.InputLen
		} else if e >= 0 {
			return e + m.InputLen
		}
		return e
	})
	return m
}

// all reports whether each element that is not poison passes a test.
func (m ShuffleMask) all(test func(at, element int) bool) bool {
	for at, element := range m.Elements {
		if element >= 0 && !test(at, element) {
			return false
		}
	}
	return m.InputLen > 0 && !m.Scalable
}

// lanes reports whether each element is a given lane of either input.
func (m ShuffleMask) lanes(lane func(at int) int) bool {
	return m.all(func(at, e int) bool { return e%m.InputLen == lane(at) })
}

func (m ShuffleMask) inPlace() bool { return m.lanes(func(at int) int { return at }) }

// offset returns how far the first element that is not poison is from its place.
func (m ShuffleMask) offset() (distance int, ok bool) {
	at := slices.IndexFunc(m.Elements, func(e int) bool { return e >= 0 })
	if at < 0 {
		return 0, false
	}
	return m.Elements[at] - at, true
}

// ChangesLength reports whether the result is longer or shorter than an input.
func (m ShuffleMask) ChangesLength() bool { return len(m.Elements) != m.InputLen }

// IncreasesLength reports whether the result is longer than an input.
func (m ShuffleMask) IncreasesLength() bool { return len(m.Elements) > m.InputLen }

// IsSingleSource reports whether the elements come from exactly one input.
func (m ShuffleMask) IsSingleSource() bool {
	m.Scalable = false
	return m.all(func(_, e int) bool { return e < m.InputLen }) != m.all(func(_, e int) bool { return e >= m.InputLen })
}

// IsIdentity reports whether the result is one of the inputs.
func (m ShuffleMask) IsIdentity() bool {
	return !m.ChangesLength() && m.IsSingleSource() && m.inPlace()
}

// IsIdentityWithPadding reports whether the result is one input, then poison.
func (m ShuffleMask) IsIdentityWithPadding() bool {
	return m.IncreasesLength() && m.IsSingleSource() && m.inPlace()
}

// IsIdentityWithExtract reports whether the result is the start of one input.
func (m ShuffleMask) IsIdentityWithExtract() bool {
	return len(m.Elements) < m.InputLen && m.IsSingleSource() && m.inPlace()
}

// IsConcat reports whether the result is the first input, then the second.
func (m ShuffleMask) IsConcat() bool {
	return ShuffleMask{m.Elements, 2 * m.InputLen, m.Scalable}.IsIdentity()
}

// IsSelect reports whether each element stays in its lane, and both inputs give some.
func (m ShuffleMask) IsSelect() bool { return !m.ChangesLength() && !m.IsSingleSource() && m.inPlace() }

// IsReverse reports whether the result is one input backwards.
func (m ShuffleMask) IsReverse() bool {
	return !m.ChangesLength() && m.InputLen > 1 && m.IsSingleSource() && m.lanes(func(at int) int { return m.InputLen - 1 - at })
}

// IsZeroSplat reports whether each element is the first of one input.
func (m ShuffleMask) IsZeroSplat() bool {
	m.Scalable = false
	return !m.ChangesLength() && m.IsSingleSource() && m.lanes(func(int) int { return 0 })
}

// IsTranspose reports whether the result alternates the even lanes of the two inputs, or the odd ones.
func (m ShuffleMask) IsTranspose() bool {
	if m.ChangesLength() || m.InputLen < 2 || bits.OnesCount(uint(m.InputLen)) != 1 || slices.Min(m.Elements) < 0 || m.Elements[0] > 1 {
		return false
	}
	return m.all(func(at, e int) bool { return e == m.Elements[0]+at&^1+at%2*m.InputLen })
}

// Splice returns where in the first input the result starts, if it runs on from there into the second.
func (m ShuffleMask) Splice() (start int, ok bool) {
	start, ok = m.offset()
	return start, ok && !m.ChangesLength() && start >= 0 && start < m.InputLen && m.all(func(at, e int) bool { return e == start+at })
}

// ExtractSubvector returns where in one input the result starts, if it is a shorter run of that input.
func (m ShuffleMask) ExtractSubvector() (start int, ok bool) {
	start, ok = m.offset()
	if m.all(func(_, e int) bool { return e >= m.InputLen }) {
		start -= m.InputLen
	}
	return start, ok && m.IsSingleSource() && len(m.Elements) < m.InputLen && start >= 0 && start+len(m.Elements) <= m.InputLen &&
		m.lanes(func(at int) int { return start + at })
}

// InsertSubvector reports whether the result is one input with the first length elements of the other put at start.
func (m ShuffleMask) InsertSubvector() (start, length int, ok bool) {
	if len(m.Elements) < m.InputLen || m.IsSingleSource() {
		return 0, 0, false
	}
	for _, side := range [...]ShuffleMask{m, m.Commuted()} {
		inserted := func(e int) bool { return e >= m.InputLen }
		start, end := slices.IndexFunc(side.Elements, inserted), len(side.Elements)
		for start >= 0 && !inserted(side.Elements[end-1]) {
			end--
		}
		if start >= 0 && side.all(func(at, e int) bool {
			if at >= start && at < end {
				return e == m.InputLen+at-start
			}
			return e == at
		}) {
			return start, end - start, true
		}
	}
	return 0, 0, false
}

// Replication returns how many times in a row each element of the first input comes, if that is all that the mask does.
func (m ShuffleMask) Replication() (factor int, ok bool) {
	if m.InputLen < 1 || len(m.Elements) == 0 || len(m.Elements)%m.InputLen != 0 {
		return 0, false
	}
	factor = len(m.Elements) / m.InputLen
	return factor, m.all(func(at, e int) bool { return e == at/factor })
}

// IsOneUseSingleSource reports whether each group of width elements is all
// poison, or has each of the first width lanes once.
func (m ShuffleMask) IsOneUseSingleSource(width int) bool {
	if width < 1 || len(m.Elements)%width != 0 || !m.IsSingleSource() {
		return false
	}
	for group := range slices.Chunk(m.Elements, width) {
		for lane := range width {
			if slices.Max(group) >= 0 && !slices.Contains(group, lane) {
				return false
			}
		}
	}
	return true
}

// Interleave returns the starts of factor runs of the inputs, if the result takes an element from each in turn.
func (m ShuffleMask) Interleave(factor int) (starts []int, ok bool) {
	if factor < 1 || len(m.Elements)%factor != 0 || bits.OnesCount(uint(len(m.Elements)/factor)) != 1 {
		return nil, false
	}
	starts = make([]int, factor)
	for at, e := range m.Elements {
		if e >= 0 {
			starts[at%factor] = e - at/factor
		}
	}
	if slices.Min(starts) < 0 || slices.Max(starts)+len(m.Elements)/factor > 2*m.InputLen ||
		!m.all(func(at, e int) bool { return e == starts[at%factor]+at/factor }) {
		return nil, false
	}
	return starts, true
}

// Deinterleave returns the first lane, if the result takes every factor'th lane from there.
func (m ShuffleMask) Deinterleave(factor int) (start int, ok bool) {
	for start := range factor {
		if m.all(func(at, e int) bool { return e == start+at*factor }) {
			return start, true
		}
	}
	return 0, false
}

// Rotation returns by how many elements each group of width is rotated towards
// its end, if that is all that the mask does. Read as one integer, a group is rotated left.
func (m ShuffleMask) Rotation(width int) (amount int, ok bool) {
	distance, ok := m.offset()
	if !ok || width < 1 || len(m.Elements)%width != 0 {
		return 0, false
	}
	amount = (width - distance%width) % width
	return amount, m.all(func(at, e int) bool { return e/width == at/width && (e+amount)%width == at%width })
}
