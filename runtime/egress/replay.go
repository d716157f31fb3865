package egress

import (
	"context"
	"crypto/tls"
	"errors"
	"net"
	"net/http"
	"net/http/httptrace"
	"strings"
	"sync"
	"sync/atomic"
	"time"
)

// maxNewConnections bounds the connections that net/http may open by itself for one request.
const maxNewConnections = 10

// errStaleConnection says that a write was not sent, since its connection had been idle for too long.
var errStaleConnection = errors.New("the connection had been idle for too long")

// sendOnce sends a write so that the server processes it at most once. It tries again only where
// nothing has left, or where the server has said that it did not process the request.
func (x *exchange) sendOnce(request *http.Request) (*http.Response, error) {
	// net/http replays a request that has an idempotency key under its canonical name.
	for _, name := range []string{"Idempotency-Key", "X-Idempotency-Key"} {
		if values, ok := request.Header[name]; ok {
			delete(request.Header, name)
			request.Header[strings.ToLower(name)] = values
		}
	}
	for {
		response, err := x.tryWrite(request)
		if !errors.Is(err, errStaleConnection) { // each such try uses up one idle connection
			return response, err
		}
		if request.GetBody != nil {
			request.Body, _ = request.GetBody() // it reads from memory
		}
	}
}

func (x *exchange) tryWrite(request *http.Request) (*http.Response, error) {
	pools := x.session.gate.pools()
	ctx, cancel := context.WithCancel(request.Context())
	w := &writeWatcher{mayHaveLeft: &x.connected, cancel: cancel, maxIdle: pools.keepAlive.maxIdle(request.URL.Host)}
	trace := &httptrace.ClientTrace{GetConn: w.getConn, GotConn: w.gotConn, WroteHeaders: w.wroteHeaders}
	response, err := pools.roundTrip(request.WithContext(httptrace.WithClientTrace(ctx, trace)))
	if err != nil && w.wasStale() {
		return nil, errStaleConnection
	}
	return response, err
}

// writeWatcher follows a write from connection to connection, and stops net/http from replaying it.
type writeWatcher struct {
	mayHaveLeft *atomic.Bool
	cancel      context.CancelFunc
	// maxIdle is zero unless the server has said how long it keeps an idle connection.
	maxIdle time.Duration

	mu sync.Mutex
	// conn is that of the latest try. If it is stale, it was closed before anything was written to it.
	conn           net.Conn
	stale, written bool
}

func (w *writeWatcher) wroteHeaders() {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.written = !w.stale
}

func (w *writeWatcher) wasStale() bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.stale
}

func (w *writeWatcher) getConn(string) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.endTry()
}

func (w *writeWatcher) gotConn(info httptrace.GotConnInfo) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if !w.endTry() {
		info.Conn.Close() // net/http replays a GET, and may write it before it sees the cancellation
		return
	}
	w.conn = info.Conn
	w.stale = w.maxIdle > 0 && info.WasIdle && info.IdleTime >= w.maxIdle && !isHTTP2(info.Conn)
	w.mayHaveLeft.Store(!w.stale)
	if w.stale { // the server's close could cross the request on the wire
		info.Conn.Close()
	}
}

// endTry reports whether net/http may try again. Over HTTP/2 it does so only after a GOAWAY or a refused
// stream, which both promise that nothing was processed.
func (w *writeWatcher) endTry() bool {
	if w.written && !isHTTP2(w.conn) {
		w.cancel()
		return false
	}
	if w.written {
		w.mayHaveLeft.Store(false)
	}
	w.written, w.stale = false, false
	return true
}

func isHTTP2(conn net.Conn) bool {
	secured, ok := conn.(*tls.Conn)
	return ok && secured.ConnectionState().NegotiatedProtocol == "h2"
}

// boundReplays ends a request that an HTTP/2 server keeps turning away. net/http would send it again,
// on a new connection and with no pause, until the deadline.
func boundReplays(request *http.Request) *http.Request {
	ctx, cancel := context.WithCancel(request.Context())
	var opened atomic.Int32
	return request.WithContext(httptrace.WithClientTrace(ctx, &httptrace.ClientTrace{
		GotConn: func(conn httptrace.GotConnInfo) {
			if !conn.Reused && opened.Add(1) > maxNewConnections {
				cancel()
			}
		},
	}))
}
