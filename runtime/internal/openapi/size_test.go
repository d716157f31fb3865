package openapi_test

import (
	"fmt"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
)

var _ = Describe("arguments that would spell far more than their size", func() {
	listUnder := func(keyBytes int, item string) string {
		return fmt.Sprintf(`{%q:[%s1]}`, strings.Repeat("k", keyBytes), strings.Repeat(item+",", 500))
	}

	DescribeTable("are refused, and short keys are not", func(spec, arguments, item string) {
		l := project(spec).start()
		Expect(l.refused(fmt.Sprintf(arguments, listUnder(2000, item)))).To(ContainSubstring("use shorter keys"))
		Expect(l.sent(fmt.Sprintf(arguments, listUnder(40, item)))).To(ContainSubstring("kkkk"))
	},
		Entry("in a deepObject", get("/q", "{name: f, in: query, style: deepObject}"), `{"f":%s}`, "1"),
		Entry("even if the values are null", get("/q", "{name: f, in: query, style: deepObject}"), `{"f":%s}`, "null"),
		Entry("in an exploded object", get("/q", "{name: f, in: query}"), `{"f":%s}`, "1"),
		Entry("in a form", post(formType+": {schema: {type: object}}"), `{"payload":%s}`, "1"),
		Entry("in a form's deepObject",
			post(formType+": {schema: {type: object}, encoding: {f: {style: deepObject}}}"), `{"payload":{"f":%s}}`, "1"),
		Entry("in a multipart body", post("multipart/form-data: {schema: {type: object}}"), `{"payload":%s}`, "1"),
	)

	It("are told which of them is too long for a URL", func() {
		l := project(get("/q", "{name: f, in: query}")).start()
		Expect(l.refused(`{"f":"` + strings.Repeat("x", 70_000) + `"}`)).To(ContainSubstring("f is too long"))
	})
})
