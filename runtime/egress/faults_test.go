package egress_test

import (
	"bytes"
	"compress/gzip"
	"crypto/x509"
	"fmt"
	"net"
	"net/http"
	"strings"
	"sync/atomic"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/skrun/skrun/fixtures"
	"github.com/skrun/skrun/runtime/tool"
)

func gzipped(text string) string {
	var out bytes.Buffer
	writer := gzip.NewWriter(&out)
	_, _ = writer.Write([]byte(text))
	writer.Close()
	return out.String()
}

func coded(coding, body string) fixtures.Response {
	return fixtures.Response{Headers: map[string]string{"Content-Encoding": coding}, Body: body}
}

func drip(w http.ResponseWriter, r *http.Request) {
	for i := 0; i < 500 && r.Context().Err() == nil; i++ {
		fmt.Fprint(w, "x")
		_ = http.NewResponseController(w).Flush()
		time.Sleep(20 * time.Millisecond)
	}
}

// switchProtocols takes the connection out of HTTP, and then says nothing for five seconds.
func switchProtocols(w http.ResponseWriter, _ *http.Request) {
	conn, _, _ := http.NewResponseController(w).Hijack()
	fmt.Fprint(conn, "HTTP/1.1 101 Switching Protocols\r\nConnection: Upgrade\r\nUpgrade: chat\r\n\r\n")
	time.AfterFunc(5*time.Second, func() { conn.Close() })
}

