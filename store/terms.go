package store

import (
	"bytes"
	"encoding/binary"
	"slices"
	"sort"

	"github.com/sbstore/sbstore/events"
)

// termChunkSize is the size at which a chunk of the dictionary is closed. A
// question about one function reads only the chunks that it needs.
const termChunkSize = 8 << 10

// termPieceSize is the most of a chunk that one record holds. bbolt rewrites a
// record whenever it adds one beside it, so a huge constant is cut into pieces.
const termPieceSize = 256 << 10

// pieceKey is the chunk's own key if it is in one piece.
func pieceKey(chunk []byte, piece, pieces int) []byte {
	if pieces == 1 {
		return chunk
	}
	return slices.Concat(chunk, numberKey(piece), numberKey(pieces))
}

func (t *txn) putTerms(chunk record) error {
	pieces := slices.Collect(slices.Chunk(chunk.value, termPieceSize))
	for i, piece := range pieces {
		if err := t.put(termsBucket, pieceKey(chunk.key, i, len(pieces)), compressLightly(piece)); err != nil {
			return err
		}
	}
	return nil
}

// termData returns the chunk that a stored key is of, uncompressed.
func (v *view) termData(key []byte) ([]byte, error) {
	count := 1
	if len(key) == 3*numberKeySize {
		count = max(int(binary.BigEndian.Uint32(key[2*numberKeySize:])), 1)
	}
	var pieces [][]byte
	for i := range count {
		piece, err := v.get(termsBucket, pieceKey(key[:numberKeySize], i, count))
		if err == nil {
			piece, err = decompress(termsBucket, piece)
		}
		if err != nil || count == 1 {
			return piece, err
		}
		pieces = append(pieces, piece)
	}
	return bytes.Join(pieces, nil), nil
}

// termChunk is a run of the dictionary. Its key is the index of its last term.
type termChunk struct {
	last  uint64
	terms []events.Term
}

// Term returns an entry of the dictionary.
func (s *Store) Term(id events.ID) (events.Term, error) {
	index := id.Index()
	if id.Space() != events.Terms || index >= s.Counters()[events.Terms] {
		return events.Term{}, s.fail(damaged("%s is not in its dictionary", id))
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	at := sort.Search(len(s.terms), func(i int) bool { return s.terms[i].last >= index })
	if at == len(s.terms) || !s.terms[at].has(index) {
		var chunk termChunk
		if err := s.view(func(v *view) error { return chunk.read(v, index) }); err != nil {
			return events.Term{}, err
		}
		s.terms = slices.Insert(s.terms, at, chunk)
	}
	chunk := &s.terms[at]
	return chunk.terms[len(chunk.terms)-1-int(chunk.last-index)], nil
}

func (c *termChunk) has(index uint64) bool {
	return index <= c.last && c.last-index < uint64(len(c.terms))
}

func (c *termChunk) read(v *view, index uint64) error {
	*c = termChunk{}
	missing := damaged("term %d of its dictionary is missing", index)
	key, _, err := v.first(termsBucket, numberKey(int(index)))
	if err != nil {
		return err
	} else if len(key) < numberKeySize {
		return missing
	}
	data, err := v.termData(key)
	var decoder events.Decoder
	for err == nil && len(data) > 0 {
		c.terms = append(c.terms, events.Term{})
		data, err = decoder.Term(data, &c.terms[len(c.terms)-1])
		err = malformed(termsBucket, err)
	}
	if c.last = uint64(binary.BigEndian.Uint32(key)); err == nil && !c.has(index) {
		return missing
	}
	return err
}
