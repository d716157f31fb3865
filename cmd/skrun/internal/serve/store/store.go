// Package store keeps what must outlive a reload and be the same on every replica: the counts of
// rate limits, and the approvals that have been asked for and not yet used.
package store

import (
	"context"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/skrun/skrun/runtime"
)

// MaxTickets bounds one caller's open tickets. One more drops the oldest.
const MaxTickets = 1000

// Store counts calls and holds tickets, each of which can be redeemed once. A ticket's owner is the
// key of the caller who was asked.
type Store interface {
	runtime.Limiter
	Issue(ctx context.Context, owner, ticket string, life time.Duration) error
	// Redeem uses a ticket up, and reports whether it was open.
	Redeem(ctx context.Context, owner, ticket string) (bool, error)
	// Failing reports whether the last use of the store failed.
	Failing() bool
	Close() error
}

type memory struct {
	runtime.Limiter
	mu      sync.Mutex
	tickets map[string][]openTicket
	swept   time.Time
}

type openTicket struct {
	ticket  string
	expires time.Time
}

// NewMemory returns a Store within this process.
func NewMemory() Store {
	return &memory{Limiter: runtime.NewMemoryLimiter(), tickets: map[string][]openTicket{}}
}

func (m *memory) Issue(_ context.Context, owner, ticket string, life time.Duration) error {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.sweep()
	open := m.tickets[owner]
	m.tickets[owner] = append(open[max(0, len(open)+1-MaxTickets):], openTicket{ticket, time.Now().Add(life)})
	return nil
}

// sweep forgets, now and then, the owners who have no ticket that is still good.
func (m *memory) sweep() {
	now := time.Now()
	if now.Sub(m.swept) < time.Minute {
		return
	}
	m.swept = now
	maps.DeleteFunc(m.tickets, func(_ string, open []openTicket) bool {
		return !slices.ContainsFunc(open, func(t openTicket) bool { return now.Before(t.expires) })
	})
}

func (m *memory) Redeem(_ context.Context, owner, ticket string) (bool, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	open := m.tickets[owner]
	i := slices.IndexFunc(open, func(t openTicket) bool { return t.ticket == ticket })
	if i < 0 {
		return false, nil
	}
	fresh := time.Now().Before(open[i].expires)
	m.tickets[owner] = slices.Delete(open, i, i+1)
	return fresh, nil
}

func (*memory) Failing() bool { return false }

func (*memory) Close() error { return nil }
