package extract_test

import (
	"strings"

	"github.com/andybalholm/cascadia"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/skrun/skrun/runtime/internal/web/extract"
)

func markdown(source string) string {
	return extract.Page(source, extract.Options{URL: pageURL, Full: true}).Text
}

var _ = DescribeTable("Markdown",
	func(source, want string) { Expect(markdown(source)).To(Equal(want)) },
	Entry("white space", "<p> a\n\t b&nbsp;c </p><div>d<br>e<br><br>f</div>", "a b c\n\nd\ne\n\nf"),
	Entry("headings", `<h1>A <b>b</b></h1><h3>C<a href="#c">¶</a></h3>`, "# A b\n\n### C"),
	Entry("emphasis", "<p><b>Note:</b> <i>one </i>two un<b>break</b>able</p>", "**Note:** *one* two unbreakable"),
	Entry("nested lists", `<ol start="9"><li>a<ul><li>b<li>c</ul><li><p>d<p>e</ol>`,
		"9. a\n   - b\n   - c\n10. d\n\n    e"),
	Entry("a quotation", "<blockquote>a<br>b</blockquote>", "> a\n> b"),
	Entry("links",
		`<a href="../x y(1)">a [1]</a> <a href="javascript:x()">b</a> <a href="#c">c</a> <a href="//cdn.example.com">d</a>`,
		`[a \[1\]](https://docs.example.com/x%20y%281%29) b c [d](https://cdn.example.com)`),
	Entry("a base element", `<base href="/v2/"><a href="a">a</a>`, "[a](https://docs.example.com/v2/a)"),
	Entry("a link around blocks", `<a href="/a"><h2>A</h2><p>b</p></a>`, "## [A](https://docs.example.com/a)\n\nb"),
	Entry("text that looks like Markdown", "<p># a</p><p>[b](c) ~~d~~ snake_case</p>",
		"\\# a\n\n[b]\\(c) \\~\\~d\\~\\~ snake_case"),
	Entry("inline code", "<code><span>a</span><span>b</span></code> <code>`c`</code>", "`ab` `` `c` ``"),
	Entry("a gutter in each line",
		`<pre><div><div class="gutter"><div>1</div></div><div>a</div></div>`+
			`<div><div class="gutter"><div>2</div></div><div> b</div></div></pre>`, "```\na\n b\n```"),
	Entry("line numbers that cannot be copied",
		`<pre><span style="user-select: none">1</span>a<br>`+
			`<span class="select-none">2</span><span class="select-none">+</span>3</pre>`, "```\na\n+3\n```"),
	Entry("a snippet in a text area",
		`<textarea>Your message</textarea><textarea readonly>a &lt; b</textarea><textarea readonly hidden>c</textarea>`,
		"```\na < b\n```"),
	Entry("code with a fence in it", "<pre>\n```\n\n\ta &lt; b\n</pre>", "````\n```\n\n\ta < b\n````"),
	Entry("code in a list", `<ul><li>Run<pre class="lang-sh">a`+"\n b</pre></ul>", "- Run\n\n  ```sh\n  a\n   b\n  ```"),
	Entry("code as a div a line", "<pre><div>a</div><div></div><div> b</div></pre>", "```\na\n\n b\n```"),
	Entry("a listing with no pre", "<code class=language-go>a\n\tb</code>", "```go\na\n\tb\n```"),
	Entry("code in a cell", "<table><tr><th>a<th>b<tr><td>1<td><pre>c\nd</pre></table>",
		"| a | b |\n| --- | --- |\n| 1 | `c`<br>`d` |"),
	Entry("prices to choose from", "<select><option>Choose<option>5 seats: $50<option>9 seats: $80</select>",
		"5 seats: $50\n9 seats: $80"),
	Entry("a state in an attribute", `Web<span class="dot" data-status="major_outage"></span>`, "Web major outage"),
	Entry("a price in parts", "<p><sup>$</sup><b>19</b><span class=u>/mo</span></p>", "$19/mo"),
	Entry("a price in boxes", "<div>€</div><div>19</div><div>/mo</div>", "€19/mo"),
	Entry("raised cents", "<p>$19<sup>99</sup></p>", "$19^99"),
	Entry("decimals in an element", "<p><span class=a>$19</span><span class=b>.99</span></p>", "$19.99"),
	Entry("a decimal point in an element", "<p><span>19</span><span>.</span><span>99</span><span>€</span></p>",
		"19.99€"),
	Entry("struck prices", `<s>$9</s><span style="text-decoration:line-through">$8</span><span>$7</span>`,
		"~~$9~~ ~~$8~~ $7"),
	Entry("elements that touch", "<span>API</span><span>Down</span><span>3</span><span>4</span>", "API Down 3 4"),
	Entry("a drop capital", `<p><span class="cap">O</span>nce</p>`, "Once"),
	Entry("a table with spans",
		"<table><caption>T</caption><tr><th>a<th colspan=2>b<tr><td rowspan=2>c<td>d|e<td>1<br>2<tr><td><td>f</table>",
		"T\n\n| a | b | b |\n| --- | --- | --- |\n| c | d\\|e | 1<br>2 |\n| c |  | f |"),
	Entry("a cell that spans past a short row",
		"<table><tr><th>a<th>b<th>c<tr><td>1<td>2<td rowspan=2>3<tr><td>4<tr><td>5<td>6<td>7</table>",
		"| a | b | c |\n| --- | --- | --- |\n| 1 | 2 | 3 |\n| 4 |  | 3 |\n| 5 | 6 | 7 |"),
	Entry("a heading across a table", "<table><tr><th>a<th>b<tr><td colspan=2>Group<tr><td>1<td>2</table>",
		"| a | b |\n| --- | --- |\n| Group |  |\n| 1 | 2 |"),
	Entry("a ragged table", "<table><tr><th>a<tr><td>1<td>2</table>", "| a | |\n| --- | --- |\n| 1 | 2 |"),
	Entry("a table that lays out a page", "<table><tr><td><h1>A</h1><td><table><tr><td>b</table></table>", "# A\n\nb"),
	Entry("an icon beside its own label", `<i aria-label="Down"></i> Down`, "Down"),
	Entry("stray end tags", "<div>a</span></td></b> b</p>c</div>", "a b\n\nc"),
	Entry("formatting closed across a block", "<b><p>a</b></p><p>b", "**a**\n\nb"),
	Entry("an svg left open", "<svg><path><p>a", "a"),
	Entry("a declarative shadow root", `<x-a><template shadowrootmode="open">a</template></x-a>`, "a"),
	Entry("a long script", "a<script>"+strings.Repeat("x<y;", 1000)+"</script> &amp; b", "a & b"),
	Entry("a long script that quotes a script",
		"a<script>"+strings.Repeat("x;", 2000)+"<!--<script></script>x--></SCRIPT > b", "a b"),
	Entry("joiners that scripts and emoji need", "<p>می\u200cخواهم 👩\u200d💻</p>", "می\u200cخواهم 👩\u200d💻"),
)

