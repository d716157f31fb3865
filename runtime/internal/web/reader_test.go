package web_test

import (
	"context"
	"encoding/json"
	"net/http"
	"strconv"
	"strings"
	"sync/atomic"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"golang.org/x/text/encoding/unicode"

	"github.com/skrun/skrun/dsl"
	"github.com/skrun/skrun/fixtures"
	"github.com/skrun/skrun/runtime"
	"github.com/skrun/skrun/runtime/tool"
)

var _ = Describe("the tool", func() {
	It("tells the model its hosts, its result and each argument", func() {
		catalog, diags := load(runtime.Options{}, `description = "Read our docs."`, "max_chars = 1234",
			allowing("b.example.com", "*.a.example.com", "B.example.com"))
		Expect(diags).To(BeEmpty())
		t := catalog.Tools()[0]
		Expect(t.Description).To(
			MatchRegexp(`^Read our docs\.\s+Allowed hosts: \*\.a\.example\.com, b\.example\.com\. .*JSON.*error`))
		var schema struct {
			Properties map[string]struct{ Description string }
			Required   []string
		}
		Expect(json.Unmarshal(t.InputSchema, &schema)).To(Succeed())
		Expect(schema.Required).To(ConsistOf("url"))
		Expect(schema.Properties).To(And(HaveLen(5), HaveEach(HaveField("Description", Not(BeEmpty())))))
		Expect(schema.Properties["max_chars"].Description).To(ContainSubstring("1234"))
	})

	DescribeTable("refuses a faulty attribute where it is written",
		func(line, detail string) {
			_, diags := load(runtime.Options{}, line, allowing("example.com"))
			Expect(diags).To(ConsistOf(And(HaveField("Detail", ContainSubstring(detail)),
				HaveField("Subject.Start.Line", 2))))
		},
		Entry(nil, `selector = "div >"`, `"div >" is not a CSS selector`),
		Entry(nil, `exclude_selectors = ["nav", "["]`, `"[" is not a CSS selector`),
		Entry(nil, `content_types = ["html"]`, `"html" is not a media type`),
		Entry(nil, `content_types = []`, "nothing could be read"),
		Entry(nil, `content_types = ["application/pdf"]`, "only text"),
	)

	It("applies format, selector, exclude_selectors and full", func() {
		l := newLab(`format = "text"`, `selector = "#a"`, `exclude_selectors = [".ad"]`)
		l.Route("GET /", fixtures.HTML(`<nav>Menu</nav><div id="a"><h1>Plans</h1><p class="ad">Buy</div><p>Rest`))
		Expect(l.read("/").Text).To(Equal("Plans"))
		Expect(l.read("/", `"full":true`).Text).To(Equal("Menu\n\nPlans\n\nRest"))
		Expect(l.read("/", `"find":"rest"`).Text).To(ContainSubstring("Rest"))
		Expect(l.read("/", `"find":"buy"`)).To(And(HaveField("Text", ""),
			HaveField("Note", ContainSubstring("No passage")), HaveField("Error", BeNil())))
	})

	It("redacts a secret that the markup had split, before cutting the text", func() {
		secrets := func(dsl.Secret) (string, error) { return "abcdefghijkl", nil }
		l := labOn(newServer(), runtime.Options{Secrets: secrets}, `auth "bearer" { token = secret_env("T") }`)
		l.Route("GET /", fixtures.HTML("<p>abcd<!-- -->efgh&#105;jkl"))
		Expect(l.read("/", `"max_chars":10`).Text).To(Equal("[redacted]"))
	})
})

