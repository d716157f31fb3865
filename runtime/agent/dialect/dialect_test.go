package dialect_test

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/skrun/skrun/runtime/agent/dialect"
	"github.com/skrun/skrun/runtime/internal/check"
	"github.com/skrun/skrun/runtime/internal/jsontree"
	"github.com/skrun/skrun/runtime/tool"
)

func TestDialect(t *testing.T) {
	RegisterFailHandler(Fail)
	RunSpecs(t, "Dialect")
}

// taking is a tool with one argument, x.
func taking(schema, definitions string) []*tool.Tool {
	text, ok := jsontree.Compact([]byte(`{"type": "object", "properties": {"x": ` + schema + `}, "$defs": {` +
		definitions + `}}`))
	Expect(ok).To(BeTrue())
	return []*tool.Tool{{Name: "a-b", Description: "Do it.", InputSchema: text}}
}

// written returns x as a provider is shown it, once that provider's rules have passed the list.
func written(provider, schema, definitions string) (x []byte, warnings []string) {
	GinkgoHelper()
	d, err := dialect.Named(provider)
	Expect(err).NotTo(HaveOccurred())
	list, warnings := d.Tools(taking(schema, definitions))
	declared := readList(provider, list)[0]
	Expect(objections(provider, declared)).To(BeEmpty())
	var root struct{ Properties struct{ X json.RawMessage } }
	Expect(json.Unmarshal(declared.schema(), &root)).To(Succeed())
	return root.Properties.X, warnings
}

