package egress_test

import (
	"crypto/tls"
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"sync/atomic"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"golang.org/x/net/http2"

	"github.com/skrun/skrun/runtime/tool"
)

// serveFrames starts a server that speaks just enough HTTP/2 to hand each request's stream to answer. It
// returns a client of it, and its URL.
func serveFrames(answer func(framer *http2.Framer, stream uint32) error) (*client, string) {
	server := httptest.NewUnstartedServer(nil)
	server.EnableHTTP2 = true
	server.Config.TLSNextProto = map[string]func(*http.Server, *tls.Conn, http.Handler){
		"h2": func(_ *http.Server, conn *tls.Conn, _ http.Handler) {
			_, _ = io.CopyN(io.Discard, conn, int64(len(http2.ClientPreface)))
			framer := http2.NewFramer(conn, conn)
			for err := framer.WriteSettings(); err == nil; {
				var frame http2.Frame
				frame, err = framer.ReadFrame()
				if headers, ok := frame.(*http2.HeadersFrame); ok {
					err = answer(framer, headers.StreamID)
				}
			}
		},
	}
	server.StartTLS()
	DeferCleanup(server.Close)
	DeferCleanup(server.CloseClientConnections)
	c := newClient(server.URL)
	c.RootCAs = server.Client().Transport.(*http.Transport).TLSClientConfig.RootCAs
	return c, server.URL
}

var _ = DescribeTable("a write that an HTTP/2 server says it has not processed is sent again",
	func(body string, refuse func(*http2.Framer, uint32) error) {
		var requests atomic.Int32
		c, url := serveFrames(func(framer *http2.Framer, stream uint32) error {
			if requests.Add(1) == 1 {
				return refuse(framer, stream)
			}
			const status200 = 0x88 // in HPACK's static table
			return framer.WriteHeaders(http2.HeadersFrameParam{
				StreamID: stream, BlockFragment: []byte{status200}, EndHeaders: true, EndStream: true,
			})
		})
		c.request.Method, c.request.Body = http.MethodPost, []byte(body)
		Expect(c.fetch(url)).To(HaveField("Status", http.StatusOK))
		Expect(requests.Load()).To(BeEquivalentTo(2))
	},
	Entry("after a GOAWAY", "{}", goAway), Entry("with no body too", "", goAway),
	Entry("after a refusal of its stream", "{}", func(framer *http2.Framer, stream uint32) error {
		return framer.WriteRSTStream(stream, http2.ErrCodeRefusedStream)
	}),
)

func goAway(framer *http2.Framer, _ uint32) error { return framer.WriteGoAway(0, http2.ErrCodeNo, nil) }

var _ = It("gives up on a server that turns every connection away", func() {
	var requests atomic.Int32
	c, url := serveFrames(func(framer *http2.Framer, stream uint32) error {
		requests.Add(1)
		return goAway(framer, stream)
	})
	Expect(c.fetch(url)).To(failWith(tool.Network))
	Expect(requests.Load()).To(BeNumerically("<=", 10))
})

var _ = It("does not send a write again that a GOAWAY counts as processed", func() {
	var requests atomic.Int32
	c, url := serveFrames(func(framer *http2.Framer, stream uint32) error {
		requests.Add(1)
		return errors.Join(framer.WriteGoAway(stream, http2.ErrCodeNo, nil), io.EOF)
	})
	c.request.Method = http.MethodPost
	Expect(c.fetch(url)).To(failWith(tool.OutcomeUnknown))
	Expect(requests.Load()).To(BeEquivalentTo(1))
})

var _ = DescribeTable("a request whose HTTP/2 stream is reset",
	func(method, body string, code http2.ErrCode, outcome tool.Code, sent int) {
		var requests atomic.Int32
		c, url := serveFrames(func(framer *http2.Framer, stream uint32) error {
			requests.Add(1)
			return framer.WriteRSTStream(stream, code)
		})
		c.request.Method, c.request.Body = method, []byte(body)
		Expect(c.fetch(url)).To(And(failWith(outcome), HaveField("Error.Detail", Not(ContainSubstring("cancel")))))
		Expect(requests.Load()).To(BeEquivalentTo(sent))
	},
	Entry("is sent once if it is a write", http.MethodPost, "{}", http2.ErrCodeProtocol, tool.OutcomeUnknown, 1),
	Entry("even with no body", http.MethodPost, "", http2.ErrCodeProtocol, tool.OutcomeUnknown, 1),
	Entry("for any other reason too", http.MethodDelete, "", http2.ErrCodeInternal, tool.OutcomeUnknown, 1),
	Entry("fails plainly if it is a read", http.MethodGet, "", http2.ErrCodeProtocol, tool.Network, 1),
)
