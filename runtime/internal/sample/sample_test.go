package sample_test

import (
	"encoding/json"
	"testing"

	"github.com/getkin/kin-openapi/openapi3"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/skrun/skrun/runtime/internal/check"
	"github.com/skrun/skrun/runtime/internal/sample"
)

func TestSample(t *testing.T) {
	RegisterFailHandler(Fail)
	RunSpecs(t, "sample")
}

var _ = DescribeTable("each variant of the smallest value fits its schema", func(value string) {
	text := json.RawMessage(`{"type": "object", "required": ["v"], "properties": {"v": ` + value + `},
		"$defs": {"Tree": {"type": "object", "required": ["children"],
			"properties": {"children": {"type": "array", "items": {"$ref": "#/$defs/Tree"}}}}}}`)
	var root openapi3.Schema
	Expect(json.Unmarshal(text, &root)).To(Succeed())
	for variant := range 4 {
		made, err := json.Marshal(sample.Smallest(&root, root.NewRef(), variant))
		Expect(err).NotTo(HaveOccurred())
		_, fault := check.New(text).Parse(made)
		Expect(fault).NotTo(HaveOccurred(), "%s", made)
	}
},
	Entry(nil, `{"type": "string", "pattern": "^(v|ver)\\d+\\.[a-f0-9]{4,}(-rc)?$", "minLength": 12}`),
	Entry(nil, `{"type": "string", "pattern": "^(?!\\s)[\\u0041-\\u005A]+$"}`),
	Entry(nil, `{"type": "string", "maxLength": 2}`),
	Entry(nil, `{"type": ["null", "integer"], "exclusiveMinimum": 10, "multipleOf": 5}`),
	Entry(nil, `{"type": "number", "exclusiveMinimum": 0, "exclusiveMaximum": 1}`),
	Entry(nil, `{"type": "integer", "maximum": -3}`),
	Entry(nil, `{"type": "array", "minItems": 3, "uniqueItems": true, "items": {"type": "string"}}`),
	Entry(nil, `{"type": "object", "minProperties": 1, "additionalProperties": {"const": 4}}`),
	Entry(nil, `{"allOf": [{"required": ["a"]}, {"properties": {"a": {"enum": [null, "x"]}}}]}`),
	Entry(nil, `{"oneOf": [{"type": "null"}, {"type": "boolean"}, {"type": "integer"}]}`),
	Entry(nil, `{"$ref": "#/$defs/Tree"}`))

var _ = It("ends an answer whose schema requires itself", func() {
	loop := openapi3.NewObjectSchema().WithRequired([]string{"a", "b", "c"})
	loop.WithProperty("a", loop).WithProperty("b", loop).WithProperty("c", loop)
	made, err := json.Marshal(sample.Answer(loop.NewRef()))
	Expect(err).NotTo(HaveOccurred())
	Expect(len(made)).To(BeNumerically("<", 1<<20))
})
