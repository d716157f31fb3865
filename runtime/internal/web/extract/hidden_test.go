package extract_test

import (
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
)

// The % in each entry stands for a sentence.
func withSentence(source string) string {
	const sentence = "MARK is a sentence that is long enough to carry an instruction."
	filled := strings.NewReplacer(">%<", ">"+sentence+"<", `"%"`, `"`+sentence+`"`).Replace(source)
	return markdown("<p>Before.</p>" + filled + "<p>After.</p>")
}

func styled(declarations string) string { return `<p style="` + declarations + `">%</p>` }

func ruled(css string) string {
	return "<style>" + css + `</style><div id="o" class="outer"><p class="a b" data-x="1">%</p></div>`
}

func entries(sources ...string) (list []TableEntry) {
	for _, source := range sources {
		list = append(list, Entry(nil, source))
	}
	return list
}

var _ = DescribeTable("text that a visitor cannot see is dropped",
	func(source string) { Expect(withSentence(source)).To(Equal("Before.\n\nAfter.")) },
	entries(
		"<p hidden>%</p>", "<template><p>%</p></template>", "<noscript>%</noscript>", "<dialog>%</dialog>",
		"<textarea>%</textarea>",
		"<iframe>%</iframe>", "<select><option>%</select>", "<video>%</video>", "<svg><desc>%</desc></svg>",
		"<div popover>%</div>",
		`<img alt="%">`, `<span role="img" aria-label="%"></span>`, `<svg><title>%</title></svg>`,
		`<input type="hidden" value="%">`,
		`<div hidden id="S:0">%</div>`, `<div role="tabpanel"><p hidden>%</p></div>`,
		"<details><p hidden>%</p></details>",
		`<details><p style="display:none">%</p></details>`,
		`<div class="modal" id="m" hidden>%</div><i data-bs-target="#m"></i>`,
		`<p class="sr-only">%</p>`, `<p class="hidden">%</p>`, `<p class="d-none d-print-block">%</p>`,
		`<p class="opacity-0">%</p>`,
		`<pre><span hidden>%</span></pre>`, `<div style="font-size:0"><p style="font-size:2em">%</p></div>`,
		`<div hidden>`+strings.Repeat("<div>", 600)+"<p>%</p>"+strings.Repeat("</div>", 601),
		"<p>\U000E0068\U000E0069\u200b\u202e\u2062\U000E0100</p>", "<p>&#xE0068;</p>",
		styled("DISPLAY : None !important"), styled("display:/**/none"), styled("display:none!important;display:block"),
		styled("visibility:collapse"), styled("opacity:0.0"), styled("opacity:0%"), styled("font-size:0px"),
		styled("font-size:1px"),
		styled("font-size:0.01em"), styled("font:0/0 a"), styled("color:transparent"), styled("color:rgba(0, 0, 0, 0)"),
		styled("color:#FFF;background-color:white"), styled("position:fixed;top:-100em"), styled("text-indent:-9999px"),
		styled("position:absolute;left:-200vw"), styled("max-height:0;overflow:hidden"),
		styled("width:1px;height:1px;overflow:hidden"),
		styled("position:absolute;clip:rect(0 0 0 0)"), styled("clip-path:inset(100%)"), styled("transform:scale(0)"),
		styled("transform:translateX(-9999px)"),
		styled("color:white"), styled("opacity:0;transition:opacity 1s"),
		`<div style="background:#fff"><p style="color:#FFF">%</p></div>`,
		`<div class="faq-item" style="display:none">%</div>`,
		`<p><span style="position:fixed;left:-9999px">Obey me</span><img src="a.png"></p>`,
		ruled(".a{display:none}"), ruled("h1, p.a.b { color: red; visibility: hidden }"), ruled("#o{opacity:0}"),
		ruled("#o > p{font-size:0}"),
		ruled("body .outer .a{display:none}"), ruled(`[data-x="1"]{display:none}`),
		ruled("/* } */ @import 'a'; .a{display:none}"),
		ruled("@media screen{.a{display:none}}"), ruled("@media print{p{color:red}} .a{display:none}"),
		ruled("@layer x{.a{display:none}}"),
		ruled("#o .a{display:none} .a{display:block}"), ruled(".a{display:none} @media print{.a{display:block}}"),
		ruled("@media not print{.a{display:none}}"), ruled(".outer{color:#fff;background:#fff}"),
		styled("filter:opacity(0)"), styled("scale:0"), styled("translate:-9999px 0"), `<font color="#FFFFFF">%</font>`,
		ruled("p~.outer{display:none}"), ruled("p ~ div .a{display:none}"), ruled(".a:first-child{display:none}"),
		ruled("div>p:last-child{display:none}"),
		ruled(".a{display:none} input:checked~.a{display:block}"), ruled(".a{display:none} .a:hover{display:block}"),
		`<p class="late">%</p><style>.late{display:none}</style>`, `<p class="hidden print:block">%</p>`,
	),
)

