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
		got, complete := find.Passages(page, query)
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
	Entry("may be none", "absent", "", false),
)

var _ = It("gives only the neighbourhood of a match in a long line, wherever it falls", func() {
	for at := 0; at < 900; at += 7 {
		got, _ := find.Passages(strings.Repeat("中", at)+"needle"+strings.Repeat("文", 900-at), "needle")
		Expect(got).To(ContainSubstring("needle"))
		Expect(len(got)).To(BeNumerically("<", 800))
		Expect(utf8.ValidString(got)).To(BeTrue())
	}
})
