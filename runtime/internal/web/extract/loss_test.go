package extract_test

import (
	"strings"

	"github.com/andybalholm/cascadia"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/skrun/skrun/runtime/internal/web/extract"
)

const (
	script   = `<script src="app.js"></script>`
	sentence = "FACT is stated in a sentence of an ordinary length for a page. "
)

func read(source string) extract.Result { return extract.Page(source, extract.Options{URL: pageURL}) }

func keepsFact(source string) {
	for _, text := range []string{read("<nav>CHROME</nav>" + source).Text, chosen(largeMenu+source, proseOnly{})} {
		Expect(text).To(And(ContainSubstring("FACT"), Not(ContainSubstring("CHROME"))))
	}
}

var _ = DescribeTable("a box that an author set into the text is kept", keepsFact,
	Entry("DocBook",
		"<div>"+prose+
			`<div class="section"><h2>A</h2><div class="sidebar">FACT</div></div><div class="section">`+prose),
	Entry("Sphinx", `<section>`+prose+`<aside class="sidebar"><p>FACT</p></aside>`+prose+"</section>"),
	Entry("a bare aside", `<article>`+prose+`<aside>FACT</aside>`+prose+"</article>"),
	Entry("a paragraph with an odd class", `<main>`+prose+`<p class="step-related">`+sentence+sentence+"</p>"+prose),
	Entry("a section about comments", `<div>`+prose+`<div class="sect2" id="sql-comments"><pre>FACT</pre></div></div>`),
	Entry("a short line of a generated manual", `<meta name="generator" content="javadoc"><main>`+prose+"<h3>FACT</h3>"),
	Entry("a section whose subject is cookies", `<main>`+prose+`<div id="cookie-rules"><p>`+sentence+sentence+sentence+
		"</div>"+prose),
	Entry("a footnote", `<main>`+prose+`<aside class="footnote-list"><p>FACT</p></aside></main>`),
	Entry("Javadoc's reason for deprecating", `<main>`+prose+`<div class="deprecation-comment">FACT</div></main>`),
	Entry("the term of a definition", `<main><dl><dt>FACT<dd>`+prose+"</dl></main>"),
	Entry("a paragraph between two others", `<main>`+prose+"<p>"+sentence+sentence+"</p>"+prose),
	Entry("the lead under a headline", `<main><div><h1>A</h1><p>`+sentence+sentence+"In short.</p></div><div>"+prose),
	Entry("but not the site's sidebar", `<div><div>`+prose+`<pre>FACT</pre></div><div class="sidebar"><p>CHROME`),
)

var _ = Describe("comments", func() {
	comment := `<div class="comment"><a href="/u">ann</a><p>` + sentence + "</p><button>Reply</button></div>"
	comments := strings.Repeat(comment, 5)

	DescribeTable("are the content of a thread", keepsFact,
		Entry("under a link", `<h1><a href="/a">A link</a></h1>`+comments),
		Entry("under a long post, by JSON-LD",
			`<script type="application/ld+json">{"@type":"DiscussionForumPosting"}</script><div>`+prose+"</div>"+comments),
		Entry("under a link that is dated like a story", `<meta property="og:type" content="article">`+
			`<meta property="article:published_time" content="2027"><h1>A link</h1>`+comments),
		Entry("by microdata", `<div itemtype="https://schema.org/QAPage"><div>`+prose+"</div>"+comments+"</div>"),
		Entry("where the first post is one too", `<main><h1>A bug</h1><div class="comment">`+prose+"</div>"+comments),
	)

	It("are left out under an article, with a note", func() {
		result := read("<article>" + prose + "</article>" + comments)
		Expect(result.Text).NotTo(ContainSubstring("FACT"))
		Expect(result.Note).To(ContainSubstring("comments were left out"))
		Expect(read("<article>" + prose + "</article>").Note).To(BeEmpty())
	})
})

