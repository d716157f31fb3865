// Package store keeps what calls have taken from budgets, and the values that have become known.
package store

import (
	"context"
	"crypto/sha256"
	"math/big"
	"time"
)

// Store keeps budgets and known values, by its own clock. Catalogs may share one, so that both hold across
// reloads or replicas. It must be safe for concurrent use.
type Store interface {
	// Spent returns the total of each charge's account over the charge's period. It takes nothing.
	Spent(ctx context.Context, charges []Charge) ([]*big.Rat, error)
	// Spend takes all of the charges, or none if one would pass its limit. It returns the totals from
	// before. The id is the call's own, and no two charges have one account.
	Spend(ctx context.Context, id string, charges []Charge) (spent []*big.Rat, taken bool, err error)
	// Refund gives back what Spend took under an id.
	Refund(ctx context.Context, id string, charges []Charge) error

	// Remember adds members to a set, for a time. A store may forget them sooner, the oldest first.
	Remember(ctx context.Context, set string, members []Member, life time.Duration) error
	// Recall reports which of some members a set has.
	Recall(ctx context.Context, set string, members []Member) ([]bool, error)
}

// Charge is an amount that a call takes from one account.
type Charge struct {
	// Account is a budget's name, or that and a space and a caller's key.
	Account string
	// Amount is a decimal, and more than zero.
	Amount *big.Rat
	// Limit is the most that any Period may hold. If it is nil, the amount is counted whatever the total.
	Limit  *big.Rat
	Period time.Duration
}

// Fits reports whether the charge can be taken from an account that has a total.
func (c Charge) Fits(spent *big.Rat) bool {
	return c.Limit == nil || new(big.Rat).Add(spent, c.Amount).Cmp(c.Limit) <= 0
}

func allFit(charges []Charge, spent []*big.Rat) bool {
	for i, charge := range charges {
		if !charge.Fits(spent[i]) {
			return false
		}
	}
	return true
}

// Member is the digest of a known value. So every member has one size, and no store holds a caller's data.
type Member = [sha256.Size]byte

// MaxMembers bounds one set. Past it, the oldest members go.
const MaxMembers = 250_000
