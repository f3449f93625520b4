package store

import (
	"encoding/binary"
	"slices"
	"sort"

	"github.com/sbstore/sbstore/events"
)

// termChunkSize is the size at which a chunk of the dictionary is closed. A
// question about one function reads only the chunks that it needs.
const termChunkSize = 8 << 10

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
	key, value, err := v.first(termsBucket, numberKey(int(index)))
	if err != nil {
		return err
	} else if len(key) != 4 {
		return missing
	}
	data, err := unseal(termsBucket, key, value)
	if err == nil {
		data, err = decompress(termsBucket, data)
	}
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
