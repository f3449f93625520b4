package replay_test

import (
	"errors"
	"strings"
	"testing"

	"github.com/sbstore/sbstore/overlay"
	"github.com/sbstore/sbstore/replay"
	"github.com/sbstore/sbstore/store"
)

func current(t *testing.T, path string) store.Branch {
	s := must(store.Open(path))
	defer s.Close()
	return s.Current()
}

func TestFailedWorkDoesNotAdvanceTheCursor(t *testing.T) {
	failure := errors.New("failed")
	type session = *replay.Session
	for name, test := range map[string]struct {
		pass       func(session, *overlay.Context)
		cursor     string
		unfinished bool
	}{
		"an error": {cursor: "1", pass: func(s session, c *overlay.Context) {
			_ = c.Update("", func(*overlay.Tx) error {
				s.SetCursor([]byte("2"))
				return errors.Join(set(c, "f", 5), failure)
			})
		}},
		"an error, with the cursor set before": {cursor: "1", pass: func(s session, c *overlay.Context) {
			s.SetCursor([]byte("2"))
			_ = c.Update("", func(*overlay.Tx) error { return failure })
		}},
		"an inner error": {cursor: "2", pass: func(s session, c *overlay.Context) {
			_ = c.Update("", func(*overlay.Tx) error {
				s.SetCursor([]byte("2"))
				_ = c.Update("", func(*overlay.Tx) error {
					s.SetCursor([]byte("3"))
					return failure
				})
				return nil
			})
		}},
		"an explicit revert": {cursor: "2", pass: func(s session, c *overlay.Context) {
			_ = c.Update("", func(tx *overlay.Tx) error {
				s.SetCursor([]byte("2"))
				return errors.Join(set(c, "f", 5), tx.Revert(), failure)
			})
		}},
		"a panic in Update": {cursor: "1", unfinished: true, pass: func(s session, c *overlay.Context) {
			_ = c.Update("", func(*overlay.Tx) error {
				s.SetCursor([]byte("2"))
				panic("a bug")
			})
		}},
		"a panic that is recovered before Close": {cursor: "1", unfinished: true, pass: func(_ session, c *overlay.Context) {
			defer func() { _ = recover() }()
			_ = c.Update("", func(*overlay.Tx) error { panic("a bug") })
		}},
		"a panic with a deferred Revert": {cursor: "1", unfinished: true, pass: func(s session, c *overlay.Context) {
			tx := c.Save("")
			defer func() { _ = tx.Revert() }()
			s.SetCursor([]byte("2"))
			panic("a bug")
		}},
		"a panic between transactions": {cursor: "1", unfinished: true, pass: func(s session, _ *overlay.Context) {
			s.SetCursor([]byte("2"))
			panic("a bug")
		}},
	} {
		s, path := create(t)
		s.SetCursor([]byte("1"))
		check(t, set(s.Context(), "f", 4))
		func() {
			defer func() { _ = recover() }()
			defer s.Close()
			test.pass(s, s.Context())
		}()
		branch := current(t, path)
		equal(t, name+": cursor", string(branch.Cursor), test.cursor)
		equal(t, name+": unfinished", branch.Unfinished, test.unfinished)
	}
}

func TestResumeTakesOnlyABranch(t *testing.T) {
	s, path := create(t)
	check(t, errors.Join(set(s.Context(), "f", 4), s.Close()))
	for _, name := range []string{"nosuch", "1", "head"} {
		if _, err := replay.Resume(path, name); err == nil || !strings.Contains(err.Error(), "has no branch") || !strings.Contains(err.Error(), "only main") {
			t.Errorf("Resume of %q: %v", name, err)
		}
	}
}
