package runtime

import (
	"context"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/hashicorp/hcl/v2"

	"github.com/skrun/skrun/runtime/internal/extension"
	"github.com/skrun/skrun/runtime/tool"
)

// Quota is one rate limit, and the key under which its calls are counted.
type Quota = extension.Quota

// Limiter counts calls. Several catalogs may share one, so that limits hold across reloads or replicas.
type Limiter interface {
	// Take counts a call against all of the quotas, or against none. In that case it returns how
	// long it will be until there is room.
	Take(ctx context.Context, quotas []Quota) (wait time.Duration, err error)
}

// takeQuotas counts the call against the rate limits that its rules name.
func (c *call) takeQuotas(ctx context.Context, verdicts []extension.Verdict) *tool.Error {
	var quotas []Quota
	var lines []hcl.Range
	for _, verdict := range verdicts {
		for _, quota := range verdict.Quotas {
			quotas, lines = append(quotas, quota), append(lines, verdict.At)
		}
	}
	if quotas == nil {
		return nil
	}
	wait, err := c.catalog.limiter.Take(ctx, quotas)
	if err == nil && wait <= 0 {
		return nil
	}
	c.decidedAt = lines[max(0, slices.IndexFunc(quotas, func(quota Quota) bool { return quota.UsedUp }))]
	if err != nil {
		return tool.Errorf(tool.RateLimited,
			"the rate limit cannot be checked just now, so nothing was sent; try again later")
	}
	roundedUp := (wait + time.Second - 1).Truncate(time.Second)
	return tool.Errorf(tool.RateLimited, "too many calls; try again in %s", roundedUp)
}

// memoryLimiter keeps the time of each call in the window, so that no period ever holds more than
// the limit. A token bucket would let twice the limit through after a pause.
type memoryLimiter struct {
	now   func() time.Time
	start time.Time
	mu    sync.Mutex
	calls map[string][]time.Duration
	// longest is the longest period so far, and sweepAt the number of keys at which idle ones are next dropped.
	longest time.Duration
	sweepAt int
}

// NewMemoryLimiter returns a Limiter that counts within this process.
func NewMemoryLimiter() Limiter { return NewMemoryLimiterWithClock(time.Now) }

// NewMemoryLimiterWithClock is NewMemoryLimiter on a clock of the program's own, which must not run backwards.
func NewMemoryLimiterWithClock(now func() time.Time) Limiter {
	return &memoryLimiter{now: now, start: now(), calls: map[string][]time.Duration{}}
}

func (l *memoryLimiter) Take(_ context.Context, quotas []Quota) (wait time.Duration, _ error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	now := l.now().Sub(l.start)
	l.sweep(now)
	for i, quota := range quotas {
		l.longest = max(l.longest, quota.Per)
		expired, _ := slices.BinarySearch(l.calls[quota.Key], now-quota.Per+1)
		calls := l.calls[quota.Key][expired:]
		l.calls[quota.Key] = calls
		if len(calls) >= quota.Calls {
			quotas[i].UsedUp = true
			wait = max(wait, calls[len(calls)-quota.Calls]+quota.Per-now)
		}
	}
	if wait == 0 {
		for _, quota := range quotas {
			l.calls[quota.Key] = append(l.calls[quota.Key], now)
		}
	}
	return wait, nil
}

// sweep forgets the callers who have made no call for longer than any limit looks back. It runs each time
// the keys have doubled, so its cost for each call is constant.
func (l *memoryLimiter) sweep(now time.Duration) {
	const fewKeys = 1024
	if len(l.calls) < max(l.sweepAt, fewKeys) {
		return
	}
	maps.DeleteFunc(l.calls, func(_ string, calls []time.Duration) bool {
		return len(calls) == 0 || calls[len(calls)-1] <= now-l.longest
	})
	l.sweepAt = 2 * len(l.calls)
}
