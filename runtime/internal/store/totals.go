package store

import (
	"math/big"
	"slices"
	"time"

	"github.com/skrun/skrun/dsl"
)

// An entry is an amount that was taken, and when, in nanoseconds since 1970.
type entry struct {
	Time   int64    `json:"time"`
	Amount *big.Rat `json:"amount"`
}

// totals sums up an account, so that a call need not read its entries.
//
// An entry that has left the budget's period is added to the total of its day. Those totals count again if
// an edit makes the period longer, so that no edit resets a budget.
type totals struct {
	// Current is the sum of the entries that have not left the period.
	Current *big.Rat `json:"current"`
	// Days each have the time of their last entry. The oldest is first.
	Days []entry `json:"days"`
}

func newTotals() *totals { return &totals{Current: new(big.Rat)} }

// retire moves an entry from the current sum to its day.
func (t *totals) retire(old entry) {
	const day = int64(24 * time.Hour)
	t.Current.Sub(t.Current, old.Amount)
	if last := len(t.Days) - 1; last >= 0 && t.Days[last].Time/day >= old.Time/day {
		t.Days[last] = entry{max(t.Days[last].Time, old.Time), new(big.Rat).Add(t.Days[last].Amount, old.Amount)}
		return
	}
	isForgotten := func(e entry) bool { return e.Time < old.Time-int64(dsl.MaxBudgetPeriod) }
	t.Days = append(slices.DeleteFunc(t.Days, isForgotten), old)
}

// since returns the sum taken after a time. All entries up to that time must have been retired.
func (t *totals) since(start int64) *big.Rat {
	sum := new(big.Rat).Set(t.Current)
	for _, day := range slices.Backward(t.Days) {
		if day.Time <= start {
			break
		}
		sum.Add(sum, day.Amount)
	}
	return sum
}
