package markdown_test

import (
	"math/rand/v2"
	"net/url"
	"strings"
	"testing"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/skrun/skrun/runtime/internal/web/markdown"
)

func TestMarkdown(t *testing.T) {
	RegisterFailHandler(Fail)
	RunSpecs(t, "Markdown")
}

// In each entry, ¦ is where the part should end and ‖ is its limit.
var _ = DescribeTable("a part ends",
	func(marked string) {
		text := strings.NewReplacer("¦", "", "‖", "").Replace(marked)
		limit := strings.Index(strings.Replace(marked, "¦", "", 1), "‖")
		want, _, _ := strings.Cut(marked, "¦")
		Expect(text[:markdown.PartEnd(text, 0, limit)]).To(Equal(want))
	},
	Entry("at a block", "The first block of text.\n\n¦One\nline a‖nd more"),
	Entry("at a line, where the block is early", "A.\n\n- the first item\n¦- the sec‖ond"),
	Entry("at a word, where the line is early", "A.\nThe fee for a month is ¦$12‖50 now"),
	Entry("at its limit, where a word ends there", "one two¦‖ three"),
	Entry("before a number with spaces", "It has about ¦1 250 0‖00 people"),
	Entry("before a price with its sign behind", "It costs just ¦12,50 ‖€ now"),
	Entry("before a link", "See ¦[the long guide to it‖](https://a.example/b_(c)) now"),
	Entry("before a piece of code", "Then run ¦`make all ‖install` now"),
	Entry("before a listing that the next part can hold", "Run this now:\n\n¦```sh\na\n\nb\n‖c\n```\nEnd"),
	Entry("before a listing, not at a blank line in it", "Run all of this:\n¦~~~\na\n\nb\n~~‖~\nEnd"),
	Entry("after a listing, not at a blank line in it", "```\naaaaaaaaaaaa\n\nb\n```\n¦Th‖e end"),
	Entry("at a line of a listing that no part can hold", "A\n```\none two\nthree four\n¦five s‖ix\nseven\n```"),
	Entry("at a full stop in Chinese", "今天天气很好。¦我们‖去公园"),
	Entry("before a number in Chinese", "价格一共是¦12‖50元"),
	Entry("after a comma in JSON", `{"a":1234,¦"b":56‖78}`),
	Entry("at its limit, in one long word", "abcdef¦‖gh"),
)

var _ = It("cuts any text into parts that keep its short links, numbers and listings whole", func() {
	pieces := []string{"word", "[a b](https://c.example/d)", "1 250 000", "\n\n```\nx y\n\nz\n```\n\n", "`e f`"}
	random := rand.New(rand.NewPCG(1, 2))
	for range 200 {
		text, inside := "", map[int]bool{}
		for range 30 {
			piece := pieces[random.IntN(len(pieces))]
			first := len(text) + strings.Index(piece, strings.TrimSpace(piece))
			for i := 1; i < len(strings.TrimSpace(piece)); i++ {
				inside[first+i] = true
			}
			text += piece + " and "
		}
		for start, size := 0, 30+random.IntN(100); start < len(text); {
			end := markdown.PartEnd(text, start, start+size)
			Expect(end).To(And(BeNumerically(">", start), BeNumerically("<=", start+size)))
			Expect(inside[end]).To(BeFalse(), "%q", text[start:end])
			start = end
		}
	}
})

const guide = "---\ntitle: \"A guide\"\n---\n# Top\n```\n# Set-up\n```\n## Set-up & `use`\n## FAQ\n" +
	"## Other {#own-id}\n<a name=\"old\"></a>\n## FAQ\n## Giá [cả](https://a.example)"

var _ = DescribeTable("a fragment names",
	func(name, want string) {
		offset, found := markdown.Anchor(guide, name)
		Expect(found).To(Equal(want != ""))
		Expect(guide[offset:]).To(HavePrefix(want))
	},
	Entry("a heading", "set-up--use", "## Set-up &"),
	Entry("the first heading of its name", "faq", "## FAQ\n## Other"),
	Entry("the second", "faq-1", "## FAQ\n## Giá"),
	Entry("a heading with a link and accents", "giá-cả", "## Giá"),
	Entry("an id", "own-id", "## Other"),
	Entry("an anchor", "old", "<a name"),
	Entry("no comment in a listing", "set-up", ""),
)

var _ = It("takes a title from the front matter, or else from the first top heading", func() {
	Expect(markdown.Title(guide)).To(Equal("A guide"))
	Expect(markdown.Title("```\n# no\n```\n## Nor this\n# The **one**\n")).To(Equal("The one"))
	Expect(markdown.Title("title: not in front matter")).To(BeEmpty())
})

var _ = It("lists the links that a visitor could follow", func() {
	base, _ := url.Parse("https://a.example/docs/")
	text := "[a](one \"title\") ![b](image) [c](#here) [d](mailto:x) <https://b.example/two>\n[e]: /three\n" +
		"<!-- [f](comment)\n--> `[g](code)` [`h`](four)\n```\n[i](listing)\n```"
	Expect(markdown.Links(text, base)).To(Equal([]string{
		"https://a.example/docs/one", "https://b.example/two", "https://a.example/three", "https://a.example/docs/four",
	}))
})
