package openapi_test

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/skrun/skrun/runtime"
	"github.com/skrun/skrun/runtime/internal/check"
	"github.com/skrun/skrun/runtime/tool"
)

// dice makes random schemas, whose references name S0 to S3, and random values.
type dice struct {
	*rand.Rand
	// wild adds what the import reads leniently: contradictions, closed parts, oneOf, and cycles in place.
	wild bool
}

func (d dice) key() string { return string(rune('a' + d.IntN(3))) }

func (d dice) ref() object { return object{"$ref": fmt.Sprint("#/components/schemas/S", d.IntN(4))} }

func (d dice) schema(depth int) object {
	same := func() any { return d.schema(depth - 1) }
	inner := func() any {
		if d.IntN(3) == 0 {
			return d.ref()
		}
		return same()
	}
	keywords := []func() (string, any){
		func() (string, any) { return "minimum", d.IntN(4) },
		func() (string, any) { return "exclusiveMaximum", d.IntN(6) },
		func() (string, any) { return "multipleOf", 1 + d.IntN(3) },
		func() (string, any) { return "pattern", d.key() },
		func() (string, any) { return "maxItems", d.IntN(3) },
		func() (string, any) { return "minProperties", d.IntN(3) },
		func() (string, any) { return "required", []string{d.key()} },
		func() (string, any) { return "description", d.key() },
	}
	if depth > 0 {
		keywords = append(keywords,
			func() (string, any) { return "properties", object{d.key(): inner(), d.key(): inner()} },
			func() (string, any) { return "items", inner() },
			func() (string, any) { return "allOf", []any{same(), same()} },
			func() (string, any) { return "anyOf", []any{same(), same()} },
			func() (string, any) { return "not", same() },
			func() (string, any) { return "if", same() },
			func() (string, any) { return "then", same() })
	}
	if d.wild {
		keywords = append(keywords,
			func() (string, any) { return "type", []string{"object", "array", "string", "null"}[d.IntN(4)] },
			func() (string, any) { return "enum", []any{d.value(1), d.value(1)} },
			func() (string, any) {
				return []string{"nullable", "readOnly", "additionalProperties"}[d.IntN(3)], d.IntN(2) == 0
			},
			func() (string, any) {
				return []string{"allOf", "oneOf", "anyOf"}[d.IntN(3)], []any{d.ref(), d.ref()}[d.IntN(2):]
			},
			func() (string, any) { return "$ref", d.ref()["$ref"] },
			func() (string, any) {
				return "discriminator", object{"propertyName": d.key(), "mapping": object{d.key(): d.ref()["$ref"]}}
			})
	}
	out := object{}
	for range 1 + d.IntN(4) {
		keyword, v := keywords[d.IntN(len(keywords))]()
		out[keyword] = v
	}
	return out
}

func (d dice) value(depth int) any {
	switch kind := d.IntN(5); {
	case depth > 0 && kind < 2:
		return object{d.key(): d.value(depth - 1), d.key(): d.value(depth - 1)}
	case depth > 0 && kind == 2:
		return []any{d.value(depth - 1), d.value(depth - 1)}[d.IntN(2):]
	case kind == 3:
		return d.key()
	}
	return d.IntN(6)
}

func asJSON(v any) string {
	text, _ := json.Marshal(v)
	return string(text)
}

var _ = Describe("for random schemas", func() {
	compile := func(d dice, policy ...string) (catalog *runtime.Catalog, named string) {
		named = asJSON(object{"S0": d.schema(3), "S1": d.schema(2), "S2": d.schema(2), "S3": d.schema(1)})
		catalog, _, diags := project(postJSON(ref("S0"), "components: {schemas: "+named+"}"), policy...).
			load(runtime.Options{})
		Expect(diags).NotTo(ContainElement(HaveField("Summary", "Cannot read the spec")), named)
		return catalog, named
	}

	It("a tool accepts just what the spec's own schema does", func() {
		d, accepted := dice{Rand: rand.New(rand.NewPCG(3, 4))}, 0
		for range 200 {
			catalog, named := compile(d, "dynamic_payload = false")
			original := check.New([]byte(`{"properties":{"payload":{"$ref":"#/$defs/S0"}},"$defs":` + strings.ReplaceAll(named,
				"components/schemas", "$defs") + "}"))
			for range 20 {
				arguments := []byte(asJSON(object{"payload": d.value(3)}))
				_, refusal := original.Parse(arguments)
				_, result := catalog.DryRun("api-run", arguments)
				Expect(result.Error == nil).To(Equal(refusal == nil), "%s\n%s\n%s", named, arguments, result)
				if refusal == nil {
					accepted++
				}
			}
		}
		Expect(accepted).To(BeNumerically("~", 2000, 1500))
	})

	It("however tangled, a tool has a schema that compiles, and its cap holds", func() {
		d, sent := dice{rand.New(rand.NewPCG(5, 6)), true}, 0
		for i := range 600 {
			catalog, named := compile(d, fmt.Sprint("dynamic_payload = ", i%2 == 0),
				onRun("parameter \"body\" \"a\" {\nmaximum = 2\noptional = true\n}"))
			if catalog == nil {
				continue // "a" is an object
			}
			t := catalog.Tool("api-run")
			Expect(len(t.InputSchema)).To(BeNumerically("<", 30_000), named)
			Expect(check.New(t.InputSchema).Err()).To(Succeed(), named)
			capped := slices.ContainsFunc(t.Operation.Parameters, func(p tool.Parameter) bool { return p.Rule.Maximum == "2" })
			for range 10 {
				request, result := catalog.DryRun("api-run",
					[]byte(asJSON([]any{object{"payload": d.value(2)}, d.value(2)}[d.IntN(2)])))
				Expect(result.Code()).To(BeElementOf(tool.Code(""), tool.InvalidArguments))
				Expect(result.String()).NotTo(ContainSubstring("cycle"), named)
				if a, given := fields(request.Body)["a"]; given && capped {
					sent++
					Expect(asJSON(a)).NotTo(MatchRegexp(`[3-9a-c]`), named)
				}
			}
		}
		Expect(sent).To(BeNumerically(">", 10))
	})
})
