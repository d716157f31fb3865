package openapi_test

import (
	"strings"
	"unicode/utf16"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
)

func asUTF16(text string) string {
	var out []byte
	for _, unit := range utf16.Encode([]rune("\ufeff" + text)) {
		out = append(out, byte(unit), byte(unit>>8))
	}
	return string(out)
}

var _ = Describe("loading a spec", func() {
	const inJSON = `{"openapi": "3.0.3",
"paths": {"/q": {"get": {"operationId": "run", "parameters": [{"name": "é", "in": "query",
	"schema": {"type": "integer"}}]}}}}`
	inYAML := get("/q", "{name: é, in: query, schema: {type: integer}}")

	DescribeTable("gives the clean file's tool for one that has",
		func(spec string) {
			l := project(spec).start()
			Expect(l.warnings).To(BeEmpty())
			Expect(l.sent(`{"_":"5"}`)).To(Equal("/q?%C3%A9=5"))
		},
		Entry("a byte order mark and CRLF", "\ufeff"+strings.ReplaceAll(inYAML, "\n", "\r\n")),
		Entry("UTF-16", asUTF16(inJSON)),
		Entry("comments and trailing commas", "// ours\n"+strings.Replace(inJSON, `"integer"`, `"integer", /* why */`, 1)),
		Entry("a repeated key, of which the later counts", strings.Replace(inJSON, `"type"`, `"type": "string", "type"`, 1)),
		Entry("YAML that looks like JSON", strings.ReplaceAll(inJSON, `"`, "'")),
		Entry("a YAML 1.2 directive", "%YAML 1.2\n---\n"+inYAML),
		Entry("characters and escapes that only YAML 1.2 allows",
			inYAML+"x-a: \"\u0080 \\ud83d\\ude00\"\nx-b: |\n  \t\n  a\u2028b\n"),
		Entry("anchors and a merge key",
			"x-int: &int {type: integer, name: other}\nx-in: &in query\n"+get("/q", "{name: é, in: *in, schema: {<<: *int}}")),
	)

	DescribeTable("reads YAML that older parsers refuse, and keeps its text:",
		func(written, want string) {
			spec := "openapi: 3.0.3\npaths:\n /q:\n  get:\n   operationId: run\n   description: " + written + "\n"
			Expect(project(spec).start().Tool("api-run").Description).To(Equal(want))
		},
		Entry("an escaped slash", `"a\/b \\/ c?"`, `a/b \/ c?`),
		Entry("a backslash and a slash outside double quotes", `'a\/b'`+"\nx-a: \"\\/\"", `a\/b`),
		Entry("a block that starts with a tab", "|-\n\n    \tcode\n    \tmore\n    end", "code\n\tmore\nend"),
		Entry("a question mark in flow style", "{$ref: '#/x-a/url'}\nx-a: {url: /a?b=c}", "/a?b=c"),
		Entry("a comment after a tab", "a\n\t# why", "a"),
		Entry("control characters", "a\vb\x1bc\ufffed", "a b c d"),
	)

	DescribeTable("names the file and the cause for",
		func(spec, cause string) {
			Expect(project(spec).errors()).To(And(ContainSubstring("spec.yaml"), ContainSubstring(cause)))
		},
		Entry("an empty file", " \n", "is empty"),
		Entry("a web page", "<!DOCTYPE html><title>Swagger UI</title>", "web page"),
		Entry("an archive", "PK\x03\x04\x00\x00", "binary"),
		Entry("JSON that is cut off", inJSON[:90], "cut off"),
		Entry("YAML that is cut off in a string", "openapi: 3.0.3\ninfo: {title: \"Pe", "cut off"),
		Entry("YAML that is cut off before its paths", "openapi: 3.0.3\ninfo:\n  title: Pe", "all of it arrived"),
		Entry("a Markdown fence", "```yaml\n"+inYAML+"```", "Markdown fence"),
		Entry("tabs in YAML", "openapi: 3.0.3\ninfo:\n\ttitle: a",
			"line 3: found character that cannot start any token; indent with spaces"),
		Entry("no-break spaces in YAML", "openapi:\u00a03.0.3\ninfo: {}", "no-break spaces"),
		Entry("broken JSON", strings.Replace(inJSON, `"/q": {`, `"/q": {]`, 1), "line 2"),
		Entry("another kind of JSON", `{"message": "Not Found"}`, "not an OpenAPI document"),
		Entry("another version", "swagger: '1.2'", `"1.2" is not supported`),
		Entry("deep JSON", strings.Repeat(`{"a":`, 100_000), "nested deeper"),
		Entry("deep JSON that is read late", strings.Replace(inJSON, `{"type": "integer"}`,
			strings.Repeat(`{"not":`, 2000)+"{}"+strings.Repeat("}", 2000), 1), "nested deeper"),
		Entry("deep YAML", "a: "+strings.Repeat("[", 2000)+strings.Repeat("]", 2000), "nested deeper"),
		Entry("too many values", "a: ["+strings.Repeat("0,", 3_000_001)+"]", "limit of 3000000 values"),
		Entry("too many values that are read late", strings.Replace(inJSON, `{"type": "integer"}`,
			`{"enum":[`+strings.Repeat("0,", 3_000_001)+"0]}", 1), "limit of 3000000 values"),
		Entry("aliases that multiply", inYAML+"x-bomb: [&a0 [x], "+numbered(40, "&a$j [*a$i, *a$i]")+"]", "aliases expand"),
		Entry("references without end",
			postJSON(ref("S0"), schemas(numbered(1100,
				"S$i: "+strings.Repeat("{not: ", 95)+ref("S$j")+strings.Repeat("}", 95)))), "through references, deeper"),
		Entry("merges that multiply", postJSON(ref("S0"), schemas(
			"S0: {properties: {a: {allOf: ["+ref("S0")+", "+ref("S1")+"]}, b: "+ref("S0")+"}}, "+
				strings.Replace(numbered(40, "S$i: {properties: {a: "+ref("S$j")+", b: "+ref("S$j")+"}}"), "S0:", "Unused:", 1))),
			"allOf lists takes more"),
	)

	It("stays small where references multiply", func() {
		l := project(postJSON(ref("S0"),
			schemas(numbered(60, "S$i: {properties: {a: "+ref("S$j")+", b: "+ref("S$j")+"}}")+", S60: {}"))).start()
		Expect(l.arguments("api-run")).To(Equal([]string{"a", "b"}))
		Expect(len(l.schema())).To(BeNumerically("<", 10_000))
	})

	DescribeTable("repairs, with a warning that gives the place,",
		func(declared, warning string) {
			l := project(postJSON("{properties: {v: " + declared + "}}")).start()
			Expect(l.warnings).
				To(ContainSubstring("spec.yaml#/paths/~1b/post/requestBody/content/application~1json/schema/properties/v" +
					warning))
			Expect(l.sent(`{"v":"x"}`)).To(Equal(`/b {"v":"x"}`))
		},
		Entry("an ill-typed keyword", "{maxLength: many}", "/maxLength: expected a number"),
		Entry("an unknown type", "{type: text}", `/type: "text" is not a type`),
		Entry("a pattern that is none", "{pattern: '('}", "/pattern: the pattern is not"),
		Entry("a dangling reference", ref("Gone"), `: $ref "#/components/schemas/Gone" is left open`),
		Entry("a remote reference", "{$ref: 'https://api.example.com/a.json'}",
			`: $ref "https://api.example.com/a.json" is left open: a URL is never fetched`),
		Entry("a reference out of the folder", "{$ref: ../secret.json}",
			`: $ref "../secret.json" is left open: ../secret.json: it is outside`),
	)

	It("reports an operation that cannot be a tool, and keeps the rest", func() {
		l := project(document("3.1.0", "/a: {get: {$ref: gone.yaml}, put: {operationId: run}}")).start()
		Expect(l.names()).To(Equal([]string{"api-run"}))
		Expect(l.warnings).To(ContainSubstring("GET /a cannot be a tool"))
	})

	It("is not troubled by faults in operations that are left out", func() {
		spec := document("3.1.0", "/a: {get: {operationId: run}, put: {parameters: [{$ref: '#/gone'}], requestBody: 5}}")
		Expect(project(spec, `include = ["run"]`).start().warnings).To(BeEmpty())
	})

	It("follows references wherever they are, each from its own file", func() {
		f := project("openapi: 3.1.0\npaths: {$ref: api/paths.yaml}\ncomponents: {schemas: {N: {type: integer}}}")
		f["api/paths.yaml"] = `"/a/{id}": {$ref: "#/x-item"}` + "\nx-item: {post: {$ref: ops/run%20it.json}}"
		f["api/ops/run it.json"] = `{"operationId": "run", "description": {"$ref": "../text.yaml#/a~1b"},
			"parameters": {"$ref": "../text.yaml#/list"},
			"requestBody": {"content": {"application/json": {"schema": {"properties": {"n": {"$ref":
				"../../spec.yaml#/components/schemas/N"},
				"own": {"items": {"$ref": "#/$defs/B"}, "$defs": {"B": {"type": "boolean"}}},
					"far": {"$ref": "../text.yaml#word"}}}}}}}`
		f["api/text.yaml"] = "a/b: Does it.\nlist: [{name: id, in: path}]\nx: {$anchor: word, type: integer}"
		l := f.start()
		Expect(l.warnings).To(BeEmpty())
		Expect(l.Tool("api-run").Description).To(Equal("Does it."))
		Expect(l.sent(`{"id":"x","n":"1","own":["true"],"far":"2"}`)).To(Equal(`/a/x {"n":1,"own":[true],"far":2}`))
	})

	It("says to vendor a spec that is missing", func() {
		f := project("", `spec_url = "https://api.example.com/spec.yaml"`)
		delete(f, "spec.yaml")
		Expect(f.errors()).To(ContainSubstring("skrun vendor"))
	})
})
