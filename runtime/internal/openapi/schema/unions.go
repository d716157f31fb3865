package schema

import (
	"fmt"
	"slices"

	"github.com/getkin/kin-openapi/openapi3"

	"github.com/skrun/skrun/runtime/internal/jsontree"
	"github.com/skrun/skrun/runtime/internal/openapi/spec"
)

func (b *Builder) mergeUnions(s *Shape, p *parts, part *openapi3.Schema) {
	for _, union := range []struct {
		keyword  string
		variants openapi3.SchemaRefs
	}{{"anyOf", part.AnyOf}, {"oneOf", part.OneOf}} {
		// A subtype that extends the union which lists it has already made the choice.
		if slices.ContainsFunc(union.variants, func(v *openapi3.SchemaRef) bool {
			return p.has(unwrapped(v.Value)) || p.has(v.Value)
		}) {
			continue
		}
		c := clause{keyword: union.keyword, list: true}
		for _, variant := range union.variants {
			if shape := b.variant(part, variant); shape != nil {
				c.shapes = append(c.shapes, shape)
			}
		}
		if c.shapes == nil {
			continue
		}
		if p.nullable {
			c.shapes = append(c.shapes, &Shape{Types: Null})
		}
		s.whole = true
		s.add(c)
	}
}

// variant returns the shape of one member of a union, tied to the values that a discriminator maps to it.
func (b *Builder) variant(holder *openapi3.Schema, ref *openapi3.SchemaRef) *Shape {
	shape := b.inPlace(ref)
	for _, mapped := range spec.NotesOf(holder).Variants {
		if shape != nil && mapped.Schema == unwrapped(ref.Value) {
			return b.tagged(holder.Discriminator.PropertyName, mapped)
		}
	}
	return shape
}

// tagged returns a variant's shape, or nil if that is being built. Without a mapping its tag is only
// hinted at, as specs often have that wrong.
func (b *Builder) tagged(property string, variant spec.Variant) *Shape {
	roots := []*openapi3.Schema{variant.Schema}
	own := variant.Schema.Properties[property]
	// A mapping's keys are strings.
	if variant.Values != nil && (own == nil || own.Value.Type.Permits(openapi3.TypeString)) {
		roots = slices.Insert(roots, 0, b.tag(property, variant.Values, true))
	}
	s := b.finished(b.combine(roots, false))
	if s != nil && s.title == "" && variant.Values == nil {
		s.title = variant.Name
	}
	return s
}

// tag returns the schema of objects whose property is, or is not, one of the values. It is the same one each time,
// so that the combinations that it is part of are finite.
func (b *Builder) tag(property string, values []string, among bool) *openapi3.Schema {
	key := fmt.Sprintf("%q %q %t", property, values, among)
	if b.tags[key] == nil {
		choice := new(openapi3.Schema)
		notes := spec.Annotate(choice)
		for _, text := range values {
			notes.Enum = append(notes.Enum, jsontree.Text(text))
		}
		if !among {
			choice = &openapi3.Schema{Not: &openapi3.SchemaRef{Value: choice}}
		}
		b.tags[key] = &openapi3.Schema{Properties: openapi3.Schemas{property: {Value: choice}}}
		spec.Annotate(b.tags[key]).Properties = []string{property}
	}
	return b.tags[key]
}

