package policytest

import (
	"context"
	"math/big"
	"slices"
	"strings"
	"sync"

	"github.com/skrun/skrun/runtime"
	"github.com/skrun/skrun/runtime/tool"
)

// storeUse says what a probe is about, of all that a store keeps.
type storeUse struct {
	notGranted []runtime.Member
	budget     tool.ProbeBudget
	// excess is how far the first call goes past the budget's limit. Nil leaves it just enough room.
	excess *big.Rat
}

// A probeStore knows every value and has room in every budget, but for those that a probe is about. So no
// other rule refuses a call first.
type probeStore struct {
	runtime.Store
	storeUse
	fill sync.Once
}

func (s *probeStore) Recall(ctx context.Context, set string, members []runtime.Member) ([]bool, error) {
	found, err := s.Store.Recall(ctx, set, members)
	for i := range found {
		found[i] = found[i] || !slices.Contains(s.notGranted, members[i])
	}
	return found, err
}

func (s *probeStore) Spent(ctx context.Context, charges []runtime.Charge) ([]*big.Rat, error) {
	spent, err := s.Store.Spent(ctx, s.withOtherLimitsLifted(ctx, charges))
	return s.withRoom(spent, charges), err
}

func (s *probeStore) Spend(ctx context.Context, id string, charges []runtime.Charge) ([]*big.Rat, bool, error) {
	spent, taken, err := s.Store.Spend(ctx, id, s.withOtherLimitsLifted(ctx, charges))
	return s.withRoom(spent, charges), taken, err
}

func (s *probeStore) isAbout(charge runtime.Charge) bool {
	budget, _, _ := strings.Cut(charge.Account, " ")
	return budget == s.budget.Name
}

// withOtherLimitsLifted returns the charges with no limit but that of the probe's own budget. The first time,
// it fills that budget so that only the call's amount is left, less any excess.
func (s *probeStore) withOtherLimitsLifted(ctx context.Context, charges []runtime.Charge) []runtime.Charge {
	charges = slices.Clone(charges)
	for i, charge := range charges {
		if !s.isAbout(charge) {
			charges[i].Limit = nil
			continue
		}
		s.fill.Do(func() {
			charge.Amount, charge.Limit = new(big.Rat).Sub(s.budget.Limit, charge.Amount), nil
			if s.excess != nil {
				charge.Amount.Add(charge.Amount, s.excess)
			}
			_, _, _ = s.Store.Spend(ctx, "before", []runtime.Charge{charge}) // memory does not fail
		})
	}
	return charges
}

// withRoom makes the totals of the other budgets so low that any amount fits.
func (s *probeStore) withRoom(spent []*big.Rat, charges []runtime.Charge) []*big.Rat {
	for i := range spent {
		if !s.isAbout(charges[i]) {
			spent[i] = new(big.Rat).Neg(charges[i].Amount)
		}
	}
	return spent
}
