package store

import (
	"errors"
	"sync"
	"time"

	"github.com/oklog/ulid/v2"
	"go.etcd.io/bbolt"
)

// A reader's lock shuts out a writer. So every reader lets go at the same
// moments of the wall clock, once a period, and stays out for a gap.
const (
	leasePeriod = 64 * time.Millisecond
	leaseGap    = 2 * time.Millisecond
)

// lease holds a store open for reading, for a period at most. Records other
// than the root never change, so reads under different leases agree.
type lease struct {
	mu    sync.Mutex
	path  string
	base  ulid.ULID // of the store that was opened; zero before that
	db    *bbolt.DB
	tx    *bbolt.Tx
	txn   *txn
	timer *time.Timer
	ends  time.Time
}

// view runs read, which must be brief and keep none of bbolt's memory.
func (l *lease) view(read func(*txn) error) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.db == nil || time.Now().After(l.ends) {
		if err := l.renew(); err != nil {
			return err
		}
	}
	return guarded(func() error { return read(l.txn) })
}

func (l *lease) renew() error {
	l.drop()
	if late := time.Since(l.ends); late >= 0 {
		time.Sleep(leaseGap - late)
	}
	db, err := openFile(l.path, false)
	if err != nil {
		return err
	}
	tx, t, err := begin(db, false)
	if err != nil {
		db.Close()
		return err
	}
	l.db, l.tx, l.txn = db, tx, t
	if err := guarded(l.checkSameStore); err != nil {
		l.drop()
		return err
	}
	now := time.Now()
	wait := now.Truncate(leasePeriod).Add(leasePeriod).Sub(now)
	l.ends = now.Add(wait)
	l.timer = time.AfterFunc(wait, func() {
		l.mu.Lock()
		defer l.mu.Unlock()
		if l.db == db {
			l.drop()
		}
	})
	return nil
}

var errReplaced = errors.New("it was replaced by another store while in use; try again")

func (l *lease) checkSameStore() error {
	r, err := readRoot(l.txn)
	if err != nil {
		return err
	}
	if !l.base.IsZero() && r.base != l.base {
		return errReplaced
	}
	l.base = r.base
	return nil
}

func (l *lease) release() {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.drop()
}

func (l *lease) drop() {
	if l.timer != nil {
		l.timer.Stop()
	}
	if l.db != nil {
		_ = l.tx.Rollback()
		_ = l.db.Close()
	}
	l.db, l.tx, l.txn = nil, nil, nil
}
