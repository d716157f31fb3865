package egress

import (
	"context"
	"net/http"
	"net/http/httptrace"
	"strings"
	"sync/atomic"
)

// maxNewConnections bounds the connections that net/http may open by itself for one read.
const maxNewConnections = 3

// sendOnce keeps net/http from replaying a write, which it does if it can rewind the body or sees
// an idempotency key under its canonical name. Over HTTP/2 it replays any request without a body
// whose stream is reset, and only cancelling stops that. It also notes when the write may have left.
func (x *exchange) sendOnce(request *http.Request) *http.Request {
	request.GetBody = nil
	for _, name := range []string{"Idempotency-Key", "X-Idempotency-Key"} {
		if values, ok := request.Header[name]; ok {
			delete(request.Header, name)
			request.Header[strings.ToLower(name)] = values
		}
	}
	ctx, cancel := context.WithCancel(request.Context())
	var written atomic.Bool
	return request.WithContext(httptrace.WithClientTrace(ctx, &httptrace.ClientTrace{
		WroteHeaders: func() { written.Store(true) },
		GotConn: func(httptrace.GotConnInfo) {
			x.connected.Store(true)
			if written.Load() {
				cancel()
			}
		},
	}))
}

// boundReplays ends a read that an HTTP/2 server keeps resetting. net/http would send it again, on
// a new connection and with no pause, until the deadline.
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
