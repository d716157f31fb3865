package review_test

import (
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/skrun/skrun/runtime/review"
)

const mailSpec = `
openapi: 3.1.0
info: {title: Mail, version: "1"}
paths:
  /sent: {get: {operationId: sent, parameters: [{name: limit, in: query, schema: {type: integer}}]}}
  /search: {get: {operationId: search, parameters: [{name: q, in: query, schema: {type: string}}]}}
  /mails:
    post:
      operationId: send
      requestBody:
        content:
          application/json:
            schema:
              type: object
              properties: {to: {type: string}, bcc: {type: string}, text: {type: string}, stamps: {type: number}}
`

const mailPolicy = `
known "people" {
  values = ["*@example.com"]
  remember "mail-sent" { select = ".[].to" }
}
budget "postage" { limit = "10/d" }
openapi "mail" {
  spec = "mail.yaml"
  server_url = "https://mail.example.com"
  hide_fields = ["phone"]
  operation "send" {
    approval = false
    parameter "body" "to" {
      known = "people"
      otherwise = "approval"
    }
    parameter "body" "text" { link_hosts = ["*.example.com"] }
    parameter "body" "stamps" { budget = "postage" }
  }
}`

// mail is the mail policy after some replacements, each of an old text and a new one.
func mail(replacements ...string) files {
	return files{"mail.yaml": mailSpec, "tools.hcl": strings.NewReplacer(replacements...).Replace(mailPolicy)}
}

var _ = Describe("the review of rules about values", func() {
	explain := func(f files) string { return review.NewMap(f.catalog().Authority(), "").Text() }

	It("explains each, and shows the argument that is left open", func() {
		text := explain(mail())
		for _, line := range []string{
			"known people (tools.hcl:2)\n  includes *@example.com\n  remembers .[].to from mail-sent, for 1h0m0s\n",
			"10/d for all callers together", "mail-send: body to is among the known people, or a person is asked\n",
			"body text links only to *.example.com\n", "body stamps is taken from the budget postage\n",
			"mail-search: hides phone\n", "mail-send: no rule binds bcc\n",
		} {
			Expect(text).To(ContainSubstring(line))
		}
		Expect(explain(mail("approval = false", "dynamic_payload = false"))).To(ContainSubstring("payload.bcc\n"))
		Expect(explain(mail("approval = false", "approval = true"))).NotTo(ContainSubstring("no rule binds"))
	})

	It("shows what is left open in each alternative of a body", func() {
		const union = "oneOf: [{type: object, properties: {to: {type: string}, cc: {type: string}}}, " +
			"{type: array, items: {type: object, properties: {to: {type: string}, bcc: {type: string}}}}]\n#"
		policy := mail(`parameter "body" "text"`, "#", `parameter "body" "stamps"`, "#").
			edited("mail.yaml", "type: object\n", union)
		Expect(explain(policy)).To(ContainSubstring("no rule binds payload.bcc, payload.cc\n"))
	})

	It("finds it wider if a value outside the caller's own goes to a person", func() {
		asks := mail(`known = "people"`, `enum = caller("friends")`).
			plus("\nprofile \"p\" {\ntools = [\"*\"]\nvalues = { friends = [\"a\"] }\n}")
		Expect(diff(asks.edited("tools.hcl", `otherwise = "approval"`, ""), asks)).To(report(wider, "goes to a person"))
		Expect(explain(asks)).To(ContainSubstring(`body to is among caller("friends"), or a person is asked`))
	})

	It("warns of a source that could echo the model, and of what limits nothing", func() {
		warning := func(summary, words string) OmegaMatcher {
			return ContainElement(And(HaveField("Summary", summary), HaveField("Detail", ContainSubstring(words))))
		}
		Expect(review.Warnings(mail().catalog())).NotTo(Or(warning("Remembered input", ""), warning("Unused budget", "")))
		Expect(review.Warnings(mail("mail-sent", "mail-se[a]*").catalog())).To(warning("Remembered input", "mail-search(q)"))
		Expect(review.Warnings(mail("mail-sent", "mail-send").catalog())).To(warning("Remembered input", "mail-send(bcc)"))
		byID := mail().edited("mail.yaml", "/sent:", "'/sent/{limit}':").
			edited("mail.yaml", "limit, in: query", "limit, in: path, required: true")
		Expect(review.Warnings(byID.catalog())).To(warning("Remembered input", "mail-sent(limit)"))
		Expect(review.Warnings(mail(`budget = "postage"`, "").catalog())).To(warning("Unused budget", "postage"))
	})

	DescribeTable("finds an edit wider, and its reverse nothing but narrower",
		func(words string, replacements ...string) {
			Expect(diff(mail(), mail(replacements...))).To(report(wider, words))
			back := diff(mail(replacements...), mail())
			Expect(back).To(And(report(narrower, ""), Not(ContainElement(HaveField("Effect", wider)))))
		},
		Entry(nil, "remembers .[].to from mail-search", `"mail-sent"`, `"mail-se*[th]"`),
		Entry(nil, "looks up .[] from mail-sent", "remember", "lookup \"mail-sent\" { select = \".[]\" }\nremember"),
		Entry(nil, "now includes *@*.com", "*@example.com", "*@*.com"),
		Entry(nil, "no longer required", `budget = "postage"`, "\nbudget = \"postage\"\nrequired = false\n"),
		Entry(nil, "may now link anywhere", `link_hosts = ["*.example.com"]`, ""),
		Entry(nil, "need no longer be among", `known = "people"`, "", `otherwise = "approval"`, ""),
	)

	It("sees through layout, a covered member and a set's new name", func() {
		same := mail("people", "folk", `".[].to"`, `".[] .to # Sent by the user."`,
			`"*@example.com"`, `"*@example.com", "a@example.com"`)
		Expect(diff(mail(), same)).To(HaveEach(HaveField("Effect", wording)))
	})
})
