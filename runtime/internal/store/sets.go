package store

import (
	"context"
	"sync"
	"time"

	"github.com/hashicorp/golang-lru/v2/simplelru"
)

// The bounds of all the sets in one process together. Past either, the set that was added to longest ago
// loses its oldest members.
const (
	maxMembersInAll = 300_000
	maxSets         = 20_000
)

// memorySets holds known values. They only grant, so losing them is safe.
type memorySets struct {
	now     func() time.Time
	mu      sync.RWMutex
	sets    *simplelru.LRU[string, *memberSet]
	members int
}

// memberSet holds the time at which each member stops counting, in nanoseconds since 1970.
type memberSet = simplelru.LRU[Member, int64]

func newMemorySets(now func() time.Time) *memorySets {
	m := &memorySets{now: now}
	forget := func(_ string, set *memberSet) { m.members -= set.Len() }
	m.sets, _ = simplelru.NewLRU(maxSets, forget) // it fails only for a size of zero
	return m
}

func (m *memorySets) Remember(_ context.Context, name string, members []Member, life time.Duration) error {
	m.mu.Lock()
	defer m.mu.Unlock()
	set, exists := m.sets.Get(name)
	if !exists {
		set, _ = simplelru.NewLRU[Member, int64](MaxMembers, nil) // it fails only for a size of zero
		m.sets.Add(name, set)
	}
	m.members -= set.Len()
	expires := m.now().Add(min(life, longestLife)).UnixNano()
	for _, member := range members {
		set.Add(member, expires)
	}
	m.members += set.Len()
	m.trim()
	return nil
}

// longestLife keeps an expiry within what nanoseconds can count.
const longestLife = 100 * 365 * 24 * time.Hour

// trim drops the oldest members for as long as they have expired or there are too many.
func (m *memorySets) trim() {
	now := m.now().UnixNano()
	for m.sets.Len() > 0 {
		_, oldest, _ := m.sets.GetOldest()
		_, expires, hasMembers := oldest.GetOldest()
		switch {
		case !hasMembers:
			m.sets.RemoveOldest()
		case expires <= now || m.members > maxMembersInAll:
			oldest.RemoveOldest()
			m.members--
		default:
			return
		}
	}
}

func (m *memorySets) Recall(_ context.Context, name string, members []Member) ([]bool, error) {
	m.mu.RLock()
	defer m.mu.RUnlock()
	found := make([]bool, len(members))
	set, exists := m.sets.Peek(name)
	if !exists {
		return found, nil
	}
	now := m.now().UnixNano()
	for i, member := range members {
		expires, _ := set.Peek(member)
		found[i] = now < expires
	}
	return found, nil
}
