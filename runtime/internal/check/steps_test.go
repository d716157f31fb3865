package check_test

import (
	"encoding/json"
	"fmt"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/skrun/skrun/runtime/internal/check"
	"github.com/skrun/skrun/runtime/tool"
)

var _ = Describe("the steps that checking arguments takes", func() {
	parse := func(schema, value string) *tool.Error {
		_, err := check.New(json.RawMessage(`{"properties": {"v": {"$ref": "#/$defs/v"}}, "$defs": {"v": ` + schema + `}}`)).
			Parse([]byte(`{"v":` + value + `}`))
		return err
	}
	refusal := func(text string) OmegaMatcher {
		return And(HaveField("Code", BeEquivalentTo(tool.InvalidArguments)), HaveField("Detail", ContainSubstring(text)))
	}
	expression := func(operators ...string) string {
		alternatives := []string{`{"type": "integer"}`}
		for _, operator := range operators {
			alternatives = append(alternatives, fmt.Sprintf(
				`{"type": "object", "allOf": [{"properties": {"op": %s}}], "properties": {"of": {"$ref": "#/$defs/v"}}}`, operator))
		}
		return `{"oneOf": [` + strings.Join(alternatives, ",") + `]}`
	}
	nested := func(leaf string) string {
		return strings.Repeat(`{"op":"not","of":`, 60) + leaf + strings.Repeat("}", 60)
	}
	list := func(item string, n int) string { return "[" + strings.Repeat(item+",", n-1) + item + "]" }

	It("follows only the alternative that a tag names, in a deep recursive union", func() {
		schema := expression(`{"const": "and"}`, `{"enum": ["or"]}`, `{"const": "not"}`)
		Expect(parse(schema, nested(`1`))).To(Succeed())
		Expect(parse(schema, nested(`"1"`))).To(Succeed(), "it is mended")
		Expect(parse(schema, nested(`true`))).To(refusal("must be of type integer, not true"))
		Expect(parse(schema, nested(`{"op":"xor"}`))).To(HaveField("Detail", Not(ContainSubstring("steps"))))
		Expect(parse(schema, nested(`{"of":1}`))).To(refusal("fits more than one"))
	})

	DescribeTable("refuses what would take without end",
		func(schema, value, want string) { Expect(parse(schema, value)).To(refusal(want)) },
		Entry("a recursive union without tags", expression(`{"minLength": 1}`, `{"maxLength": 1}`), nested(`1`),
			"500000 steps"),
		Entry("a long list of long choices", `{"items": {"enum": `+list(`"a"`, 6400)+`}}`, list(`"b"`, 10_000),
			"500000 steps"),
		Entry("a list of slow matches", `{"items": {"pattern": "^(?=a)(a+)+$"}}`,
			list(`"`+strings.Repeat("a", 50)+`!"`, 1000), "limit of 200ms"),
		Entry("too many values", `{}`, list(`{}`, 249_999), "250000 values"),
		Entry("too many values inside strings", `{"items": {"type": "array"}}`, list(`"`+list("1", 100_000)+`"`, 3),
			"250000 values"),
	)

	It("takes as many values as the limit says", func() {
		Expect(parse(`{"items": {"type": "object"}}`, list(`{"a":1}`, 124_999))).To(Succeed())
	})

	It("ends where a schema refers to itself", func() {
		Expect(parse(`{"anyOf": [{"type": "integer"}, {"$ref": "#/$defs/v"}]}`, `1`)).To(Succeed())
	})
})
