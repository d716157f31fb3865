package dom

import (
	"cmp"
	_ "embed"
	"fmt"
	"strings"
	"testing"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
)

//go:embed testdata/visibility.txt
var visibilityCases string

const usualBody = `<div id="o" class="outer"><h2>Head</h2>` +
	`<p class="a b" data-x="1" lang="en-GB">%</p><p class="z">End</p></div>`

func styledPage(css, body string) string {
	return "<!doctype html><style>" + css + "</style><body>" + strings.Replace(cmp.Or(body, usualBody), ">%<", ">MARK<", 1)
}

// showsMark reports whether a visitor sees the text MARK.
func showsMark(d *Document) bool {
	for i := int32(0); int(i) < len(d.Nodes); i++ {
		if n := &d.Nodes[i]; n.Is(Hidden | Spoken) {
			i = n.End - 1
		} else if n.Data == "MARK" {
			return true
		}
	}
	return false
}

var _ = Describe("a page's own styles", func() {
	for line := range strings.Lines(visibilityCases) {
		verdict, rest, _ := strings.Cut(strings.TrimSpace(line), " ")
		if verdict == "" || verdict == "#" {
			continue
		}
		It(line, func() {
			css, body, _ := strings.Cut(rest, "| ")
			d := Parse(styledPage(css, body))
			Expect(showsMark(d)).To(Equal(verdict != "hide"))
			Expect(d.StylesCut).To(BeFalse())
		})
	}
})

var _ = DescribeTable("a framework's classes stand in for its linked style sheet",
	func(classes string, shown bool) {
		page := `<link rel="stylesheet" href="a.css"><p class="` + classes + `">MARK</p>`
		Expect(showsMark(Parse(page))).To(Equal(shown))
	},
	Entry(nil, "!hidden", false), Entry(nil, "hidden!", false), Entry(nil, "tw-hidden", false),
	Entry(nil, "tw:hidden", false), Entry(nil, "flex hidden", false), Entry(nil, "!hidden md:block", false),
	Entry(nil, "hidden md:!block", true), Entry(nil, "hidden !flex", true), Entry(nil, "tw-hidden lg:tw-flex", true),
	Entry(nil, "hidden 2xl:block", false), Entry(nil, "2xl:hidden", true), Entry(nil, "max-2xl:hidden", false),
	Entry(nil, "lg:hidden md:block", false), Entry(nil, "lg:block md:hidden", true), Entry(nil, "max-lg:hidden", true),
	Entry(nil, "min-[900px]:hidden", false), Entry(nil, "max-[900px]:hidden", true),
	Entry(nil, "hidden md:flex-row", false), Entry(nil, "hidden dark:block", false), Entry(nil, "dark:hidden", true),
	Entry(nil, "hover:hidden", true), Entry(nil, "hidden peer-checked:block", true),
	Entry(nil, "d-md-none d-none d-sm-block", false), Entry(nil, "d-xxl-none", true),
	Entry(nil, "d-none d-xxl-block", false), Entry(nil, "h-0 overflow-hidden", false), Entry(nil, "h-0", true),
	Entry(nil, "h-0 overflow-hidden md:h-auto", true), Entry(nil, "h-0 overflow-hidden pb-[56%]", true),
	Entry(nil, "w-0 flex-1 overflow-hidden", true), Entry(nil, "invisible lg:visible", true),
	Entry(nil, "md:opacity-0", false), Entry(nil, "scale-0", false), Entry(nil, "text-[0px]", false),
	Entry(nil, "md:d-none", true),
)

var _ = DescribeTable("styles past a limit hide nothing more, and the document says so",
	func(css, body string) {
		d := Parse(styledPage(css+".a{display:none}", body+"<p>%</p>"))
		Expect(d.StylesCut).To(BeTrue())
		Expect(showsMark(d)).To(BeTrue())
	},
	Entry("rules", strings.Repeat("b{opacity:0}", maxRuleTokens/4+1)+"p{display:none}", ""),
	Entry("a long selector", strings.Repeat("body ", maxSelectorTokens)+"p{display:none}", ""),
	Entry("deep brackets", strings.Repeat(":is(", 20)+"p"+strings.Repeat(")", 20)+"{display:none}", ""),
	Entry("deep blocks", strings.Repeat("@media all{", 40)+"p{display:none}", ""),
	Entry("a long list around a nested rule", strings.Repeat("b,", maxParentSelectors)+"body{p{display:none}}", ""),
	Entry("layers", strings.Repeat("@layer{}", maxLayers+1), ""),
	Entry("steps over siblings", "u ~ b{opacity:0} p{display:none}", strings.Repeat("<b></b>", 5000)),
	Entry("steps in nested rules", "b{"+strings.Repeat("&&&&{", 25)+"opacity:0;", "<b></b>"),
	Entry("steps in :has", "b:has(b b u){opacity:0} p{display:none}", "<i>"+strings.Repeat("<b>", 3000)+"</i>"),
)

var _ = It("applies a rule that comes after thousands of others for the same class", func() {
	d := Parse(styledPage(strings.Repeat(".a{display:block}", 5000)+".a{display:none}", ""))
	Expect(showsMark(d)).To(BeFalse())
})

var _ = It("numbers the rows of a long table within the budget", func() {
	rows := strings.Repeat("<tr><td>a", 20_001)
	d := Parse(styledPage("tr:nth-child(even){display:none}", "<table>"+rows+"<tr><td>%</table>"))
	Expect(d.StylesCut).To(BeFalse())
	Expect(showsMark(d)).To(BeFalse())
})

var _ = It("gives up on variables that multiply", func() {
	css := ":root{--v0:0;"
	for i := range 15 {
		css += fmt.Sprintf("--v%d:%s;", i+1, strings.Repeat(fmt.Sprintf("var(--v%d)", i), 10))
	}
	Expect(showsMark(Parse(styledPage(css+"} .a{opacity:var(--v15)}", "")))).To(BeTrue())
})

var _ = It("flags an element whose style keeps its white space", func() {
	d := Parse(styledPage("div{white-space:pre} p{white-space:pre-wrap}", "<div></div><p></p>"))
	Expect(d.Nodes[Body+1].Is(Preformatted)).To(BeTrue())
	Expect(d.Nodes[Body+2].Flags & (Preformatted | KeepsLines)).To(Equal(KeepsLines))
})

// FuzzCSS checks that no style sheet, attribute or class can stop the cascade or change the tree.
func FuzzCSS(f *testing.F) {
	for line := range strings.Lines(visibilityCases) {
		_, css, _ := strings.Cut(line, " ")
		f.Add(css)
	}
	want := len(Parse(styledPage("", usualBody+"<p>a</p>")).Nodes)
	f.Fuzz(func(t *testing.T, css string) {
		css = strings.ReplaceAll(css, "</", "")
		value := strings.ReplaceAll(css, `"`, "'")
		body := usualBody + `<p style="` + value + `" class="` + value + `">a</p>`
		if got := len(Parse(styledPage(css, body)).Nodes); got != want {
			t.Errorf("%d nodes, want %d", got, want)
		}
	})
}
