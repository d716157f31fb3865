package store

import (
	"context"
	"errors"
	"fmt"
	"math/big"
	"strings"

	"github.com/redis/go-redis/v9"

	"github.com/skrun/skrun/dsl"
	"github.com/skrun/skrun/runtime"
)

// An account has three keys, under a prefix that holds the format's version. None expires, since Redis may
// evict a key that does.
//
//	entries  a sorted set of each amount followed by its call's id, scored by the time
//	current  the sum of the entries
//	days     a sorted set of each day's sum of the entries that have left the period, followed by the day's
//	         number and scored by its last entry. They count again if an edit makes the period longer.
const budgetPrefix = "skrun:budget:1:"

// Lua's numbers are floats. So an amount is a text of amountDigits digits, of which dsl.MaxFractionDigits
// follow an implied point, and is added twelve digits at a time.
const amountDigits = 60

const amounts = `local zero = string.rep("0", 60)
local function add(a, b, sign)
  local sum, carry = "", 0
  for at = 49, 1, -12 do
    local part = tonumber(a:sub(at, at + 11)) + sign * tonumber(b:sub(at, at + 11)) + carry
    carry = math.floor(part / 1e12)
    sum = string.format("%012.0f", part - carry * 1e12) .. sum
  end
  if carry < 0 then return zero elseif carry > 0 then return string.rep("9", 60) end
  return sum
end
local function change(current, amount, sign)
  redis.call("SET", current, add(redis.call("GET", current) or zero, amount, sign))
end
`

// retire moves the entries up to a time to their days. spent returns the sum taken after that time.
const accounts = clock + amounts + `local day = 86400e6
local function retire(entries, current, days, start)
  local old = redis.call("ZRANGEBYSCORE", entries, "-inf", start, "WITHSCORES")
  for i = 1, #old, 2 do
    local amount, time = old[i]:sub(1, 60), tonumber(old[i + 1])
    local number = math.floor(time / day)
    change(current, amount, -1)
    local before = redis.call("ZRANGEBYSCORE", days, number * day, (number + 1) * day - 1)[1]
    if before then
      redis.call("ZREM", days, before)
      amount = add(before, amount, 1)
    end
    redis.call("ZADD", days, time, amount .. number)
  end
  redis.call("ZREMRANGEBYSCORE", entries, "-inf", start)
  redis.call("ZREMRANGEBYSCORE", days, "-inf", now - 367 * day)
end
local function spent(entries, current, days, start)
  retire(entries, current, days, start)
  local sum = redis.call("GET", current) or zero
  for _, total in ipairs(redis.call("ZRANGEBYSCORE", days, start + 1, "+inf")) do sum = add(sum, total, 1) end
  return sum
end
`

// ARGV is the call's id, which is empty to take nothing, and then each account's amount, limit and period.
// The answer is whether the amounts were taken, and then each account's total from before.
var spend = redis.NewScript(accounts + `local id, answer = ARGV[1], {"taken"}
local again = redis.call("ZSCORE", KEYS[1], ARGV[2] .. id)
for i = 1, #KEYS, 3 do
  local amount, limit, period = ARGV[i + 1], ARGV[i + 2], ARGV[i + 3]
  local total = spent(KEYS[i], KEYS[i + 1], KEYS[i + 2], now - period)
  if again then
    total = add(total, amount, -1)
  elseif id == "" or limit ~= "" and add(total, amount, 1) > limit then
    answer[1] = "not taken"
  end
  table.insert(answer, total)
end
if answer[1] == "taken" and not again then
  for i = 1, #KEYS, 3 do
    redis.call("ZADD", KEYS[i], now, ARGV[i + 1] .. id)
    change(KEYS[i + 1], ARGV[i + 1], 1)
  end
end
return answer`)

// KEYS and ARGV are as for spend.
var refund = redis.NewScript(amounts + `for i = 1, #KEYS, 3 do
  if redis.call("ZREM", KEYS[i], ARGV[i + 1] .. ARGV[1]) == 1 then change(KEYS[i + 1], ARGV[i + 1], -1) end
end
return 0`)

func (s *redisStore) Spent(ctx context.Context, charges []runtime.Charge) ([]*big.Rat, error) {
	spent, _, err := s.Spend(ctx, "", charges)
	return spent, err
}

func (s *redisStore) Spend(ctx context.Context, id string, charges []runtime.Charge) ([]*big.Rat, bool, error) {
	// A caller who hangs up must not leave it open whether the amounts were taken.
	answer, err := s.runOnAccounts(context.WithoutCancel(ctx), spend, id, charges).StringSlice()
	if err != nil {
		return nil, false, err
	}
	spent := make([]*big.Rat, len(charges))
	for i, digits := range answer[1:] {
		var isNumber bool
		if spent[i], isNumber = new(big.Rat).SetString(fmt.Sprintf("%se-%d", digits, dsl.MaxFractionDigits)); !isNumber {
			return nil, false, errors.New("a budget's total in Redis is no number")
		}
	}
	return spent, answer[0] == "taken", nil
}

func (s *redisStore) Refund(ctx context.Context, id string, charges []runtime.Charge) error {
	return s.runOnAccounts(ctx, refund, id, charges).Err()
}

func (s *redisStore) runOnAccounts(
	ctx context.Context, script *redis.Script, id string, charges []runtime.Charge,
) *redis.Cmd {
	var keys []string
	args := []any{id}
	for _, charge := range charges {
		for _, part := range []string{"entries:", "current:", "days:"} {
			keys = append(keys, budgetPrefix+part+charge.Account)
		}
		args = append(args, digitsOf(charge.Amount), digitsOf(charge.Limit), charge.Period.Microseconds())
	}
	return s.run(ctx, script, keys, args...)
}

// digitsOf writes an amount as the scripts read it. It is empty for nil.
func digitsOf(amount *big.Rat) string {
	if amount == nil {
		return ""
	}
	digits := strings.Replace(amount.FloatString(dsl.MaxFractionDigits), ".", "", 1)
	if len(digits) > amountDigits { // which is more than any limit
		return strings.Repeat("9", amountDigits)
	}
	return strings.Repeat("0", amountDigits-len(digits)) + digits
}
