package egress_test

import (
	"context"
	"net"
	"net/http"
	"net/netip"
	"testing"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/skrun/skrun/fixtures"
	"github.com/skrun/skrun/runtime/allow"
	"github.com/skrun/skrun/runtime/egress"
	"github.com/skrun/skrun/runtime/tool"
)

// deadFirst puts an address that never answers before each name's own.
type deadFirst struct{ *fixtures.Network }

var dead = netip.MustParseAddr("11.255.255.1")

func (n deadFirst) Lookup(ctx context.Context, host string) ([]netip.Addr, error) {
	addresses, err := n.Network.Lookup(ctx, host)
	return append([]netip.Addr{dead}, addresses...), err
}

func (n deadFirst) Dial(ctx context.Context, address netip.AddrPort) (net.Conn, error) {
	if address.Addr() == dead {
		<-ctx.Done()
		return nil, ctx.Err()
	}
	return n.Network.Dial(ctx, address)
}

var _ = Describe("the gate", func() {
	var c *client
	var network *fixtures.Network
	var site, other *fixtures.Server

	BeforeEach(func() {
		c, network = sealed("www.example.com", "https://docs.example.com/guide/")
		site = network.Host("www.example.com").Route("GET /ok", fixtures.HTML("ok"))
		other = network.Host("admin.example.test").Forbid()
	})

	It("checks before it looks up", func() {
		Expect(c.fetch("https://admin.example.test/").Error).
			To(Equal(&tool.Error{Code: tool.DomainNotAllowed, Detail: "admin.example.test"}))
		c.request.URL = mustParse("https://admin.example.test/")
		_, err := c.open().Do(context.Background(), c.request)
		Expect(err).To(HaveField("Code", tool.DomainNotAllowed))
		Expect(network.Traffic()).To(BeEmpty())
	})

	It("looks a name up once, and keeps its connection", func() {
		Expect(c.fetch("https://www.example.com/ok")).To(say("ok"))
		Expect(c.fetch("https://www.example.com/ok")).To(say("ok"))
		Expect(network.Traffic().Count(fixtures.KindLookup)).To(Equal(1))
		Expect(site.Connections()).To(Equal(1))
	})

	DescribeTable("checks each redirect",
		func(status int, location string) {
			site.Route("GET /first", fixtures.Redirect(302, "/out")).Route("GET /out", fixtures.Redirect(status, location))
			Expect(c.fetch("https://www.example.com/first")).To(failWith(tool.RedirectNotAllowed))
			Expect(network.Traffic().Leaks()).To(BeEmpty())
			Expect(site.Requests()).To(HaveLen(2))
		},
		Entry(nil, 301, "https://admin.example.test/"), Entry(nil, 302, "//admin.example.test/"),
		Entry(nil, 303, `/\admin.example.test/`),
		Entry(nil, 307, "https://www.example.com@admin.example.test/"), Entry(nil, 308, "file:///etc/hosts"),
		Entry(nil, 302, "https://docs.example.com/guide/%2e%2e/admin"),
		Entry("from https to http", 302, "http://www.example.com/ok"),
	)

	It("refuses a redirect that an ungated client follows", func() {
		site.Route("GET /out", fixtures.Redirect(302, other.TLSURL("/secret")))
		Expect(c.fetch(site.TLSURL("/out")).Error.Detail).To(Equal("https://admin.example.test/secret"))
		Expect(other.Traffic()).To(BeEmpty())
		response, err := network.Client().Get(site.TLSURL("/out"))
		Expect(err).NotTo(HaveOccurred())
		response.Body.Close()
		Expect(other.Requests()).To(HaveLen(1))
	})

	It("stops at max_redirects, with no Referer or cookie on the way", func() {
		site.Route("GET /loop",
			fixtures.Response{Status: 302, Headers: map[string]string{"Location": "/loop", "Set-Cookie": "a=b"}})
		Expect(c.fetch(site.URL("/loop?q=1"))).To(failWith(tool.TooManyRedirects))
		Expect(site.Requests()).
			To(And(HaveLen(4), HaveEach(HaveField("Header", Not(Or(HaveKey("Referer"), HaveKey("Cookie")))))))
	})

	It("refuses a name if any answer is not public, unless its network is granted", func() {
		network.Resolve("www.example.com", netip.MustParseAddr("11.0.9.9"), netip.MustParseAddr("::ffff:10.0.0.5"))
		Expect(c.fetch(site.URL("/ok")).Error).To(Equal(&tool.Error{Code: tool.AddressNotAllowed, Detail: "www.example.com"}))
		Expect(site.Connections()).To(BeZero())
		c.gate, c.Networks = nil, []netip.Prefix{netip.MustParsePrefix("10.0.0.0/24")}
		Expect(c.fetch(site.URL("/ok"))).To(say("ok"))
	})

	It("never grants link-local", func() {
		network.Resolve("www.example.com", netip.MustParseAddr("169.254.169.254"))
		c.Networks = egress.Only(mustParse(site.URL("/"))).Networks
		Expect(c.fetch(site.URL("/ok"))).To(failWith(tool.AddressNotAllowed))
		Expect(site.Connections()).To(BeZero())
	})

	It("gets past an address that does not answer", func() {
		c.Network = deadFirst{network}
		Expect(c.fetch(site.URL("/ok"))).To(say("ok"))
	})

	It("reads robots.txt, and nothing else, outside an entry's path", func() {
		docs := network.Host("docs.example.com").Route("GET /robots.txt", fixtures.Redirect(302, "/admin"))
		_, err := c.open().Robots(context.Background(), mustParse(docs.TLSURL("/guide/a?q=1")), c.use.Limits)
		Expect(err).To(HaveField("Code", tool.RedirectNotAllowed))
		Expect(c.fetch(docs.TLSURL("/robots.txt"))).To(failWith(tool.DomainNotAllowed))
		Expect(docs.Requests()).To(HaveExactElements(HaveField("Target", "/robots.txt")))
	})

	It("gates the client that it hands out", func() {
		site.Route("GET /out", fixtures.Redirect(302, other.URL("/")))
		for _, url := range []string{other.URL("/"), site.URL("/out")} {
			_, err := c.open().Client(func(*egress.Response) {}).Get(url)
			Expect(err).To(MatchError(ContainSubstring("_NOT_ALLOWED")))
		}
		Expect(other.Traffic()).To(BeEmpty())
	})

	It("grants localhost on the real network only to a policy that names it", func() {
		server := newServer().Route("GET /", fixtures.HTML("ok"))
		_, port, _ := net.SplitHostPort(server.Addr())
		Expect(newClient(server.Addr()).fetch("http://localhost:" + port)).To(failWith(tool.DomainNotAllowed))
		Expect(server.Connections()).To(BeZero())
		Expect(newClient("localhost:" + port).fetch("http://localhost:" + port)).To(say("ok"))
	})
})

