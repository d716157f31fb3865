package authority

import (
	"math/big"

	"github.com/skrun/skrun/dsl"
)

// The keys of a budget's section.
var (
	BudgetLimit = NewSetting[string](BudgetSection, "limit", Judged(RiskPin, narrowerIfLessIsSpent))
	BudgetPer   = NewSetting[string](BudgetSection, "per", Toggle(RiskPin, "all",
		"is now shared by all callers", "is now for each caller, who can each spend all of it"))
)

// Budget holds the name of the budget that each of a tool's values is taken from.
var Budget = NewTable[string](ToolSection, "budget", CompareFunc(compareBudget))

// narrowerIfLessIsSpent asks that even the worst burst that the new limit allows keeps within the old one.
func narrowerIfLessIsSpent(was, is string) Effect {
	old, oldErr := dsl.ParseAllowance(was)
	next, err := dsl.ParseAllowance(is)
	if oldErr != nil || err != nil {
		return Wider
	}
	periods := big.NewRat(int64((old.Per-1)/next.Per+1), 1)
	return NarrowerIf(periods.Mul(periods, next.Sum).Cmp(old.Sum) <= 0)
}

// compareBudget finds any other budget wider, since nothing that was spent before counts against it.
func compareBudget(c *Comparison) {
	gained := func(is *Fact) string { return "is now taken from the budget " + is.text() }
	lost := func(was *Fact) string { return "is no longer taken from the budget " + was.text() }
	c.compareValueRule(gained, lost, func(was, is *Fact) {
		c.Report(Wider, RiskPin, is.At, "%s is now taken from the budget %s, in place of %s",
			is.Label, is.text(), was.text())
	})
}

// DescribeBudget words a budget's section.
func DescribeBudget(budget Section) string {
	if BudgetPer.Of(budget) == "caller" {
		return BudgetLimit.Of(budget) + " for each caller"
	}
	return BudgetLimit.Of(budget) + " for all callers together"
}
