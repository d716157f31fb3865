package extract_test

import (
	"fmt"
	"math/rand/v2"
	"regexp"
	"runtime"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/andybalholm/cascadia"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"golang.org/x/net/html"

	"github.com/skrun/skrun/runtime/internal/web/extract"
)

// hostile holds markup that is repeated to make a deep or wide page.
var hostile = []string{
	"<div>", "<b>", "<p>a", "<ul><li>a", "<ol><li>", "<blockquote>a", "<table><tr><td>a",
	"<table><tr><td>a<td>b<tr><th>c</table>",
	"<td colspan=100 rowspan=100>a", "<tr><td rowspan=100 colspan=100>a", "<span></div>", "<a href=x><div>a", "<pre>a",
	"<h1>a", "<h1><span>",
	`<div class="a">a`, "<div>$1 a month", "<svg><title>", `<i role="tab">a</i><i role="tabpanel">b`,
	`<i class="sr-only">a</i>`,
	`<div role="table"><div role="row"><div role="cell">a`, `<!--$?--><template id="B:1"></template><div id="S:1">`,
	"<i title=a></i>",
	"<math><mfrac><mn>1", `<span class="katex">a`, `<span class="MathJax">a`, "<ol reversed><li>a", "<sub>a<sup>1",
	`<div class="code-block">a`, "<code>a</code>", `<div class="sidebar"><p>a`, "<ol><li><blockquote><ol><li>a",
	"<style>div .a .a b{display:none}</style><div class=a>", "<sup>1", "<div>$</div><div>1</div><div>/", "<button>",
	`<code class="hljs">a`, "<select><option>$1", "< a<b c=&d>", "<!-- -- -->", "<script></scr>",
}

func hostilePage(unit string, times int) string {
	return "<table><tr><th>a<th>b" + strings.Repeat(unit, times) + "</script></title></table><p>Last words."
}

func allocated(work func()) uint64 {
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	work()
	runtime.ReadMemStats(&after)
	return after.TotalAlloc - before.TotalAlloc
}

var _ = DescribeTable("deep and broken HTML gives its text, with memory and output in proportion",
	func(unit string) {
		var small, large extract.Result
		smallBytes := allocated(func() { small = extract.Page(hostilePage(unit, 1000), extract.Options{URL: pageURL}) })
		largeBytes := allocated(func() { large = extract.Page(hostilePage(unit, 5000), extract.Options{URL: pageURL}) })
		Expect(largeBytes).To(BeNumerically("<", 12*smallBytes))
		Expect(len(large.Text)).To(BeNumerically("<", 100*5000*len(unit)))
		Expect(small.Text).NotTo(BeEmpty())
		Expect(markdown(hostilePage(unit, 1000))).To(ContainSubstring("Last words."))
	},
	entries(hostile...),
)

var _ = It("stops at a million nodes, and says so", func() {
	result := extract.Page("<p>First words."+strings.Repeat("<br>", 1_000_000), extract.Options{})
	Expect(result.Cut).To(BeTrue())
	Expect(result.Text).To(Equal("First words."))
})

var _ = It("gives links as text once a long base has made 16 MiB of addresses", func() {
	page := `<base href="/` + strings.Repeat("a", 900) + `/"><p>` + strings.Repeat("<a href=x>link</a> ",
		40_000) + "<a href=x>last</a>"
	text := extract.Page(page, extract.Options{URL: pageURL, Full: true, RepeatLinks: true}).Text
	Expect(len(text)).To(BeNumerically("~", 17<<20, 1<<20))
	Expect(text[len(text)-9:]).To(Equal("link last"))
})