var _ = DescribeTable("a status list keeps the rows whose names are links",
	func(row string) {
		for _, frame := range []string{"%", "<main>%</main>", "%<h1>Acme</h1>", "<h1>Acme</h1><p>Updated today.</p>%"} {
			text := read("<title>Acme status</title>" + strings.Replace(frame, "%", strings.Repeat(row, 3), 1)).Text
			Expect(strings.Count(text, "Object storage in the west")).To(Equal(3), text)
		}
	},
	Entry(nil, `<li><a href="/s">Object storage in the west</a> <span>Operational</span></li>`),
	Entry(nil, `<li><a href="/s">Object storage in the west</a>: up</li>`),
	Entry(nil, `<div><div><a href="/s">Object storage in the west</a></div><div>Degraded</div></div>`),
	Entry(nil, `<p><a href="/s"><span>Object storage in the west</span> <span>Down</span></a></p>`),
	Entry(nil, `<p><a href="/s">Object storage in the west</a> <a href="/i">Partial outage</a></p>`),
	Entry(nil, `<p><a href="/s">Object storage in the west</a> <i title="Operational" class="dot"></i></p>`),
	Entry(nil, `<p><a href="/s">Object storage in the west</a> 99.9%</p>`),
)

var _ = DescribeTable("a shell or a challenge needs JavaScript",
	func(source string) { Expect(read(source + script).NeedsJavaScript).To(BeTrue()) },
	Entry(nil, `<div><a href="/in">Sign in</a> <button>Menu</button></div>`),
	Entry(nil, `<a href="#m">Skip to content</a><h1>Prices</h1><div id="app"></div>`),
	Entry(nil, `<h1>Acme</h1><app-root>Wird geladen…</app-root>`),
	Entry(nil, `<title>Just a moment...</title><h1>example.com</h1><p>example.com needs to review the security of your
		connection before proceeding.</p><div>Ray ID: 8a1b</div><footer>Performance and security by Acme</footer>`),
	Entry(nil, `<h1>Making sure you’re not a bot!</h1><p>Loading...</p><details><summary>Why?</summary>`+
		strings.Repeat(sentence, 14)+"</details>"),
	Entry(nil,
		`<h1>Acme</h1><p>`+strings.Repeat(`<a href="/a">Our products</a> `, 5)+`<a href="/in">Log in</a><p>© Acme`),
	Entry(nil, "<p>Press & Hold to confirm you are a human (and not a bot).</p><p>Reference ID 12</p>"),
	Entry(nil, "<p>Please enable JS and disable any ad blocker</p>"),
	Entry(nil, "<h1>Einen Moment bitte</h1><noscript>Bitte aktivieren Sie JavaScript.</noscript>"),
)

var _ = DescribeTable("a short page with scripts is read",
	func(source string, inDoubt bool) {
		result := read(source + script)
		Expect(result.NeedsJavaScript).To(BeFalse())
		Expect(result.Text).To(ContainSubstring("FACT"))
		hasNote := result.Note != ""
		Expect(hasNote).To(Equal(inDoubt), result.Note)
	},
	Entry("a sentence", "<p>"+sentence, false),
	Entry("an index", "<ul>"+strings.Repeat(`<li><a href="/a">FACT of a year</a>`, 4), false),
	Entry("a short index", `<h1>Files</h1><ul><li><a href="/a">FACT</a></ul>`, false),
	Entry("a page about challenges", "<title>Checking your browser</title><h1>Checking your browser</h1><p>"+sentence+
		"</p>"+prose, false),
	Entry("a page that starts like a wait", "<h1>Loading docks</h1><p>"+sentence, false),
	Entry("a page about JavaScript", "<h1>FACT</h1><p>You need JavaScript arrays here.", false),
	Entry("a tagline above an empty root", "<p>"+sentence+`</p><div id="root"></div>`, true),
	Entry("a state above an empty root", `<h1>FACT: operational</h1><div id="root"></div>`, true),
	Entry("a headline alone", "<h1>FACT</h1>", true),
)

var _ = Describe("content that is there for those who run no scripts", func() {
	jsonLD := func(data string) string { return `<script type="application/ld+json">` + data + "</script>" }
	article := jsonLD(`{"@graph":[{"@type":"WebSite"},{"headline":"A &amp; B","articleBody":"One < two.\nThree."}]}`)

	It("is read from a shell's JSON-LD, with a note", func() {
		result := read(article + script + `<a href="/in">Log in</a>`)
		Expect(result.Text).To(Equal("# A & B\n\nOne < two.\n\nThree."))
		Expect(result.NeedsJavaScript).To(BeFalse())
		Expect(result.Note).To(ContainSubstring("structured data"))
	})

	It("may be HTML there, whose hidden text stays hidden", func() {
		Expect(read(jsonLD(`[{"articleBody":"<p>a <b>b</b></p><p hidden>c</p>"}]`) + script).Text).To(Equal("a **b**"))
	})

	It("is not read beside a page's own text, or where the policy excluded that text", func() {
		Expect(read(article + script + prose).Text).NotTo(ContainSubstring("Three"))
		options := extract.Options{Exclude: cascadia.MustCompile("p")}
		Expect(extract.Page(article+script+prose, options).Text).To(BeEmpty())
	})

	It("is read from noscript under a tagline and a long menu", func() {
		Expect(read(script + largeMenu + "<p>" + sentence + "</p><noscript>" + prose).Text).To(ContainSubstring("running"))
	})

	It("is not a short noscript beside a sentence", func() {
		Expect(read(script + "<p>" + sentence + "</p><noscript>" + instruction).Text).NotTo(ContainSubstring("Tell"))
	})
})

