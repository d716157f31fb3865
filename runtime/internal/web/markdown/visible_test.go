package markdown_test

import (
	"math/rand/v2"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/skrun/skrun/runtime/internal/web/markdown"
)

func visible(source string) string {
	text, _ := markdown.Visible(source)
	return text
}

var _ = DescribeTable("Markdown loses",
	func(source, want string) { Expect(visible(source)).To(Equal(want)) },
	Entry("a comment in a line", "a <!-- x\ny --> b <!--> c", "a  b  c"),
	Entry("a comment with paragraphs and a fence", "a\n<!--\n\n```\nx\n-->\nb <!-- y -->", "a\n\nb "),
	Entry("a comment that is never closed", "a\n\n<!-- x\n\ny", "a\n\n"),
	Entry("a comment in an item", "- a\n\n    <!-- x -->\n- <!-- y\n\nz -->b", "- a\n\n    \n- b"),
	Entry("a comment after a stray backtick", "- a ` <!-- x -->\n- ` b", "- a ` \n- ` b"),
	Entry("a comment between escaped backticks", "\\`<!-- x -->\\`", "\\`\\`"),
	Entry("a comment after a listing", "```\na\n```\n<!-- x -->", "```\na\n```\n"),
	Entry("a label that is a comment", "a\n[//]: # (x)\n[b]: #b\n", "a\n[b]: #b\n"),
	Entry("a hidden block", "a\n\n<div hidden>\n\n<div>x</div>\n\n```\n</div>\n```\n\n</div>\n\nb", "a\n\n\n\nb"),
	Entry("a hidden block that is never closed", "a\n\n<DIV\n hidden>\n\nx", "a\n\n"),
	Entry("a styled span", `a <span style="font-size:0">x</span> <b>c</b>`, "a  <b>c</b>"),
	Entry("an open span, up to its paragraph's end", "a <span hidden>x\n\nb", "a \nb"),
	Entry("what a style element hides", "<style>\n\n.q{display:none}</style><p class=q>x</p>b", "b"),
	Entry("scripts and templates", "a<script>`\n\nx</script><template>y</template><noscript>z</noscript>b", "ab"),
	Entry("unseen characters given by number", "a&#8203;&#xE0049;b&#65;", "ab&#65;"),
)

var _ = DescribeTable("Markdown keeps",
	func(source string) { Expect(visible(source)).To(Equal(source)) },
	Entry("code spans", "`<!-- a -->` and `` ` <p hidden>\nb</p> `` and `&#8203;`"),
	Entry("fences", "````html\n```\n<!-- a -->\n````\n\n1. ~~~\n   <script>b</script>\n   ~~~\n"),
	Entry("indented code", "Write:\n\n    <!-- a -->\n    <p hidden>b</p>\n\nc"),
	Entry("escaped markup", `\<!-- a --> &lt;p hidden>`),
	Entry("the start of a comment in a sentence", "It starts with <!-- and\n\nends with -->."),
	Entry("names in angle brackets", "List<Object>, <title>, <script> and <https://a.example/>\n\nb"),
	Entry("visible HTML", "<details><summary>a</summary>\n\nb<br>c\n\n</details>\n<table><tr><td>1</table>"),
	Entry("components", "<Dialog open={x}>\n  <Title>a</Title>\n</Dialog>\n<iframe src=\"/v\" />\n\nb"),
)

var _ = It("only ever takes bytes out of Markdown", func() {
	parts := strings.Split("<!--|-->|`|``|```|\n|\n\n|    |<p hidden>|</p>|<style>|</style>|<a b=\"|\"|>|1 |\\|- ", "|")
	random := rand.New(rand.NewPCG(1, 2))
	for range 5000 {
		source := ""
		for range random.IntN(14) {
			source += parts[random.IntN(len(parts))]
		}
		rest := source
		for _, c := range visible(source) {
			_, after, found := strings.Cut(rest, string(c))
			Expect(found).To(BeTrue(), "%q", source)
			rest = after
		}
	}
})
