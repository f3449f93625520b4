package store

import (
	"math"
	"slices"

	"github.com/sbstore/sbstore/internal/storage/codec"
)

// ledger is a list that only grows, kept in compressed chunks that the root counts.
type ledger uint8

// The numbers are on disk; do not renumber.
const (
	namesLedger    ledger = 0
	remarksLedger  ledger = 1
	runsLedger     ledger = 2
	verdictsLedger ledger = 3
	ledgerCount           = 4
)

// ledgerChunkLength is the most entries in a chunk. Only remarks are ever read in part.
var ledgerChunkLength = [ledgerCount]int{namesLedger: 1 << 12, remarksLedger: 1 << 10, runsLedger: 1 << 12, verdictsLedger: 1 << 10}

// chunkHeader gives the lowest and highest step in a chunk, so that a reader can pass over it.
type chunkHeader struct{ low, high int }

func (h *chunkHeader) fields(c *codec.Codec) {
	codec.Number(c, &h.low)
	codec.Number(c, &h.high)
}

func (l ledger) key(chunk int) []byte { return append([]byte{byte(l)}, numberKey(chunk)...) }

// entry is a pointer to what a ledger lists.
type entry[T any] interface {
	*T
	fields(*codec.Codec)
	step() int
}

func (*Function) step() int  { return 0 }
func (r *Remark) step() int  { return r.Step }
func (r *Run) step() int     { return r.Step }
func (v *Verdict) step() int { return v.Step }

func listOf[T any, P entry[T]](list *[]T) func(*codec.Codec) {
	return func(c *codec.Codec) {
		if runs, ok := any(list).(*[]Run); ok {
			runColumns(c, runs)
		} else {
			codec.List(c, list, func(e *T, c *codec.Codec) { P(e).fields(c) })
		}
		if verdicts, ok := any(*list).([]Verdict); ok {
			codec.OptionalEach(c, 1, verdicts, (*Verdict).optional)
		}
		c.EndOptional()
	}
}

func appendToLedger[T any, P entry[T]](t *txn, r *root, l ledger, entries []T) error {
	for chunk := range slices.Chunk(entries, ledgerChunkLength[l]) {
		header := chunkHeader{low: math.MaxInt}
		for i := range chunk {
			step := P(&chunk[i]).step()
			header = chunkHeader{min(header.low, step), max(header.high, step)}
		}
		value := append(codec.Append(nil, header.fields), compress(codec.Append(nil, listOf[T, P](&chunk)))...)
		if err := t.put(ledgersBucket, l.key(r.chunks[l]), value); err != nil {
			return err
		}
		r.chunks[l]++
	}
	return nil
}

// readLedger returns the entries of some chunks whose steps are from low to high.
func readLedger[T any, P entry[T]](s *Store, l ledger, chunks span, low, high int) (found []T, err error) {
	for i := chunks.first; i <= chunks.last && err == nil; i++ {
		err = s.view(func(v *view) error {
			data, err := v.get(ledgersBucket, l.key(i))
			if err != nil {
				return err
			}
			var header chunkHeader
			if data, err = codec.DecodeFirst(data, header.fields); err != nil || header.high < low || header.low > high {
				return malformed(ledgersBucket, err)
			}
			if data, err = decompress(ledgersBucket, data); err != nil {
				return err
			}
			var chunk []T
			if err := codec.Decode(data, listOf[T, P](&chunk)); err != nil {
				return malformed(ledgersBucket, err)
			}
			found = append(found, slices.DeleteFunc(chunk, func(e T) bool { return P(&e).step() < low || P(&e).step() > high })...)
			return nil
		})
	}
	return found, err
}

func (s *Store) chunks(l ledger) span { return span{0, s.root.Load().chunks[l] - 1} }

// Remarks returns the remarks whose Step is from low to high, in the order that they were made.
func (s *Store) Remarks(low, high int) ([]Remark, error) {
	return readLedger[Remark](s, remarksLedger, s.chunks(remarksLedger), low, high)
}

// Runs returns the tallies of runs that changed nothing. A pass and a function may have several.
func (s *Store) Runs() ([]Run, error) {
	return readLedger[Run](s, runsLedger, s.chunks(runsLedger), 0, math.MaxInt)
}

// Verdicts returns all saved verdicts, oldest first.
func (s *Store) Verdicts() ([]Verdict, error) {
	return readLedger[Verdict](s, verdictsLedger, s.chunks(verdictsLedger), 0, math.MaxInt)
}

// nameList holds each name that a function or a step has. Those of steps alone have no ID.
type nameList struct {
	names  []Function
	chunks int
}

func (s *Store) nameList() ([]Function, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	unread := span{s.names.chunks, s.chunks(namesLedger).last}
	more, err := readLedger[Function](s, namesLedger, unread, 0, 0)
	if err != nil {
		return nil, err
	}
	s.names = nameList{append(s.names.names, more...), max(unread.first, unread.last+1)}
	return s.names.names, nil
}

// Functions returns every name that a function has had on any branch, oldest
// first. Several functions may have had one name, and one function several.
func (s *Store) Functions() ([]Function, error) {
	names, err := s.nameList()
	return slices.DeleteFunc(slices.Clone(names), func(f Function) bool { return f.ID == 0 }), err
}
