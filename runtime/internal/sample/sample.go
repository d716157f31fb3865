// Package sample makes up values that fit a schema: arguments for probes, and
// answers for fixtures that stand in for an API. It is a best effort, and the
// same schema always gives the same value.
package sample

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"

	"github.com/getkin/kin-openapi/openapi3"
)

const (
	// budget bounds the values made for one schema, however it nests or recurs.
	budget = 5000
	// optionalDepth is how deep an answer still has its optional properties.
	optionalDepth = 3
	maxDepth      = 24
)

// Smallest returns a value with only what the schema requires. References are
// looked up in root's $defs. Each variant from 0 up makes other choices, for a
// caller whose earlier value was refused.
func Smallest(root *openapi3.Schema, schema *openapi3.SchemaRef, variant int) any {
	m := maker{defs: root.Defs, variant: variant}
	return m.value(schema, 0)
}

// Answer returns a value as a server would send it: the schema's examples where
// it has them, and optional properties too.
func Answer(schema *openapi3.SchemaRef) any {
	m := maker{answer: true}
	return m.value(schema, 0)
}

// Flatten follows references, and merges allOf and the first choice of oneOf and anyOf.
func Flatten(root *openapi3.Schema, schema *openapi3.SchemaRef) *openapi3.Schema {
	m := maker{defs: root.Defs}
	return m.flatten(schema)
}

type maker struct {
	defs    openapi3.Schemas
	answer  bool
	variant int
	spent   int
}

func (m *maker) flatten(ref *openapi3.SchemaRef) *openapi3.Schema {
	flat := &openapi3.Schema{Properties: openapi3.Schemas{}}
	m.merge(flat, ref, map[*openapi3.Schema]bool{})
	return flat
}

func (m *maker) merge(into *openapi3.Schema, ref *openapi3.SchemaRef, seen map[*openapi3.Schema]bool) {
	for hops := 0; ref != nil && ref.Value == nil && hops < maxDepth; hops++ {
		ref = m.defs[strings.TrimPrefix(ref.Ref, "#/$defs/")]
	}
	if ref == nil || ref.Value == nil || seen[ref.Value] {
		return
	}
	s := ref.Value
	seen[s] = true
	into.Type, into.Items = cmp.Or(into.Type, s.Type), cmp.Or(into.Items, s.Items)
	into.Format, into.Pattern = cmp.Or(into.Format, s.Format), cmp.Or(into.Pattern, s.Pattern)
	into.ContentEncoding = cmp.Or(into.ContentEncoding, s.ContentEncoding)
	into.MinLength, into.MaxLength = max(into.MinLength, s.MinLength), cmp.Or(into.MaxLength, s.MaxLength)
	into.MinItems, into.MaxItems = max(into.MinItems, s.MinItems), cmp.Or(into.MaxItems, s.MaxItems)
	into.MinProps, into.MultipleOf = max(into.MinProps, s.MinProps), cmp.Or(into.MultipleOf, s.MultipleOf)
	into.ReadOnly, into.WriteOnly = into.ReadOnly || s.ReadOnly, into.WriteOnly || s.WriteOnly
	into.AdditionalProperties.Schema = cmp.Or(into.AdditionalProperties.Schema, s.AdditionalProperties.Schema)
	into.Required = append(into.Required, s.Required...)
	mergeBounds(into, s)
	mergeValues(into, s)
	for name, property := range s.Properties {
		if earlier, ok := into.Properties[name]; ok {
			property = (&openapi3.Schema{AllOf: openapi3.SchemaRefs{earlier, property}}).NewRef()
		}
		into.Properties[name] = property
	}
	for _, part := range s.AllOf {
		m.merge(into, part, seen)
	}
	for _, choices := range []openapi3.SchemaRefs{s.OneOf, s.AnyOf} {
		choices = slices.DeleteFunc(slices.Clone(choices), func(c *openapi3.SchemaRef) bool {
			return c == nil || c.Value != nil && c.Value.Type.Is("null")
		})
		if len(choices) > 0 {
			m.merge(into, choices[m.variant%len(choices)], seen)
		}
	}
}

