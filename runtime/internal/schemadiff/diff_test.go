package schemadiff_test

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/santhosh-tekuri/jsonschema/v6"

	"github.com/skrun/skrun/runtime/internal/canonical"
	"github.com/skrun/skrun/runtime/internal/schemadiff"
)

func TestSchemaDiff(t *testing.T) {
	RegisterFailHandler(Fail)
	RunSpecs(t, "Schema diff")
}

func compare(old, next string) (findings []string) {
	read := func(text string) schemadiff.Document {
		return schemadiff.NewDocument(canonical.Schema(nil, []byte(text)))
	}
	c := schemadiff.Comparison{Old: read(old), New: read(next)}
	c.CompareRoots(nil, nil)
	for _, f := range c.Findings {
		findings = append(findings, fmt.Sprintf("%s %s: %s", f.Effect, f.Path, f.Text))
	}
	return findings
}

// generator makes schemas from a list of choices, so that changing one choice makes a near relation.
type generator struct {
	choices []int
	used    int
}

func (g *generator) pick(from ...string) string {
	g.used++
	return from[g.choices[g.used%len(g.choices)]%len(from)]
}

func (g *generator) schema(depth int, refs bool) string {
	keywords := []string{
		g.pick("", "", `"type":"integer"`, `"type":"number"`, `"type":"string"`, `"type":"object"`,
			`"type":["array","string"]`),
		g.pick("", "", "", `"minimum":1`, `"minimum":2`, `"exclusiveMinimum":1`, `"maximum":1.5`, `"maximum":2`,
			`"maxLength":1`, `"pattern":"a"`, `"multipleOf":2`),
		g.pick("", "", "", "", `"enum":[1,"a"]`, `"enum":[1]`, `"enum":[2]`, `"required":["a"]`, `"required":["a","b"]`,
			`"maxItems":1`, `"uniqueItems":true`),
		g.pick("", "", `"additionalProperties":false`, `"unevaluatedItems":false`),
	}
	if depth > 0 {
		form := g.pick(`"properties":{"a":A,"b":B}`, `"properties":{"a":A}`, `"title":"x"`, `"items":A`, `"anyOf":[A,B]`,
			`"anyOf":[A]`, `"oneOf":[A,B]`, `"oneOf":[B]`,
			`"allOf":[A,B]`, `"not":A`, `"if":A,"then":B`, `"prefixItems":[A],"items":B`, `"contains":A,"maxContains":1`,
			`"patternProperties":{"^a":A}`)
		keywords = append(keywords,
			strings.NewReplacer("A", g.schema(depth-1, refs), "B", g.schema(depth-1, refs)).Replace(form))
	} else if refs {
		keywords = append(keywords, g.pick("", "", `"$ref":"#/$defs/d"`))
	}
	return "{" + strings.Join(slices.DeleteFunc(keywords, func(k string) bool { return k == "" }), ",") + "}"
}

func (g *generator) document(depth int) string {
	return `{"properties":{"v":` + g.schema(depth, true) + `},"$defs":{"d":` + g.schema(0, false) + `}}`
}

func validator(text string) *jsonschema.Schema {
	document, err := jsonschema.UnmarshalJSON(strings.NewReader(text))
	Expect(err).NotTo(HaveOccurred())
	compiler := jsonschema.NewCompiler()
	Expect(compiler.AddResource("test:schema", document)).To(Succeed())
	return compiler.MustCompile("test:schema")
}

