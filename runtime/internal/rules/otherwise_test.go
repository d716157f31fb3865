package rules_test

import (
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/skrun/skrun/fixtures"
	"github.com/skrun/skrun/runtime"
	"github.com/skrun/skrun/runtime/tool"
)

var _ = Describe(`otherwise = "approval"`, func() {
	var s scene
	BeforeEach(func() {
		s = open(payees(`values = ["a"]`) + spending("100/d") +
			"profile \"desk\" {\ntools = [\"*\"]\napproval = \"client\"\n}\n" + bankBlock(payment(
			"approval = false",
			inBody("recipient", isPayee, orAsk), inBody("subject", `link_hosts = ["bank.example.com"]`, orAsk),
			inBody("amount", isSpent, "required = false", orAsk), inBody("fee", "minimum = 1", "maximum = 77", orAsk),
			inBody("copies", `enum = ["boss"]`, orAsk), inBody("parts.to", isPayee),
		)+"operation \"get_quote\" {\nparameter \"query\" \"account\" {\npattern = \"^DE\"\n"+orAsk+"\n}\n}"))
	})

	It("asks nobody about a call that keeps the rules", func() {
		Expect(s.pay(`{"recipient":"a","subject":"See www.bank.example.com"}`)).To(failWith(tool.ApprovalRequired, "www"))
		*s.questions = nil
		Expect(s.pay(`{"recipient":"a","amount":5,"fee":77,"copies":["boss"],"subject":"https://bank.example.com."}`)).
			To(pass())
		Expect(*s.questions).To(BeEmpty())
	})

	It("asks once, with every reason before the request", func() {
		const arguments = `{"recipient":"GB29\n","amount":101,"fee":78,"copies":["eve"],"subject":"https://evil.test"}`
		Expect(s.pay(arguments)).To(failWith(tool.ApprovalRequired, "A value is known if the policy lists it."))
		Expect(s.network.Traffic()).To(BeEmpty())
		Expect(*s.questions).To(HaveLen(1))
		reasons, _, _ := strings.Cut((*s.questions)[0].String(), "POST https://bank.example.com/payments")
		for _, reason := range []string{
			`recipient "GB29\n" is not among the known payees`, "total to 101 of 100", "must be at most 77, not 78",
			`must be one of "boss"`, `subject holds the link "https://evil.test"`,
		} {
			Expect(reasons).To(ContainSubstring(reason))
		}
	})

	It("does not make known what a person approves", func() {
		*s.approves = true
		Expect([]tool.Result{s.payTo("b"), s.payTo("b")}).To(HaveEach(pass()))
		Expect(*s.questions).To(HaveLen(2))
	})

	It("asks on a read too, and where a profile leaves approvals to its client", func() {
		desk := s.as(runtime.Caller{Profile: "desk"})
		Expect(desk.call("bank-get_quote", `{"account":"GB"}`)).To(failWith(tool.ApprovalRequired, "^DE"))
		Expect(desk.payTo("b")).To(failWith(tool.ApprovalRequired, "recipient"))
		Expect(s.network.Traffic()).To(BeEmpty())
	})

	It("asks nobody about what the spec or another block refuses", func() {
		*s.approves = true
		Expect(s.payTo(strings.Repeat("b", 61))).To(failWith(tool.InvalidArguments, "recipient"))
		Expect(s.pay(`{"recipient":"b","parts":[{"to":"b"}]}`)).To(beUnknown())
		Expect(*s.questions).To(BeEmpty())
	})

	It("keeps its rules out of the schema, and says that a person may be needed", func() {
		Expect(string(s.Tool("bank-send_money").InputSchema)).To(And(
			Not(MatchRegexp(`77|boss|enum|maximum|minimum`)), ContainSubstring("needs a person's approval")))
		Expect(s.Tool("bank-get_quote").MayAsk).To(BeTrue())
	})
})

var _ = Describe("link_hosts", func() {
	It("holds for every text in a list or an object", func() {
		s := open(bankBlock(payment(inBody("subject", `link_hosts = []`), inBody("parts", `link_hosts = ["a.test"]`))))
		Expect(s.pay(`{"recipient":"https://evil.test","subject":"evil.test","parts":[{"to":"http://a.test"}]}`)).
			To(pass())
		Expect(s.pay(`{"recipient":"a","subject":"www.a.test"}`)).To(failWith(tool.InvalidArguments, "without links"))
		for _, part := range []string{`{"to":"https://evil.test"}`, `{"https://evil.test":1}`} {
			Expect(s.pay(`{"recipient":"a","parts":[{},%s]}`, part)).To(failWith(tool.InvalidArguments, "only to a.test"))
		}
		Expect(s.requests("/payments")).To(Equal(1))
	})
})

var _ = Describe("hide_fields", func() {
	const person = `{"name":"Ann","Email":"a@b.test","more":[{"html_url":"u","id":12345678901234567890}]}`
	const shown = `{"name":"Ann","more":[{"id":12345678901234567890}]}`
	const hides = `hide_fields = ["email", "*_url"]` + "\n"

	DescribeTable("leaves the model",
		func(status int, mediaType, body, want string) {
			s := open(bankBlock(hides + `operation "list_payees" { max_bytes = 200 }`))
			s.bank.Route("/payees", answer(status, mediaType, body))
			result := s.call("bank-list_payees", "")
			Expect(string(result.Body)).To(Equal(want))
			Expect(result.Status).To(Equal(status))
			Expect(strings.Contains(result.Note, "hide_fields")).To(Equal(want == "" && body != ""))
		},
		Entry("the rest of a reply", 200, "application/json", person, shown),
		Entry("the rest of an error", 422, "application/problem+json", person, shown),
		Entry("the rest of JSON that is labelled as text", 200, "text/plain", person, shown),
		Entry("an empty body, with no note", 204, "application/json", "", ""),
		Entry("no text", 500, "text/html", "<p>a@b.test", ""),
		Entry("no bytes", 200, "application/octet-stream", person, ""),
		Entry("no broken JSON", 200, "application/json", person[:40], ""),
		Entry("no lines of JSON", 200, "application/x-ndjson", person+"\n"+person, ""),
		Entry("no text that max_bytes has cut", 200, "text/plain", person+strings.Repeat(" ", 200)+person, ""),
	)

	It("comes before the filter, and an operation's replaces the block's", func() {
		s := open(bankBlock(hides + `operation "list_payees" { response_filter = "[.name, .Email]" }` + "\n" +
			`operation "list_transactions" { hide_fields = ["more"] }` + "\n" +
			`operation "get_quote" { hide_fields = [] }`))
		s.bank.Fallback(fixtures.JSON(person))
		Expect(string(s.call("bank-list_payees", "").Body)).To(Equal(`["Ann",null]`))
		Expect(string(s.call("bank-list_transactions", "").Body)).To(Equal(`{"name":"Ann","Email":"a@b.test"}`))
		Expect(string(s.call("bank-get_quote", "").Body)).To(Equal(person))
	})
})
