package check_test

import (
	"encoding/json"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/skrun/skrun/runtime/internal/check"
	"github.com/skrun/skrun/runtime/tool"
)

var checker = check.New(json.RawMessage(`{
	"type": "object", "additionalProperties": false,
	"properties": {
		"n": {"type": "integer", "maximum": 80}, "price": {"type": "number"}, "on": {"type": "boolean"},
		"note": {"type": "string"}, "due": {"type": ["string", "null"]}, "level": {"enum": [1, 2]},
		"code": {"type": "string", "pattern": "^(?!admin)[a-z]+$"},
		"size": {"anyOf": [{"type": "string"}, {"type": "integer", "maximum": 5}]},
		"ids": {"type": "array", "items": {"type": "integer"}},
		"owner": {"$ref": "#/$defs/owner"},
		"pet": {"oneOf": [
			{"type": "object", "properties": {"kind": {"const": "dog"}, "tag": {"type": "string"}, "age": {"type": "string"}}},
			{"type": "object", "properties": {"kind": {"const": "cat"}, "tag": {"type": ["string", "null"]},
				"age": {"type": "integer"}}}
		]}
	},
	"$defs": {"owner": {"type": "object", "required": ["id"], "properties": {"id": {"type": "integer"},
		"name": {"type": "string"}}}}
}`))

var _ = Describe("checking arguments", func() {
	DescribeTable("mends only what the schema refuses",
		func(given, want string) {
			arguments, err := checker.Parse([]byte(given))
			Expect(err).NotTo(HaveOccurred())
			Expect(json.Marshal(arguments)).To(BeEquivalentTo(want))
		},
		Entry("nothing", "", `{}`),
		Entry("quoted scalars", `{"n":"5","on":"true","note":"5","level":"2"}`, `{"level":2,"n":5,"note":"5","on":true}`),
		Entry("an object as text, with more inside", `{"owner":"{\"id\":\"1\",\"name\":null}"}`, `{"owner":{"id":1}}`),
		Entry("a number for a string", `{"note":9007199254740993,"due":1.50}`, `{"due":"1.50","note":"9007199254740993"}`),
		Entry("items", `{"ids":["1",2.0,3e2]}`, `{"ids":[1,2,300]}`),
		Entry("but no integer of a thousand digits", `{"ids":[1e20,1e999]}`, `{"ids":[100000000000000000000,1e999]}`),
		Entry("null for an unused option", `{"n":null,"due":null,"level":null}`, `{"due":null}`),
		Entry("digits", `{"price":1.50,"owner":{"id":9007199254740993}}`, `{"owner":{"id":9007199254740993},"price":1.50}`),
		Entry("by the alternative that was meant", `{"pet":{"kind":"cat","tag":null,"age":"3"}}`,
			`{"pet":{"age":3,"kind":"cat","tag":null}}`),
	)

	DescribeTable("lists every fault and how to mend it",
		func(given string, want ...string) {
			_, err := checker.Parse([]byte(given))
			Expect(err).To(HaveField("Code", tool.InvalidArguments))
			for _, part := range want {
				Expect(err.Detail).To(ContainSubstring(part))
			}
		},
		Entry("type, name and absence", `{"n":"abc","link":1,"owner":{}}`,
			`n must be of type integer, not "abc"`, "link is unknown", "owner.id is required", "the arguments are: code, due"),
		Entry("a bound, after mending", `{"n":"81"}`, "n must be at most 80, not 81"),
		Entry("a number that a union would take as text", `{"size":9}`, "size must be at most 5"),
		Entry("a fraction", `{"n":"1.5"}`, "n must be of type integer"),
		Entry("a choice", `{"level":3}`, "level must be one of 1, 2, not 3"),
		Entry("a look-around", `{"code":"admin"}`, "code must match the pattern"),
		Entry("null for a required value", `{"owner":{"id":null}}`, "owner.id is required"),
		Entry("null in a list", `{"ids":[null]}`, "ids.0 must be of type integer"),
		Entry("not an object", `[1]`, "must be a JSON object"),
		Entry("not JSON", `{"n":`, "not valid JSON"),
		Entry("two values", `{} {}`, "more follows"),
		Entry("a repeated name", `{"n":1,"n":99}`, "duplicate"),
		Entry("a huge exponent", `{"n":1e999999999}`, "exponent"),
		Entry("deep nesting", `{"ids":`+strings.Repeat("[", 1000)+strings.Repeat("]", 1000)+"}", "nested more than"),
		Entry("too many bytes", strings.Repeat(" ", tool.MaxArgumentBytes+1), "larger than"),
		Entry("very many faults", `{"ids":[`+strings.Repeat("true,", 99)+`true]}`, "and 50 more"),
	)

	It("reads no file that a schema names", func() {
		Expect(check.New(json.RawMessage(`{"$ref":"file:///no/such/schema.json"}`)).Err()).
			To(MatchError(ContainSubstring("no URLLoader")))
	})
})