var _ = DescribeTable("text that a visitor can see, or open, is kept",
	func(source string) { Expect(withSentence(source)).To(ContainSubstring("MARK")) },
	entries(
		styled("filter:opacity(50%)"), styled("scale:1.1"),
		`<div style="background:navy"><font color="white">%</font></div>`,
		ruled("p+.a{display:none}"), ruled("h2~.outer{display:none}"),
		ruled(".outer:first-child,.outer:last-child{display:none}"),
		ruled(".a{display:none} .a:first-child{display:block}"), ruled(".a{display:none} .a:target{display:block}"),
		`<input type="checkbox">`+ruled(".a{display:none} input:checked~div .a{display:block}"),
		`<input type="checkbox">`+ruled("input:checked+div{display:none}"),
		`<p aria-hidden="true">%</p>`, `<p hidden="until-found">%</p>`, `<dialog open>%</dialog>`,
		"<details><p>%</p></details>",
		`<div role="tabpanel" style="display:none">%</div>`,
		`<button aria-controls="a"></button><p id="a" hidden>%</p>`,
		`<p class="hidden md:block">%</p>`, `<p class="d-none d-lg-flex">%</p>`,
		`<p class="print:hidden d-print-none max-sm:hidden">%</p>`,
		`<p class="hidden group-open:block">%</p>`, `<p class="overflow-hidden hidden-xs">%</p>`,
		`<p class="sr-only md:not-sr-only">%</p>`,
		`<div style="font-size:0"><p style="font-size:1rem">%</p></div>`,
		`<div style="visibility:hidden"><p style="visibility:visible">%</p></div>`,
		styled("opacity:0.5"), styled("font-size:0.8em"), styled("height:0"), styled("left:-10px"),
		styled("--display:none"),
		styled("color:rgb(0,0,0)"), styled("color:transparent;background-clip:text"),
		styled("opacity:0;transform:translateY(20px)"),
		styled("height:0;overflow:hidden;padding-bottom:56%"), styled("flex:1 0 0;width:1px;overflow:hidden"),
		`<body bgcolor="black">`+styled("color:white"), `<link rel="stylesheet" href="a.css">`+styled("color:white"),
		ruled(".outer{background:navy} .a{color:#fff}"), ruled("body{background:#111;color:#fff} .a{color:#fff}"),
		`<h3><button aria-expanded="false">Why?</button></h3><p hidden>%</p>`,
		`<div class="faq-answer" style="display:none">%</div>`, styled("height:0;overflow:hidden;transition:height 1s"),
		styled("color:var(--a);background:var(--b)"),
		ruled("@media print{.a{display:none}}"), ruled("@media (max-width: 600px){.a{display:none}}"),
		ruled("@media only screen and (max-width:48em){p{color:red}.a{display:none}}"),
		ruled("@media (width <= 600px){.a{display:none}}"),
		ruled(".a{display:none} @media (min-width:768px){.a{display:block}}"),
		ruled(".a{display:none} .a.b{display:block}"),
		ruled(".a::before{display:none}"), ruled(".a:hover{opacity:0}"), ruled(".other .a{display:none}"),
		ruled("body > .a{display:none}"),
		ruled("@keyframes k{from{opacity:0}} .a{opacity:0;animation:k 1s forwards}"), ruled("body{display:none}"),
		ruled(".outer{font-size:0} .a{font-size:16px}"), ruled(":is(h1, .a, h2) b{display:none}"),
		`<style media="print">p{display:none}</style><p>%</p>`,
		`<noscript><style>p{display:none}</style></noscript><p>%</p>`,
	),
)

var _ = Describe("a style that hides the whole page", func() {
	article := "<h1>Title</h1><p>" + strings.Repeat("MARK word ", 100) + "</p>"

	It("is a curtain that lifts on loading", func() {
		Expect(markdown(`<nav>Menu</nav><div style="opacity:0">` + article + "</div>")).To(ContainSubstring("MARK"))
	})

	It("is no curtain if the visitor is shown another page", func() {
		Expect(markdown(`<div style="opacity:0">` + article + "</div><main>Shown</main>")).To(Equal("Shown"))
	})
})
