package store

import (
	"encoding/binary"
	"encoding/json"
	"fmt"
	"math/big"

	"go.etcd.io/bbolt"
)

// The file is a bbolt database with three buckets:
//
//	meta     "version" -> "1"
//	totals   account -> its totals, as JSON
//	entries  account -> a bucket: the time (8 bytes, big-endian) and the call's id -> the amount
//
// Amounts are exact fractions, such as "25/2".
const formatVersion = "1"

var versionKey = []byte("version")

const timeBytes = 8

// ledger is the file's content during one transaction.
type ledger struct {
	totals, entries *bbolt.Bucket
	now             int64
	accounts        map[string]*diskAccount
	// changed is set once an amount was taken or given back. Nothing else is worth a write.
	changed bool
}

type diskAccount struct {
	*totals
	entries *bbolt.Bucket
}

func openLedger(tx *bbolt.Tx, now int64) (*ledger, error) {
	meta, err := tx.CreateBucketIfNotExists([]byte("meta"))
	if err != nil {
		return nil, err
	}
	switch version := meta.Get(versionKey); {
	case version == nil:
		if err := meta.Put(versionKey, []byte(formatVersion)); err != nil {
			return nil, err
		}
	case string(version) != formatVersion:
		return nil, fmt.Errorf("its format has version %q, and this skrun reads version %s; upgrade skrun",
			version, formatVersion)
	}
	l := &ledger{now: now, accounts: map[string]*diskAccount{}}
	if l.totals, err = tx.CreateBucketIfNotExists([]byte("totals")); err != nil {
		return nil, err
	}
	l.entries, err = tx.CreateBucketIfNotExists([]byte("entries"))
	return l, err
}

func (l *ledger) account(name string) (*diskAccount, error) {
	if account := l.accounts[name]; account != nil {
		return account, nil
	}
	entries, err := l.entries.CreateBucketIfNotExists([]byte(name))
	if err != nil {
		return nil, err
	}
	account := &diskAccount{totals: newTotals(), entries: entries}
	l.accounts[name] = account
	if stored := l.totals.Get([]byte(name)); stored != nil {
		err = json.Unmarshal(stored, account.totals)
	}
	return account, err
}

func (l *ledger) spent(charges []Charge) ([]*big.Rat, error) {
	spent := make([]*big.Rat, len(charges))
	for i, charge := range charges {
		account, err := l.account(charge.Account)
		if err != nil {
			return nil, err
		}
		start := l.now - int64(charge.Period)
		if err := account.retireUpTo(start); err != nil {
			return nil, err
		}
		spent[i] = account.since(start)
	}
	return spent, nil
}

func (a *diskAccount) retireUpTo(start int64) error {
	var retired [][]byte
	cursor := a.entries.Cursor()
	for key, value := cursor.First(); key != nil; key, value = cursor.Next() {
		old, err := readEntry(key, value)
		if err != nil {
			return err
		}
		if old.Time > start {
			break
		}
		a.retire(old)
		retired = append(retired, key)
	}
	for _, key := range retired { // a cursor skips entries if they are deleted under it
		if err := a.entries.Delete(key); err != nil {
			return err
		}
	}
	return nil
}

func readEntry(key, value []byte) (entry, error) {
	e := entry{Time: int64(binary.BigEndian.Uint64(key)), Amount: new(big.Rat)}
	return e, e.Amount.UnmarshalText(value)
}

// take records charges whose accounts spent has opened.
func (l *ledger) take(id string, charges []Charge) error {
	key := append(binary.BigEndian.AppendUint64(nil, uint64(l.now)), id...)
	for _, charge := range charges {
		account := l.accounts[charge.Account]
		if err := account.entries.Put(key, []byte(charge.Amount.RatString())); err != nil {
			return err
		}
		account.Current.Add(account.Current, charge.Amount)
	}
	l.changed = true
	return nil
}

func (l *ledger) giveBack(id string, charges []Charge) error {
	for _, charge := range charges {
		account, err := l.account(charge.Account)
		if err != nil {
			return err
		}
		if err := account.remove(id); err != nil {
			return err
		}
	}
	l.changed = true
	return nil
}

// remove looks from the newest entry back, since a call is given back within its timeout.
func (a *diskAccount) remove(id string) error {
	cursor := a.entries.Cursor()
	for key, value := cursor.Last(); key != nil; key, value = cursor.Prev() {
		if string(key[timeBytes:]) != id {
			continue
		}
		taken, err := readEntry(key, value)
		if err != nil {
			return err
		}
		a.Current.Sub(a.Current, taken.Amount)
		return cursor.Delete()
	}
	return nil
}

// save writes the totals of the accounts that were opened.
func (l *ledger) save() error {
	for name, account := range l.accounts {
		text, err := json.Marshal(account.totals)
		if err != nil {
			return err
		}
		if err := l.totals.Put([]byte(name), text); err != nil {
			return err
		}
	}
	return nil
}
