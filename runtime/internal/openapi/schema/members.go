package schema

import (
	"cmp"
	"slices"
	"strconv"

	"github.com/getkin/kin-openapi/openapi3"

	"github.com/skrun/skrun/runtime/internal/openapi/spec"
)

var unset openapi3.BoolSchema

func hasMembers(part *openapi3.Schema) bool {
	return part.Properties != nil || part.Items != nil || part.Required != nil || part.PrefixItems != nil ||
		part.Contains != nil || part.PropertyNames != nil || part.PatternProperties != nil ||
		part.AdditionalProperties != unset || part.UnevaluatedProperties != unset || part.UnevaluatedItems != unset
}

// mergeMembers builds the shapes of an object's properties and a list's items.
func (b *Builder) mergeMembers(s *Shape, list []*openapi3.Schema) {
	b.mergeProperties(s, list)
	var items, extras []*openapi3.Schema
	for _, part := range list {
		if part.Items != nil {
			items = appendNew(items, part.Items.Value)
		}
		b.mergeMemberClauses(s, part)
	}
	for _, others := range s.otherProperties(list) {
		switch {
		case others.Schema != nil:
			extras = appendNew(extras, others.Schema.Value)
		case *others.Has:
			s.Extra = new(Shape)
		default:
			s.Closed = true // over the properties of all the parts, which is what authors mean by it
		}
	}
	if items != nil {
		s.Items = b.of(items...)
	}
	if extras != nil {
		s.Extra = b.of(extras...)
	}
	if s.Closed {
		s.Extra = nil
	}
	switch rest := innermost(list, func(part *openapi3.Schema) openapi3.BoolSchema { return part.UnevaluatedItems }); {
	case rest.Schema != nil:
		s.add(clause{keyword: "unevaluatedItems", shapes: []*Shape{b.of(rest.Schema.Value)}})
	case rest.Has != nil:
		s.add(clause{keyword: "unevaluatedItems", text: strconv.FormatBool(*rest.Has)})
	}
}

// otherProperties returns what the parts say of properties that none of them declares.
func (s *Shape) otherProperties(list []*openapi3.Schema) (said []openapi3.BoolSchema) {
	for _, part := range list {
		if part.AdditionalProperties != unset {
			said = append(said, part.AdditionalProperties)
		}
	}
	rest := innermost(list, func(part *openapi3.Schema) openapi3.BoolSchema { return part.UnevaluatedProperties })
	if said == nil && rest != unset { // additionalProperties leaves nothing unevaluated
		s.unevaluated = true
		said = append(said, rest)
	}
	return said
}

// innermost returns the first of the parts' unevaluatedItems or unevaluatedProperties, which leaves nothing
// for the others. It returns none if a part is not known, since that could evaluate anything.
func innermost(
	list []*openapi3.Schema, keyword func(*openapi3.Schema) openapi3.BoolSchema,
) (first openapi3.BoolSchema) {
	for _, part := range list {
		first = cmp.Or(first, keyword(part))
	}
	isDangling := func(part *openapi3.Schema) bool { return spec.NotesOf(part).Dangling }
	if first != unset && slices.ContainsFunc(list, isDangling) {
		return unset
	}
	return first
}

func appendNew(list []*openapi3.Schema, schema *openapi3.Schema) []*openapi3.Schema {
	if slices.Contains(list, schema) {
		return list
	}
	return append(list, schema)
}

func (b *Builder) mergeProperties(s *Shape, list []*openapi3.Schema) {
	var names []string
	declared := map[string][]*openapi3.Schema{}
	for _, part := range list {
		for _, name := range spec.NotesOf(part).Properties {
			if declared[name] == nil {
				names = append(names, name)
			}
			declared[name] = appendNew(declared[name], part.Properties[name].Value)
		}
	}
	if len(list) > 1 {
		b.work += len(names) / 4
	}
	if names != nil {
		s.Properties = make([]Property, 0, len(names))
	}
	skipped := map[string]bool{}
	for _, name := range names {
		if shape := b.of(declared[name]...); shape.identity().readOnly && !b.KeepReadOnly {
			skipped[name] = true
		} else {
			s.Properties = append(s.Properties, Property{name, shape})
		}
	}
	for _, part := range list {
		for _, name := range part.Required {
			if !skipped[name] {
				skipped[name] = true
				s.Required = append(s.Required, name)
			}
		}
	}
}

func (b *Builder) mergeMemberClauses(s *Shape, part *openapi3.Schema) {
	shape := func(ref *openapi3.SchemaRef) *Shape { return b.of(ref.Value) }
	if part.PrefixItems != nil {
		tuple := clause{keyword: "prefixItems", list: true}
		for _, item := range part.PrefixItems {
			tuple.shapes = append(tuple.shapes, shape(item))
		}
		s.add(tuple)
	}
	if part.Contains != nil {
		group := []clause{{keyword: "contains", shapes: []*Shape{shape(part.Contains)}}}
		if part.MinContains != nil {
			group = append(group, clause{keyword: "minContains", text: strconv.FormatUint(*part.MinContains, 10)})
		}
		if part.MaxContains != nil {
			group = append(group, clause{keyword: "maxContains", text: strconv.FormatUint(*part.MaxContains, 10)})
		}
		s.add(group...)
	}
	if part.PropertyNames != nil {
		s.add(clause{keyword: "propertyNames", shapes: []*Shape{shape(part.PropertyNames)}})
	}
	if patterns := byName("patternProperties", part.PatternProperties, shape); patterns.shapes != nil {
		s.add(patterns)
	}
}
