package serve

import (
	"crypto/tls"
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
	writeTimeout time.Duration
}

func (l clientListener) Accept() (net.Conn, error) {
	conn, err := l.Listener.Accept()
	if err != nil {
		return nil, err
	}
	return &clientConn{TCPConn: conn.(*net.TCPConn), writeTimeout: l.writeTimeout}, nil
}

type clientConn struct {
	*net.TCPConn
	writeTimeout time.Duration
	timedOut     atomic.Bool // whether the last read timed out
}

func (c *clientConn) Read(p []byte) (int, error) {
	n, err := c.TCPConn.Read(p)
	c.timedOut.Store(err != nil && errors.Is(err, os.ErrDeadlineExceeded))
	return n, err
}

// Write has a deadline of its own. The server's WriteTimeout would count a call's or a stream's time too.
func (c *clientConn) Write(p []byte) (int, error) {
	if err := c.SetWriteDeadline(time.Now().Add(c.writeTimeout)); err != nil {
		return 0, err
	}
	return c.TCPConn.Write(p)
}

// refuseSlowHeaders says why, where net/http would hang up without a word. A connection turns active
// when the server has stopped reading its headers, whether or not they were whole.
func (t *httpTransport) refuseSlowHeaders(conn net.Conn, state http.ConnState) {
	raw := conn
	if secure, ok := conn.(*tls.Conn); ok {
		raw = secure.NetConn()
	}
	if state != http.StateActive || !raw.(*clientConn).timedOut.Load() {
		return
	}
	t.metrics.refused(refusedSlow)
	reply := "HTTP/1.1 408 Request Timeout\r\nContent-Type: application/json\r\nConnection: close\r\n\r\n"
	detail := "the request's headers did not arrive within " + t.HeaderTimeout.String()
	_, _ = conn.Write(refusedSlow.appendJSON([]byte(reply), detail))
	conn.Close()
}
