package spec

import (
	"regexp/syntax"
	"slices"
	"strings"

	"github.com/getkin/kin-openapi/openapi3"

	"github.com/skrun/skrun/runtime/internal/check"
	"github.com/skrun/skrun/runtime/internal/jsontree"
	"github.com/skrun/skrun/runtime/internal/openapi/tree"
)

func (s *Spec) fillBounds(out *openapi3.Schema, n *tree.Node) {
	out.Min, out.ExclusiveMin.Value = s.bound(out, n, "minimum", "exclusiveMinimum")
	out.Max, out.ExclusiveMax.Value = s.bound(out, n, "maximum", "exclusiveMaximum")
}

// bound reads one end of a range, where the exclusive keyword is a flag before 3.1 and a number after.
func (s *Spec) bound(out *openapi3.Schema, n *tree.Node, plainKey, exclusiveKey string) (plain, exclusive *float64) {
	read := func(keyword string, at *tree.Node) *float64 {
		f := s.number(at)
		if digits := at.Value().Text; f != nil && len(digits) > safeDigits {
			notes := s.annotate(out)
			if notes.Bounds == nil {
				notes.Bounds = map[string]string{}
			}
			notes.Bounds[keyword] = digits
		}
		return f
	}
	plainAt, exclusiveAt := n.Get(plainKey), n.Get(exclusiveKey)
	if exclusiveAt.Kind() == jsontree.Bool {
		if s.flag(exclusiveAt) {
			return nil, read(exclusiveKey, plainAt)
		}
		exclusiveAt = nil
	}
	return read(plainKey, plainAt), read(exclusiveKey, exclusiveAt)
}

// fillValues reads the keywords that hold values of the schema's own type.
func (s *Spec) fillValues(out *openapi3.Schema, n *tree.Node) {
	if fallback := typed(out, s.follow(n.Get("default"))); fallback.Kind > jsontree.Null && !hasRef(fallback) {
		out.Default, s.annotate(out).Default = plain(fallback), fallback
	}
	if s.WithResponses {
		out.Example = plain(s.follow(n.Get("example")).Value())
		out.Examples, _ = plain(n.Get("examples").Value()).([]any)
	}
	choices := s.items(n.Get("enum"))
	if only := n.Get("const"); only != nil {
		choices = []tree.Member{{Node: only}}
	}
	if len(choices) == 0 {
		return
	}
	if out.Type.Is(openapi3.TypeArray) && choices[0].Kind() != jsontree.List && choices[0].Kind() != jsontree.Null {
		s.warn(n, "the enum of a list is taken to be that of its items")
		item := new(openapi3.Schema)
		if out.Items != nil {
			item.Type, item.AllOf = out.Items.Value.Type, openapi3.SchemaRefs{out.Items}
		}
		out.Items, out = &openapi3.SchemaRef{Value: item}, item
	}
	notes := s.annotate(out)
	for _, choice := range choices {
		at := choice.Node
		if target := s.follow(at); target.Kind() != jsontree.Object { // else the $ref is itself the value
			at = target
		}
		if v := typed(out, at); v.Exists() {
			out.Enum = append(out.Enum, plain(v))
			notes.Enum = append(notes.Enum, v)
		} else {
			s.warn(choice.Node, "the value is not of the schema's type, and is ignored")
		}
	}
	notes.Enum = jsontree.Distinct(notes.Enum)
}

// hasRef reports whether a value holds something that a client could take for a reference.
func hasRef(v jsontree.Value) bool {
	return slices.ContainsFunc(v.Members, func(m jsontree.Member) bool { return m.Key == "$ref" || hasRef(m.Value) })
}

