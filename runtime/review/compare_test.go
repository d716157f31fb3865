package review_test

import (
	"fmt"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/skrun/skrun/dsl"
	"github.com/skrun/skrun/runtime/review"
)

// compared lists the changes between two policies, each with the values under which it holds.
func compared(old, next files, environment string) (all []string) {
	GinkgoHelper()
	side := func(f files) review.Side {
		return review.Side{Path: "tools.hcl", Options: dsl.Options{FS: f.disk(), Environment: environment}}
	}
	found, err := review.Compare(side(old), side(next))
	Expect(err).NotTo(HaveOccurred())
	for _, change := range found.Changes {
		all = append(all, fmt.Sprintf("%s: %s %s", change.Effect, change, change.Under))
	}
	return all
}

const stage = "variable \"stage\" { default = \"dev\" }\n"

var _ = Describe("a comparison", func() {
	site := func(hosts, more string) files { return reader("allowed_hosts = " + hosts).plus(stage + more) }
	const (
		branch = `var.stage == "prod" ? ["a.example.com", "b.example.com"] : ["dev.example.com"]`
		table  = `locals { hosts = { dev = ["dev.example.com"], prod = ["a.example.com"] } }`
		open   = `concat(["${var.stage}.example.com"], var.stage == "prod" ? ["a.example.com", "b.example.com"] : [])`
		listed = `variable "region" {
		  default = "eu"
		  validation {
		    condition     = contains(["eu", "us"], var.region)
		    error_message = "No such region."
		  }
		}`
		unproven = "cannot show that it only narrows"
	)

	DescribeTable("finds a widening under values that nobody chose",
		func(policy files, old, replacement, words string) {
			Expect(compared(policy, policy.edited("tools.hcl", old, replacement), "")).
				To(ContainElement(And(HavePrefix("wider: "), ContainSubstring(words))))
		},
		Entry("in a branch", site(branch, ""), "b.example.com", "*.example.org", `*.example.org [stage = "prod"]`),
		Entry("in a condition", site(branch, ""), `== "prod"`, `!= "dev"`, "[stage = (any other value)]"),
		Entry("in a local that a branch uses",
			site("local.all", "locals {\nall = local.live ? local.prod : [\"a.example.com\"]"+
				"\nlive = var.stage == \"prod\"\nprod = [\"b.example.com\"]\n}"), "b.example.com", "c.example.com",
			"c.example.com"),
		Entry("in a table", site("local.hosts[var.stage]", table), "a.example.com", "b.example.com", `[stage = "prod"]`),
		Entry("in a table's new key", site("local.hosts[var.stage]", table), "prod =", "qa = [\"a.example.com\"], prod =",
			`now accepts values that it refused [stage = "qa"]`),
		Entry("under a bool", site(`var.wide ? ["a.example.com"] : ["b.example.com"]`, `variable "wide" { default = false }`),
			"a.example.com", "c.example.com", "[wide = true]"),
		Entry("in a validation's list", site(`["${var.region}.example.com"]`, listed), `"us"`, `"us", "cn"`, `region = "cn"`),
		Entry("in a constant that matters only there",
			shop("read_only = var.stage != \"prod\"\napproval = \"writes\"").plus(stage), `"writes"`, `"none"`,
			`no longer needs a person's approval [stage = "prod"]`),
		Entry("where the variable can be anything", site(open, ""), "b.example.com", "c.example.com", unproven),
		Entry("where a number decides",
			site(`var.n > 5 ? ["a.example.com"] : ["b.example.com"]`, `variable "n" { default = 1 }`),
			"a.example.com", "c.example.com", unproven),
		Entry("where a constant becomes a variable", site(`["dev.example.com"]`, ""), `"dev.ex`, `"${var.stage}.ex`,
			unproven),
		Entry("where a limit is removed", reader(oneHost+"rate_limit = var.rate").plus(`variable "rate" { default = null }`),
			"rate_limit = var.rate", "", unproven),
		Entry("where a list may become unset",
			shop(`include = var.n > 5 ? ["place"] : ["*"]`).plus(`variable "n" { default = 1 }`),
			`["place"]`, "null", unproven),
		Entry("in a branch that needs a value which was not given",
			site(branch, `variable "host" { default = "" }`).
				plus(`web_reader "more" { allowed_hosts = [var.stage == "prod" ? var.host : "dev.example.com"] }`),
			"b.example.com", "c.example.com", unproven),
		Entry("in a branch that needs a file which is not here",
			site(branch+"\nca_file = var.stage == \"prod\" ? \"prod.pem\" : null", ""),
			"b.example.com", "c.example.com", unproven),
		Entry("in a set that takes another's place",
			reader(oneHost+`known = "a"`).plus(`known "a" { values = ["dev"] }`).plus(stage),
			"\"a\"\n}\nknown \"a\" { values = [\"dev\"]", "\"b\"\n}\nknown \"b\" { values = [var.stage]", unproven),
		Entry("for tools that only other values bring in",
			shop("exclude = var.left_out\napproval = var.stage == \"prod\" ? \"writes\" : \"none\"").
				plus(stage+`variable "left_out" { default = ["place"] }`),
			`"writes"`, `"none"`, unproven),
	)

	DescribeTableSubtree("of the files that an open-ended variable selects", func(path string) {
		const prod = "openapi: 3.0.3\npaths:\n  /a: {$ref: '../parts/a.yaml'}\n"
		policy := shop("").edited("tools.hcl", `"shop.yaml"`, path).plus(stage).
			with("specs/dev.yaml", shopSpec).with("specs/prod.yaml", prod).with("parts/a.yaml", "get: {}")
		const unseen = "can lead to %s, which is new or changed"

		DescribeTable("calls a change wider", func(name, content string) {
			Expect(compared(policy, policy.with(name, content), "")).
				To(ConsistOf(And(HavePrefix("wider: "), ContainSubstring(unseen, name))))
		},
			Entry("in a spec", "specs/prod.yaml", shopSpec),
			Entry("in a new spec", "specs/qa.yaml", shopSpec),
			Entry("in a list of tools", "specs/qa.json", `{"tools": [{"name": "a", "inputSchema": {}}]}`),
			Entry("in a file that a spec refers to", "parts/a.yaml", "delete: {}"),
		)

		DescribeTable("is quiet about a change", func(name, content string) {
			Expect(compared(policy, policy.with(name, content), "")).To(BeEmpty())
		},
			Entry("in the spec that was compared", "specs/dev.yaml", shopSpec+"\n# A comment.\n"),
			Entry("in a file that is no spec", "specs/package.json", `{"version": "2"}`),
		)
	},
		Entry("by a template", `"specs/${var.stage}.yaml"`),
		Entry("by a function", `format("%s/%s.yaml", "specs", var.stage)`),
		Entry("by a condition", `upper(var.stage) == "DEV" ? "specs/dev.yaml" : "specs/${var.stage}.yaml"`),
	)

	DescribeTable("is quiet about an edit that widens nothing under any values",
		func(policy files, old, replacement string) {
			Expect(compared(policy, policy.edited("tools.hcl", old, replacement), "")).
				NotTo(ContainElement(HavePrefix("wider: ")))
		},
		Entry("a host less in a branch", site(branch, ""), `, "b.example.com"`, ""),
		Entry("the same where the variable can be anything", site(open, ""), `, "b.example.com"`, ""),
		Entry("a host less in a table that refuses other keys, beside a variable that can be anything",
			site(`local.hosts[var.stage]`+"\nmax_chars = var.n", `variable "n" { default = 900 }`).
				plus(`locals { hosts = { dev = ["a.example.com"], prod = ["a.example.com", "b.example.com"] } }`),
			`, "b.example.com"`, ""),
		Entry("the branches turned round", site(branch, ""), branch,
			`var.stage != "prod" ? ["dev.example.com"] : ["a.example.com", "b.example.com"]`),
		Entry("layout and comments", site(open, ""), `"b.example.com"]`, "\n\"b.example.com\", # b\n]"),
		Entry("a local renamed", site("local.a", `locals { a = ["${var.stage}.example.com"] }`),
			"local.a\n}\n"+stage+"locals { a", "local.b\n}\n"+stage+"locals { b"),
		Entry("a description", reader(oneHost+`description = "Read ${var.stage}."`).plus(stage), "Read", "Open"),
	)

	Describe("of environments", func() {
		const prod = `environment "prod" { variables = { stage = "www" } }`
		plain := site(`["${var.stage}.example.com"]`, "")
		staged := plain.plus(prod)

		It("covers each, and lists once what they share", func() {
			next := staged.edited("tools.hcl", `"www"`, `"admin"`).edited("tools.hcl", "allowed_", "max_chars = 9\nallowed_")
			Expect(compared(staged, next, "")).To(ConsistOf(
				`wider: block web: can now reach admin.example.com [the environment "prod"]`,
				`narrower: block web: can no longer reach all of www.example.com [the environment "prod"]`,
				`narrower: tool web-read_page: max_chars goes from 8000 to 9 [the defaults the environment "prod"]`))
		})

		DescribeTable("calls a new one wider, and shows what it adds", func(selected string) {
			Expect(compared(plain, staged, selected)).To(ContainElements(
				HavePrefix("wider: environment prod: is new"), HavePrefix("wider: block web: can now reach www.example.com")))
		}, Entry("with all", ""), Entry("by itself", "prod"))

		It("calls one that is gone narrower", func() {
			Expect(compared(staged, plain, "")).To(ConsistOf("narrower: environment prod: is gone []"))
		})

		It("calls new defaults wider", func() {
			Expect(compared(staged.edited("tools.hcl", `default = "dev"`, ""), staged, "")).
				To(ContainElement(HavePrefix("wider: the set of defaults: is new")))
		})
	})

	It("stays quick and closed with many variables", func() {
		var variables, hosts strings.Builder
		for i := range 20 {
			fmt.Fprintf(&variables, "variable \"v%02d\" { default = false }\n", i)
			fmt.Fprintf(&hosts, "var.v%02d ? \"h%[1]d.example.com\" : \"example.com\",", i)
		}
		policy := site("["+hosts.String()+"]", variables.String())
		Expect(compared(policy, policy.edited("tools.hcl", "h19.", "admin."), "")).To(ConsistOf(ContainSubstring(unproven)))
	})
})