var _ = Describe("a faulty server", func() {
	var c *client
	var server *fixtures.Server

	BeforeEach(func() {
		server = newServer().Route("GET /ok", fixtures.HTML("ok"))
		c = newClient(server.Addr())
	})

	DescribeTable("gives a coded result and no partial body",
		func(handler http.Handler, code tool.Code) {
			if server.Route("GET /", handler); code == tool.Timeout {
				c.use.Limits.Timeout = 300 * time.Millisecond
			}
			result := c.fetch(server.URL("/?key=private"))
			Expect(result).To(And(failWith(code), HaveField("Text", "")))
			Expect(result.Error.Detail).NotTo(Or(ContainSubstring("private"), ContainSubstring("127.0.0.1")))
		},
		Entry("a hang-up", raw(""), tool.Network),
		Entry("half a header", raw("HTTP/1.1 200 OK\r\nContent-"), tool.Network),
		Entry("not HTTP", raw("SSH-2.0\r\n\r\n"), tool.Network),
		Entry("a body shorter than its length", raw("HTTP/1.1 200 OK\r\nContent-Length: 10\r\n\r\n12345"), tool.Network),
		Entry("chunks that stop", raw("HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n2\r\n12\r\n"), tool.Network),
		Entry("huge headers", raw("HTTP/1.1 200 OK\r\nX: "+strings.Repeat("a", 300<<10)+"\r\n\r\n"), tool.Network),
		Entry("a switch of protocols", http.HandlerFunc(switchProtocols), tool.Network),
		Entry("bad gzip", coded("gzip", "plain"), tool.Network),
		Entry("cut gzip", coded("gzip", gzipped("some words, some more words")[:25]), tool.Network),
		Entry("a compression that was not offered", coded("br", "\x1b\x03"), tool.Network),
		Entry("two compressions", coded("gzip, gzip", gzipped(gzipped("words"))), tool.Network),
		Entry("a stall", fixtures.Response{Delay: time.Minute}, tool.Timeout),
		Entry("a drip", http.HandlerFunc(drip), tool.Timeout),
		Entry("redirects that are each in time", fixtures.Response{Status: 302, Headers: map[string]string{"Location": "/"},
			Delay: 120 * time.Millisecond}, tool.Timeout),
	)

	It("times out in a stalled handshake, and knows that no write left", func() {
		silent, err := net.Listen("tcp", "127.0.0.1:0")
		Expect(err).NotTo(HaveOccurred())
		DeferCleanup(silent.Close)
		c = newClient(silent.Addr().String())
		c.request.Method, c.use.Limits.Timeout = http.MethodPost, 200*time.Millisecond
		Expect(c.fetch("https://" + silent.Addr().String())).To(failWith(tool.Timeout))
	})

	It("refuses a certificate that it does not trust, until its CA is given", func() {
		c.RootCAs = x509.NewCertPool()
		Expect(c.fetch(server.TLSURL("/ok")).Error).
			To(MatchError(And(HavePrefix("NETWORK"), ContainSubstring("certificate"))))
		Expect(server.Requests()).To(BeEmpty())
		c.gate, c.ExtraCAs = nil, fixtures.RootPEM()
		Expect(c.fetch(server.TLSURL("/ok"))).To(say("ok"))
	})

	It("counts bytes after decompression, whatever the request's headers say", func() {
		server.Route("GET /", coded("gzip", gzipped(strings.Repeat("a", 1<<20)))).Route("GET /exact",
			fixtures.HTML(strings.Repeat("a", 1000)))
		c.request.Header = http.Header{"accept-encoding": {"gzip"}}
		Expect(c.fetch(server.URL("/"))).
			To(And(say(strings.Repeat("a", 1000)), HaveField("Truncated", true), HaveField("BytesRead", 1000)))
		Expect(c.fetch(server.URL("/exact")).Truncated).To(BeFalse())
	})

	Describe("and a write", func() {
		BeforeEach(func() {
			Expect(c.fetch(server.URL("/ok"))).To(say("ok")) // net/http replays only on a used connection
			c.request.Method, c.use.Limits.Retries = http.MethodPost, 2
			c.request.Header = http.Header{"Idempotency-Key": {"k"}}
		})

		DescribeTable("gets it once",
			func(body string, handler http.Handler, code tool.Code) {
				server.Route("POST /", handler)
				if delayed, ok := handler.(fixtures.Response); ok && delayed.Delay > 0 {
					c.use.Limits.Timeout = time.Second
				}
				c.request.Body = []byte(body)
				Expect(c.fetch(server.URL("/"))).To(failWith(code))
				Expect(server.Requests()[1:]).To(HaveExactElements(HaveField("Header", HaveKey("Idempotency-Key"))))
			},
			Entry("a hang-up", "{}", raw(""), tool.OutcomeUnknown),
			Entry("a hang-up, with no body", "", raw(""), tool.OutcomeUnknown),
			Entry("a stall", "{}", fixtures.Response{Delay: time.Minute}, tool.OutcomeUnknown),
			Entry("a 503", "{}", fixtures.Response{Status: 503}, tool.HTTPStatus),
			Entry("a 307", "{}", fixtures.Redirect(307, "/"), tool.HTTPStatus),
		)
	})

	Describe("and a read with retries", func() {
		BeforeEach(func() { c.use.Limits.Retries = 2 })

		It("is asked again after Retry-After", func() {
			var refused atomic.Pointer[time.Time]
			server.RouteFunc("GET /", func(w http.ResponseWriter, r *http.Request) {
				if refused.CompareAndSwap(nil, new(time.Now())) {
					fixtures.Response{Status: 429, Headers: map[string]string{"Retry-After": "1"}}.ServeHTTP(w, r)
					return
				}
				fmt.Fprint(w, time.Since(*refused.Load()) >= time.Second)
			})
			Expect(c.fetch(server.URL("/"))).To(say("true"))
		})

		DescribeTable("is asked no more than it is worth",
			func(answer fixtures.Response, requests int) {
				server.Route("GET /", answer)
				Expect(c.fetch(server.URL("/"))).To(failWith(tool.HTTPStatus))
				Expect(server.Requests()).To(HaveLen(requests))
			},
			Entry("a lasting 503", fixtures.Response{Status: 503}, 3),
			Entry("a 404", fixtures.Response{Status: 404}, 1),
			Entry("a wait past the deadline", fixtures.Response{Status: 503, Headers: map[string]string{"Retry-After": "3600"}},
				1),
		)
	})
})
