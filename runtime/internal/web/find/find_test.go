package find_test

import (
	"strings"
	"testing"
	"unicode/utf8"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/skrun/skrun/runtime/internal/web/find"
)

func TestFind(t *testing.T) {
	RegisterFailHandler(Fail)
	RunSpecs(t, "Find")
}

const page = "# Terms\n\nOrders ship in a day.\n\nRefunds take **14** days.\n\n" +
	"See the [guide](https://example.com/refunds).\n\n" +
	"## Plans\n\nGrowth\n\n$49\n\n## Limits\n\n| Plan | Seats |\n| --- | --- |\n| Solo | 1 |\n| Team | 9 |\n\n" +
	"## Setup\n\n```sh\n# comment\n\nmake install\n```\n\nBảng giá đã đổi."

var _ = DescribeTable("passages",
	func(query, want string, wantComplete bool) {
		got, complete := find.Passages(page, "", query)
		Expect(got).To(Equal(want))
		Expect(complete).To(Equal(wantComplete))
	},
	Entry("come with their heading, and addresses do not count", "REFUNDS",
		"# Terms\n\n…\n\nRefunds take **14** days.", true),
	Entry("have all the words, across markup", `"take 14 days"`, "# Terms\n\n…\n\nRefunds take **14** days.", true),
	Entry("have the most words if none has all", "orders ship abroad", "# Terms\n\nOrders ship in a day.", false),
	Entry("give a label what follows it", "growth", "## Plans\n\nGrowth\n\n$49", true),
	Entry("give a price what precedes it", "$49", "## Plans\n\nGrowth\n\n$49", true),
	Entry("give a row its header", "team", "## Limits\n\n| Plan | Seats |\n| --- | --- |\n| Team | 9 |", true),
	Entry("give a listing whole", "install", "## Setup\n\n```sh\n# comment\n\nmake install\n```", true),
	Entry("match accents however they are composed", "GIA\u0301", "## Setup\n\n…\n\nBảng giá đã đổi.", true),
	Entry("match words typed without accents", "da doi", "## Setup\n\n…\n\nBảng giá đã đổi.", true),
	Entry("match other forms of a word", "When are orders shipped?", "# Terms\n\nOrders ship in a day.", true),
	Entry("may be none", "absent", "", false),
)

var _ = It("gives only the neighbourhood of a match in a long line, wherever it falls", func() {
	for at := 0; at < 900; at += 7 {
		got, _ := find.Passages(strings.Repeat("中", at)+"needle"+strings.Repeat("文", 900-at), "", "needle")
		Expect(got).To(ContainSubstring("needle"))
		Expect(len(got)).To(BeNumerically("<", 800))
		Expect(utf8.ValidString(got)).To(BeTrue())
	}
})

var filler = strings.Repeat("This is the part of the manual that says what the system is for.\n\n", 20)

var _ = DescribeTable("the first passage",
	func(text, query, want string) {
		got, _ := find.Passages(filler+text+"\n\n# End\n\n"+filler, "", query)
		first, _, _ := strings.Cut(got, "\n\n…\n\n")
		Expect(first).To(Equal(want))
	},
	Entry("has the rare word of a question", "It has a population of 9.", "What is the population of the system?",
		"It has a population of 9."),
	Entry("is found through marks and escapes", "Call `os`.**path**\\_join now.", "os.path_join",
		"Call `os`.**path**\\_join now."),
	Entry("is found through a link", "See [the fee](https://a.example/b_(c)) table.", "fee table",
		"See [the fee](https://a.example/b_(c)) table."),
	Entry("has a term's definition, and not the next term", "rm(path, *, a=None)\n\nDelete a tree.\n\nmv(a)\n\nMove.",
		"rm", "rm(path, *, a=None)\n\nDelete a tree."),
	Entry("has the definition that signatures share", "cp(a)\n\ncopy(a, b)\n\nMake another.\n\nmv(a)", "cp()",
		"cp(a)\n\ncopy(a, b)\n\nMake another."),
	Entry("has a definition's term", "mv(a)\n\nRename a file.", "rename", "mv(a)\n\nRename a file."),
	Entry("is the definition, not a mention", "Use rmtree with care.\n\nFine.\n\nshutil.rmtree(path)\n\nDelete.",
		"rmtree", "shutil.rmtree(path)\n\nDelete."),
	Entry("explains a parameter", "```\nf(depth=1)\n```\n\nf(a, depth=0)\n\nRun.\n\nThe depth is a limit.", "depth",
		"The depth is a limit."),
	Entry("has the list that a line introduces", "You need these tools:\n\n- a saw\n- a nail", "tools",
		"You need these tools:\n\n- a saw\n- a nail"),
	Entry("is content, not a menu", "- [Refunds](https://a.example)\n- [Jobs](https://b.example)\n\nRefunds are slow.",
		"refunds", "Refunds are slow."),
	Entry("has the word itself", "We concatenate.\n\nFine.\n\nThe cat sleeps.", "cat", "The cat sleeps."),
	Entry("has the parts of a name that is not there whole", "The flush method empties it.", "Stream.flush",
		"The flush method empties it."),
	Entry("answers a question in Chinese", "本市的人口是九百万。", "人口是多少？", "本市的人口是九百万。"),
	Entry("has letters that Unicode does not take apart", "Die Straße nach Łódź.", "strasse lodz",
		"Die Straße nach Łódź."),
	Entry("has full-width letters", "ＡＰＩ　キーです。", "api", "ＡＰＩ　キーです。"),
)

var _ = It("ranks the main content above the rest of the page", func() {
	const main = "We give refunds in a week."
	got, _ := find.Passages("Ask about refunds.\n\nHello.\n\n"+main, main, "refunds")
	Expect(got).To(Equal(main + "\n\n…\n\nAsk about refunds."))
})

var _ = It("gives a long listing only around its matches, between its fences", func() {
	lines := strings.Repeat("x = 1\n", 50)
	got, _ := find.Passages("```\n"+lines+"target()\n"+lines+"```", "", "target")
	Expect(got).To(And(HavePrefix("```"), HaveSuffix("```"), ContainSubstring("x = 1\ntarget()\nx = 1")))
	Expect(len(got)).To(BeNumerically("<", 150))
})

func FuzzPassages(f *testing.F) {
	f.Add(page, "team seats?")
	f.Add(strings.Repeat("é [a](b) ", 300), "e")
	f.Fuzz(func(t *testing.T, text, query string) {
		text, query = strings.ToValidUTF8(text, ""), strings.ToValidUTF8(query, "")
		if got, _ := find.Passages(text, text, query); !utf8.ValidString(got) {
			t.Errorf("invalid UTF-8 in %q", got)
		}
	})
}
