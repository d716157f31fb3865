package mcp_test

import (
	"context"
	"encoding/json"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/skrun/skrun/harness"
	"github.com/skrun/skrun/runtime"
	"github.com/skrun/skrun/runtime/tool"
)

var _ = Describe("an mcp block", func() {
	It("shows the reviewed file, and sends nothing until a call", func() {
		server := answering(`{}`)
		catalog := front(server)
		listing := catalog.Tool("t-list_issues")
		Expect(listing.Description).To(Equal("List <b>issues</b>."))
		Expect(listing.Annotations.ReadOnly).To(BeTrue())
		Expect(string(listing.InputSchema)).To(ContainSubstring(`"filter":{"type":"object","properties":{"state"`))
		Expect(string(listing.InputSchema)).NotTo(ContainSubstring("x-mcp-header"))
		Expect(catalog.Tool("t-create_issue").Annotations.ReadOnly).To(BeFalse())
		Expect(catalog.Tool("t-sync").Description).To(Equal("The server's tool sync."))
		Expect(server.Traffic()).To(BeEmpty())
	})

	It("keeps what the file or the policy calls a read, under read_only", func() {
		catalog := front(answering(`{}`), "read_only = true",
			`tool "labels.set" { effect = "read" }`, `tool "find" { effect = "write" }`)
		Expect(catalog.Tools()).To(ConsistOf(HaveField("Name", "t-labels_set"), HaveField("Name", "t-list_issues")))
	})

	DescribeTable("binds arguments",
		func(policy, name, arguments, sent string) {
			server := answering(`{}`)
			result := front(server, policy).Call(context.Background(), name, json.RawMessage(arguments))
			if sent == "" {
				Expect(result.Code()).To(Equal(tool.InvalidArguments))
				Expect(server.Traffic()).To(BeEmpty())
				return
			}
			Expect(result.Error).NotTo(HaveOccurred())
			Expect(string(received(server, "tools/call")[0].MCP().Arguments)).To(Equal(sent))
		},
		Entry("of none", ``, "t-list_issues", `{}`, `{}`),
		Entry("with all their digits", ``, "t-list_issues", `{"limit":9007199254740993}`, `{"limit":9007199254740993}`),
		Entry("but not undeclared ones", ``, "t-list_issues", `{"other":1}`, ``),
		Entry("nor any, if the schema's properties are none", ``, "t-sync", `{"other":1}`, ``),
		Entry("that the schema marks readOnly", ``, "t-tag", `{"tags":[{"id":1}]}`, `{"tags":[{"id":1}]}`),
		Entry("of a free-form tool", ``, "t-labels_set", `{"a b":{"y":1,"x":2}}`, `{"a b":{"y":1,"x":2}}`),
		Entry("with a pin in a free-form tool", pinned, "t-labels_set", `{"a":1}`, `{"a":1,"repo":"docs"}`),
		Entry("that cannot replace that pin", pinned, "t-labels_set", `{"repo":"other"}`, ``),
		Entry("that cannot be taken for that pin", pinned, "t-labels_set", `{"Repo":"other"}`, ``),
		Entry("of a union, under the file's own names", ``, "t-find", `{"$text":"a"}`, `{"$text":"a"}`),
		Entry("that must fit the union", ``, "t-find", `{}`, ``),
		Entry("that the policy lists", `tool "list_issues" { arguments = ["filter.by"] }`, "t-list_issues",
			`{"filter":{"state":"x"}}`, ``),
	)

	DescribeTable("reports, in its own words,",
		func(policy, words string) {
			_, err := load("https://mcp.example.com/mcp", runtime.Options{}, policy)
			Expect(err).To(MatchError(And(ContainSubstring(words), Not(ContainSubstring("operation")))))
		},
		Entry("an unknown tool", `tool "list_issue" {}`, `Did you mean "list_issues"?`),
		Entry("an empty glob", `include = ["drop_*"]`, `No tool of the spec matches "drop_*"`),
		Entry("an unknown parameter", "tool \"find\" {\nparameter \"idd\" { value = 1 }\n}", `no parameter "idd"`),
		Entry("a nested rename", "tool \"list_issues\" {\nparameter \"filter.by\" { name = \"x\" }\n}", "cannot be renamed"),
		Entry("a header of the protocol", `headers = { mcp-session-id = "a" }`, "is set by skrun itself"),
		Entry("a rule that misses a tool", `parameter "title" { value = "x" }`, "would not limit them"),
	)

	It("has a fixture in Ginkgo", func() {
		lab := harness.Start("testdata/tools.hcl")
		host := lab.Host("mcp.example.com").MCP("tracker").Tool("list_issues", `{"issues":[]}`)
		Expect(string(lab.Call("tracker-list_issues", `{"repo":"Bảng"}`).Body)).To(Equal(`{"issues":[]}`))
		Expect(host.Requests()).To(HaveLen(1))
		Expect(host.Requests()[0].MCP().Tool).To(Equal("list_issues"))
		Expect(host.Requests()[0].Header.Get("Mcp-Param-Repo")).To(Equal("=?base64?QuG6o25n?="))
		host.ToolError("list_issues", "no")
		Expect(lab.Call("tracker-list_issues", `{}`)).To(harness.FailWith(tool.ToolError))
		host.ToolText("list_issues", "[1]")
		Expect(string(lab.Call("tracker-list_issues", `{}`).Body)).To(Equal(`[1]`))
	})
})

const pinned = "tool \"labels.set\" {\nparameter \"repo\" { value = \"docs\" }\n}"
