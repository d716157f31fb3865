package serve

import (
	"container/list"
	"errors"
	"net"
	"net/http"
	"os"
	"sync/atomic"
	"time"
)

// clientListener accepts connections on which a client cannot stall a reply for ever.
type clientListener struct {
	net.Listener
	table        *connections
	writeTimeout time.Duration
}

func (l clientListener) Accept() (net.Conn, error) {
	conn, err := l.Listener.Accept()
	if err != nil {
		return nil, err
	}
	accepted := &clientConn{TCPConn: conn.(*net.TCPConn), table: l.table, writeTimeout: l.writeTimeout}
	l.table.add(accepted)
	return accepted, nil
}

type clientConn struct {
	*net.TCPConn
	writeTimeout time.Duration
	timedOut     atomic.Bool  // whether the last read timed out
	state        atomic.Int32 // a connectionState
	known        atomic.Bool  // whether it is no stranger
	headerBytes  atomic.Int64 // read since the last reply

	// The table's lock guards these.
	table                *connections
	place, strangerPlace *list.Element
	strangerCost         int64
}

func (c *clientConn) Read(p []byte) (int, error) {
	n, err := c.TCPConn.Read(p)
	c.timedOut.Store(err != nil && errors.Is(err, os.ErrDeadlineExceeded))
	if n > 0 && c.state.Load() == idle && (c.headerBytes.Add(int64(n)) > plainHeaderBytes || !c.known.Load()) {
		c.table.readHeaders(c, n)
	}
	return n, err
}

func (c *clientConn) Close() error {
	c.table.remove(c)
	return c.TCPConn.Close()
}

// Write has a deadline of its own. The server's WriteTimeout would count a call's or a stream's time too.
func (c *clientConn) Write(p []byte) (int, error) {
	if err := c.SetWriteDeadline(time.Now().Add(c.writeTimeout)); err != nil {
		return 0, err
	}
	return c.TCPConn.Write(p)
}

// followConnection keeps a connection's state. It turns active when the server has stopped reading its
// headers, whether or not they were whole.
func (t *httpTransport) followConnection(conn net.Conn, state http.ConnState) {
	c := clientConnOf(conn)
	switch {
	case state == http.StateActive && c.timedOut.Load():
		t.refuseSlowHeaders(conn)
	case state == http.StateIdle:
		c.state.Store(idle)
		c.headerBytes.Store(0)
		if !c.known.Load() {
			c.table.refundHeaders(c)
		}
	}
}

// refuseSlowHeaders says why, where net/http would hang up without a word.
func (t *httpTransport) refuseSlowHeaders(conn net.Conn) {
	t.metrics.refused(refusedSlow)
	reply := "HTTP/1.1 408 Request Timeout\r\nContent-Type: application/json\r\nConnection: close\r\n\r\n"
	detail := "the request's headers did not arrive within " + t.HeaderTimeout.String()
	_, _ = conn.Write(refusedSlow.appendJSON([]byte(reply), detail))
	conn.Close()
}