var _ = Describe("comparing schemas", func() {
	const tree = `{"properties":{"t":{"$ref":"#/$defs/NAME"}},"$defs":{"NAME":{"properties":{"n":{"maximum":MAX},` +
		`"kids":{"items":{"$ref":"#/$defs/NAME"}}}}}}`
	treeOf := func(name, maximum string) string {
		return strings.NewReplacer("NAME", name, "MAX", maximum).Replace(tree)
	}
	tagged := func(tag, more string) string {
		return `{"type":"object","required":["kind"],"properties":{"kind":{"enum":["` + tag + `"]},"n":{` + more + `}}}`
	}

	DescribeTable("says what changed",
		func(old, next string, findings ...string) { Expect(compare(old, next)).To(ConsistOf(findings)) },
		Entry("enum", `{"enum":[1,2]}`, `{"enum":[3,2.0]}`, "wider : may now be 3", "narrower : may no longer be 1"),
		Entry("digits that a float would lose", `{"maximum":9007199254740992}`, `{"maximum":9007199254740993}`,
			"wider : maximum goes from 9007199254740992 to 9007199254740993"),
		Entry("required", `{"required":["a"]}`, `{"required":["b"]}`, "wider a: is no longer required",
			"narrower b: is now required"),
		Entry("a pattern", `{"pattern":"^a"}`, `{"pattern":"^ab"}`, `wider : pattern goes from "^a" to "^ab"`),
		Entry("a keyword that it does not know", `{}`, `{"x-new":1}`, "wider : x-new is now 1"),
		Entry("wording beside a widening", `{"description":"a","maxItems":1}`, `{"description":"b"}`,
			"wording : its description changes", "wider : maxItems is no longer 1"),
		Entry("a recursive definition", treeOf("a", "1"), treeOf("b", "2"), "wider t.n: maximum goes from 1 to 2"),
		Entry("a definition's name", treeOf("a", "1"), treeOf("b", "1")),
		Entry("the order of alternatives", `{"anyOf":[{"type":"string"},{"type":"null"}]}`,
			`{"anyOf":[{"type":"null"},{"type":"string"}]}`),
		Entry("a new alternative", `{"anyOf":[{"type":"string"}]}`, `{"anyOf":[{"type":"null"},{"type":"string"}]}`,
			`wider : anyOf gains {"type":"null"}`),
		Entry("a tagged alternative", `{"oneOf":[`+tagged("a", "")+","+tagged("b", "")+`]}`,
			`{"oneOf":[`+tagged("b", `"maximum":1`)+","+tagged("a", "")+`]}`,
			"narrower n: maximum is now 1"),
		Entry("items that unevaluatedItems refused", `{"unevaluatedItems":false}`, `{"unevaluatedItems":false,"items":{}}`,
			"wider : items is now {}"),
		Entry("a cap that an enum replaces", `{"maximum":2}`, `{"enum":[1,2]}`,
			"narrower : enum is now [1,2]", "narrower : maximum is no longer 2, as a tighter rule covers it"),
		Entry("an enum past the cap", `{"maximum":2}`, `{"enum":[1,3]}`, "narrower : enum is now [1,3]",
			"wider : maximum is no longer 2"),
		Entry("an enum that a policy's cap refused", `{"maximum":2}`, `{"enum":["3"]}`, `narrower : enum is now ["3"]`,
			"wider : maximum is no longer 2"),
		Entry("a pattern that an enum replaces", `{"pattern":"^a"}`, `{"enum":["ab"]}`,
			`narrower : enum is now ["ab"]`, `narrower : pattern is no longer "^a", as a tighter rule covers it`),
		Entry("a bound made exclusive", `{"minimum":0}`, `{"exclusiveMinimum":0}`,
			"narrower : exclusiveMinimum is now 0", "narrower : minimum is no longer 0, as a tighter rule covers it"),
		Entry("a bound made inclusive", `{"exclusiveMinimum":0}`, `{"minimum":0}`, "wider : exclusiveMinimum is no longer 0",
			"narrower : minimum is now 0"),
		Entry("one alternative that is left", `{"items":{"anyOf":[{"type":"string"},{"type":"null"}]}}`,
			`{"items":{"type":"string"}}`,
			`narrower []: anyOf loses {"type":"null"}`),
		Entry("a narrower not", `{"not":{"maximum":2}}`, `{"not":{"maximum":1}}`,
			"wider : maximum goes from 2 to 1, under a condition where that may allow more"),
	)

	It("finds nothing wider only where a validator finds no new value", func() {
		var values []any
		for text := range strings.FieldsSeq(
			`null true 0 1 1.5 2 3 4 "" "a" "b" "ab" [] [1] [2] [1,1] [1,2] ["a",1] [[1]] {} {"a":1} {"a":2} {"a":"a"} {"b":1}
			{"a":1,"b":1} {"a":1,"b":2} {"a":2,"b":"ab"} {"a":1,"c":1} {"a":{"a":1}} {"a":[1,1]} [{"a":1}]`) {
			var value any
			Expect(json.Unmarshal([]byte(`{"v":`+text+`}`), &value)).To(Succeed())
			values = append(values, value)
		}
		random, proven := rand.New(rand.NewPCG(1, 2)), 0
		for range 6000 {
			first, depth := &generator{choices: make([]int, 64)}, random.IntN(3)
			for i := range first.choices {
				first.choices[i] = random.IntN(1 << 20)
			}
			old := first.document(depth)
			second := &generator{choices: slices.Clone(first.choices)}
			second.choices[1+random.IntN(first.used)] = random.IntN(1 << 20)
			next := second.document(depth)
			if old == next || slices.ContainsFunc(compare(old, next), func(f string) bool {
				return strings.HasPrefix(f, "wider")
			}) {
				continue
			}
			proven++
			before, after := validator(old), validator(next)
			for _, value := range values {
				Expect(after.Validate(value) == nil && before.Validate(value) != nil).To(BeFalse(), "%v is new in\n%s\nafter\n%s",
					value, next, old)
			}
		}
		Expect(proven).To(BeNumerically(">", 500))
	})
})