var _ = Describe("a body", func() {
	utf16, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String("<p>giá\r\n€5")

	DescribeTable("is read as text",
		func(contentType, body, want string) {
			l := newLab()
			l.Route("GET /", typed(contentType, body))
			Expect(l.read("/")).To(And(HaveField("Error", BeNil()), HaveField("Text", want)))
		},
		Entry("JSON, unchanged", "application/problem+json", "{\"a\":  \"<b>é\"}\n", "{\"a\":  \"<b>é\"}\n"),
		Entry("CSV with a byte order mark", "TEXT/CSV", "\uFEFFa,é\r\n", "a,é\r\n"),
		Entry("text that quotes a meta tag", "text/markdown", `<meta charset="gbk"> é`, `<meta charset="gbk"> é`),
		Entry("UTF-16, whatever the header says", "text/html; charset=utf-8", utf16, "giá €5"),
		Entry("undeclared Windows-1252", "text/html", "<p>caf\xe9 \x805", "café €5"),
		Entry("a late meta tag", "text/html",
			"<script>"+strings.Repeat(" ", 2000)+"'<meta charset=gbk>'</script><META charset=cp1251>\xd6\xe5\xed\xe0",
			"Цена"),
		Entry("a late meta tag, and a stray byte", "text/html",
			strings.Repeat(" ", 2000)+`<meta http-equiv="Content-Type" content="text/html; charset=utf-8">`+"é\xff",
			"é\uFFFD"),
		Entry("an XML declaration", "application/rss+xml", "<?xml version='1.0' encoding='cp1251'?><a>\xd6</a>",
			"<?xml version='1.0' encoding='cp1251'?><a>Ц</a>"),
		Entry("XHTML whose elements close themselves", "application/xhtml+xml",
			`<title/><script src="a.js"/><div hidden=""/><p>Fact</p>`, "Fact"),
		Entry("an unknown charset", "text/html; charset=none", "<p>é", "é"),
		Entry("a stray byte in UTF-8", "text/plain; charset=utf-8", "é\xff", "é\uFFFD"),
		Entry("HTML with no type", "", "<html><p>a</p>", "a"),
		Entry("nothing", "text/html", "", ""),
	)

	DescribeTable("is refused",
		func(policy, contentType, body, detail string) {
			l := newLab(policy)
			l.Route("GET /", typed(contentType, body))
			Expect(l.read("/").Error).To(Equal(&tool.Error{Code: tool.UnsupportedType, Detail: detail}))
		},
		Entry("a type that is not listed", `content_types = ["text/*"]`, "application/json", "{}", "application/json"),
		Entry("a PDF that claims to be HTML", "", "text/html", "%PDF-1.7", "application/pdf"),
		Entry("bytes with no type", "", "", "\x00\x01\x02", "application/octet-stream"),
		Entry("bytes, where any type is allowed", `content_types = ["*/*"]`, "application/x-thing", "\x00\x01\x02",
			"application/octet-stream"),
	)

	It("stays UTF-8 when max_bytes falls inside a character", func() {
		l := newLab("max_bytes = 1205")
		l.Route("GET /", typed("text/plain", strings.Repeat("a", 1200)+"中文"))
		Expect(l.read("/")).To(And(HaveField("Text", HaveSuffix("a中")),
			HaveField("Truncated", true), HaveField("NextOffset", 0)))
	})

	It("is truncated, not in need of JavaScript, when max_bytes falls inside a script", func() {
		l := newLab("max_bytes = 100")
		l.Route("GET /", fixtures.HTML("<script>"+strings.Repeat("a;", 100)+"</script><p>Text"))
		Expect(l.read("/")).To(And(HaveField("Error", BeNil()), HaveField("Truncated", true),
			HaveField("Note", ContainSubstring("too large"))))
	})
})

var _ = Describe("paging", func() {
	// changing serves ten characters that are different at each fetch.
	changing := func(l lab) {
		var fetches atomic.Int32
		l.RouteFunc("GET /", func(w http.ResponseWriter, r *http.Request) {
			typed("text/plain", strings.Repeat("é"+strconv.Itoa(int(fetches.Add(1))), 5)).ServeHTTP(w, r)
		})
	}

	It("reads on in the version that it began with, and fetches again without an offset", func() {
		l := newLab("robots = false", "max_chars = 4")
		changing(l)
		first, second, last := l.read("/"), l.read("/", `"offset":4`), l.read("/", `"offset":8`)
		Expect([]any{first.NextOffset, second.NextOffset, last.NextOffset, last.Truncated}).To(
			Equal([]any{4, 8, 0, false}))
		Expect(first.Text + second.Text + last.Text).To(Equal("é1é1é1é1é1"))
		Expect(last.FetchedAt).To(Equal(first.FetchedAt))
		Expect(l.Requests()).To(HaveLen(1))

		Expect(l.read("/").Text).To(Equal("é2é2"))
		Expect(l.read("/", `"offset":4`).Text).To(Equal("é2é2"))
		Expect(l.read("/", `"offset":4`, `"full":true`).Text).To(Equal("é3é3"), "another view is another text")
	})

	It("says where the text ends when the offset is past it", func() {
		l := newLab()
		changing(l)
		Expect(l.read("/", `"offset":1e30`)).To(And(HaveField("Text", ""),
			HaveField("Note", ContainSubstring("has 10 characters"))))
	})

	It("keeps no copy where each caller may have other credentials", func() {
		callback := func(context.Context, *http.Request, *tool.Operation) error { return nil }
		l := labOn(newServer(), runtime.Options{Auth: callback}, "robots = false", "max_chars = 4", `auth "callback" {}`)
		changing(l)
		Expect(l.read("/").Text + l.read("/", `"offset":4`).Text).To(Equal("é1é1é2é2"))
	})
})

var _ = Describe("a meta refresh", func() {
	refresh := func(to string) fixtures.Response {
		return fixtures.HTML(`<meta http-equiv="refresh" content="0;url=` + to + `">`)
	}

	It("cannot leave the allowlist", func() {
		l, other := newLab(), newServer()
		l.Route("GET /p", refresh(other.URL("/secret")))
		Expect(l.read("/p").Error).To(Equal(&tool.Error{Code: tool.RedirectNotAllowed, Detail: other.URL("/secret")}))
		Expect(other.Traffic()).To(BeEmpty())
	})

	It("shares max_redirects with HTTP redirects", func() {
		l := newLab("robots = false")
		l.Route("GET /a", refresh("/b")).Route("GET /b", fixtures.Redirect(http.StatusFound, "/a"))
		Expect(l.read("/a").Code()).To(Equal(tool.TooManyRedirects))
		Expect(paths(l.Server)).To(Equal([]string{"/a", "/b", "/a", "/b"}))
	})

	It("obeys robots.txt", func() {
		l := newLab()
		l.Route("GET /p", refresh("/private")).Route("GET /robots.txt", disallowing("/private"))
		Expect(l.read("/p").Code()).To(Equal(tool.RobotsDisallowed))
		Expect(paths(l.Server)).To(Equal([]string{"/robots.txt", "/p"}))
	})
})
