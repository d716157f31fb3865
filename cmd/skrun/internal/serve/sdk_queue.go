package serve

import (
	"context"
	"crypto/rand"
	"net/http"
	"strings"
)

// The SDK queues a session's messages in a slice that it never clears. So a message stays in memory, long
// after its reply, until later ones have used up the slice's spare room. An idle session sends none, and
// a few dozen of them could hold all the memory. After a large message the daemon therefore sends some itself.

// keptMessageBytes is the most that a session may be left holding of a request.
const keptMessageBytes = 4 << 10

// flushSDKQueue pings a session after a large request or a batch, until the SDK has let go of its messages.
func (s *profileServer) flushSDKQueue(sessionID string, r *http.Request, bodyBytes, batched int) {
	size := bodyBytes
	for name, values := range r.Header {
		for _, value := range values {
			size += len(name) + len(value)
		}
	}
	depth := s.sessions.noteQueueDepth(sessionID, batched)
	if size <= keptMessageBytes && batched == 0 {
		return
	}
	for range 2 * depth { // A slice has no more spare room than its greatest length.
		body := strings.NewReader(`{"jsonrpc":"2.0","method":"ping","id":"` + rand.Text() + `"}`)
		ping, _ := http.NewRequestWithContext(context.Background(), http.MethodPost, "/mcp", body) // It is well formed.
		ping.Header = http.Header{"Content-Type": jsonType, "Accept": anyType, sessionHeader: {sessionID}}
		s.stateful.ServeHTTP(discardedReply{}, ping)
	}
}

// noteQueueDepth returns the most messages that a session's queue can have held, or zero if it has ended.
func (s *sessions) noteQueueDepth(id string, batched int) int {
	s.mu.Lock()
	defer s.mu.Unlock()
	in := s.byID[id]
	if in == nil {
		return 0
	}
	in.queueDepth = max(in.queueDepth, in.requests+batched, 1)
	return in.queueDepth
}

type discardedReply struct{}

func (discardedReply) Header() http.Header            { return http.Header{} }
func (discardedReply) Write(text []byte) (int, error) { return len(text), nil }
func (discardedReply) WriteHeader(int)                {}
