package egress_test

import (
	"crypto/tls"
	"io"
	"net/http"
	"net/http/httptest"
	"sync/atomic"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"golang.org/x/net/http2"

	"github.com/skrun/skrun/runtime/tool"
)

// resetStreams speaks just enough HTTP/2 to count each request and reset its stream.
func resetStreams(conn *tls.Conn, code http2.ErrCode, requests *atomic.Int32) {
	_, _ = io.CopyN(io.Discard, conn, int64(len(http2.ClientPreface)))
	framer := http2.NewFramer(conn, conn)
	for err := framer.WriteSettings(); err == nil; {
		var frame http2.Frame
		frame, err = framer.ReadFrame()
		if headers, ok := frame.(*http2.HeadersFrame); ok {
			requests.Add(1)
			err = framer.WriteRSTStream(headers.StreamID, code)
		}
	}
}

var _ = DescribeTable("a request whose HTTP/2 stream is reset",
	func(method, body string, code http2.ErrCode, outcome tool.Code, sent int) {
		var requests atomic.Int32
		server := httptest.NewUnstartedServer(nil)
		server.EnableHTTP2 = true
		server.Config.TLSNextProto = map[string]func(*http.Server, *tls.Conn, http.Handler){
			"h2": func(_ *http.Server, conn *tls.Conn, _ http.Handler) { resetStreams(conn, code, &requests) },
		}
		server.StartTLS()
		DeferCleanup(server.Close)
		DeferCleanup(server.CloseClientConnections)

		c := newClient(server.URL)
		c.RootCAs = server.Client().Transport.(*http.Transport).TLSClientConfig.RootCAs
		c.request.Method, c.request.Body, c.use.Limits.Timeout = method, []byte(body), 5*time.Second
		Expect(c.fetch(server.URL)).To(And(failWith(outcome), HaveField("Error.Detail", Not(ContainSubstring("cancel")))))
		Expect(requests.Load()).To(BeEquivalentTo(sent))
	},
	Entry("is sent once if it is a write", http.MethodPost, "{}", http2.ErrCodeProtocol, tool.OutcomeUnknown, 1),
	Entry("even with no body", http.MethodPost, "", http2.ErrCodeProtocol, tool.OutcomeUnknown, 1),
	Entry("even if it was refused", http.MethodDelete, "", http2.ErrCodeRefusedStream, tool.OutcomeUnknown, 1),
	Entry("is given up after a few tries if it is a read", http.MethodGet, "", http2.ErrCodeProtocol, tool.Network, 3),
)
