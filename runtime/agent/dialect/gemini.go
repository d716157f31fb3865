package dialect

import (
	"slices"
	"strings"

	"github.com/skrun/skrun/runtime/internal/jsontree"
)

const (
	// maxDepth keeps within Gemini's 32 levels even if each level of JSON counts as one.
	maxDepth = 15
	// maxInlinedBytes bounds what references may add to a schema, as they can multiply without end.
	maxInlinedBytes = 256 << 10
)

var (
	geminiKeywords = []string{
		"type", "format", "title", "description", "enum", "items", "prefixItems", "minItems", "maxItems",
		"minimum", "maximum", "anyOf", "properties", "additionalProperties", "required",
	}
	geminiFormats = []string{"date-time", "date", "time"}
	// worthSaying are the keywords that Gemini lacks and that a model can follow from their text.
	worthSaying = []string{
		"pattern", "minLength", "maxLength", "exclusiveMinimum", "exclusiveMaximum", "multipleOf", "uniqueItems",
		"minProperties", "maxProperties", "contentEncoding", "contentMediaType", "default", "deprecated",
	}
)

// geminiSchema writes references out in place, as many levels of them as fit.
func geminiSchema(root schema) (_ schema, shortened bool) {
	definitions := map[string]schema{}
	for _, m := range root.Get("$defs").Members {
		definitions["#/$defs/"+m.Key] = m.Value
	}
	for levels := maxDepth; ; levels-- {
		in := inliner{definitions: definitions, levels: levels, budget: maxInlinedBytes}
		if s := in.rewrite(root, nil, 0); in.budget >= 0 {
			return s, in.shortened
		}
	}
}

type inliner struct {
	definitions map[string]schema
	levels      int
	budget      int
	shortened   bool
}

// rewrite returns a schema in Gemini's keywords. Open lists the references that it lies within.
func (in *inliner) rewrite(s schema, open []string, depth int) schema {
	switch {
	case s.IsFalse():
		return withNote(anything, "Leave this out.")
	case in.budget < 0 || s.Kind != jsontree.Object:
		return anything
	}
	s, open = in.flatten(s, open)
	s = inGeminiKeywords(s)
	if depth == maxDepth {
		leaf := s.Without("properties", "required", "additionalProperties", "items", "prefixItems", "anyOf")
		in.shortened = in.shortened || len(leaf.Members) < len(s.Members)
		return withItems(leaf)
	}
	others := s.Get("additionalProperties")
	s = mapSubschemas(withItems(s), func(inner schema) schema { return in.rewrite(inner, open, depth+1) })
	if others.IsFalse() { // the one place where Gemini takes a boolean for a schema
		return s.With("additionalProperties", others)
	}
	return s
}

// flatten merges into a schema what it refers to, and the parts of its allOf.
func (in *inliner) flatten(s schema, open []string) (schema, []string) {
	parts, reference := slices.Clip(s.Get("allOf").Members), s.Get("$ref").Text
	s = s.Without("$ref", "allOf")
	switch target := in.definitions[reference]; {
	case !target.Exists() || in.budget < 0:
	case slices.Contains(open, reference):
		s = withNote(merge(s, outline(target)), "It has the same form as a value that it is inside.")
	case len(open) >= in.levels:
		s = merge(s, outline(target))
		in.shortened = true
	default:
		in.budget -= len(target.JSON())
		open = append(slices.Clip(open), reference)
		parts = append(parts, jsontree.Member{Value: target})
	}
	within := open
	for _, part := range parts {
		flat, opened := in.flatten(part.Value, within)
		s = merge(s, flat)
		open = append(slices.Clip(open), opened[len(within):]...)
	}
	return s, open
}

// outline is what is shown of a schema that is not shown whole.
func outline(s schema) schema {
	return s.Filter(func(m jsontree.Member) bool { return m.Key == "type" || m.Key == "description" })
}

// merge adds what a schema lacks from another that also applies.
func merge(s, other schema) schema {
	for _, m := range other.Members {
		own := s.Get(m.Key)
		switch {
		case !own.Exists():
			own = m.Value
		case m.Key == "required":
			own.Members = slices.Concat(own.Members, m.Members)
		case m.Key == "properties":
			for _, property := range m.Members {
				if both := own.Get(property.Key); both.Exists() {
					property.Value = anything.With("allOf", jsontree.NewList(both, property.Value))
				}
				own = own.With(property.Key, property.Value)
			}
		}
		s = s.With(m.Key, own)
	}
	return s
}

func inGeminiKeywords(s schema) schema {
	if choices := s.Get("oneOf"); choices.Exists() {
		s = s.With("anyOf", choices)
	}
	if only := s.Get("const"); only.Exists() {
		s = s.With("enum", jsontree.NewList(only))
	}
	spelled := slices.Clip(worthSaying)
	if !slices.Contains(geminiFormats, s.Get("format").Text) {
		spelled = append(spelled, "format")
	}
	choices := s.Get("enum").Filter(func(choice jsontree.Member) bool { return choice.Kind != jsontree.Null })
	if len(choices.Members) > 0 && !slices.ContainsFunc(choices.Members, notStringOrNumber) {
		s = s.With("enum", choices)
	} else {
		spelled = append(spelled, "enum")
	}
	if s.Get("patternProperties").Exists() { // without them, a closed object would refuse those names
		s = s.Without("additionalProperties")
	}
	s = inDescription(withDeclaredRequired(s), spelled...)
	return s.Filter(func(m jsontree.Member) bool { return slices.Contains(geminiKeywords, m.Key) })
}

func notStringOrNumber(m jsontree.Member) bool {
	return m.Kind != jsontree.String && m.Kind != jsontree.Number
}

// withDeclaredRequired keeps in required only the names in properties, as Gemini refuses any other.
func withDeclaredRequired(s schema) schema {
	required := s.Get("required").Texts()
	if len(required) == 0 {
		return s
	}
	var declared, others []string
	for i, name := range required {
		switch {
		case slices.Index(required, name) < i:
		case s.Get("properties").Get(name).Exists():
			declared = append(declared, name)
		default:
			others = append(others, name)
		}
	}
	s = s.Without("required")
	if declared != nil {
		s = s.With("required", jsontree.Texts(declared))
	}
	if others != nil {
		s = withNote(s, "(required: "+strings.Join(others, ", ")+")")
	}
	return s
}
