package store

import (
	"context"
	"math/big"
	"slices"
	"sync"
	"time"
)

// NewMemory returns a Store within this process, which goes by a clock.
func NewMemory(now func() time.Time) Store {
	return struct {
		*memoryBudgets
		*memorySets
	}{&memoryBudgets{now: now, accounts: map[string]*memoryAccount{}}, newMemorySets(now)}
}

type memoryBudgets struct {
	now      func() time.Time
	mu       sync.Mutex
	accounts map[string]*memoryAccount
}

type memoryAccount struct {
	*totals
	// entries are those of the current sum, the oldest first.
	entries []memoryEntry
}

type memoryEntry struct {
	entry
	id string
}

func (m *memoryBudgets) Spent(_ context.Context, charges []Charge) ([]*big.Rat, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.spent(charges, m.now().UnixNano()), nil
}

// spent also opens each account that is new.
func (m *memoryBudgets) spent(charges []Charge, now int64) []*big.Rat {
	spent := make([]*big.Rat, len(charges))
	for i, charge := range charges {
		account := m.accounts[charge.Account]
		if account == nil {
			account = &memoryAccount{totals: newTotals()}
			m.accounts[charge.Account] = account
		}
		start := now - int64(charge.Period)
		for len(account.entries) > 0 && account.entries[0].Time <= start {
			account.retire(account.entries[0].entry)
			account.entries = account.entries[1:]
		}
		spent[i] = account.since(start)
	}
	return spent
}

func (m *memoryBudgets) Spend(_ context.Context, id string, charges []Charge) ([]*big.Rat, bool, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	now := m.now().UnixNano()
	spent := m.spent(charges, now)
	if !allFit(charges, spent) {
		return spent, false, nil
	}
	for _, charge := range charges {
		account := m.accounts[charge.Account]
		account.entries = append(account.entries, memoryEntry{entry{now, charge.Amount}, id})
		account.Current.Add(account.Current, charge.Amount)
	}
	return spent, true, nil
}

func (m *memoryBudgets) Refund(_ context.Context, id string, charges []Charge) error {
	m.mu.Lock()
	defer m.mu.Unlock()
	for _, charge := range charges {
		if account := m.accounts[charge.Account]; account != nil {
			account.remove(id)
		}
	}
	return nil
}

func (a *memoryAccount) remove(id string) {
	for i, taken := range slices.Backward(a.entries) {
		if taken.id == id {
			a.Current.Sub(a.Current, taken.Amount)
			a.entries = slices.Delete(a.entries, i, i+1)
			return
		}
	}
}
