package web_test

import (
	"net/http"
	"strings"
	"sync"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/skrun/skrun/fixtures"
	"github.com/skrun/skrun/runtime"
	"github.com/skrun/skrun/runtime/tool"
)

func disallowing(path string) fixtures.Response {
	return typed("text/plain", "\uFEFFUser-agent: *\r\nDisallow: "+path+"\r\n")
}

var _ = Describe("robots.txt", func() {
	page := fixtures.HTML("<p>Fine")

	It("is fetched once for calls that come together, and for later ones", func() {
		l, slow := newLab(), disallowing("/private")
		slow.Delay = 30 * time.Millisecond
		l.Route("GET /robots.txt", slow).Route("GET /p", page)
		var calls sync.WaitGroup
		for range 8 {
			calls.Go(func() { l.read("/private") })
		}
		calls.Wait()
		Expect(l.read("/p").Text).To(Equal("Fine"))
		Expect(paths(l.Server)).To(Equal([]string{"/robots.txt", "/p"}))
	})

	It("is that of each hop's own origin", func() {
		first, second := newServer(), newServer()
		first.Route("GET /p", fixtures.Redirect(http.StatusFound, second.URL("/p")))
		second.Route("GET /robots.txt", disallowing("/p"))
		catalog, _ := load(runtime.Options{}, allowing(first.Addr(), second.Addr()))
		Expect(lab{first, catalog}.read("/p").Code()).To(Equal(tool.RobotsDisallowed))
		Expect(paths(second)).To(Equal([]string{"/robots.txt"}))
	})

	It("is read on an origin of which only a path is allowed, but is not the model's to read", func() {
		site := newServer().Route("GET /robots.txt", disallowing("/guide/a"))
		catalog, _ := load(runtime.Options{}, allowing(site.URL("/guide/")))
		Expect(lab{site, catalog}.read("/guide/a").Code()).To(Equal(tool.RobotsDisallowed))
		Expect(lab{site, catalog}.read("/robots.txt").Code()).To(Equal(tool.DomainNotAllowed))
	})

	It("has no rules if it redirects out of the allowlist", func() {
		l, other := newLab(), newServer()
		l.Route("GET /robots.txt", fixtures.Redirect(http.StatusFound, other.URL("/robots.txt"))).Route("GET /p", page)
		Expect(l.read("/p").Text).To(Equal("Fine"))
		Expect(other.Traffic()).To(BeEmpty())
	})

	It("is followed through redirects, whatever max_redirects is", func() {
		l := newLab("max_redirects = 0")
		l.Route("GET /robots.txt", fixtures.Redirect(http.StatusFound, "/rules")).Route("GET /rules", disallowing("/p"))
		Expect(l.read("/p").Code()).To(Equal(tool.RobotsDisallowed))
	})

	It("is asked for again after a server error", func() {
		l := newLab()
		l.Route("GET /robots.txt", fixtures.Response{Status: http.StatusServiceUnavailable})
		Expect(l.read("/p").Code()).To(Equal(tool.RobotsDisallowed))
		Expect(l.read("/p").Code()).To(Equal(tool.RobotsDisallowed))
		Expect(paths(l.Server)).To(Equal([]string{"/robots.txt", "/robots.txt"}))
	})

	It("counts towards the call's timeout", func() {
		l := newLab(`timeout = "100ms"`)
		l.Route("GET /robots.txt", fixtures.Response{Delay: time.Minute})
		Expect(l.read("/p").Code()).To(Equal(tool.Timeout))
		Expect(paths(l.Server)).NotTo(ContainElement("/p"))
	})

	It("is read to 512 KiB whatever max_bytes is, without the line that the limit cuts", func() {
		l := newLab("max_bytes = 100")
		const start, last, cut = "User-agent: *\n#", "\nDisallow: /a\n", "Disallow: /"
		file := start + strings.Repeat("x", 512<<10-len(start+last+cut)) + last + cut + "other\n"
		l.Route("GET /robots.txt", typed("text/plain", file)).Route("GET /p", page)
		Expect(l.read("/a").Code()).To(Equal(tool.RobotsDisallowed))
		Expect(l.read("/p").Text).To(Equal("Fine"))
	})

	It("is matched by the block's user_agent", func() {
		l := newLab(`user_agent = "AcmeBot/2.0"`)
		l.Route("GET /robots.txt", typed("text/plain", "User-agent: acmebot\nDisallow: /"))
		Expect(l.read("/p").Code()).To(Equal(tool.RobotsDisallowed))
	})
})