var _ = It("shows and hides the same words of tag soup as x/net/html's parser", func() {
	tags := strings.Fields("div p span ul li dl dd dt h2 h3 section blockquote pre")
	random := rand.New(rand.NewPCG(1, 2))
	word := regexp.MustCompile(`w\d+`)
	for range 2000 {
		source := "<!doctype html>"
		for i := range 24 {
			switch tag := tags[random.IntN(len(tags))]; random.IntN(7) {
			case 0, 1:
				source += "<" + tag + ">"
			case 2:
				source += "<" + tag + " hidden>"
			case 3, 4:
				source += "</" + tag + ">"
			default:
				source += fmt.Sprintf(" w%d ", i)
			}
		}
		tree, err := html.Parse(strings.NewReader(source))
		Expect(err).NotTo(HaveOccurred())
		for _, hidden := range cascadia.MustCompile("[hidden]").MatchAll(tree) {
			hidden.Parent.RemoveChild(hidden)
		}
		var want strings.Builder
		Expect(html.Render(&want, tree)).To(Succeed())
		Expect(word.FindAllString(markdown(source), -1)).To(Equal(word.FindAllString(want.String(), -1)), source)
	}
})

func FuzzExtract(f *testing.F) {
	for _, page := range samplePages() {
		f.Add(page, uint8(0))
	}
	for i, unit := range hostile {
		f.Add(hostilePage(unit, 3), uint8(i))
	}
	f.Add(ruled("@media (min-width:1px){#o>.a[data-x='1']{font:0/0 a;clip:rect(0,0,0,0);color:#0000}}"), uint8(0))
	f.Add(`<base href="/a/"><meta http-equiv="refresh" content="0;url='b'">`, uint8(0))
	selector, exclude := cascadia.MustCompile("div, td"), cascadia.MustCompile("p > b")
	f.Fuzz(func(t *testing.T, source string, mode uint8) {
		options := extract.Options{URL: pageURL, Anchors: true, Links: true, Plain: mode&1 != 0, Full: mode&2 != 0}
		if mode&4 != 0 {
			options.Select, options.Exclude = selector, exclude
		}
		result := extract.Page(source, options)
		text := result.Title + result.Text
		if !utf8.ValidString(text) {
			t.Errorf("invalid UTF-8 in %q", text)
		}
		if strings.ContainsFunc(text, func(r rune) bool { return r >= 0xE0000 && r <= 0xE007F || r == 0 || r == 0x1B }) {
			t.Errorf("an unseen character in %q", text)
		}
		if len(text) > 100*len(source)+10_000 {
			t.Errorf("%d bytes of text from %d of HTML", len(text), len(source))
		}
	})
}

var _ = It("gives each word of a soup of lists, scripts and listings once and in order, after its id", func() {
	tags := []string{
		"<ol reversed>", `<ol type="i">`, "<ul>", "<li>", `<li value="9">`, "<blockquote>", "<sup>", "<sub>", "<code>",
		"<p>", "<div>", `<div class="code-block">`, `<div class="line">`, `<b style="white-space:pre">`, "<br>", "\n",
		`<input type="checkbox">`, `<a href="/a">`, "<h2>", `<span class="sig">`, "<math>", "<mrow>", "<msqrt>",
		"</ol>", "</li>", "</sup>", "</sub>", "</code>", "</div>", "</a>", "</math>", "</h2>", "</blockquote>",
	}
	random := rand.New(rand.NewPCG(3, 4))
	word := regexp.MustCompile(`w[a-z]w`)
	for range 1000 {
		source, words := "", []string{}
		for letter := 'a'; letter < 'i'; letter++ {
			for range random.IntN(5) {
				source += tags[random.IntN(len(tags))]
			}
			words = append(words, "w"+string(letter)+"w")
			source += fmt.Sprintf(`<x-y id="%s">%[1]s</x-y>`, words[len(words)-1])
		}
		result := extract.Page(source, extract.Options{URL: pageURL, Full: true, Anchors: true})
		Expect(word.FindAllString(result.Text, -1)).To(Equal(words), source)
		for _, id := range words {
			Expect(result.Anchors).To(HaveKey(id), source)
			Expect(result.Text[result.Anchors[id]:]).To(ContainSubstring(id), source)
		}
	}
})
