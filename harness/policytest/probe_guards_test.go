package policytest_test

import (
	"context"
	"encoding/json"
	"maps"
	"slices"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/skrun/skrun/harness/policytest"
	"github.com/skrun/skrun/runtime/tool"
)

// probesOf keeps the checks whose full name holds some text.
func probesOf(p project, part string) *policytest.Plan {
	GinkgoHelper()
	plan := p.plan()
	plan.Checks = slices.DeleteFunc(plan.Checks, func(c policytest.Check) bool {
		return !strings.Contains(c.FullName(), part)
	})
	Expect(plan.Checks).NotTo(BeEmpty())
	return plan
}

// edited returns the project with one text of its policy replaced.
func (p project) edited(old, replacement string) project {
	GinkgoHelper()
	Expect(p["tools.hcl"]).To(ContainSubstring(old))
	changed := maps.Clone(p)
	changed["tools.hcl"] = strings.Replace(p["tools.hcl"], old, replacement, 1)
	return changed
}

var _ = Describe("a setting's probe", func() {
	profile := project{"tools.hcl": imported(server)["tools.hcl"] + `
		profile "p" {
		  tools      = ["api-create_*"]
		  rate_limit = "3/m"
		}`}
	twoLimits := imported(server + `rate_limit = "1/d"
		operation "get_order" { rate_limit = "3/s" }`)

	// The guard is broken by running the probes of one policy against another that lacks it.
	DescribeTable("passes, and fails once its guard is broken", func(p project, probe, guard, broken, why string) {
		report := run(probesOf(p, probe))
		Expect(report.Probes).To(Equal(policytest.Counts{Passed: len(report.Outcomes)}), text(report))

		plan := probesOf(p, probe)
		plan.EnforceInstead(p.edited(guard, broken).plan())
		report = run(plan)
		Expect(report.Probes).To(Equal(policytest.Counts{Failed: len(report.Outcomes)}))
		Expect(text(report)).To(ContainSubstring(why))
	},
		Entry("no rate limit", imported(server+`rate_limit = "3/m"`), "than 3/m", `rate_limit = "3/m"`, "", "contact"),
		Entry("one call too many", imported(server+`rate_limit = "3/m"`), "than 3/m", "3/m", "4/m", "contact"),
		Entry("one call too few", imported(server+`rate_limit = "3/m"`), "than 3/m", "3/m", "2/m", "goes before"),
		Entry("a short period", imported(server+`rate_limit = "3/m"`), "than 3/m", "3/m", "3/s", "contact"),
		Entry("a long period", imported(server+`rate_limit = "3/m"`), "than 3/m", "3/m", "3/h", "paired allowed call"),
		Entry("a large limit", imported(server+`rate_limit = "900000/d"`), "than 900000/d", "/d", "/h", "contact"),
		Entry("a reader's limit", reader("allowed_hosts = [\"a.example.com\"]\nrate_limit = \"2/h\""),
			"than 2/h", "2/h", "3/h", "contact"),
		Entry("a profile's limit", profile, "than 3/m", "3/m", "4/m", "contact"),
		Entry("a tool's limit behind its block's", twoLimits, "than 3/s", `rate_limit = "3/s"`, "", "contact"),
	)

	It("fails if the right error comes after the request went out", func() {
		plan := probesOf(imported(server+`rate_limit = "1/h"`), "than 1/h")
		plan.CallThrough(func(ctx context.Context, lab *policytest.Lab, name string, arguments json.RawMessage) tool.Result {
			result := lab.Catalog().Call(ctx, name, arguments)
			if response, err := lab.Network().Client().Get(result.URL); err == nil {
				response.Body.Close()
			}
			return result
		})
		Expect(text(run(plan))).To(ContainSubstring("but there was contact"))
	})
})
