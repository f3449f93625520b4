package store

import (
	"bytes"
	"slices"

	"github.com/sbstore/sbstore/internal/storage/codec"
)

// snapshotBundleSize is about how many bytes of events a bundle holds. Loading one unit inflates them all.
const snapshotBundleSize = 48 << 10

type record struct{ key, value []byte }

// snapshotBundle has each snapshot's key and events, by key.
type snapshotBundle []record

func (t *txn) putSnapshots(snapshots []record) error {
	var out codec.Writer
	var data []byte
	for i, r := range snapshots {
		out.Begin(data)
		out.Bytes(r.key)
		out.Bytes(r.value)
		// A huge snapshot stands alone, so that reading its neighbours stays cheap.
		if data = out.End(); i+1 == len(snapshots) || len(data)+len(snapshots[i+1].value)/2 >= snapshotBundleSize {
			if err := t.put(snapshotsBucket, bundleKey(r.key), compress(data)); err != nil {
				return err
			}
			data = data[:0]
		}
	}
	return nil
}

func openSnapshots(key, value []byte) (snapshots snapshotBundle, err error) {
	data, err := unseal(snapshotsBucket, key, value)
	if err == nil {
		data, err = decompress(snapshotsBucket, data)
	}
	if err != nil {
		return nil, err
	} else if len(key) == snapshotKeySize {
		return snapshotBundle{{key, data}}, nil
	}
	var in codec.Reader
	var last []byte
	for in.Begin(data); in.More(); {
		r := record{in.Bytes(), in.Bytes()}
		if len(r.key) != snapshotKeySize || bytes.Compare(r.key, last) <= 0 {
			in.Fail("a bundle's keys do not rise")
		}
		snapshots, last = append(snapshots, r), r.key
	}
	if last == nil || !bytes.Equal(key, bundleKey(last)) {
		in.Fail("a bundle does not end at its key")
	}
	_, err = in.End()
	return snapshots, malformed(snapshotsBucket, err)
}

func (b snapshotBundle) find(key []byte) (data []byte, found bool) {
	at, found := slices.BinarySearchFunc(b, key, func(r record, key []byte) int { return bytes.Compare(r.key, key) })
	if !found {
		return nil, false
	}
	return b[at].value, true
}

func (b snapshotBundle) size() (size int) {
	for _, r := range b {
		size += 64 + len(r.value)
	}
	return size
}
