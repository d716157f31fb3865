package openapi_test

import (
	"context"
	"os"
	"path/filepath"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/skrun/skrun/fixtures"
)

func readFile(path ...string) string {
	GinkgoHelper()
	content, err := os.ReadFile(filepath.Join(path...))
	Expect(err).NotTo(HaveOccurred())
	return strings.ReplaceAll(string(content), "\r\n", "\n")
}

// example returns the policy that a page of the manual gives for a block.
func example(page, block string) string {
	GinkgoHelper()
	opening := "openapi \"" + block + "\" {"
	_, rest, found := strings.Cut(readFile("..", "..", "..", "docs", page), "```hcl\n"+opening)
	Expect(found).To(BeTrue())
	rest, _, _ = strings.Cut(rest, "```")
	return opening + rest
}

// These have the shape of the parts of GitHub's and Stripe's specs that the recipes use.
var lookalikes = map[string]string{
	"github.json": document("3.0.3", `
		"/repos/{owner}/{repo}/issues": {parameters: &repo [&o {name: owner, in: path, schema: {type: string}},
			&r {name: repo, in: path, schema: {type: string}}],
			get: {operationId: issues/list-for-repo, parameters: [{name: state, in: query}]},
				post: {operationId: issues/create}},
		"/repos/{owner}/{repo}/issues/{issue_number}": {parameters: &issue [*o, *r, {name: issue_number, in: path,
			schema: {type: integer}}],
			get: {operationId: issues/get}, patch: {operationId: issues/update}},
		"/repos/{owner}/{repo}/issues/{issue_number}/comments": {parameters: *issue, get: {operationId: issues/list-comments},
			post: {operationId: issues/create-comment, requestBody: {required: true,
				content: {application/json: {schema: {type: object, required: [body], properties: {body: {type: string}}}}}}}},
		/search/issues: {get: {operationId: search/issues-and-pull-requests}}`),
	"stripe.yaml": document("3.0.0",
		`/v1/refunds: {get: {operationId: GetRefunds}, post: {operationId: PostRefunds, requestBody: {content: {`+formType+
			`: {
		encoding: {metadata: {style: deepObject}}, schema: {type: object, additionalProperties: false,
			properties: {amount: {type: integer},
			charge: {type: string}, metadata: {anyOf: [{type: object}, {enum: [""]}]}, payment_intent: {type: string},
			reason: {type: string, enum: [duplicate, fraudulent]}}}}}}}}`),
}

