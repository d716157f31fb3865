package policytest_test

import (
	"fmt"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/skrun/skrun/harness/policytest"
)

func steps(bodies ...string) string {
	return "step {\n" + strings.Join(bodies, "\n}\nstep {\n") + "\n}\n"
}

const (
	getsOrder  = "tool = \"api-get_order\"\narguments = { id = \"1234-A\" }\n"
	ordersLamp = "tool = \"api-create_order\"\narguments = { item = \"lamp\" }\n"
	isLimited  = "expect_error = \"RATE_LIMITED\"\n"
	isAsked    = "expect_error = \"APPROVAL_REQUIRED\"\n"
)

var _ = Describe("a test with steps", func() {
	passes := func(report *policytest.Report) {
		GinkgoHelper()
		Expect(report.Passed).To(BeTrue(), text(report))
	}

	It("shares one catalog, whose clock only after moves", func() {
		limited := func(body string) *policytest.Report {
			p := imported(server + `rate_limit = "1/s"`)
			p["a.test.hcl"] = "fixture \"api.example.com\" { openapi = \"api\" }\n" +
				fmt.Sprintf("test \"a\" {\n%s}\ntest \"b\" {\n%[1]s}", body)
			return run(only(policytest.Test, p.plan()))
		}
		passes(limited(steps(getsOrder, getsOrder+isLimited, getsOrder+isLimited+`after = "999ms"`,
			getsOrder+`after = "1ms"`, getsOrder+isLimited)))
		Expect(text(limited(steps(getsOrder, getsOrder+`after = "500ms"`)))).
			To(ContainSubstring("At steps[1] (line 8): The call should succeed, but failed with RATE_LIMITED"))
	})

	It("lets a token and a robots.txt expire by that clock", func() {
		tokens := func(n int) string { return asserts(fmt.Sprintf(`length(requests["login.example.com"]) == %d`, n)) }
		passes(runTest("fixture \"login.example.com\" {}\n" +
			steps(getsOrder+tokens(1), getsOrder+tokens(0)+`after = "59m"`, getsOrder+tokens(1)+`after = "1m"`)))
		page := reads("https://www.example.com/")
		requests := func(n int) string { return asserts(fmt.Sprintf(`length(requests["www.example.com"]) == %d`, n)) }
		passes(runTest("fixture \"www.example.com\" {\nroute \"/robots.txt\" {}\nroute \"/\" { body = \"Hi\" }\n}\n" +
			steps(page+requests(2), page+requests(1), page+requests(2)+`after = "25h"`)))
	})

	It("gives a step earlier results, and its own requests alone", func() {
		report := runTest("approve = true\n" + steps(ordersLamp, `tool = "api-get_order"
			arguments = { id = "${steps[0].body.id}234-A" }
			`+asserts(`[for r in requests["api.example.com"] : r.path] == ["/v1/orders/7234-A"]`, "steps[0].status == 201")))
		passes(report)
		Expect(report.Hosts).To(ContainElement(And(HaveField("Host", "api.example.com"), HaveField("Requests", 2))))
		Expect(report.Unexercised.Tools).NotTo(ContainElement(HavePrefix("api-")))
	})

	It("calls as the test says, unless the step says otherwise", func() {
		passes(runTest("approve = true\n" + steps(ordersLamp, ordersLamp+isAsked+"approve = false",
			ordersLamp+"profile = \"search\"\nexpect_error = \"UNKNOWN_TOOL\"", ordersLamp)))
		passes(runTest(steps(ordersLamp+"approve = true", ordersLamp+isAsked)))
		passes(runTest("profile = \"search\"\n" + steps(ordersLamp+`expect_error = "UNKNOWN_TOOL"`)))
	})

	DescribeTable("fails at the first step that does", func(second, wanted string) {
		report := runTest(steps(getsOrder, second, reads("https://www.example.com/page/a")))
		Expect(text(report)).To(And(ContainSubstring("At steps[1]"), ContainSubstring(wanted)))
		Expect(report.Unexercised.Hosts).To(ContainElement("www.example.com"))
	},
		Entry(nil, getsOrder+asserts("result.status == 204"), "The condition is false."),
		Entry(nil, reads("https://a.cdn.example.com/")+`expect_error = "NETWORK"`, "has no fixture, but got 1 lookup"),
		Entry(nil, "tool = \"api-get_order\"\narguments = { id = steps[0].body.none }", "cannot be evaluated"),
		Entry(nil, "tool = \"api-get_order\"\narguments = steps[0].status", "it must be a map"),
		Entry(nil, ordersLamp+isAsked+`expect_detail = "lamp"`, `should hold "lamp", but is: a person must approve`))

	DescribeTable("is refused if it is malformed", func(body, wanted string) {
		_, faults := withTests("test \"t\" {\n" + body + "\n}" + hosts).load()
		Expect(faults).To(ContainSubstring(wanted))
	},
		Entry(nil, "", "needs tool, or step blocks"),
		Entry(nil, steps(""), "This step block needs tool"),
		Entry(nil, getsOrder+steps(getsOrder), "Move tool into a step"),
		Entry(nil, isLimited+steps(getsOrder), "Move expect_error into a step"),
		Entry(nil, asserts("result.status == 200")+steps(getsOrder), "Move this assert"),
		Entry(nil, getsOrder+`after = "1h"`, `No attribute named "after"`),
		Entry(nil, steps(getsOrder+`after = "-1h"`), "a duration is"),
		Entry(nil, steps(getsOrder+`expect_error = "NOPE"`), "Unknown error code"),
		Entry(nil, steps(getsOrder+`profile = "serch"`), "Unknown profile"),
		Entry(nil, "profile = \"serch\"\n"+steps(getsOrder), "Unknown profile"),
		Entry(nil, steps(getsOrder+`expect_detail = "a"`), "Add expect_error"),
		Entry(nil, steps(getsOrder+isLimited+`expect_detail = ""`), "checks nothing"),
		Entry(nil, "tool = \"a\"\narguments = { id = steps[0].status }", "Unknown step"),
		Entry(nil, steps(getsOrder, "tool = \"a\"\narguments = { id = steps[1].status }"), "Unknown step"),
		Entry(nil, steps(getsOrder, "tool = \"a\"\narguments = { id = lowr(steps[0].url) }"), `no function named "lowr"`),
		Entry(nil, steps(getsOrder, getsOrder+asserts("try(steps[1].error, null) == null")), "Unknown step"))
})

