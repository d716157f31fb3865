package openapi_test

import (
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
)

var _ = Describe("null in a body", func() {
	const owner = "owner: {type: [object, 'null'], required: [id], properties: {id: {type: integer}, name: {}}}"
	patch := func(schema string, more ...string) string {
		return post("application/merge-patch+json: {schema: "+schema+"}", more...)
	}

	It("is sent at any depth of a merge patch, but not inside a list", func() {
		l := project(patch(`{properties: {title: {type: string, enum: [a]}, tags: {additionalProperties: {type: string}},
			size: {type: object, properties: {w: {type: integer}}}, rows: {items: {properties: {n: {type: integer}}}},
			tree: `+ref("T")+`, pet: {oneOf: [{type: object, required: [a]}, {type: object, required: [b]}]}}}`,
			schemas("T: {type: object, properties: {next: "+ref("T")+"}}"))).start()
		for _, body := range []string{
			`{"title":null}`, `{"tags":{"old":null,"new":"b"}}`, `{"size":null}`, `{"rows":null}`, `{"pet":null}`,
			`{"tree":{"next":{"next":null}}}`,
		} {
			Expect(l.sent(body)).To(Equal("/b " + body))
		}
		Expect(l.sent(`{"w":null,"rows":[{"n":null}]}`)).To(Equal(`/b {"size":{"w":null},"rows":[{}]}`))
	})

	It("does not remove what a rule binds from a merge patch", func() {
		l := project(patch("{properties: {n: {type: integer}, size: {type: object, properties: {w: {}, h: {}}}}}"),
			`parameter "body" "n" { maximum = 3 }`, `parameter "body" "size.w" { value = 1 }`).start()
		Expect(l.sent(`{"n":null}`)).To(Equal(`/b {"size":{"w":1}}`))
		Expect(l.refused(`{"size":null}`)).To(ContainSubstring("size is unknown"))
	})

	It("clears a nullable object whose leaves are the arguments", func() {
		l := project(postJSON("{properties: {" + owner + "}}")).start()
		Expect(l.sent(`{"owner":null}`)).To(Equal(`/b {"owner":null}`))
		Expect(l.sent(`{"id":1}`)).To(Equal(`/b {"owner":{"id":1}}`))
		Expect(l.sent(`{}`)).To(Equal(`/b {}`))
		Expect(l.refused(`{"owner":null,"id":1}`)).To(ContainSubstring("none of its parts"))
	})

	It("clears one that is required, and otherwise requires its parts", func() {
		l := project(postJSON("{required: [owner], properties: {" + owner + "}}")).start()
		Expect(l.sent(`{"owner":null}`)).To(Equal(`/b {"owner":null}`))
		Expect(l.refused(`{}`)).To(ContainSubstring("id is required"))
	})

	DescribeTable("is offered only where the policy leaves the whole object to the model",
		func(policy string, want ...string) {
			spec := postJSON("{properties: {" + owner + ", pet: {properties: {owner: {}}}}}")
			Expect(project(spec, onRun(policy)).start().arguments("api-run")).To(Equal(want))
		},
		Entry("under a name that no leaf has", "", "body_owner", "id", "name", "owner"),
		Entry("not if a part is bound", `parameter "body" "owner.id" { maximum = 3 }`, "id", "name", "owner"),
		Entry("not if only its parts are listed", `arguments = ["id", "name"]`, "id", "name"),
		Entry("not if a leaf of its name is listed", `arguments = ["owner"]`, "owner"),
		Entry("if it is listed", `arguments = ["body_owner"]`, "id", "name", "owner"),
	)
})

var _ = Describe("a required body with no properties", func() {
	DescribeTable("is {} unless the model gives one",
		func(schema string) {
			l := project(postJSON(schema)).start()
			Expect(l.sent(`{}`)).To(Equal("/b {}"))
			Expect(l.sent(`{"payload":{"a":1}}`)).To(Equal(`/b {"a":1}`))
		},
		Entry(nil, "{type: object, properties: {}}"), Entry(nil, "{type: object}"), Entry(nil, "{}"),
	)

	It("is still required if it cannot be empty", func() {
		Expect(project(postJSON("{type: object, minProperties: 1}")).start().refused(`{}`)).To(ContainSubstring("required"))
	})
})

var _ = DescribeTable("a schema is read to the letter:",
	func(schema, good, bad string) {
		l := project(postJSON(schema), "dynamic_payload = false").start()
		Expect(l.sent(`{"payload":` + good + `}`)).To(Equal("/b " + good))
		l.refused(`{"payload":` + bad + `}`)
	},
	Entry("unevaluatedProperties sees the alternative that fits",
		"{unevaluatedProperties: false, anyOf: [{properties: {a: {const: 1}}}, {properties: {b: {}}}]}",
		`{"a":1,"b":2}`, `{"a":2,"b":2}`),
	Entry("an inner keyword leaves nothing unevaluated",
		"{unevaluatedProperties: false, allOf: [{additionalProperties: {type: boolean}}]}", `{"a":true}`, `{"a":[]}`),
	Entry("nor any item", "{unevaluatedItems: false, allOf: [{unevaluatedItems: {type: boolean}}]}", `[true]`, `[[]]`),
	Entry("an anchor belongs to its resource", `{$id: 'https://example.com/a/', $ref: '#n', $defs: {
		own: {$anchor: n, maximum: 9}, other: {$id: b, $anchor: n, maximum: 2}}}`, `5`, `10`),
	Entry("a reference is relative to the nearest $id", `{$id: 'https://example.com/a/', allOf: [{$id: b/, $ref: n}],
		$defs: {right: {$id: b/n, maximum: 9}, wrong: {$id: n, maximum: 2}}}`, `5`, `10`),
	Entry("a dynamic reference takes what extends its target", `{$id: 'https://example.com/a', $ref: list, $defs: {
		item: {$dynamicAnchor: t, type: boolean},
		list: {$id: list, items: {$dynamicRef: '#t'}, $defs: {item: {$dynamicAnchor: t, not: true}}}}}`, `[true]`, `[[]]`),
	Entry("an enum's $ref to an object is data", "{enum: [{$ref: '#/paths'}]}", `{"$ref":"#/paths"}`, `{}`),
)

var _ = Describe("the schema that a model is shown", func() {
	It("has each choice of an enum once", func() {
		l := project(get("/q", "{name: a, in: query, schema: {enum: [x, 1, '1', x, 1.0]}}, {name: b, in: query}"),
			`parameter "query" "b" { enum = ["y", "y"] }`).start()
		Expect(l.schema()).To(And(ContainSubstring(`["x",1,"1"]`), ContainSubstring(`["y"]`)))
	})

	It("has a pattern mended for JavaScript or not at all, which is enforced and locked as it was written", func() {
		l := project(postJSON(`{properties: {a: {pattern: '^\w\:$'}, b: {pattern: '(?i)^b$'},
			c: {patternProperties: {'\Ax': {}}, additionalProperties: false}}}`)).start()
		Expect(l.schema()).To(ContainSubstring(`"a":{"pattern":"^\\w:$"},"b":{},"c":{}`))
		Expect(string(l.Tool("api-run").CheckedSchema())).To(ContainSubstring(`(?i)^b$`))
		Expect(l.sent(`{"a":"a:","b":"B","c":{"x":1}}`)).NotTo(BeEmpty())
		Expect(l.refused(`{"a":"a","b":"c","c":{"y":1}}`)).To(MatchRegexp("a must match.*b must match.*c.y is unknown"))
	})
})