var _ = DescribeTableSubtree("the recipe", func(spec func(name string) string) {
	recipe := func(block, name string) files {
		policy := example("recipes.md", block)
		Expect(strings.Count(policy, "\n")).To(BeNumerically("<", 35))
		return files{"tools.hcl": policy, "specs/" + name: spec(name)}
	}

	It("for GitHub reads and comments on the issues of one repository only", func() {
		f := recipe("github", "github.json")
		l := f.start()
		l.network.Host("api.github.com").
			Fallback(fixtures.JSON(`[{"number":7,"title":"t","state":"open","comments":0,"user":{"login":"ann",
				"url":"u","avatar_url":"u","node_id":"n"}}]`))
		Expect(l.warnings).To(BeEmpty())
		Expect(l.names()).To(ConsistOf("github-issues_list-for-repo", "github-issues_get", "github-issues_list-comments",
			"github-issues_create-comment"))

		comment := l.request("github-issues_create-comment", `{"issue_number": 7, "body": "Thanks!"}`)
		Expect(comment.Method + " " + comment.Target + " " + string(comment.Body)).
			To(Equal(`POST /repos/acme/widgets/issues/7/comments {"body":"Thanks!"}`))
		Expect(comment.Header.Get("Authorization")).To(Equal("Bearer secret-GITHUB_TOKEN"))
		Expect(l.Call(context.Background(), "github-issues_list-for-repo", nil).Body).
			To(MatchJSON(`[{"number":7,"title":"t","state":"open","comments":0}]`))
		Expect(l.Call(context.Background(), "github-issues_list-comments", []byte(`{"issue_number":7}`)).Body).
			To(ContainSubstring(`"user":{"login":"ann"}`))

		for _, arguments := range []string{
			`{"issue_number":7,"owner":"other"}`, `{"issue_number":7,"repo":"widgets"}`, `{"issue_number":7,"path_repo":"x"}`,
			`{"issue_number":"../../../other/x/issues/1"}`, `{"issue_number":"7/lock"}`, `{"issue_number":"comments"}`,
			`{"issue_number":[7]}`,
		} {
			Expect(l.refusal("github-issues_get", arguments)).NotTo(BeEmpty())
		}
		f["tools.hcl"] = strings.Replace(f["tools.hcl"], `"issues/get",`, `"search/issues-and-pull-requests",`, 1)
		Expect(f.errors()).To(ContainSubstring("would not limit them: search/issues-and-pull-requests"))
	})

	for _, mode := range []string{"true", "false"} {
		It("for Stripe refunds a stated amount of at most 50.00, with dynamic_payload = "+mode, func() {
			f, wrap := recipe("stripe", "stripe.yaml"), func(arguments string) string { return arguments }
			if mode == "false" {
				f["tools.hcl"] = strings.Replace(f["tools.hcl"], "{\n", "{\ndynamic_payload = false\n", 1)
				wrap = func(arguments string) string { return `{"payload":` + arguments + `}` }
			}
			l := f.start()
			l.network.Host("api.stripe.com").Fallback(fixtures.JSON(`{}`))
			Expect(l.names()).To(Equal([]string{"stripe-refund"}))
			Expect(viewOf(l.request("stripe-refund", wrap(`{"charge":"ch_1&amount=9999","amount":"5000"}`)))["form"]).To(
				Equal(object{"charge": []any{"ch_1&amount=9999"}, "amount": []any{"5000"}}))
			Expect(l.refusal("stripe-refund", `{}`)).To(ContainSubstring("is required"))
			for _, rest := range []string{
				``, `,"amount":null`, `,"amount":""`, `,"amount":0`, `,"amount":5001`, `,"amount":"5001"`, `,"amount":5e4`,
				`,"amount":[1,9999]`,
				`,"amount":1,"amount":9999`, `,"amount":1,"Amount":9999`, `,"amount":1,"amount[]":9999`,
				`,"amount":1,"payment_intent":"pi_1"`,
				`,"amount":1,"metadata":{"a":"b"}`,
			} {
				Expect(l.refusal("stripe-refund", wrap(`{"charge":"ch_1"`+rest+`}`))).NotTo(BeEmpty())
			}
			most := wrap(`{"charge":"ch_1","amount":5000}`)
			for range 9 {
				l.request("stripe-refund", most)
			}
			Expect(l.Call(context.Background(), "stripe-refund", []byte(most)).Error).
				To(MatchError(ContainSubstring("the day's total to 55,000 of 50,000")))
		})
	}
},
	Entry("on a small spec", func(name string) string { return lookalikes[name] }),
	Entry("on the corpus's spec", func(name string) string {
		needCorpus()
		return readFile(corpus, name)
	}),
)

var _ = Describe("the manual's lights example", func() {
	start := func(policy string) *lab {
		return files{"tools.hcl": policy, "specs/lights.json": readFile("..", "..", "..", "specs", "lights.json")}.start()
	}

	It("offers the arguments that it lists", func() {
		Expect(start(example("openapi.md", "lights")).arguments("lights-change_light_state")).
			To(ConsistOf("lightId", "isOn", "brightness"))
	})

	It("has both ids, with its renames or without", func() {
		policy := example("semantic-kernel.md", "lights")
		Expect(start(policy).arguments("lights-change_light_state")).
			To(ContainElements("lightId", "sessionId", "offTimer.scheduledTime"))
		Expect(start(strings.ReplaceAll(policy, "parameter", "#")).arguments("lights-change_light_state")).
			To(ContainElements("id", "header_id"))
	})
})
