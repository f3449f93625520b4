package store

import (
	"bytes"
	"slices"
	"sync"
)

// Steps and snapshots are stored in bundles: consecutive ones, compressed together,
// under the key of the last with a zero added. Format 1 has each alone, under its own key.

func bundleKey(last []byte) []byte { return append(slices.Clip(last), 0) }

// bundle is one that has been opened, or a record of format 1.
type bundle[T any] interface {
	find(key []byte) (member T, found bool)
	// size is roughly the memory that it takes.
	size() int
}

// maxCachedBundles is how many bytes of one bucket's open bundles are kept.
const maxCachedBundles = 8 << 20

// bundleCache finds the members of one bucket's bundles. It is safe for concurrent use.
type bundleCache[T any, B bundle[T]] struct {
	bucket bucket
	open   func(key, value []byte) (B, error)

	mu      sync.RWMutex // guards the rest
	keys    [][]byte     // sorted
	bundles []B
	size    int
}

// get returns a member, which must not be changed.
func (c *bundleCache[T, B]) get(s *Store, key []byte) (T, error) {
	member, found := c.find(key)
	if found {
		return member, nil
	}
	err := s.view(func(v *view) error {
		storedKey, value, err := v.first(c.bucket, key)
		if err != nil {
			return err
		}
		if storedKey != nil {
			opened, err := c.open(storedKey, value)
			if err != nil {
				return err
			}
			if member, found = opened.find(key); found && len(storedKey) > len(key) {
				c.add(storedKey, opened)
			}
		}
		if !found {
			return within(c.bucket, damaged("record %x is missing", key))
		}
		return nil
	})
	return member, err
}

func (c *bundleCache[T, B]) find(key []byte) (member T, found bool) {
	c.mu.RLock()
	defer c.mu.RUnlock()
	if at, _ := slices.BinarySearchFunc(c.keys, key, bytes.Compare); at < len(c.keys) {
		return c.bundles[at].find(key)
	}
	return member, false
}

func (c *bundleCache[T, B]) add(key []byte, opened B) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.size > maxCachedBundles {
		c.keys, c.bundles, c.size = nil, nil, 0
	}
	if at, known := slices.BinarySearchFunc(c.keys, key, bytes.Compare); !known {
		c.keys, c.bundles = slices.Insert(c.keys, at, bytes.Clone(key)), slices.Insert(c.bundles, at, opened)
		c.size += opened.size()
	}
}
