package dsl

import (
	"errors"
	"fmt"
	"math/big"
	"strconv"
	"strings"
	"time"
)

// Budget is a budget block: a sum that parameters take their values from.
type Budget struct {
	Source
	Name  string    `label:"name"`
	Limit Allowance `hcl:"limit,required"`
	Per   string    `hcl:"per" choices:"all,caller"`
}

func (b *Budget) setDefaults() { b.Per = "all" }

// Allowance is an exact sum in any period of a given length.
type Allowance struct {
	Sum *big.Rat
	Per time.Duration
}

// The bounds of an amount and of an allowance's period.
const (
	MaxWholeDigits    = 30
	MaxFractionDigits = 24
	MaxBudgetPeriod   = 366 * day
)

const day = 24 * time.Hour

// ParseAllowance reads a budget's limit as a policy writes it.
func ParseAllowance(text string) (Allowance, error) {
	amount, period, _ := strings.Cut(strings.ReplaceAll(text, " ", ""), "/")
	sum, isAmount := ParseAmount(amount)
	per := parsePeriod(period)
	if digits, inDays := strings.CutSuffix(period, "d"); inDays && per == 0 {
		days, _ := strconv.ParseUint(digits, 10, 16) // a fault leaves a period that is refused below
		per = time.Duration(days) * day
	}
	if !isAmount || sum.Sign() < 0 || per < time.Millisecond || per > MaxBudgetPeriod {
		return Allowance{}, errors.New(`a limit is a sum in plain digits per s, m, h, d or other period of up to ` +
			`366 days, such as "1000/d" or "99.50/30d"`)
	}
	return Allowance{Sum: sum, Per: per}, nil
}

// String is the allowance as a policy writes it.
func (a Allowance) String() string {
	if a.Per > day && a.Per%day == 0 {
		return fmt.Sprintf("%s/%dd", FormatAmount(a.Sum), a.Per/day)
	}
	return FormatAmount(a.Sum) + "/" + formatPeriod(a.Per)
}

// ParseAmount reads a decimal in plain digits, exactly. It takes no exponent, as a server may stop reading at one.
func ParseAmount(text string) (*big.Rat, bool) {
	whole, fraction, hasPoint := strings.Cut(strings.TrimPrefix(text, "-"), ".")
	isPlain := whole != "" && hasPoint == (fraction != "") && strings.Trim(whole+fraction, "0123456789") == ""
	// Some servers read a leading zero as octal.
	isPadded := len(whole) > 1 && whole[0] == '0'
	if !isPlain || isPadded || len(whole) > MaxWholeDigits || len(fraction) > MaxFractionDigits {
		return nil, false
	}
	return new(big.Rat).SetString(text)
}

// FormatAmount writes a sum of decimals in plain digits, with no more of them than it needs.
func FormatAmount(amount *big.Rat) string {
	digits, _ := amount.FloatPrec()
	return amount.FloatString(digits)
}