// typed returns a value as the schema's type has it, which undoes missing or needless quotes.
// A value that cannot be of that type is absent.
func typed(schema *openapi3.Schema, n *tree.Node) jsontree.Value {
	v, types := n.Value(), schema.Type
	numeric := types.Permits(openapi3.TypeNumber) || types.Permits(openapi3.TypeInteger)
	fits := [...]bool{
		jsontree.Absent: true, jsontree.Null: true, jsontree.Number: numeric,
		jsontree.Bool: types.Permits(openapi3.TypeBoolean), jsontree.String: types.Permits(openapi3.TypeString),
		jsontree.List: types.Permits(openapi3.TypeArray), jsontree.Object: types.Permits(openapi3.TypeObject),
	}
	switch {
	case fits[v.Kind]:
		return v
	case v.IsScalar() && fits[jsontree.String]:
		return jsontree.Text(n.Text())
	case numeric && jsontree.IsNumber(v.Text):
		return jsontree.Value{Kind: jsontree.Number, Text: v.Text}
	case fits[jsontree.Bool] && (strings.EqualFold(v.Text, "true") || strings.EqualFold(v.Text, "false")):
		return jsontree.Value{Kind: jsontree.Bool, Text: strings.ToLower(v.Text)}
	}
	return jsontree.Value{}
}

// pattern returns a regular expression that compiles, or "".
func (s *Spec) pattern(at *tree.Node, text string) string {
	// A JavaScript literal, /^a$/, would match nothing if its slashes counted.
	if end := strings.LastIndexByte(text, '/'); end > 0 && text[0] == '/' && strings.Trim(text[end+1:], "gimsu") == "" &&
		(text[1] == '^' || text[end-1] == '$' || text[1] == '[') {
		if strings.Trim(text[end+1:], "gu") != "" {
			s.warn(at, "a pattern cannot have flags, so this one is ignored")
			return ""
		}
		text = text[1:end]
	}
	valid, known := s.patterns[text]
	if !known {
		_, err := syntax.Parse(text, syntax.Perl) // enough for most, and far cheaper than compiling
		if err != nil {
			_, err = check.CompilePattern(text)
		}
		valid = err == nil
		s.patterns[text] = valid
	}
	if !valid {
		s.warn(at, "the pattern is not a regular expression, and is ignored")
		return ""
	}
	return text
}

func (s *Spec) fillDiscriminator(out *openapi3.Schema, n, discriminator *tree.Node) {
	property := discriminator.Text() // 2.0 gives only the name
	if property == "" {
		property = s.text(s.field(discriminator, "propertyName"))
	}
	if property == "" {
		return
	}
	out.Discriminator = &openapi3.Discriminator{PropertyName: property}
	var variants []*tree.Node
	values := map[*tree.Node][]string{}
	for _, m := range s.object(s.field(discriminator, "mapping")).Members() {
		target := s.namedSchemas().Get(m.Text())
		if target == nil && m.Kind() == jsontree.String {
			target = s.target(m.Node)
		}
		if target = s.follow(target); target != nil {
			if values[target] == nil {
				variants = append(variants, target)
			}
			values[target] = append(values[target], m.Key)
		}
	}
	if out.OneOf == nil && out.AnyOf == nil {
		for _, child := range s.descendants(n) {
			if values[child] == nil {
				variants = append(variants, child)
			}
		}
	}
	slices.SortStableFunc(variants, func(a, b *tree.Node) int { return strings.Compare(a.Key(), b.Key()) })
	notes := s.annotate(out)
	for _, at := range variants {
		notes.Variants = append(notes.Variants, Variant{Schema: s.schemaOrOpen(at).Value, Name: at.Key(), Values: values[at]})
	}
}

// descendants returns the named schemas that extend parent through allOf, directly or not.
func (s *Spec) descendants(parent *tree.Node) []*tree.Node {
	if s.children == nil {
		s.children = map[*tree.Node][]*tree.Node{}
		warnings := len(s.Warnings)
		for _, named := range s.namedSchemas().Members() {
			child := s.follow(named.Node)
			for _, base := range child.Get("allOf").Members() {
				target := s.follow(base.Node)
				s.children[target] = append(s.children[target], child)
			}
		}
		s.Warnings = slices.Clip(s.Warnings[:warnings]) // most of these schemas are not in use
	}
	family, seen := []*tree.Node{parent}, map[*tree.Node]bool{parent: true}
	for i := 0; i < len(family); i++ {
		for _, child := range s.children[family[i]] {
			if !seen[child] {
				seen[child] = true
				family = append(family, child)
			}
		}
	}
	return family[1:]
}
