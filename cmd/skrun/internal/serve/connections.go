package serve

import (
	"container/list"
	"context"
	"crypto/tls"
	"net"
	"net/http"
	"sync"
)

const (
	// connectionCost is about what an open connection takes, and headerCost what each byte of headers
	// can take once parsed.
	connectionCost = 24 << 10
	headerCost     = 16
	// plainHeaderBytes is how much of a request's headers a known client's connection is allowed anyway.
	plainHeaderBytes = 8 << 10
	// maxPlainCost allows for a TLS handshake, and a first record of the largest size.
	maxPlainCost = connectionCost + headerCost*(24<<10)
)

// connections bounds the open connections. At the bound it closes those that are doing nothing for a
// caller, so that nobody can lock a client out by holding connections open.
type connections struct {
	limit int
	// strangerLimit bounds the memory of strangers: connections that have not yet sent an authorized
	// request, or that are in the midst of unusually long headers.
	strangerLimit int64

	mu           sync.Mutex
	all          list.List // of *clientConn, the oldest first
	strangers    list.List // likewise
	strangerCost int64
}

// connectionState says what closing a connection would cost its client, the least first.
type connectionState = int32

const (
	idle connectionState = iota
	// streaming is a wait for notifications, which a client takes up again by itself.
	streaming
	busy
)

func (cs *connections) add(c *clientConn) {
	cs.mu.Lock()
	defer cs.mu.Unlock()
	if cs.all.Len() >= cs.limit {
		cs.evict(cs.leastNeeded())
	}
	c.place = cs.all.PushBack(c)
	cs.chargeStranger(c, connectionCost)
}

// leastNeeded picks the connection to close for a new one. Strangers go first, unless they are so few
// that the oldest may well be a client that has just arrived.
func (cs *connections) leastNeeded() *clientConn {
	if cs.strangers.Len() > cs.limit/8 {
		return cs.strangers.Front().Value.(*clientConn)
	}
	for _, state := range []connectionState{idle, streaming} {
		for place := cs.all.Front(); place != nil; place = place.Next() {
			if c := place.Value.(*clientConn); c.strangerPlace == nil && c.state.Load() == state {
				return c
			}
		}
	}
	if oldest := cs.strangers.Front(); oldest != nil {
		return oldest.Value.(*clientConn)
	}
	return nil // Each profile's requests are bounded, so busy connections cannot grow without end.
}

// readHeaders counts bytes that came outside an authorized request.
func (cs *connections) readHeaders(c *clientConn, n int) {
	cs.mu.Lock()
	defer cs.mu.Unlock()
	if c.place != nil {
		cs.chargeStranger(c, headerCost*int64(n))
	}
}

func (cs *connections) chargeStranger(c *clientConn, cost int64) {
	if c.strangerPlace == nil {
		c.strangerPlace = cs.strangers.PushBack(c)
		c.known.Store(false)
	}
	c.strangerCost += cost
	cs.strangerCost += cost
	for cs.strangerCost > cs.strangerLimit {
		cs.evict(cs.strangerToEvict())
	}
}

// strangerToEvict is the oldest stranger with long headers, or else the oldest. A few with long headers
// could otherwise push out all the clients that have just arrived.
func (cs *connections) strangerToEvict() *clientConn {
	for place := cs.strangers.Front(); place != nil; place = place.Next() {
		if c := place.Value.(*clientConn); c.strangerCost > maxPlainCost {
			return c
		}
	}
	return cs.strangers.Front().Value.(*clientConn)
}

// refundHeaders takes back what a stranger's headers were charged, once they have been answered.
func (cs *connections) refundHeaders(c *clientConn) {
	cs.mu.Lock()
	defer cs.mu.Unlock()
	if c.strangerPlace != nil {
		cs.dropStranger(c)
		cs.chargeStranger(c, connectionCost)
	}
}

// recognize notes that a connection has sent an authorized request.
func (cs *connections) recognize(c *clientConn) {
	cs.mu.Lock()
	defer cs.mu.Unlock()
	cs.dropStranger(c)
	c.known.Store(true)
}

func (cs *connections) dropStranger(c *clientConn) {
	if c.strangerPlace != nil {
		cs.strangers.Remove(c.strangerPlace)
		cs.strangerCost -= c.strangerCost
		c.strangerPlace, c.strangerCost = nil, 0
	}
}

func (cs *connections) evict(c *clientConn) {
	if c != nil {
		cs.drop(c)
		c.TCPConn.Close()
	}
}

func (cs *connections) drop(c *clientConn) {
	cs.dropStranger(c)
	if c.place != nil {
		cs.all.Remove(c.place)
		c.place = nil
	}
}

func (cs *connections) remove(c *clientConn) {
	cs.mu.Lock()
	defer cs.mu.Unlock()
	cs.drop(c)
}

func (cs *connections) count() int {
	cs.mu.Lock()
	defer cs.mu.Unlock()
	return cs.all.Len()
}

type connectionKey struct{}

func withConnection(ctx context.Context, conn net.Conn) context.Context {
	return context.WithValue(ctx, connectionKey{}, clientConnOf(conn))
}

// markConnection sets the state of the connection that a request came on.
func markConnection(r *http.Request, state connectionState) {
	c, ok := r.Context().Value(connectionKey{}).(*clientConn)
	if !ok {
		return
	}
	c.state.Store(state)
	if !c.known.Load() {
		c.table.recognize(c)
	}
}

func clientConnOf(conn net.Conn) *clientConn {
	if secure, ok := conn.(*tls.Conn); ok {
		conn = secure.NetConn()
	}
	return conn.(*clientConn)
}
