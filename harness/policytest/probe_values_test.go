package policytest_test

import (
	"context"
	"encoding/json"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/skrun/skrun/harness/policytest"
	"github.com/skrun/skrun/runtime"
	"github.com/skrun/skrun/runtime/tool"
)

var bank = project{
	"bank.yaml": `
openapi: 3.1.0
info: {title: Bank, version: "1"}
paths:
  /payees: {get: {operationId: payees}}
  /history: {get: {operationId: history}}
  /payments:
    post:
      operationId: pay
      requestBody:
        content:
          application/json:
            schema:
              type: object
              required: [to, amount, receipt]
              properties:
                to: {type: string, pattern: "^[A-Z]{2}[0-9]{4}$"}
                amount: {type: string}
                receipt: {type: string, format: uri}
                fee: {type: integer}
`,
	"tools.hcl": `
known "payees" {
  ttl = "1h"
  lookup "bank-payees" { select = ".data | map(.iban) | .[]" }
  remember "bank-history" { select = ".[] | select(.sender == \"me\" and .done) | .to" }
}
known "pages" {
  values = ["https://docs.example.com/"]
  remember "web-*" { select = ".links[]" }
}
budget "spending" { limit = "99.5/d" }
web_reader "web" {
  allowed_hosts = ["docs.example.com"]
  known = "pages"
  otherwise = "approval"
}
openapi "bank" {
  spec = "bank.yaml"
  server_url = "https://bank.example.com"
  hide_fields = ["email", "*_url"]
  operation "pay" {
    parameter "body" "to" { known = "payees" }
    parameter "body" "amount" { budget = "spending" }
    parameter "body" "receipt" { link_hosts = ["*.shop.example.com"] }
    parameter "body" "fee" {
      maximum = 5
      otherwise = "approval"
    }
  }
}`,
}

var _ = Describe("the probes of the rules about values", func() {
	It("leave every other probe an allowed call, and none is skipped", func() {
		report := run(bank.plan())
		Expect(report.Probes).To(Equal(policytest.Counts{Passed: len(report.Outcomes)}), text(report))
	})

	DescribeTable("fail once their guard is broken", func(probe, guard, broken, why string) {
		plan := probesOf(bank, probe)
		plan.EnforceInstead(bank.edited(guard, broken).plan())
		report := run(plan)
		Expect(report.Probes).To(Equal(policytest.Counts{Failed: len(report.Outcomes)}), text(report))
		Expect(text(report)).To(ContainSubstring(why))
	},
		Entry(nil, "to is not known", `known = "payees"`, "", "contact"),
		Entry(nil, "url is not known", `"https://docs.example.com/"`, `"https://docs.example.com/*/*"`, "contact"),
		Entry(nil, "url is not known", `"https://docs.example.com/"`, ``, "paired allowed call"),
		Entry(nil, "from bank-history, where select", `| .to"`, `| .[]"`, "contact"),
		Entry(nil, "from bank-history, where select", `| .to"`, `| .from"`, "paired allowed call"),
		Entry(nil, "from bank-payees, where select", `known = "payees"`, "", "contact"),
		Entry(nil, "from web-read_page, where select", `".links[]"`, `".url"`, "paired allowed call"),
		Entry(nil, "from bank-history, after the ttl", `"1h"`, `"61m"`, "contact"),
		Entry(nil, "just over", "99.5/d", "99.500001/d", "contact"),
		Entry(nil, "just over", "99.5/d", "99.499999/d", "paired allowed call"),
		Entry(nil, "again within", "99.5/d", "99.5/23h", "contact"),
		Entry(nil, "links to another host", `link_hosts = ["*.shop.example.com"]`, "", "contact"),
		Entry(nil, "above its maximum", "maximum = 5", "maximum = 6", "contact"),
		Entry(nil, "in an error's body", `, "*_url"`, "", "was shown a field"),
		Entry(nil, "in an error's body", `"email"`, `"*"`, "is missing too"),
	)

	It("fail if callers share what they have learned", func() {
		plan := probesOf(bank, "to another caller")
		plan.CallThrough(func(ctx context.Context, lab *policytest.Lab, name string, arguments json.RawMessage) tool.Result {
			anyone, err := lab.Catalog().As(runtime.Caller{})
			Expect(err).NotTo(HaveOccurred())
			return anyone.Call(ctx, name, arguments)
		})
		Expect(run(plan).Probes).To(Equal(policytest.Counts{Failed: 2}))
	})
})
