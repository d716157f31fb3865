package policytest_test

import (
	"fmt"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/skrun/skrun/harness/policytest"
)

var _ = Describe("an expected refusal", func() {
	const (
		unknownTool = "UNKNOWN_TOOL"
		invalid     = "INVALID_ARGUMENTS"
		whole       = "dynamic_payload = false\n"
		onlyItem    = `operation "create_order" { arguments = ["item"] }`
		searches    = `profile = "search"` + "\n"
	)
	refusal := func(policy, name, arguments, code, more string) *policytest.Report {
		GinkgoHelper()
		p := imported(server + policy)
		p["tools.hcl"] += `
			variable "name" { default = "old" }
			profile "search" {
			  tools     = ["api-*"]
			  discovery = "search"
			}`
		p["a.test.hcl"] = fmt.Sprintf("test \"t\" {\ntool = %q\narguments = %s\nexpect_error = %q\n%s\n}",
			name, arguments, code, more)
		return run(only(policytest.Test, p.plan()))
	}

	DescribeTable("fails if nothing knows a name, unless expect_detail gives it",
		func(policy, name, arguments, code, more, misspelt string) {
			wanted := fmt.Sprintf("neither the policy nor a spec knows the name %q", misspelt)
			Expect(text(refusal(policy, name, arguments, code, more))).To(ContainSubstring(wanted))
			Expect(text(refusal(policy, name, arguments, code, more+`expect_detail = "is"`))).To(ContainSubstring(wanted))
			report := refusal(policy, name, arguments, code, more+fmt.Sprintf("expect_detail = %q", misspelt))
			Expect(report.Passed).To(BeTrue(), text(report))
		},
		Entry(nil, `read_only = true`, "api-crate_order", "{}", unknownTool, "", "api-crate_order"),
		Entry(nil, "", "create_order", "{}", unknownTool, "", "create_order"),
		Entry(nil, "", "call_tool", `{ name = "api-crate_order" }`, unknownTool, searches, "api-crate_order"),
		Entry(nil, "", "call_tool", `{ name = "api-get_order", argumets = {} }`, invalid, searches, "argumets"),
		Entry(nil, "", "call_tool", `{ name = "api-get_order", arguments = { idd = 1 } }`, invalid, searches, "idd"),
		Entry(nil, "", "api-create_order", `{ item = "a", cuont = 5001 }`, invalid, "", "cuont"),
		Entry(nil, "", "api-create_order", `{ payload = { item = "a" } }`, invalid, "", "payload"),
		Entry(nil, "", "api-get_order", `{ id = "1234-A", count = 5001 }`, invalid, "", "count"),
		Entry(nil, whole+onlyItem, "api-create_order", `{ payload = { item = "a", cuont = 1 } }`, invalid, "", "cuont"))

	It("fails if a misspelling deep in a payload leaves a required value out", func() {
		arguments := `{ payload = { item = "a", ship = { city = "b", contry = "XX" } } }`
		Expect(text(refusal(whole, "api-create_order", arguments, invalid, ""))).To(ContainSubstring(`name "contry"`))
	})

	It("fails for a misspelling whatever error is expected", func() {
		arguments := `{ payload = { item = "a", cuont = 5001 } }`
		report := refusal(whole+`approval = "writes"`, "api-create_order", arguments, "APPROVAL_REQUIRED", "")
		Expect(text(report)).To(ContainSubstring(`name "cuont"`))
	})

	DescribeTable("passes for a name that is known but not offered", func(policy, name, arguments, code, more string) {
		report := refusal(policy, name, arguments, code, more)
		Expect(report.Passed).To(BeTrue(), text(report))
	},
		Entry(nil, `read_only = true`, "api-create_order", `{ item = "a" }`, unknownTool, ""),
		Entry(nil, `exclude = ["get_*"]`, "call_tool", `{ name = "api-get_order" }`, unknownTool, searches),
		Entry(nil, `operation "get_order" { name = "get" }`, "api-get_order", "{}", unknownTool, ""),
		Entry(nil, `operation "get_order" { name = var.name }`, "api-old", "{}", unknownTool, `variables = { name = "new" }`),
		Entry(nil, "", "search_tools", "{}", unknownTool, ""),
		Entry(nil, constraints, "api-create_order", `{ item = "abc", tenant = "other", rush = true }`, invalid, ""),
		Entry(nil, constraints, "api-create_order", `{ item = "abc", query_tenant = "other" }`, invalid, ""),
		Entry(nil, whole+constraints, "api-create_order", `{ payload = { item = "abc", rush = true } }`, invalid, ""),
		Entry(nil, onlyItem, "api-create_order", `{ item = "a", city = "b", "ship.country" = "c" }`, invalid, ""),
		Entry(nil, whole+onlyItem, "api-create_order", `{ payload = { item = "a", ship = { city = "b" } } }`, invalid, ""),
		Entry(nil, `headers = { X-Team = "a" }`, "api-get_order", `{ id = "1234-A", x-team = "b" }`, invalid, ""))
})

var _ = It("a skipped probe fails the run, unless that is allowed", func() {
	// The other tool's probes pass, but say nothing of how a read is redirected.
	p := imported(server + `parameter "path" "id" {
		pattern  = "^0$"
		optional = true
		}`)
	report := run(p.plan())
	Expect(report.Probes).To(And(HaveField("Failed", 0), HaveField("Passed", BeNumerically(">", 0))))
	Expect(names(report, policytest.Skipped)).To(ContainElement(HaveSuffix("redirects and addresses")))
	Expect(report.Passed).To(BeFalse())

	plan, _ := p.loadWith(policytest.Options{AllowSkipped: true})
	Expect(run(plan).Passed).To(BeTrue())
})
