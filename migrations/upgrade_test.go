package migrations

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"testing"

	"go.etcd.io/bbolt"

	"github.com/sbstore/sbstore/internal/storage/boltread"
	"github.com/sbstore/sbstore/internal/storage/lockfile"
)

const recordCount = 600

func ok(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// oldFile has format 1 of a made-up line: squares, under keys in decimal.
func oldFile(t *testing.T) (path string, content []byte) {
	path = filepath.Join(t.TempDir(), "old.db")
	db, err := bbolt.Open(path, 0o600, &bbolt.Options{PageSize: boltread.Size})
	ok(t, err)
	ok(t, db.Update(func(tx *bbolt.Tx) error {
		bucket, err := tx.CreateBucket([]byte("decimal"))
		for i := 0; i < recordCount && err == nil; i++ {
			err = bucket.Put(fmt.Append(nil, i), fmt.Append(nil, i*i))
		}
		return errors.Join(err, boltread.WriteStamp(tx, 1))
	}))
	ok(t, db.Close())
	content, err = os.ReadFile(path)
	ok(t, err)
	return path, content
}

// rekey moves each record under a binary key, and calls between after each of its commits.
func rekey(between func() error) migration {
	return func(db *bbolt.DB) (err error) {
		for first := 0; first < recordCount && err == nil; first += 200 {
			err = db.Update(func(tx *bbolt.Tx) error {
				from := tx.Bucket([]byte("decimal"))
				to, err := tx.CreateBucketIfNotExists([]byte("binary"))
				for i := first; i < first+200 && err == nil; i++ {
					key := fmt.Append(nil, i)
					err = errors.Join(to.Put(binary.BigEndian.AppendUint16(nil, uint16(i)), bytes.Clone(from.Get(key))), from.Delete(key))
				}
				return err
			})
			err = errors.Join(err, between())
		}
		return err
	}
}

func dropOldBucket(db *bbolt.DB) error {
	return db.Update(func(tx *bbolt.Tx) error { return tx.DeleteBucket([]byte("decimal")) })
}

var testHistory = []migration{rekey(func() error { return nil }), dropOldBucket}

func checkUpgrades(t *testing.T, path string, history []migration, wantFrom int) {
	t.Helper()
	from, err := upgrade(path, history)
	ok(t, err)
	format, err := formatOf(path, true)
	if ok(t, err); from != wantFrom || format != len(history)+1 {
		t.Fatalf("went from format %d to %d", from, format)
	}
	db, err := bbolt.Open(path, 0, &bbolt.Options{ReadOnly: true})
	ok(t, err)
	defer db.Close()
	next := 0
	ok(t, db.View(func(tx *bbolt.Tx) error {
		return tx.Bucket([]byte("binary")).ForEach(func(_, value []byte) error {
			if string(value) == strconv.Itoa(next*next) {
				next++
			}
			return nil
		})
	}))
	if files, _ := os.ReadDir(filepath.Dir(path)); next != recordCount || len(files) != 1 {
		t.Fatalf("%d records are in order, and the folder has %v", next, files)
	}
}

func checkUnchanged(t *testing.T, path string, want []byte) {
	t.Helper()
	if got, err := os.ReadFile(path); err != nil || !bytes.Equal(got, want) {
		t.Fatalf("the original changed: %v", err)
	}
}

func TestUpgradeRunsTheMigrationsThatAreDue(t *testing.T) {
	path, _ := oldFile(t)
	checkUpgrades(t, path, testHistory[:1], 1)
	checkUpgrades(t, path, testHistory, 2)
	checkUpgrades(t, path, testHistory, 3)
	if _, err := Upgrade(path); !errors.Is(err, ErrNewer) {
		t.Errorf("a newer format: %v", err)
	}
}

func TestAFailedUpgradeKeepsTheOriginal(t *testing.T) {
	path, content := oldFile(t)
	cause := errors.New("no room")
	if _, err := upgrade(path, []migration{rekey(func() error { return cause })}); !errors.Is(err, cause) {
		t.Fatalf("got %v", err)
	}
	checkUnchanged(t, path, content)

	lock, err := lockfile.Acquire(path)
	ok(t, err)
	if _, err := upgrade(path, testHistory); !errors.Is(err, lockfile.ErrBusy) {
		t.Errorf("beside a writer: %v", err)
	}
	lock.Release()

	content = content[:3*boltread.Size]
	ok(t, os.WriteFile(path, content, 0o600))
	if _, err := upgrade(path, testHistory); !errors.Is(err, boltread.ErrDamaged) {
		t.Errorf("a cut file: %v", err)
	}
	checkUnchanged(t, path, content)
}

func TestAKilledUpgradeKeepsTheOriginal(t *testing.T) {
	if path := os.Getenv("UPGRADE_AND_DIE"); path != "" {
		self, _ := os.FindProcess(os.Getpid())
		_, err := upgrade(path, []migration{rekey(self.Kill)})
		t.Fatal(err)
	}
	path, content := oldFile(t)
	cmd := exec.Command(os.Args[0], "-test.run="+t.Name())
	cmd.Env = append(os.Environ(), "UPGRADE_AND_DIE="+path)
	out, _ := cmd.CombinedOutput()
	if files, _ := os.ReadDir(filepath.Dir(path)); len(out) > 0 || len(files) != 3 {
		t.Fatalf("it was not killed with its copy half done: %v\n%s", files, out)
	}
	checkUnchanged(t, path, content)
	checkUpgrades(t, path, testHistory, 1)
}
