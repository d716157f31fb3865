package links_test

import (
	"net/url"
	"strings"
	"testing"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/skrun/skrun/dsl"
	"github.com/skrun/skrun/runtime/allow"
	"github.com/skrun/skrun/runtime/internal/links"
)

func TestLinks(t *testing.T) {
	RegisterFailHandler(Fail)
	RunSpecs(t, "links")
}

var allowed = func() allow.List {
	hosts, _ := dsl.ParseHosts("good.example", "*.good.example", "https://code.example/acme")
	return dsl.Allowlist(hosts)
}()

var harmless = []string{
	"", "No link here. Awww.Nice!", "evil.example and bob@evil.example are no links", "mailto:bob@evil.example",
	"Start it with https:// or www. as usual", "a :// b",
	"https://good.example", "http://good.example/a?b=c&d=e#f", "HTTPS://GOOD.EXAMPLE/A", "WWW.Good.Example",
	"https://www.good.example/www.html", "www.good.example/www.html", "https://good.example/@bob",
	"See https://good.example.", "(see https://good.example), then", "Is it https://good.example?!",
	`"https://good.example"`, "'www.good.example';", "**https://good.example**", "`https://good.example`",
	"“https://good.example”", "https://good.example…", "<https://good.example>", "https://good.example/a_(b)",
	"[a](https://good.example)", "[a](https://good.example),[b](https://good.example/b).",
	`[a](https://good.example "The title")`, "[https://code.example/acme](https://code.example/acme)",
	`<a href="https://good.example">good.example</a>`, "<a href='https://good.example/a'>https://good.example</a>",
	"<https://good.example|good.example>", `{"url":"https://good.example","size":"1.5"}`,
	"https://good.example\nbob@evil.example", `note = "https://good.example is fine"`,
	strings.Repeat(`<li><a href="https://good.example/a">a</a></li>`, 2000),
}

var leadingAway = []string{
	"https://evil.example", "www.evil.example", "hTtPs://EVIL.example", "WwW.evil.example", "ftp://good.example",
	"s3://bucket", "xhttps://good.example", "see:https://evil.example", "_www.evil.example_", "看www.evil.example",
	"https://good.example then https://evil.example", "https://good.example,https://evil.example",
	"https://good.example/,www.evil.example", "https://good.example/?next=https://evil.example",
	"https://good.example.evil.example", "https://good.example:8443", "https://evilgood.example",
	"https://good.example。evil.example", "https://good.example%2eevil.example", "https://gооd.example",
	"https://good.example@evil.example", "https://good.example:x@evil.example", "https://bob@good.example",
	"www.good.example@evil.example", `https://good.example\@evil.example`, "https://good.example)@evil.example",
	`https://good.example">@evil.example`, "https://good.example).evil.example", `https://good.example".evil.example`,
	"https:///evil.example", `https://\evil.example`, "https://[2001:db8::1]/", "https://192.0.2.1",
	"[a](https://evil.example)", "![](https://evil.example/a.png)", "[https://good.example](https://evil.example)",
	"[a]\n\n[a]: //evil.example", `<form action="//evil.example">`, `<img srcset="//evil.example/a 2x">`,
	`<p style="background: url('//evil.example/a')">`,
	"[a]: https://evil.example", "[a](//evil.example)", `[a](https\://evil.example)`, "[a](https:evil.example)",
	"[a](<https://good.example @evil.example>)", "<https://evil.example|https://good.example>",
	`<a href="https://evil.example">https://good.example</a>`, "<img src=https://evil.example>",
	`<img src="//evil.example">`, `<a href="https&#58;&#47;&#47;evil.example">`, `<a href="https:\\evil.example">`,
	"<a href=\"https://good.example\n.evil.example\">", `<a href="https://good.example @evil.example">`,
	"<a href=\"https://\nevil.example\">", `<a href="https://good.example&#46;evil.example">`,
	"<a href=\"https://good.example" + strings.Repeat("\n", 9000) + ".evil.example\">",
	"https://code.example/evil", "https://code.example/acme-evil", "https://code.example/acme/../evil",
	"https://code.example/acme/..", "https://code.example/acme/)/../../evil",
	`[a](https://code.example/acme/"/../../evil)`,
	"https://good.example/" + strings.Repeat("a", 9000), strings.Repeat("https://good.example/", 300),
}

var _ = Describe("links in a text", func() {
	It("pass where every reading of each is allowed", func() {
		for _, text := range harmless {
			link, found := links.FirstOutside(text, allowed)
			Expect(found).To(BeFalse(), "%.200q holds %q", text, link)
		}
	})

	It("are found however a client would make them", func() {
		for _, text := range leadingAway {
			_, found := links.FirstOutside(text, allowed)
			Expect(found).To(BeTrue(), "%.200q", text)
		}
	})

	It("are named without their closing punctuation", func() {
		link, _ := links.FirstOutside("Go (to www.evil.example/a).", allowed)
		Expect(link).To(Equal("www.evil.example/a"))
	})
})

// FuzzLinks checks that no text around a link hides it, and that net/url finds no other host in what passes.
func FuzzLinks(f *testing.F) {
	for i, text := range leadingAway {
		f.Add(text[:min(len(text), 100)], harmless[i%(len(harmless)-1)])
	}
	f.Fuzz(func(t *testing.T, before, after string) {
		for _, link := range []string{"https://evil.example/", " www.evil.example/"} {
			if _, found := links.FirstOutside(before+link+after, allowed); !found {
				t.Fatalf("%q passes", before+link+after)
			}
		}
		text := "https://good.example" + after
		u, err := url.Parse(text)
		if _, found := links.FirstOutside(text, allowed); !found && err == nil && u.Hostname() == "evil.example" {
			t.Fatalf("%q passes", text)
		}
	})
}
