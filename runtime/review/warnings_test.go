package review_test

import (
	"fmt"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/skrun/skrun/runtime/review"
)

// largeShop has n more writes, each with no description and an undescribed argument.
func largeShop(n int) files {
	var operations strings.Builder
	for i := range n {
		fmt.Fprintf(&operations, "  /a%d: {put: {parameters: [{name: q, in: query, schema: {type: string}}]}}\n", i)
	}
	return shop("").with("shop.yaml", shopSpec+operations.String())
}

func warnings(f files) (all []string) {
	for _, diag := range review.Warnings(f.catalog()) {
		all = append(all, diag.Summary+": "+diag.Detail)
	}
	return all
}

// each makes a policy of each text, once a spec runs.
func each(policy func(string) files, texts ...string) func() []files {
	return func() (all []files) {
		for _, text := range texts {
			all = append(all, policy(text))
		}
		return all
	}
}

var _ = Describe("warnings", func() {
	const guarded = "approval = \"writes\"\n"
	native := func(lines string) files {
		return files{"tools.hcl": "native \"own\" {\nfunction \"f\" {\n" + lines + "\n}\n}"}
	}

	DescribeTable("name one fault",
		func(f func() files, warning string) { Expect(warnings(f())).To(ConsistOf(HavePrefix(warning))) },
		Entry(nil, func() files { return shop("") },
			"Writes without approval: 1 tool that can write with nobody asked: shop-place."),
		Entry(nil, func() files { return native(`description = "Do."`) }, "Writes without approval: 1 tool"),
		Entry(nil, func() files { return native("read_only = true") },
			"Missing description: 1 tool with no description: own-f."),
		Entry(nil, func() files { return shop(guarded).edited("shop.yaml", "summary: Place an order.", "") },
			"Missing description: 1 tool with no description: shop-place."),
		Entry(nil, func() files {
			return shop(`approval = "all"`).edited("shop.yaml", "Place an order.", "List the orders.")
		}, "Duplicate description: 2 tools"),
		Entry(nil, func() files { return shop(guarded).edited("shop.yaml", "description: Whose order., ", "") },
			"Undescribed free text: 1 argument of free text with no description: shop-place(tenant)."),
		Entry(nil, func() files { return shop(guarded).edited("tools.hcl", "https:", "http:") },
			"Plain http: 1 origin with no encryption: http://eu.example.com."),
		Entry(nil, func() files { return reader(oneHost + auth("bearer", token, "allow_http = true")) }, "Plain http"),
		Entry(nil, func() files {
			return shop(guarded).edited("shop.yaml", "Place an order.", strings.Repeat("word ", 30_000))
		}, "Large tool list: The policy offers 2 tools, an estimated 37"),
	)

	DescribeTable("leave a sound policy alone",
		func(f files) { Expect(warnings(f)).To(BeEmpty()) },
		Entry("writes with approval", shop(guarded)),
		Entry("a write that the author accepts", shop(onPlace("approval = false"))),
		Entry("a bare host, and loopback", hosts("www.example.com", "http://127.0.0.1:8080")),
	)

	limit := func(rule string) files { return shop(guarded + "operation \"list_all_the_orders\" {\n" + rule + "\n}") }
	pattern := func(text string) files {
		return shop(guarded + fmt.Sprintf("parameter \"query\" \"tenant\" {\nrequired = true\npattern = %q\n}", text))
	}
	gift := func(lines string) files {
		return shop(guarded+onPlace(lines)).edited("shop.yaml", "{wrapped: {", "{size: {type: integer}, wrapped: {")
	}
	beside := func(host string) files {
		return shop(guarded).plus(fmt.Sprintf("web_reader \"web\" { allowed_hosts = [%q] }", host))
	}
	globs := func(list string) files {
		return files{"tools.hcl": `web_reader "git" { allowed_hosts = ["a.example.com"] }
			web_reader "git-b" { allowed_hosts = ["b.example.com"] }
			profile "p" { tools = ` + list + ` }`}
	}
	branched := func(more string) files {
		return reader(`allowed_hosts = [var.stage == "prod" ? "a.example.com" : "b.example.com"]`).plus(stage + more)
	}
	flagged := func(line string) files { return reader(oneHost + line).plus(`variable "on" { default = true }`) }
	const pin = "parameter \"body\" \"gift.wrapped\" { value = true }\n"

	DescribeTable("name a rule that does less than it seems to",
		func(summary string, risky, sound func() []files) {
			for _, policy := range risky() {
				Expect(warnings(policy)).To(ConsistOf(HavePrefix(summary)), policy["tools.hcl"])
			}
			for _, policy := range sound() {
				Expect(warnings(policy)).To(BeEmpty(), policy["tools.hcl"])
			}
		},
		Entry(nil, "Bound on an optional value",
			each(limit, `parameter "query" "limit" { maximum = 5 }`, `parameter "query" "tenant" { enum = ["a"] }`),
			each(func(line string) files { return limit("parameter \"query\" \"limit\" {\nmaximum = 5\n" + line + "\n}") },
				"required = true", "required = false", "default = 5")),
		Entry(nil, "Unanchored pattern",
			each(pattern, "[0-9]+", "^a", "a$", "^a|b$", `^a\$`, "^(?!b)a", "(^a)?b$"),
			each(pattern, "^a$", "^(a|b)$", "^a$|^b$", "^(?!b)[a-z]+$", `^\u0041$`)),
		Entry(nil, "Pin beside open values",
			each(gift, pin, pin+"dynamic_payload = false"),
			each(gift, pin+`arguments = ["count"]`, pin+`parameter "body" "gift.size" { value = 1 }`,
				`parameter "body" "count" { value = 1 }`)),
		Entry(nil, "Reader reaches an API",
			each(beside, "*.example.com", "https://eu.example.com/v1/", "https://eu.example.com/v1/orders/"),
			each(beside, "www.example.com", "https://eu.example.com/docs/", "eu.example.com:8443")),
		Entry(nil, "Glob spans blocks",
			each(globs, `["git-*"]`, `["git*"]`),
			each(globs, `["*"]`, `["git-b-*"]`, `["git-r*"]`, `["git-*", "git-b-*"]`)),
		Entry(nil, "Unreviewed branch",
			each(branched, "", `environment "qa" { variables = { stage = "qa" } }`),
			each(branched, `environment "live" { variables = { stage = "prod" } }`)),
		Entry("with a bool", "Unreviewed branch",
			each(flagged, "retries = var.on ? 1 : 0"), each(flagged, "robots = var.on")),
	)

	It("fit a screen for a large spec, and keep every name for a program", func() {
		Expect(warnings(largeShop(300))).To(ConsistOf(
			HavePrefix("Missing description: 300 tools"), HavePrefix("Undescribed free text: 300 arguments"),
			HavePrefix("Writes without approval: 301 tools"), HavePrefix(
				"Too many tools: The policy offers 302 tools, an estimated")))
		Expect(len(strings.Join(warnings(largeShop(300)), ""))).To(BeNumerically("<", 1200))
		Expect(review.Warnings(largeShop(300).catalog())[0].Extra).To(HaveLen(300))
	})

	It("measure each profile's own list", func() {
		policy := largeShop(127).plus(`
profile "all" { tools = ["*"] }
profile "most" { tools = ["*-put_*", "*-place"] }
profile "search" {
  tools     = ["*"]
  discovery = "search"
}`)
		var found []string
		Expect(warnings(policy)).To(ContainElement(HavePrefix("Too many tools"), &found))
		Expect(found).To(ConsistOf(ContainSubstring(`The profile "all" offers 129 tools`)))
	})
})
