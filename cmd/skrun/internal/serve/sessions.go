package serve

import (
	"container/list"
	"context"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"
)

const (
	// sessionLife is how long a session lasts with no request and no open stream.
	sessionLife = 30 * time.Minute
	// maxSessions bounds a profile's sessions. One more ends the one that has been idle longest.
	maxSessions = 10_000
)

// sessions tracks a profile's HTTP sessions. It expires them in the SDK's place, which does not see
// the requests that take the direct route.
type sessions struct {
	mu     sync.Mutex
	total  *atomic.Int64 // the sessions of all profiles
	byID   map[string]*session
	recent list.List // of *session, the most recently used first
}

type session struct {
	sdk      *mcp.ServerSession
	owner    string // the key of the caller who opened it
	place    *list.Element
	requests int // open just now
	used     time.Time
	// queueDepth is the most messages that the SDK may have had queued for it.
	queueDepth int
	// calls cancels the direct calls in flight.
	calls map[jsonrpc.ID]context.CancelFunc
}

// add tracks a session that has been initialized, until it is closed.
func (s *sessions) add(sdk *mcp.ServerSession, owner string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if sdk.ID() == "" || s.byID[sdk.ID()] != nil {
		return
	}
	if s.byID == nil {
		s.byID = map[string]*session{}
	}
	added := &session{sdk: sdk, owner: owner, used: time.Now(), calls: map[jsonrpc.ID]context.CancelFunc{}}
	s.byID[sdk.ID()], added.place = added, s.recent.PushFront(added)
	s.total.Add(1)
	s.endIdle(added.used.Add(-sessionLife), maxSessions)
	go func() {
		_ = sdk.Wait() // however it ended
		s.forget(added)
	}()
}

func (s *sessions) end(ended *session) {
	if s.byID[ended.sdk.ID()] == ended {
		delete(s.byID, ended.sdk.ID())
		s.recent.Remove(ended.place)
		s.total.Add(-1)
		go ended.sdk.Close() // it waits for the SDK's calls in flight
	}
}

// endIdle ends the idle sessions last used before a time, and as many more as bring them down to keep.
// Only its age ends the most recent one, which may have just been opened.
func (s *sessions) endIdle(before time.Time, keep int) {
	for place := s.recent.Back(); place != nil; {
		oldest := place.Value.(*session)
		if (len(s.byID) <= keep || place == s.recent.Front()) && !oldest.used.Before(before) {
			return
		}
		place = place.Prev()
		if oldest.requests == 0 {
			s.end(oldest)
		}
	}
}

// evictSessions keeps the sessions of all profiles within their memory, at the cost of the profile that has most.
func (d *Daemon) evictSessions() {
	excess := int(d.sessionCount.Load()) - d.options.MaxMemory.Sessions()
	if excess <= 0 {
		return
	}
	most := slices.MaxFunc(d.current.Load().profiles, func(a, b *servedProfile) int {
		return a.server.sessions.count() - b.server.sessions.count()
	})
	s := &most.server.sessions
	s.mu.Lock()
	defer s.mu.Unlock()
	s.endIdle(time.Time{}, len(s.byID)-excess)
}

func (s *sessions) expire(now time.Time) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.endIdle(now.Add(-sessionLife), maxSessions)
}

func (s *sessions) closeAll() {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, open := range s.byID {
		s.end(open)
	}
}

func (s *sessions) count() int {
	s.mu.Lock()
	defer s.mu.Unlock()
	return len(s.byID)
}

// enter keeps a session alive until leave. It returns nil if the caller has none of that id.
func (s *sessions) enter(id, owner string) *session {
	s.mu.Lock()
	defer s.mu.Unlock()
	found := s.byID[id]
	if found == nil || found.owner != owner {
		return nil
	}
	found.requests++
	return found
}

func (s *sessions) leave(left *session) {
	s.mu.Lock()
	defer s.mu.Unlock()
	left.requests--
	left.used = time.Now()
	s.recent.MoveToFront(left.place)
}

// track sets how a direct call is cancelled, or with nil forgets it.
func (s *sessions) track(in *session, id jsonrpc.ID, cancel context.CancelFunc) {
	s.mu.Lock()
	defer s.mu.Unlock()
	in.calls[id] = cancel
	if cancel == nil {
		delete(in.calls, id)
	}
}

// cancel acts on a session's notifications/cancelled, if it names a direct call.
func (s *sessions) cancel(sessionID string, params *mcp.CancelledParams) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if in := s.byID[sessionID]; in != nil && params != nil {
		if id, err := jsonrpc.MakeID(params.RequestID); err == nil && in.calls[id] != nil {
			in.calls[id]()
		}
	}
}

// forget ends a session, so that no later request can take the direct route.
func (s *sessions) forget(ended *session) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.end(ended)
}
