package web_test

import (
	"net/http"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/skrun/skrun/dsl"
	"github.com/skrun/skrun/fixtures"
	"github.com/skrun/skrun/runtime"
)

// echo answers with the value of a request header.
func echo(name string) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		typed("text/plain", r.Header.Get(name)).ServeHTTP(w, r)
	}
}

var _ = DescribeTable("a reader asks for",
	func(policy, want string) {
		l := newLab(policy)
		l.RouteFunc("GET /p", echo("Accept"))
		Expect(l.read("/p").Text).To(Equal(want))
	},
	Entry("Markdown first", "", "text/markdown, text/html;q=0.9, */*;q=0.8"),
	Entry("HTML for a selector", `selector = "main"`, "text/html, */*;q=0.8"),
	Entry("HTML for what it excludes", `exclude_selectors = ["nav"]`, "text/html, */*;q=0.8"),
	Entry("HTML for plain text", `format = "text"`, "text/html, */*;q=0.8"),
	Entry("Markdown where a pattern allows it", `content_types = ["text/*"]`, "text/markdown, text/*;q=0.9, */*;q=0.1"),
	Entry("only its own types", `content_types = ["text/plain", "text/html"]`, "text/html, text/plain, */*;q=0.1"),
)

var _ = DescribeTable("characters that a visitor cannot see are taken out of",
	func(contentType string) {
		l := newLab()
		l.Route("GET /", typed(contentType, "# A\u200b\U000E0068\u202e\x1b b\r\n\n\t  c\u00a0d 👩\u200d💻\n"))
		Expect(l.read("/").Text).To(Equal("# A b\r\n\n\t  c d 👩\u200d💻\n"))
	},
	Entry(nil, "text/plain"), Entry(nil, "text/markdown"), Entry(nil, "text/x-markdown"),
)

var _ = It("takes comments and hidden HTML out of Markdown", func() {
	l := newLab()
	l.Route("GET /", typed("text/markdown", "<!--\n# X\n-->\n# A\n\nb<i hidden>x</i> `<!-- c -->`"))
	Expect(l.read("/")).To(And(HaveField("Title", "A"), HaveField("Text", "\n# A\n\nb `<!-- c -->`")))
})

var _ = It("gives Markdown a title", func() {
	l := newLab()
	l.Route("GET /", typed("text/markdown", "# Prices\n\nNone."))
	Expect(l.read("/").Title).To(Equal("Prices"))
})

var _ = It("says when a page's styles pass a limit", func() {
	l := newLab()
	l.Route("GET /", fixtures.HTML("<style>"+strings.Repeat("@media all{", 100)+"</style><p>Text"))
	Expect(l.read("/")).To(And(HaveField("Text", "Text"), HaveField("Note", ContainSubstring("style rules"))))
})

var _ = Describe("a cookie that a redirect sets", func() {
	setting := func(cookie, location string) fixtures.Response {
		headers := map[string]string{"Set-Cookie": cookie, "Location": location}
		return fixtures.Response{Status: http.StatusFound, Headers: headers}
	}

	DescribeTable("goes back by its own terms, and in that call only",
		func(cookie, want string) {
			l := newLab()
			l.Route("GET /gate", setting(cookie, "/page")).RouteFunc("GET /page", echo("Cookie"))
			Expect(l.read("/gate").Text).To(Equal(want))
			Expect(l.read("/page").Text).To(BeEmpty())
		},
		Entry(nil, "sid=7; Path=/; HttpOnly", "sid=7"),
		Entry(nil, "sid=7; Path=/other", ""),
		Entry(nil, "sid=7; Max-Age=0", ""),
	)

	It("goes back after a meta refresh", func() {
		l, gate := newLab(), fixtures.HTML(`<meta http-equiv="refresh" content="0;url=/page">`)
		gate.Headers = map[string]string{"Content-Type": "text/html", "Set-Cookie": "sid=7"}
		l.Route("GET /gate", gate).RouteFunc("GET /page", echo("Cookie"))
		Expect(l.read("/gate").Text).To(Equal("sid=7"))
	})

	It("reaches no other port of its host, and is there on the way back", func() {
		site, other := newServer(), newServer()
		catalog, diags := load(runtime.Options{}, allowing(site.Addr(), other.Addr()))
		Expect(diags).To(BeEmpty())
		l := lab{site, catalog}
		l.Route("GET /out", setting("sid=7; Domain=127.0.0.1", other.URL("/echo")))
		l.Route("GET /round", setting("sid=7", other.URL("/back"))).RouteFunc("GET /page", echo("Cookie"))
		other.Route("GET /back", setting("theirs=1", site.URL("/page"))).RouteFunc("GET /echo", echo("Cookie"))
		Expect(l.read("/out")).To(And(HaveField("Status", http.StatusOK), HaveField("Text", "")))
		Expect(l.read("/round").Text).To(Equal("sid=7"))
	})

	It("does not replace the policy's own", func() {
		secrets := func(dsl.Secret) (string, error) { return "abcdefghijkl", nil }
		const auth = "auth \"api_key\" {\nin = \"cookie\"\nname = \"sid\"\nkey = secret_env(\"T\")\n}"
		l := labOn(newServer(), runtime.Options{Secrets: secrets}, auth)
		l.Route("GET /gate", setting("sid=7", "/page")).RouteFunc("GET /page", echo("Cookie"))
		Expect(l.read("/gate").Text).To(Equal("sid=[redacted]"))
	})
})
