package egress_test

import (
	"context"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/netip"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/gbytes"

	"github.com/skrun/skrun/fixtures"
	"github.com/skrun/skrun/runtime/egress"
	"github.com/skrun/skrun/runtime/tool"
)

// newProxy starts a forward proxy on loopback whose far side is a sealed network.
func newProxy(behind *fixtures.Network, log io.Writer) *httptest.Server {
	forward := &httputil.ReverseProxy{Rewrite: func(*httputil.ProxyRequest) {}, Transport: behind.Client().Transport}
	proxy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		_, _ = io.WriteString(log, r.Method+" "+r.RequestURI+"\n")
		if r.Method != http.MethodConnect {
			forward.ServeHTTP(w, r)
			return
		}
		far, err := egress.DialService(r.Context(), behind, r.Host)
		if err != nil {
			w.WriteHeader(http.StatusBadGateway)
			return
		}
		near, _, _ := http.NewResponseController(w).Hijack()
		_, _ = io.WriteString(near, "HTTP/1.1 200 OK\r\n\r\n")
		go func() { _, _ = io.Copy(far, near); far.Close() }()
		go func() { _, _ = io.Copy(near, far); near.Close() }()
	}))
	DeferCleanup(proxy.Close)
	return proxy
}

// onlyProxy really dials the proxy, and leaves every other contact to a sealed network.
type onlyProxy struct {
	*fixtures.Network
	address string
}

func (n onlyProxy) Dial(ctx context.Context, address netip.AddrPort) (net.Conn, error) {
	if address.String() == n.address {
		return egress.System.Dial(ctx, address)
	}
	return n.Network.Dial(ctx, address)
}

var _ = Describe("a proxy", func() {
	var c *client
	var near, far *fixtures.Network
	var proxy *httptest.Server
	var log *gbytes.Buffer

	BeforeEach(func() {
		c, near = sealed("www.example.com")
		_, far = sealed()
		log = gbytes.NewBuffer()
		proxy = newProxy(far, log)
		c.Network = onlyProxy{near, proxy.Listener.Addr().String()}
		near.Host("www.example.com").Route("GET /", fixtures.HTML("direct"))
		far.Host("www.example.com").Route("GET /", fixtures.HTML("proxied")).Route("GET /out",
			fixtures.Redirect(302, "https://admin.example.test/"))
		for _, name := range []string{"HTTP_PROXY", "HTTPS_PROXY", "http_proxy", "https_proxy"} {
			GinkgoT().Setenv(name, proxy.URL)
		}
		GinkgoT().Setenv("NO_PROXY", "none.example")
	})

	It("carries http and https, under the allowlist", func() {
		c.Proxy = proxy.URL
		Expect(c.fetch("http://www.example.com/")).To(say("proxied"))
		Expect(c.fetch("https://www.example.com/out")).To(failWith(tool.RedirectNotAllowed))
		Expect(c.fetch("https://admin.example.test/")).To(failWith(tool.DomainNotAllowed))
		Expect(c.fetch(proxy.URL)).To(failWith(tool.DomainNotAllowed))
		Expect(string(log.Contents())).To(Equal("GET http://www.example.com/\nCONNECT www.example.com:443\n"))
		Expect(near.Traffic()).To(BeEmpty())
	})

	It("comes from the environment only on request", func() {
		Expect(c.fetch("https://www.example.com/")).To(say("direct"))
		c.gate, c.Proxy = nil, "env"
		Expect(c.fetch("https://www.example.com/")).To(say("proxied"))
	})

	It("leaves the address check on for a host that bypasses it", func() {
		GinkgoT().Setenv("NO_PROXY", "www.example.com")
		near.Resolve("www.example.com", netip.MustParseAddr("10.0.0.1"))
		c.Proxy = "env"
		Expect(c.fetch("https://www.example.com/")).To(failWith(tool.AddressNotAllowed))
	})
})
