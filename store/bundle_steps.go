package store

import (
	"bytes"
	"encoding/binary"
	"hash/crc32"

	"github.com/sbstore/sbstore/internal/storage/codec"
)

const (
	// A bundle is closed at this many steps, or this many bytes of their texts. Reading one step decodes them all.
	stepBundleLength, stepBundleSize = 160, 64 << 10
	// sumsSize is that of a step's digest and checksum, which would not compress.
	sumsSize = len(Digest{}) + crc32.Size
)

// storedStep is a step whose names are places in the list of names.
type storedStep struct {
	Step
	nameAt [3]int
	// spelled repeats each name that no earlier step of the same writer has, so that steps outlive damage to the list.
	spelled [3]string
	// snapshotsPlusOne is zero in format 1, which does not count a step's snapshots.
	snapshotsPlusOne int
}

// textSize is roughly how many bytes the step's fields of no fixed size take.
func (s *storedStep) textSize() int {
	size := len(s.Scope) + len(s.Reason) + len(s.Cursor) + len(s.spelled[0]) + len(s.spelled[1]) + len(s.spelled[2]) + 8*len(s.Units)
	for _, note := range s.Notes {
		size += 32 + len(note.Key) + len(note.Value)
	}
	return size
}

// stepBundle is steps whose numbers are consecutive, and whose IDs follow one another.
type stepBundle []storedStep

func (t *txn) putSteps(steps stepBundle) error {
	for len(steps) > 0 {
		var sums []byte
		length := 0
		for size := 0; length < min(len(steps), stepBundleLength) && size < stepBundleSize; length++ {
			step := &steps[length]
			sums, size = binary.BigEndian.AppendUint32(append(sums, step.Digest[:]...), step.checksum), size+step.textSize()
		}
		value := codec.Append(nil, func(c *codec.Codec) { c.Bytes(&sums) })
		value = append(value, compress(codec.Append(nil, steps[:length].columns))...)
		if err := t.put(stepsBucket, bundleKey(numberKey(steps[length-1].Number)), value); err != nil {
			return err
		}
		steps = steps[length:]
	}
	return nil
}

func openSteps(key, value []byte) (stepBundle, error) {
	data, err := unseal(stepsBucket, key, value)
	if err != nil {
		return nil, err
	} else if len(key) < numberKeySize {
		return nil, within(stepsBucket, damaged("a key is too short"))
	}
	last := int(binary.BigEndian.Uint32(key))
	if len(key) == numberKeySize {
		steps := stepBundle{{Step: Step{Number: last}}}
		return steps, malformed(stepsBucket, codec.Decode(data, steps[0].format1Fields))
	}
	var sums []byte
	data, err = codec.DecodeFirst(data, func(c *codec.Codec) { c.Bytes(&sums) })
	length := len(sums) / sumsSize
	if err != nil || length == 0 || length > last+1 || len(sums)%sumsSize != 0 || !bytes.Equal(key, bundleKey(numberKey(last))) {
		return nil, within(stepsBucket, damaged("a bundle does not end at its key"))
	}
	if data, err = decompress(stepsBucket, data); err != nil {
		return nil, err
	}
	steps := make(stepBundle, length)
	for i := range steps {
		step, sums := &steps[i], sums[i*sumsSize:]
		step.Number, step.Digest, step.checksum = last+1-length+i, Digest(sums), binary.BigEndian.Uint32(sums[len(Digest{}):])
	}
	return steps, malformed(stepsBucket, codec.Decode(data, steps.columns))
}

func (b stepBundle) find(key []byte) (*storedStep, bool) {
	if at := int(binary.BigEndian.Uint32(key)) - b[0].Number; at >= 0 && at < len(b) {
		return &b[at], true
	}
	return nil, false
}

func (b stepBundle) size() (size int) {
	for i := range b {
		size += 400 + b[i].textSize()
	}
	return size
}