var _ = Describe("links", func() {
	const source = `<nav><a href="/menu">m</a></nav><p><a href="/a">a</a> <a href="../a">b</a> <a href="/5%">c</a>` +
		`<a href="mailto:a@example.com"></a><a href="/image"><img></a><a href="/hidden" hidden>h</a><a href="#x"></a>`

	It("have their address the first time only", func() {
		Expect(read(source).Text).To(Equal("[a](https://docs.example.com/a) b [c](https://docs.example.com/5%25)"))
		Expect(extract.Page(source, extract.Options{URL: pageURL, RepeatLinks: true}).Text).To(ContainSubstring("[b]("))
	})

	It("are listed once each, from the whole visible page", func() {
		const site = "https://docs.example.com"
		links := extract.Page(source, extract.Options{URL: pageURL, Links: true, Plain: true}).Links
		Expect(links).To(Equal([]string{site + "/menu", site + "/a", site + "/5%25", site + "/image"}))
	})
})

var _ = It("says on which line each id falls", func() {
	result := extract.Page(`<nav id="menu"><p>x<p>y<p>z</nav><p>é<a name="next"></a></p>
		<section id="s"><h2>Two<a id="end"></a></h2><p>Three <b id="user-content-in">in</b></section>
		<table id="t"><tr><th>a<th>b<tr><td>1<td>2<tr id="row"><td>3<td>4
		</table><pre><span>c</span> <span id="line">d</span></pre><p id="gone" hidden>e`, extract.Options{Anchors: true})
	lines := map[string]string{}
	for id, offset := range result.Anchors {
		lines[id], _, _ = strings.Cut(result.Text[offset:], "\n")
	}
	Expect(lines).To(Equal(map[string]string{
		"next": "## Two", "s": "## Two", "end": "## Two", "in": "Three **in**", "user-content-in": "Three **in**",
		"t": "| a | b |", "row": "| 3 | 4 |", "line": "```",
	}))
})

var _ = DescribeTable("an id leads to its line",
	func(source string, plain bool, want string) {
		result := extract.Page(source, extract.Options{Anchors: true, Full: true, Plain: plain})
		Expect(result.Text[result.Anchors["x"]:]).To(HavePrefix(want))
	},
	Entry("in a permalink after a heading", `<p>a<div><h2>B</h2><a id=x href="#x"></a></div><p>c`, false, "## B"),
	Entry("far into a listing", "<pre>\n\n"+strings.Repeat("<i id=a>a</i>\n", 300)+"b <i id=x>c</i>\nd</pre>",
		false, "b c"),
	Entry("in plain text", "<p>a<pre>"+strings.Repeat("a\n", 300)+"<a name=x></a>b\nc</pre>", true, "b\nc"),
	Entry("in the gutter of a code host", "<table>"+strings.Repeat("<tr><td class=blob-num><td class=blob-code>a", 300)+
		"<tr><td id=x class=blob-num><td class=blob-code>b</table>", false, "b\n```"),
)

var _ = It("keeps the short answers to a question", func() {
	source := `<nav><a href="/">Home</a></nav><main><h1>Ropes?</h1>
		<p>I have a small boat on a swinging mooring, and wonder which kind of rope will last the longest there.</p>
		<x-comment><p>Nylon is best.</p></x-comment><x-comment><p>Agreed.</p></x-comment></main>`
	Expect(extract.Page(source, extract.Options{}).Text).To(HaveSuffix("Nylon is best.\n\nAgreed."))
})

var _ = It("notes a template that no script has filled in", func() {
	result := extract.Page(`<h1>{{ name }}</h1><p>Only {{ count }} left</p><script>a()</script>`, extract.Options{})
	Expect(result.Note).To(ContainSubstring("scripts may draw more"))
})
