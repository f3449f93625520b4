package boltread

import "iter"

// Scavenge yields the entries of every sound leaf in the file, of any bucket
// and any commit, in no order. It needs no meta page and no branch.
func (f *File) Scavenge() iter.Seq2[[]byte, []byte] {
	return func(yield func(key, value []byte) bool) {
		info, err := f.file.Stat()
		if err != nil {
			return
		}
		s := &Snapshot{meta: meta{used: uint64(info.Size()) / Size}, file: f.file}
		// Headers that lie about their spans must not make this quadratic.
		for id, budget := uint64(2), 16*info.Size(); id < s.used && budget > 0; id++ {
			p, err := s.read(id)
			if err != nil {
				continue
			}
			if budget -= int64(len(p.data)); p.sound() && p.kind() == leafKind && !s.yieldEntries(p, yield) {
				return
			}
		}
	}
}

func (s *Snapshot) yieldEntries(p *page, yield func(key, value []byte) bool) bool {
	for i := range p.count() {
		key, value := p.entry(i)
		if !p.holdsBucket(i) || p.id == 0 {
			if !yield(key, value) {
				return false
			}
		} else if t, err := s.bucket(value); err == nil && t.inline != nil && !s.yieldEntries(t.inline, yield) {
			return false
		}
	}
	return true
}