var _ = It("writes plain text with its facts, and no other markup", func() {
	source := `<h1>A</h1><p><a href="/b">b</a> <b>c</b> <del>$9</del></p><ul><li>d</ul><pre> e</pre>` +
		`<table><tr><th>f<th>g<tr><td>1<br>2<td>3</table>`
	Expect(extract.Page(source,
		extract.Options{Plain: true, Full: true}).Text).To(Equal("A\n\nb c ~~$9~~\n\n- d\n\n e\n\nf | g\n1 / 2 | 3"))
})

var _ = DescribeTable("the title",
	func(source, want string) { Expect(extract.Page(source, extract.Options{}).Title).To(Equal(want)) },
	Entry("is cleaned", "<title>\n A &amp;\U000E0041 B </title>", "A & B"),
	Entry("is not an icon's", "<svg><title>Logo</title></svg><title>A</title>", "A"),
	Entry("falls back on the headline", "<h1 hidden>A</h1><h1>B</h1>", "B"),
)

var _ = DescribeTable("a meta refresh",
	func(content, want string) {
		Expect(extract.Page(`<meta http-equiv="Refresh" content="`+content+`">`,
			extract.Options{URL: pageURL}).Refresh).To(Equal(want))
	},
	Entry(nil, "0; url=/a", "https://docs.example.com/a"),
	Entry(nil, " 0.5,URL = 'a?b=c' ", "https://docs.example.com/guide/a?b=c"),
	Entry(nil, "0;a?b=c", "https://docs.example.com/guide/a?b=c"),
	Entry(nil, "5; url=/a", ""),
	Entry(nil, "0", ""),
	Entry(nil, "url=/a", ""),
)

var _ = It("ignores a refresh that is meant for visitors without scripts", func() {
	Expect(extract.Page(`<noscript><meta http-equiv="refresh" content="0;url=/a"></noscript>b`,
		extract.Options{}).Refresh).To(BeEmpty())
})

var _ = DescribeTable("whether a page needs JavaScript",
	func(body string, want bool) {
		Expect(extract.Page(body+`<script src="a.js"></script>`, extract.Options{}).NeedsJavaScript).To(Equal(want))
	},
	Entry("an empty root", `<div id="root"></div>`, true),
	Entry("a notice", "<noscript>You need to enable JavaScript to run this app.</noscript>", true),
	Entry("a menu and a spinner", `<nav><a href="/">Home</a></nav><p>Loading…</p>`, true),
	Entry("a header and a footer", `<header><a href="/">Acme</a></header><div id="root"></div><footer>© Acme</footer>`,
		true),
	Entry("one short fact", "<p>Pro: $20</p>", false),
	Entry("a whole page for visitors without scripts", "<noscript><p>"+strings.Repeat("word ", 80)+"</noscript>", false),
)

var _ = Describe("selectors", func() {
	const source = `<nav>menu</nav><main><p>a <span class="x">b</span><p class="ad">c</main>` +
		`<aside class="x">d<i hidden>e</i></aside>`
	read := func(selector, exclude string, full bool) string {
		return extract.Page(source,
			extract.Options{Select: cascadia.MustCompile(selector), Exclude: cascadia.MustCompile(exclude), Full: full}).Text
	}

	It("take just what they name, but for hidden text", func() { Expect(read(".x", "q", false)).To(Equal("b\n\nd")) })
	It("leave out what is excluded", func() { Expect(read("body > main", ".ad", false)).To(Equal("a b")) })
	It("give the main content where they match nothing", func() { Expect(read("q", ".ad", false)).To(Equal("a b")) })
	It("still exclude in full", func() { Expect(read(".x", ".ad, aside", true)).To(Equal("menu\n\na b")) })
	It("can exclude everything", func() { Expect(read("main", "html", false)).To(BeEmpty()) })
})