var _ = Describe("a dialect", func() {
	DescribeTable("has its provider's envelope, with the order and the digits kept",
		func(d *dialect.Dialect, envelope string) {
			const schema = `{"type":"object","properties":{"z":{"maximum":9007199254740993},"a":{"description":"<é>"}}}`
			list, warnings := d.Tools([]*tool.Tool{{Name: "a-b", Description: "Do it.", InputSchema: []byte(schema)}})
			Expect(string(list)).To(Equal(fmt.Sprintf(envelope, `"name":"a-b","description":"Do it."`, schema)))
			Expect(warnings).To(BeEmpty())
		},
		Entry("openai", dialect.OpenAI, `[{"type":"function","function":{%s,"parameters":%s}}]`),
		Entry("anthropic", dialect.Anthropic, `[{%s,"input_schema":%s}]`),
		Entry("gemini", dialect.Gemini, `[{"functionDeclarations":[{%s,"parametersJsonSchema":%s}]}]`),
	)

	const node = `"Node": {"type": "object", "properties": {"next": {"$ref": "#/$defs/Node"}}}`
	DescribeTable("rewrites a schema", func(provider, schema, want string) {
		x, warnings := written(provider, schema, node+`, "Id": {"type": "integer", "description": "An id."}`)
		Expect(x).To(MatchJSON(want))
		Expect(warnings).To(BeEmpty())
	},
		Entry("an array without items", "openai", `{"anyOf": [{"type": ["array", "null"]}]}`,
			`{"anyOf": [{"type": ["array", "null"], "items": {}}]}`),
		Entry("a pattern of one engine", "openai", `{"pattern": "^\\p{L}$"}`, `{"description": "(pattern: ^\\p{L}$)"}`),
		Entry("a common pattern", "openai", `{"pattern": "^\\d$"}`, `{"pattern": "^\\d$"}`),
		Entry("recursion, as it is", "anthropic", `{"$ref": "#/$defs/Node"}`, `{"$ref": "#/$defs/Node"}`),
		Entry("recursion, to its first repeat", "gemini", `{"$ref": "#/$defs/Node"}`,
			`{"type": "object", "properties": {"next": {"type": "object", "description": "It has the same form as a value `+
				`that it is inside."}}}`),
		Entry("a reference with its own words", "gemini", `{"$ref": "#/$defs/Id", "description": "The owner."}`,
			`{"type": "integer", "description": "The owner."}`),
		Entry("a union of constants", "gemini", `{"oneOf": [{"const": "a"}, {"const": true}]}`,
			`{"anyOf": [{"enum": ["a"]}, {"description": "(enum: [true])"}]}`),
		Entry("keywords that it lacks", "gemini", `{"description": "A code.", "maxLength": 3, "format": "uuid", "not": {}}`,
			`{"description": "A code. (maxLength: 3; format: uuid)"}`),
		Entry("allOf", "gemini",
			`{"allOf": [{"properties": {"a": {"type": "integer"}}, "required": ["a"]}, {"properties": {"a": {"maximum": 5}}, `+
				`"required": ["a", "b"]}]}`,
			`{"properties": {"a": {"type": "integer", "maximum": 5}}, "required": ["a"], "description": "(required: b)"}`),
		Entry("properties named like keywords", "gemini", `{"properties": {"pattern": {}, "$ref": true}}`,
			`{"properties": {"pattern": {}, "$ref": {}}}`),
		Entry("a property that may not be given", "gemini", `{"properties": {"a": false}, "additionalProperties": false}`,
			`{"properties": {"a": {"description": "Leave this out."}}, "additionalProperties": false}`),
	)

	It("cuts a description to OpenAI's length", func() {
		tools := taking("{}", "")
		tools[0].Description = strings.Repeat("é", 1025)
		list, _ := dialect.OpenAI.Tools(tools)
		Expect(readList("openai", list)[0].Description).To(Equal(strings.Repeat("é", 1023) + "…"))
	})

	It("cuts a schema at Gemini's depth, and says so", func() {
		_, warnings := written("gemini",
			strings.Repeat(`{"type": "object", "properties": {"a": `, 40)+"{}"+strings.Repeat("}}", 40), "")
		Expect(warnings).To(ConsistOf(HavePrefix("a-b: its schema is too large or deep")))
	})

	It("bounds references that multiply", func() {
		definitions := `"D5": {"type": "string"}`
		for i := range 5 {
			definitions += fmt.Sprintf(`, "D%d": {"anyOf": [%s{}]}`, i,
				strings.Repeat(fmt.Sprintf(`{"$ref": "#/$defs/D%d"},`, i+1), 20))
		}
		x, warnings := written("gemini", `{"$ref": "#/$defs/D0"}`, definitions)
		Expect(len(x)).To(BeNumerically("<", 300_000))
		Expect(warnings).To(HaveLen(1))
	})

	It("names each limit that it cannot meet, and leaves no tool out", func() {
		tools := make([]*tool.Tool, 129)
		for i := range tools {
			tools[i] = &tool.Tool{Name: fmt.Sprint("t-", i), InputSchema: []byte(`{"type":"object"}`)}
		}
		tools[0].Name, tools[1].InputSchema = strings.Repeat("n", 65), []byte(`{"type":"object","properties":{"a[b]":{}}}`)
		list, warnings := dialect.OpenAI.Tools(tools)
		Expect(readList("openai", list)).To(HaveLen(129))
		Expect(warnings).To(ConsistOf(ContainSubstring("at most 128 tools"), HavePrefix(tools[0].Name+": ")))
		list, warnings = dialect.Anthropic.Tools(tools)
		Expect(warnings).To(ConsistOf(HavePrefix(tools[0].Name+": "), HavePrefix(`t-1: anthropic needs the argument "a[b]"`)))
		Expect(objections("anthropic", readList("anthropic", list)[1])).NotTo(BeEmpty())
	})
})

func FuzzDialects(f *testing.F) {
	f.Add(`{"type":"object","properties":{"a":{"$ref":"#/$defs/A"}},"$defs":{"A":{"allOf":[{"$ref":"#/$defs/A"}],` +
		`"enum":[null,1],"type":"array"}}}`)
	f.Fuzz(func(t *testing.T, schema string) {
		text, ok := jsontree.Compact([]byte(schema))
		if _, err := check.DecodeArguments(text); !ok || err != nil {
			return
		}
		for _, d := range []*dialect.Dialect{dialect.OpenAI, dialect.Anthropic, dialect.Gemini} {
			if list, _ := d.Tools([]*tool.Tool{{Name: "a-b", InputSchema: text}}); !json.Valid(list) {
				t.Fatalf("%s gave %s", text, list)
			}
		}
	})
}
