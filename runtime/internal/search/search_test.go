package search

import (
	"fmt"
	"testing"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/skrun/skrun/runtime/tool"
)

func TestSearch(t *testing.T) {
	RegisterFailHandler(Fail)
	RunSpecs(t, "Search")
}

var tools = []*tool.Tool{
	{Name: "a-1", Method: "POST", Description: "Create an issue type for an organization"},
	{Name: "a-2", Method: "POST", Description: "Create an issue\n\nAnyone may do this."},
	{Name: "a-3", Method: "GET", Description: "List pull requests", Annotations: tool.Annotations{ReadOnly: true}},
	{Name: "a-4", Method: "DELETE", Path: "/widgets/{id}"},
	{Name: "a-getHTTPServerLogs"},
	{Name: "a-6", Description: "查询订单状态"},
	{Name: "a-7", Description: "Xem bảng giá"},
}

var _ = DescribeTable("the best match", func(query, want string) {
	Expect(NewIndex(tools).Search(query, 1)).To(HaveExactElements(HaveField("Name", want)))
},
	Entry("is the tool that says least besides", "create issues", "a-2"),
	Entry("is found by synonyms", "file a bug", "a-2"),
	Entry("is found by an abbreviation", "show PRs", "a-3"),
	Entry("is found by its method and path", "remove a widget", "a-4"),
	Entry("is found by a word in its name", "server", "a-getHTTPServerLogs"),
	Entry("is found in a script without spaces", "订单", "a-6"),
	Entry("is found in another language", "BẢNG GIÁ", "a-7"),
	Entry("is the tool that is named", "a-1", "a-1"),
)

var _ = DescribeTable("between tools with the same words", func(query, want string) {
	read := tool.Annotations{ReadOnly: true}
	Expect(NewIndex([]*tool.Tool{
		{Name: "a-1", Method: "GET", Path: "/shops/{shop}/orders", Description: "Orders", Annotations: read},
		{Name: "a-2", Method: "GET", Path: "/orders", Description: "Orders", Annotations: read},
		{Name: "a-3", Method: "PUT", Path: "/orders", Description: "Amend orders already placed with suppliers"},
		{Name: "a-4", Method: "POST", Path: "/carts", Description: "Create carts"},
	}).Search(query, 1)).To(HaveExactElements(HaveField("Name", want)))
},
	Entry("a bare noun prefers the path that says least besides", "orders", "a-2"),
	Entry("a command prefers the one that writes", "change orders", "a-3"),
)

var _ = It("leaves markup out of a summary", func() {
	Expect(Summary(&tool.Tool{
		Description: `<p>Pay an <a href="/a. b">invoice</a> of <id> by [card](https://example.com/).</p>`,
	})).To(Equal("Pay an invoice of <id> by card."))
})

func manyTools() (many []*tool.Tool) {
	for i := range 10_000 {
		many = append(many, &tool.Tool{Name: fmt.Sprint("api-thing", i), Description: tools[i%len(tools)].Description})
	}
	return many
}

func BenchmarkNewIndex(b *testing.B) {
	for many := manyTools(); b.Loop(); {
		NewIndex(many)
	}
}

func BenchmarkSearch(b *testing.B) {
	for index := NewIndex(manyTools()); b.Loop(); {
		index.Search("open a new issue in an organization", 10)
	}
}

func FuzzSearch(f *testing.F) {
	f.Add("Créer HTTPServers' 订单\xff")
	f.Fuzz(func(t *testing.T, text string) {
		index := NewIndex([]*tool.Tool{{Name: "a-1", Description: text}})
		if len(index.Search(text, 1)) == 0 && len(stemmer{}.terms(Summary(index.tools[0]))) > 0 &&
			len(text) < maxSummaryChars {
			t.Fatalf("%q does not find itself", text)
		}
	})
}