var _ = DescribeTable("an assertion compares by content", func(left, right string, same bool) {
	body := getsOrder + `fixture "api.example.com" {
		  route "/{rest...}" { json = { tags = ["b", "a"], none = [], nothing = null, by = { k = ["b", "a"] } } }
		}
		`
	left = strings.ReplaceAll(left, "$", "result.body")
	report := runTest(body + asserts(
		fmt.Sprintf("(%s == %s) == %t", left, right, same), fmt.Sprintf("(%s != %s) == %t", right, left, !same),
		fmt.Sprintf("contains([%s], %s) == %t", right, left, same),
		fmt.Sprintf("can(index([%s], %s)) == %t", right, left, same)))
	Expect(report.Passed).To(BeTrue(), text(report))
},
	Entry(nil, "sort($.tags)", `["a", "b"]`, true),
	Entry(nil, "sort($.tags)", `["b", "a"]`, false),
	Entry(nil, "sort($.tags)", `["a"]`, false),
	Entry(nil, "sort($.none)", `[]`, true),
	Entry(nil, "$.none", `{}`, false),
	Entry(nil, "$.none", `null`, false),
	Entry(nil, "[tostring($.nothing)]", `[null]`, true),
	Entry(nil, `split(",", join(",", $.tags))`, `["b", "a"]`, true),
	Entry(nil, "toset($.tags)", `["b", "a"]`, true),
	Entry(nil, "toset($.tags)", `["a", "a"]`, false),
	Entry(nil, "setsubtract($.tags, $.tags)", `[]`, true),
	Entry(nil, "tomap($.by)", `{ k = ["b", "a"] }`, true),
	Entry(nil, "{ k = sort($.by.k) }", `{ k = ["a", "b"] }`, true),
	Entry(nil, "tomap($.by)", `{ j = ["b", "a"] }`, false),
	Entry(nil, "length($.tags)", `2.0`, true),
	Entry(nil, "length($.tags)", `"2"`, false),
	Entry(nil, "length([for t in [$.tags] : t if sort(t) == [\"a\", \"b\"]])", `1`, true))
