package runtime_test

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/skrun/skrun/fixtures"
	"github.com/skrun/skrun/runtime"
	"github.com/skrun/skrun/runtime/tool"
)

// searchFor returns the names that search_tools finds, best first.
func searchFor(view *runtime.Catalog, query string, limit int) (names []string) {
	GinkgoHelper()
	result := view.Call(context.Background(), "search_tools", fmt.Appendf(nil, `{"query": %q, "limit": %d}`, query, limit))
	Expect(result.Error).NotTo(HaveOccurred())
	var matches []struct{ Name string }
	Expect(json.Unmarshal(result.Body, &matches)).To(Succeed())
	for _, match := range matches {
		names = append(names, match.Name)
	}
	return names
}

var _ = Describe(`discovery = "search"`, func() {
	const change, list = "lights-change_light_state", "lights-get_all_lights"
	var (
		whole, all, lookup *runtime.Catalog
		api                *fixtures.Server
		log                *bytes.Buffer
	)
	call := func(view *runtime.Catalog, name, arguments string) tool.Result {
		return view.Call(context.Background(), name, []byte(arguments))
	}
	approving := func(_ context.Context, asked runtime.Approval) (bool, error) { return asked.Tool == change, nil }

	BeforeEach(func() {
		log = new(bytes.Buffer)
		whole, api = inSealedNetwork(lightsBlock(lightsServer, `approval = "writes"`, `operation "change_light_state" {
			parameter "body" "brightness" { maximum = 80 }
		}`)+`
		profile "all" {
			tools     = ["*"]
			discovery = "search"
		}
		profile "lookup" {
			tools      = ["lights-get_*"]
			discovery  = "search"
			rate_limit = "1/h"
		}`, runtime.Options{Audit: log})
		all, _ = whole.Profile("all")
		lookup, _ = whole.Profile("lookup")
	})

	It("lists three tools, with hints that hold for all behind them", func() {
		Expect(all.Tools()).To(HaveExactElements(HaveField("Name", "search_tools"), HaveField("Name", "describe_tool"),
			HaveField("Name", "call_tool")))
		Expect(all.Reachable()).To(Equal(whole.Tools()))
		Expect(all.Tool("call_tool").Annotations.ReadOnly).To(BeFalse())
		Expect(lookup.Tool("call_tool").Annotations.ReadOnly).To(BeTrue())
	})

	It("is not offered by other views", func() {
		for _, t := range all.Tools() {
			Expect(call(whole, t.Name, `{"name": "`+list+`"}`).Code()).To(Equal(tool.UnknownTool))
		}
		Expect(api.Traffic()).To(BeEmpty())
	})

	It("finds a tool by its task or its name, and says when there is none", func() {
		Expect(searchFor(all, "modify a light", 1)).To(Equal([]string{change}))
		Expect(searchFor(all, "which lights are there?", 1)).To(Equal([]string{list}))
		Expect(searchFor(all, change, 5)).To(Equal([]string{change, list}))
		Expect(call(all, "search_tools", `{"query": "zebra"}`).String()).
			To(ContainSubstring(`"body":[],"truncated":false,"note":"No tool matches`))
	})

	It("describes a tool as a list would", func() {
		var described struct {
			tool.Tool
			Approval bool `json:"needs_approval"`
		}
		Expect(json.Unmarshal(call(all, "describe_tool", `{"name": "`+change+`"}`).Body, &described)).To(Succeed())
		Expect(described.InputSchema).To(MatchJSON(whole.Tool(change).InputSchema))
		Expect(described.Approval).To(BeTrue())
	})

	DescribeTable("sends what a direct call sends, and is audited as the real tool",
		func(wrap func(string) string) {
			const arguments = `{"id": "1", "fadeDurationInMilliseconds": 9007199254740993}`
			wrapped := `{"name": "` + change + `", "arguments": ` + wrap(arguments) + `}`
			Expect(call(all.WithApprover(approving), "call_tool", wrapped).Error).NotTo(HaveOccurred())
			realTool := ContainSubstring(`"tool":"` + change + `","profile":"all"`)
			Expect(strings.Split(log.String(), "\n")).To(HaveExactElements(realTool, realTool, ""))
			direct, _ := whole.DryRun(change, []byte(arguments))
			previewed, _ := all.DryRun("call_tool", []byte(wrapped))
			Expect(previewed).To(Equal(direct))
			Expect(api.Requests()).
				To(HaveExactElements(HaveField("Body", And(Equal(direct.Body), ContainSubstring("9007199254740993")))))
		},
		Entry("with an object", func(arguments string) string { return arguments }),
		Entry("with the object in a string", func(arguments string) string { return fmt.Sprintf("%q", arguments) }),
	)

	DescribeTable("refuses, and sends nothing", func(name, arguments string, code tool.Code) {
		Expect(call(all, name, arguments).Code()).To(Equal(code))
		Expect(api.Traffic()).To(BeEmpty())
		Expect(strings.Count(log.String(), "\n")).To(Equal(1))
	},
		Entry("without approval", "call_tool", `{"name": "`+change+`", "arguments": {"id": "1"}}`, tool.ApprovalRequired),
		Entry("past a constraint", "call_tool", `{"name": "`+change+`", "arguments": {"id": "1", "brightness": 81}}`,
			tool.InvalidArguments),
		Entry("arguments beside the name", "call_tool", `{"name": "`+list+`", "id": "1"}`, tool.InvalidArguments),
		Entry("two names", "call_tool", `{"name": "nothing", "name": "`+list+`"}`, tool.InvalidArguments),
		Entry("a name in another case", "call_tool", `{"name": "nothing", "Name": "`+list+`"}`, tool.InvalidArguments),
		Entry("itself", "call_tool", `{"name": "call_tool", "arguments": {"name": "`+list+`"}}`, tool.UnknownTool),
		Entry("no query", "search_tools", `{}`, tool.InvalidArguments),
	)

	It("counts real calls against the rate limit, and not searches", func() {
		searchFor(lookup, "lights", 1)
		Expect(call(lookup, "call_tool", `{"name": "`+list+`"}`).Error).NotTo(HaveOccurred())
		Expect(call(lookup, "call_tool", `{"name": "`+list+`", "arguments": null}`).Code()).To(Equal(tool.RateLimited))
	})

	DescribeTable("neither finds, describes, suggests nor calls a tool outside the view",
		func(narrow func() (*runtime.Catalog, error)) {
			Expect(searchFor(all, "change light state", 50)).To(ContainElement(change))
			view, err := narrow()
			Expect(err).NotTo(HaveOccurred())
			view = view.WithApprover(approving)
			Expect(view.Tools()).To(HaveLen(3))
			Expect(searchFor(view, change, 50)).To(Equal([]string{list}))
			Expect(call(view, "describe_tool", `{"name": "`+change+`"}`).Code()).To(Equal(tool.UnknownTool))
			Expect(call(view, "describe_tool", `{"name": "lights-change_light"}`).String()).NotTo(ContainSubstring(change))
			Expect(call(view, "call_tool", `{"name": "`+change+`", "arguments": {"id": "1"}}`).Code()).
				To(Equal(tool.UnknownTool))
			Expect(call(view, change, `{"id": "1"}`).Code()).To(Equal(tool.UnknownTool))
			Expect(api.Traffic()).To(BeEmpty())
		},
		Entry("of a profile", func() (*runtime.Catalog, error) { return lookup, nil }),
		Entry("narrowed after the profile", func() (*runtime.Catalog, error) { return all.Only(list) }),
		Entry("narrowed before it", func() (*runtime.Catalog, error) {
			narrowed, _ := whole.Only(list)
			return narrowed.Profile("all")
		}),
	)
})
