package memory

import (
	"cmp"
	"context"
	"slices"
	"sync"
)

// pool shares a number of bytes between profiles. A profile may hold at most three times what it
// leaves free, so there is room for the next profile whatever the others hold. Within a profile,
// waiters are served in order, except that small ones do not wait behind large ones.
type pool struct {
	size int64

	mu      sync.Mutex
	used    int64
	growing int64 // the part of used whose holders may yet wait for more
	shares  map[string]*share
	waiters []*waiter
	grants  int64
}

// share is what one profile has of a pool.
type share struct {
	pool *pool
	used int64
	// lastGrant orders profiles that hold the same, so that they take turns.
	lastGrant int64
}

type waiter struct {
	grant
	granted chan struct{}
}

// grant is some bytes of a pool. The zero grant is none.
type grant struct {
	share *share
	bytes int64
	// growing is set if it came from tryAcquire.
	growing bool
}

func (p *pool) shareOf(profile string) *share {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.shares[profile] == nil {
		p.shares[profile] = &share{pool: p}
	}
	return p.shares[profile]
}

// acquire waits for bytes. More than half of the pool is counted as just over half, so that it can be
// had, though by only one at a time.
func (s *share) acquire(ctx context.Context, bytes int64) (grant, error) {
	p := s.pool
	w := &waiter{grant{share: s, bytes: min(bytes, p.size/2+1)}, make(chan struct{})}
	p.mu.Lock()
	p.waiters = append(p.waiters, w)
	p.serveWaiters()
	p.mu.Unlock()
	select {
	case <-w.granted:
		return w.grant, nil
	case <-ctx.Done():
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	i := slices.Index(p.waiters, w)
	if i < 0 {
		return w.grant, nil
	}
	p.waiters = slices.Delete(p.waiters, i, i+1)
	p.serveWaiters()
	return grant{}, ctx.Err()
}

// tryAcquire takes bytes for a buffer that may grow, if they are there. Whoever holds such a grant may
// wait for another of the same pool, so all of them together must leave room for the largest.
func (s *share) tryAcquire(bytes int64) (grant, bool) {
	p, wanted := s.pool, grant{share: s, bytes: bytes, growing: true}
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.growing+bytes > p.size/5 || !p.fits(wanted) {
		return grant{}, false
	}
	p.growing += bytes
	s.add(bytes)
	return wanted, true
}

// record counts bytes that are in use already, whether or not they fit.
func (s *share) record(bytes int64) grant {
	s.pool.mu.Lock()
	defer s.pool.mu.Unlock()
	bytes = min(bytes, s.pool.size/2+1)
	s.add(bytes)
	return grant{share: s, bytes: bytes}
}

func (s *share) add(bytes int64) {
	s.used += bytes
	s.pool.used += bytes
}

func (g grant) release() {
	if g.share == nil {
		return
	}
	p := g.share.pool
	p.mu.Lock()
	defer p.mu.Unlock()
	g.share.add(-g.bytes)
	if g.growing {
		p.growing -= g.bytes
	}
	p.serveWaiters()
}

// serveWaiters serves the profile that holds least. If its first waiter does not fit, only small ones
// may pass it, so that room gathers for it.
func (p *pool) serveWaiters() {
	for len(p.waiters) > 0 {
		next := slices.MinFunc(p.waiters, func(a, b *waiter) int {
			return cmp.Or(cmp.Compare(a.share.used, b.share.used), cmp.Compare(a.share.lastGrant, b.share.lastGrant))
		})
		if !p.fits(next.grant) {
			i := slices.IndexFunc(p.waiters, func(w *waiter) bool { return p.isSmall(w.grant) && p.fits(w.grant) })
			if i < 0 {
				return
			}
			next = p.waiters[i]
		}
		p.waiters = slices.DeleteFunc(p.waiters, func(w *waiter) bool { return w == next })
		p.grants++
		next.share.lastGrant = p.grants
		next.share.add(next.bytes)
		close(next.granted)
	}
}

func (p *pool) isSmall(g grant) bool { return g.bytes <= p.size/64 }

func (p *pool) fits(g grant) bool {
	held, left := g.share.used+g.bytes, p.size-p.used-g.bytes
	switch {
	case g.share.used == 0:
		return left >= 0
	case p.isSmall(g): // A profile's large calls must leave room for its own small ones too.
		return held <= 7*left
	}
	return held <= 3*left
}
