package extract_test

import (
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/skrun/skrun/runtime/internal/web/blocks"
	"github.com/skrun/skrun/runtime/internal/web/dom"
	"github.com/skrun/skrun/runtime/internal/web/extract"
)

// greedy is a model that wants everything.
type greedy struct{}

func (greedy) Score(page *blocks.Page) []float32 {
	scores := make([]float32, len(page.Blocks))
	for i := range scores {
		scores[i] = 0.8
	}
	return scores
}

func chosen(source string, model extract.Scorer) string {
	page := extract.Visible(dom.Parse(source))
	return page.Write(extract.MainContent(page, model), blocks.Format{Base: pageURL})
}

var (
	prose     = strings.Repeat("<p>"+strings.Repeat("Some running text. ", 15)+"</p>", 8)
	largeMenu = "<nav>" + strings.Repeat(`<p><a href="/">Another page of this site</a>`, 80) + "</nav>"
)

var _ = DescribeTable("a simple page keeps",
	func(source string) {
		Expect(chosen("<nav>CHROME</nav>"+source, proseOnly{})).To(And(ContainSubstring("FACT"),
			Not(ContainSubstring("CHROME"))))
	},
	Entry("short lines among long ones", "<main><div>FACT</div><article>"+prose+"</article></main>"),
	Entry("a box above its main element",
		`<header>CHROME</header><div class="hero">FACT</div><main>`+prose+"</main><div>CHROME</div>"),
	Entry("the line under a headline in its header",
		"<header><p>CHROME</p><h1>A</h1><p>FACT</p></header><main>"+prose+"</main>"),
	Entry("tab panels that are named like menus",
		`<main><div id="nav-tabContent"><div class="tab-pane" id="nav-a">FACT</div></div>`+prose),
	Entry("a few words under a long menu",
		strings.ReplaceAll(largeMenu, "Another", "CHROME")+"<main><ol><li>FACT<li>Start</ol></main>"),
	Entry("a few words under many bare links",
		strings.Repeat(`<p><a href="/">CHROME of this site</a>`, 100)+"<h1>Limits</h1><div>FACT</div>"),
	Entry("a few words above a long footer",
		"<main>FACT</main><footer>"+strings.Repeat(`<p><a href="/">CHROME of this site</a>`, 100)),
	Entry("an alert that is most of the page",
		`<header><p role="alert">FACT: a partial outage in the west</p></header><main>Updated today</main>`),
	Entry("a menu of dishes", `<main><div class="menu-item">FACT €6.50</div>`+prose),
)

var _ = DescribeTable("inside the main content of a large page, no score loses",
	func(source string) {
		Expect(chosen(largeMenu+"<main>"+prose+source+prose+"</main>", proseOnly{})).To(And(ContainSubstring("FACT"),
			Not(ContainSubstring("Another"))))
	},
	Entry("a table", "<table><tr><th>a<th>b<tr><td>FACT<td>1</table>"),
	Entry("code", "<pre>FACT</pre>"),
	Entry("what has a price", "<div><h3>FACT</h3><p>1 200 kr</p></div>"),
	Entry("a price in a side box", "<aside><h3>FACT</h3><p>$499 once</p></aside>"),
	Entry("what has a state", "<div><div>FACT</div><div>Major outage</div></div>"),
	Entry("a warning", `<aside class="callout">FACT</aside>`),
	Entry("a tab panel", `<div role="tabpanel" hidden>FACT</div>`),
	Entry("details", "<details><summary>Why?</summary>FACT</details>"),
	Entry("a streamed segment", `<template id="B:0"></template><div hidden id="S:0"><p>FACT</p></div>`),
)

var _ = It("leaves a story's trimmings out, unless the model is sure of them", func() {
	const head = `<title>Headline</title><meta property="og:type" content="article">` +
		`<meta property="article:published_time" content="2027">`
	story := `<article><h1>Headline</h1><p class="byline">TRIM</p><figcaption>TRIM</figcaption>` + prose +
		`<p><a href="/">TRIM</a></p></article>`
	text := chosen(head+story+`<div id="comments">`+strings.Repeat("TRIM ", 100)+"</div>", greedy{})
	Expect(text).To(And(HavePrefix("Some running text."), Not(ContainSubstring("TRIM"))))
})
