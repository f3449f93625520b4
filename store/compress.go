package store

import (
	"bytes"
	"sync"

	"github.com/klauspost/compress/s2"
	"github.com/klauspost/compress/zstd"
)

const (
	// zstdMagic starts a zstd frame. No Snappy block starts so.
	zstdMagic = "\x28\xb5\x2f\xfd"
	// maxExpansion keeps a small record from asking for much memory. Snappy stays below 22.
	maxExpansion = 64
	// minZstdSize is the size below which zstd's tables cost more than they save.
	minZstdSize = 1 << 10
)

// Neither can fail, with these options.
var (
	zstdEncoder = sync.OnceValue(func() *zstd.Encoder {
		encoder, _ := zstd.NewWriter(nil, zstd.WithEncoderLevel(zstd.SpeedDefault), zstd.WithEncoderConcurrency(1),
			zstd.WithWindowSize(1<<17), zstd.WithLowerEncoderMem(true), zstd.WithEncoderCRC(false), zstd.WithSingleSegment(false))
		return encoder
	})
	zstdDecoder = sync.OnceValue(func() *zstd.Decoder {
		decoder, _ := zstd.NewReader(nil, zstd.WithDecodeAllCapLimit(true))
		return decoder
	})
)

// compressLightly is for what is read in many small parts.
func compressLightly(data []byte) []byte { return s2.EncodeSnappy(nil, data) }

func compress(data []byte) []byte {
	if len(data) >= minZstdSize {
		if frame := zstdEncoder().EncodeAll(data, make([]byte, 0, len(data)/2)); len(data)/maxExpansion < len(frame) {
			return frame
		}
	}
	return compressLightly(data)
}

// decompress returns new memory.
func decompress(b bucket, data []byte) (plain []byte, err error) {
	var header zstd.Header
	if !bytes.HasPrefix(data, []byte(zstdMagic)) {
		if size, err := s2.DecodedLen(data); err == nil && size/maxExpansion < len(data) {
			plain, err = s2.Decode(nil, data)
			return plain, malformed(b, err)
		}
	} else if header.Decode(data) == nil && header.FrameContentSize/maxExpansion < uint64(len(data)) {
		const slack = 16 // lets the decoder copy in whole words
		plain, err = zstdDecoder().DecodeAll(data, make([]byte, 0, header.FrameContentSize+slack))
		return plain, malformed(b, err)
	}
	return nil, within(b, damaged("a record has an impossible size"))
}
