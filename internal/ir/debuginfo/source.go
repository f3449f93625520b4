package debuginfo

import (
	"crypto"
	_ "crypto/md5"  //nolint:gosec // DWARF names these digests
	_ "crypto/sha1" //nolint:gosec
	_ "crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
)

// maxSourceSize is the largest source file that is read.
const maxSourceSize = 256 << 20

// ErrChanged is wrapped by the error for a source file that is not the one that was compiled.
var ErrChanged = errors.New("has changed since it was compiled")

var digests = map[string]crypto.Hash{"CSK_MD5": crypto.MD5, "CSK_SHA1": crypto.SHA1, "CSK_SHA256": crypto.SHA256}

// ReadSource returns the lines of a position's file, from where it was compiled or else from
// the current folder. With [ErrChanged] it returns the lines as they are now.
func ReadSource(p Position, checksum Checksum) ([]string, error) {
	path := p.File
	if compiled := filepath.Join(p.Directory, p.File); !filepath.IsAbs(path) {
		if _, err := os.Stat(compiled); err == nil {
			path = compiled
		}
	}
	info, err := os.Stat(path)
	if err != nil {
		return nil, err
	}
	if !info.Mode().IsRegular() || info.Size() > maxSourceSize {
		return nil, fmt.Errorf("%s is not a plain file of at most %d MiB", path, maxSourceSize>>20)
	}
	data, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	text := strings.ReplaceAll(strings.TrimPrefix(string(data), "\ufeff"), "\r\n", "\n")
	if digest, ok := digests[checksum.Kind]; ok {
		hash := digest.New()
		hash.Write(data)
		if hex.EncodeToString(hash.Sum(nil)) != checksum.Hex {
			err = fmt.Errorf("%s %w", path, ErrChanged)
		}
	}
	return strings.Split(text, "\n"), err
}
