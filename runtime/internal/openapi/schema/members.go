package schema

import (
	"slices"
	"strconv"

	"github.com/getkin/kin-openapi/openapi3"

	"github.com/skrun/skrun/runtime/internal/openapi/spec"
)

func hasMembers(part *openapi3.Schema) bool {
	var unset openapi3.BoolSchema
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
		others := part.AdditionalProperties
		if others == (openapi3.BoolSchema{}) {
			others = part.UnevaluatedProperties
		}
		switch {
		case others.Schema != nil:
			extras = appendNew(extras, others.Schema.Value)
		case others.Has != nil && *others.Has:
			s.Extra = new(Shape)
		case others.Has != nil:
			s.Closed = true // over the properties of all the parts, which is what authors mean by it
		}
		b.mergeMemberClauses(s, part)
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
		if shape := b.of(declared[name]...); shape.identity().readOnly {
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
	if rest := part.UnevaluatedItems; rest.Schema != nil {
		s.add(clause{keyword: "unevaluatedItems", shapes: []*Shape{shape(rest.Schema)}})
	} else if rest.Has != nil && !*rest.Has {
		s.add(clause{keyword: "unevaluatedItems", text: "false"})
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