// mergeBounds keeps the tighter bounds, and makes exclusive ones inclusive.
func mergeBounds(into, s *openapi3.Schema) {
	tighten := func(have, bound *float64, exclusive openapi3.ExclusiveBound, inward float64) *float64 {
		if exclusive.Value != nil {
			bound = exclusive.Value
		}
		if bound != nil && (exclusive.Value != nil || exclusive.IsTrue()) {
			bound = new(*bound + inward/100)
		}
		if have == nil || bound != nil && (*bound-*have)*inward > 0 {
			return bound
		}
		return have
	}
	into.Min, into.Max = tighten(into.Min, s.Min, s.ExclusiveMin, 1), tighten(into.Max, s.Max, s.ExclusiveMax, -1)
}

// mergeValues gathers const into Enum, and examples and the default into Examples.
func mergeValues(into, s *openapi3.Schema) {
	switch {
	case s.Const != nil:
		into.Enum = []any{s.Const}
	case len(s.Enum) > 0 && (len(into.Enum) == 0 || len(s.Enum) < len(into.Enum)):
		into.Enum = slices.DeleteFunc(slices.Clone(s.Enum), func(v any) bool { return v == nil })
	}
	for _, example := range slices.Concat([]any{s.Example}, s.Examples, []any{s.Default}) {
		if example != nil {
			into.Examples = append(into.Examples, example)
		}
	}
}

func (m *maker) value(ref *openapi3.SchemaRef, depth int) any {
	m.spent++
	if depth > maxDepth || m.spent > budget {
		return nil
	}
	return m.valueOf(m.flatten(ref), depth)
}

func (m *maker) valueOf(s *openapi3.Schema, depth int) any {
	// Examples often break their own schema, so arguments use them only as a second try.
	if len(s.Examples) > 0 && (m.answer || m.variant%2 == 1) {
		return s.Examples[0]
	}
	if len(s.Enum) > 0 {
		return s.Enum[m.variant%len(s.Enum)]
	}
	switch TypeOf(s) {
	case "object":
		return m.object(s, depth)
	case "array":
		return m.array(s, depth)
	case "integer":
		return number(s, 1, m.variant)
	case "number":
		return number(s, 0, m.variant)
	case "boolean":
		return m.variant%2 == 0
	case "null":
		return nil
	}
	return text(s, m.variant)
}

// TypeOf returns the type that samples of a flattened schema have.
func TypeOf(s *openapi3.Schema) string {
	for _, name := range s.Type.Slice() {
		if name != "null" || s.Type.Is("null") {
			return name
		}
	}
	switch {
	case len(s.Properties) > 0 || len(s.Required) > 0:
		return "object"
	case s.Items != nil:
		return "array"
	case s.Min != nil || s.Max != nil:
		return "number"
	}
	return "string"
}

func (m *maker) object(s *openapi3.Schema, depth int) any {
	object := map[string]any{}
	for _, name := range s.Required {
		if _, done := object[name]; !done {
			object[name] = m.value(cmp.Or(s.Properties[name], s.AdditionalProperties.Schema), depth+1)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(s.Properties)) {
		wanted := m.answer && depth < optionalDepth && m.spent < budget || uint64(len(object)) < s.MinProps
		if _, done := object[name]; wanted && !done && !m.flatten(s.Properties[name]).WriteOnly {
			object[name] = m.value(s.Properties[name], depth+1)
		}
	}
	for i := 1; uint64(len(object)) < min(s.MinProps, budget); i++ {
		object[fmt.Sprint("key", i)] = m.value(s.AdditionalProperties.Schema, depth+1)
	}
	return object
}

func (m *maker) array(s *openapi3.Schema, depth int) any {
	// One item even where none is required: an empty list is not sent in a query, and shows nothing in an answer.
	count := min(s.MinItems, budget)
	if depth <= optionalDepth && (s.MaxItems == nil || *s.MaxItems > 0) {
		count = max(count, 1)
	}
	items, first := make([]any, count), m.variant
	for i := range items {
		m.variant = first + 2*i // for uniqueItems
		items[i] = m.value(s.Items, depth+1)
	}
	m.variant = first
	return items
}

// number returns a multiple of step, or any number if step is 0.
func number(s *openapi3.Schema, step float64, variant int) float64 {
	if s.MultipleOf != nil && *s.MultipleOf > step {
		step = *s.MultipleOf
	}
	n, round := float64(1+variant), math.Ceil
	if s.Min != nil {
		n = max(n, *s.Min)
	}
	if s.Max != nil && (n > *s.Max || step > 0 && math.Ceil(n/step)*step > *s.Max) {
		n, round = *s.Max, math.Floor
	}
	if step > 0 {
		return round(n/step) * step
	}
	return n
}