// addSubtypes makes s the union of a parent and its subtypes, if the schemas name a parent that does not list them
// itself. A schema that only inherits a discriminator is an ordinary object, unless it is extended in turn.
func (b *Builder) addSubtypes(s *Shape, p *parts, roots []*openapi3.Schema) bool {
	i := slices.IndexFunc(p.list, func(part *openapi3.Schema) bool { return part.Discriminator != nil })
	if i < 0 {
		return false
	}
	parent, own := p.list[i], p.list[i]
	family := b.family(parent)
	for _, part := range p.list[i:] {
		if len(part.Properties) > 0 || family[part] != nil {
			own = part
		}
	}
	s.whole = s.whole || own == parent
	if parent.OneOf != nil || parent.AnyOf != nil {
		return false
	}
	union, property := clause{keyword: "anyOf", list: true}, parent.Discriminator.PropertyName
	var taken []string
	for _, variant := range family[own] {
		if p.has(variant.Schema) {
			continue
		}
		if subtype := b.tagged(property, variant); subtype != nil {
			union.shapes = append(union.shapes, subtype)
			taken = append(taken, variant.Values...)
		}
	}
	if union.shapes == nil {
		return false
	}
	if taken != nil {
		roots = append([]*openapi3.Schema{b.tag(property, taken, false)}, roots...)
	}
	if itself := b.finished(b.combine(roots, false)); itself != nil {
		union.shapes = append(union.shapes, itself)
	}
	s.whole = true
	s.add(union)
	return true
}

// family lists a parent's variants under the parent, and under each other schema that they are or extend.
func (b *Builder) family(parent *openapi3.Schema) map[*openapi3.Schema][]spec.Variant {
	if b.families[parent] == nil {
		variants := spec.NotesOf(parent).Variants
		family := map[*openapi3.Schema][]spec.Variant{}
		for _, variant := range variants {
			var inherited parts
			b.gather(&inherited, variant.Schema)
			for _, ancestor := range inherited.list {
				family[ancestor] = append(family[ancestor], variant)
			}
		}
		family[parent], b.families[parent] = variants, family
	}
	return b.families[parent]
}

// relax drops what would refuse requests that the author meant to allow. It needs the shapes inside s to be complete.
func (s *Shape) relax() {
	if union := s.clause("oneOf"); union != nil && !exclusive(union.shapes) {
		c := *union
		s.clauses = slices.DeleteFunc(s.clauses, func(c clause) bool { return c.keyword == "oneOf" })
		c.keyword = "anyOf"
		s.add(c)
	}
	if s.unevaluated && slices.ContainsFunc(s.clauses, clause.evaluatesInPlace) {
		s.keepUnevaluated()
	}
	if !s.Closed {
		return
	}
	for _, c := range s.clauses {
		if (c.isUnion() || c.keyword == "then" || c.keyword == "else" || c.keyword == "dependentSchemas") &&
			slices.ContainsFunc(c.shapes, s.lacksPropertyOf) {
			s.Closed = false
			return
		}
	}
	if s.clause("patternProperties") == nil {
		s.Required = slices.DeleteFunc(s.Required, func(name string) bool { return s.Property(name) == nil })
	}
}

// evaluatesInPlace reports whether a clause applies other schemas to the same value, whose properties then count.
func (c clause) evaluatesInPlace() bool {
	return c.keyword != "not" && slices.Contains(inPlaceKeywords, c.keyword)
}

// keepUnevaluated leaves unevaluatedProperties to the validator, as only a value shows which alternatives apply.
func (s *Shape) keepUnevaluated() {
	rest := clause{keyword: "unevaluatedProperties", text: "false"}
	if !s.Closed {
		rest = clause{keyword: "unevaluatedProperties", shapes: []*Shape{s.Extra}}
	}
	s.Closed, s.Extra = false, nil
	s.add(rest)
}

func (s *Shape) lacksPropertyOf(other *Shape) bool {
	return other.identity().whole || slices.ContainsFunc(other.identity().Properties, func(p Property) bool {
		return s.Property(p.Name) == nil
	})
}

// exclusive reports whether each variant requires a property that no other does. Where that is not so, real specs'
// variants overlap, and "exactly one" would refuse a value for fitting two.
func exclusive(variants []*Shape) bool {
	requirers := map[string]int{}
	for _, v := range variants {
		for _, name := range v.identity().Required {
			requirers[name]++
		}
	}
	return !slices.ContainsFunc(variants, func(v *Shape) bool {
		return !slices.ContainsFunc(v.identity().Required, func(name string) bool { return requirers[name] == 1 })
	})
}
