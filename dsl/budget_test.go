package dsl_test

import (
	"fmt"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/skrun/skrun/dsl"
)

var _ = Describe("what a policy computes", func() {
	parse := func(locals string) (*dsl.Policy, error) {
		policy, diags := dsl.Parse("tools.hcl",
			[]byte("locals {\n"+locals+"\n}\n"+`web_reader "w" { allowed_hosts = local.x }`), dsl.Options{})
		if diags.HasErrors() {
			Expect(diags).To(HaveLen(1))
			return nil, diags
		}
		return policy, nil
	}
	doubling := func(form string) string {
		locals := "x = local.a40\na0 = \"some text\"\n"
		for i := range 40 {
			locals += fmt.Sprintf("a%d = "+form+"\n", i+1, i)
		}
		return locals
	}

	DescribeTable("is refused past the limit, once",
		func(locals, want string) { Expect(parse(locals)).Error().To(MatchError(ContainSubstring(want))) },
		Entry("nested loops", "n = range(1000)\nx = [for a in local.n : [for b in local.n : [for c in local.n : 1]]]",
			"2000000 values"),
		Entry("text that doubles", doubling(`"${local.a%[2]d}${local.a%[2]d}"`), "2000000 values"),
		Entry("lists that double", doubling(`[local.a%[2]d, local.a%[2]d]`), "2000000 values"),
		Entry("setproduct", "x = setproduct(range(1000), range(1000), range(1000))", "2000000 values"),
		Entry("a width", `x = format("%2000000000s", "a")`, "2000000 values"),
		Entry("a width for each item", `x = formatlist("%9000000s", range(1000))`, "2000000 values"),
		Entry("indent", `x = indent(2000000000, "a\nb")`, "2000000 values"),
		Entry("a number with a great many digits", `x = tostring(1e99999999)`, "2000000 values"),
		Entry("a dense file", "x = ["+strings.Repeat("1,", 500_000)+"]", "1000000 words"),
	)

	It("may be thousands of hosts", func() {
		policy, err := parse(
			`x = [for p in setproduct(range(100), ["a", "b"], range(25)) : format("%03d.${p[1]}%d.example.com", p[0], p[2])]`)
		Expect(err).NotTo(HaveOccurred())
		Expect(policy.Readers[0].AllowedHosts).To(HaveLen(5000))
	})
})