// FuzzWire holds the gate to sending exactly the URL that it checked, and nothing for one that it refused.
func FuzzWire(f *testing.F) {
	for _, seed := range []string{"/guide/a b?c='d", "/guide/%2e%2e/x", "/guide/a%2Fb|%", ".evil.test/guide/",
		"@a.example/guide/", "/guide//é?%", ":443/guide?"} {
		f.Add("https://docs.example.com" + seed)
	}
	entry := allow.Entry{Host: "docs.example.com", Path: "/guide"}
	f.Fuzz(func(t *testing.T, raw string) {
		g := NewWithT(t)
		network := fixtures.NewNetwork()
		defer network.Close()
		gate := egress.New(egress.Config{Allow: allow.NewList(entry), Network: network, RootCAs: fixtures.RootCAs()})
		defer gate.Close()
		u, refusal := gate.Check(raw)
		if refusal != nil {
			g.Expect(network.Traffic()).To(BeEmpty())
			return
		}
		docs := network.Host("docs.example.com")
		response, refusal := gate.Open(egress.Use{}).Do(t.Context(), egress.Request{Method: http.MethodGet, URL: u})
		g.Expect(refusal).NotTo(HaveOccurred())
		response.Close()
		g.Expect(docs.Requests()).To(HaveExactElements(HaveField("URL()", u.String())))
	})
}

var _ = Describe("dialling", func() {
	It("refuses a written-out address that can never be granted, even for a service that the operator named", func() {
		network := fixtures.NewNetwork()
		DeferCleanup(network.Close)
		for _, address := range []string{"169.254.169.254:80", "[fe80::1]:80", "0.0.0.0:80"} {
			_, err := egress.DialService(context.Background(), network, address)
			Expect(err).To(MatchError(HavePrefix("ADDRESS_NOT_ALLOWED")))
		}
		Expect(network.Traffic()).To(BeEmpty())
	})
})
