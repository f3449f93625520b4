// Package pagestest damages bbolt files, in the ways that disks, copies and other programs do.
package pagestest

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"math/rand/v2"
	"os"

	"go.etcd.io/bbolt"

	"github.com/sbstore/sbstore/internal/storage/boltread"
)

// Damage writes a damaged copy of a file to path, the same for the same seed,
// and says what it did. Earlier is what the file held some commits before.
func Damage(path string, whole, earlier []byte, seed int) (what string, err error) {
	d := &damager{rand.New(rand.NewPCG(uint64(seed), 7)), bytes.Clone(whole)}
	kinds := [...]func() string{
		d.anyByte, d.anyByte, d.usedByte, d.usedByte, d.headerByte, d.branchByte, d.pointer, d.metaByte,
		d.zeroPage, d.noise, d.misplacedPage, d.cut, func() string { return d.stalePage(earlier) },
	}
	kind := seed % (len(kinds) + 1)
	if kind < len(kinds) {
		what = kinds[kind]()
	}
	if err := os.WriteFile(path, d.data, 0o666); err != nil || what != "" {
		return fmt.Sprintf("seed %d, %s", seed, what), err
	}
	return fmt.Sprintf("seed %d, a record deleted", seed), d.deleteRecord(path)
}

type damager struct {
	*rand.Rand
	data []byte
}

func (d *damager) page(id int) []byte { return d.data[id*boltread.Size:][:boltread.Size] }
func (d *damager) anyPage() int       { return d.IntN(len(d.data) / boltread.Size) }

// branch returns a branch page, or if the file has none, any.
func (d *damager) branch() (id int) {
	for range len(d.data) {
		if id = d.anyPage(); binary.NativeEndian.Uint16(d.page(id)[8:]) == 1 {
			break
		}
	}
	return id
}

func (d *damager) change(at int) string {
	if d.IntN(2) == 0 {
		d.data[at] ^= 1 << d.IntN(8)
	} else {
		d.data[at] ^= byte(1 + d.IntN(255))
	}
	return fmt.Sprintf("byte %d of page %d changed", at%boltread.Size, at/boltread.Size)
}

func (d *damager) anyByte() string    { return d.change(d.IntN(len(d.data))) }
func (d *damager) headerByte() string { return d.change(d.anyPage()*boltread.Size + d.IntN(48)) }
func (d *damager) branchByte() string { return d.change(d.branch()*boltread.Size + d.IntN(200)) }
func (d *damager) metaByte() string   { return d.change(d.IntN(2)*boltread.Size + d.IntN(80)) }

func (d *damager) usedByte() string {
	for {
		if at := d.IntN(len(d.data)); d.data[at] != 0 {
			return d.change(at)
		}
	}
}

func (d *damager) pointer() string {
	id := d.branch()
	count := int(binary.NativeEndian.Uint16(d.page(id)[10:]))
	target := []int{id, d.branch(), d.anyPage()}[d.IntN(3)]
	binary.NativeEndian.PutUint64(d.page(id)[24+16*d.IntN(min(max(count, 1), 200)):], uint64(target))
	return fmt.Sprintf("page %d made to point at %d", id, target)
}

func (d *damager) zeroPage() string {
	id := d.anyPage()
	clear(d.page(id))
	return fmt.Sprintf("page %d zeroed", id)
}

func (d *damager) noise() string {
	start := d.IntN(len(d.data))
	for at := range min(1+d.IntN(3*boltread.Size), len(d.data)-start) {
		d.data[start+at] = byte(d.Uint32())
	}
	return fmt.Sprintf("noise from byte %d", start)
}

func (d *damager) misplacedPage() string {
	from, to := d.anyPage(), d.anyPage()
	copy(d.page(to)[8:], d.page(from)[8:]) // under the number of the page that it replaces
	return fmt.Sprintf("page %d written over %d", from, to)
}

func (d *damager) cut() string {
	d.data = d.data[:d.IntN(len(d.data))]
	return fmt.Sprintf("cut to %d bytes", len(d.data))
}

// stalePage is a write that the disk lost; but not that of the last meta page,
// which leaves the very bytes that a crash before it does.
func (d *damager) stalePage(earlier []byte) string {
	for {
		id := d.IntN(len(earlier) / boltread.Size)
		old := earlier[id*boltread.Size:][:boltread.Size]
		if !bytes.Equal(old, d.page(id)) && (id > 1 || commitOf(old)+1 != commitOf(d.page(1-id))) {
			copy(d.page(id), old)
			return fmt.Sprintf("page %d put back as it was", id)
		}
	}
}

func commitOf(meta []byte) uint64 { return binary.NativeEndian.Uint64(meta[64:]) }

func (d *damager) deleteRecord(path string) error {
	db, err := bbolt.Open(path, 0, &bbolt.Options{NoSync: true})
	if err != nil {
		return err
	}
	defer db.Close()
	return db.Update(func(tx *bbolt.Tx) error {
		bucket := tx.Bucket(d.anyKey(tx.Cursor()))
		if key := d.anyKey(bucket.Cursor()); key != nil {
			return bucket.Delete(key)
		}
		return nil
	})
}

func (d *damager) anyKey(cursor *bbolt.Cursor) (chosen []byte) {
	seen := 0
	for key, _ := cursor.First(); key != nil; key, _ = cursor.Next() {
		if seen++; d.IntN(seen) == 0 {
			chosen = key
		}
	}
	return chosen
}
