package schema

import (
	"cmp"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/getkin/kin-openapi/openapi3"

	"github.com/skrun/skrun/runtime/internal/jsontree"
	"github.com/skrun/skrun/runtime/internal/openapi/spec"
)

// mergeNotes takes what describes a value, where a later part overrides an earlier.
func (s *Shape) mergeNotes(part *openapi3.Schema) {
	notes := spec.NotesOf(part)
	s.Description = cmp.Or(part.Description, s.Description)
	s.name = cmp.Or(notes.Name, s.name)
	s.Format = cmp.Or(part.Format, s.Format)
	s.MediaType = cmp.Or(part.ContentMediaType, s.MediaType)
	s.Delimiter = cmp.Or(notes.Delimiter, s.Delimiter)
	s.readOnly = s.readOnly || part.ReadOnly
	if part.XML != nil {
		s.XMLName = part.XML.Name
	}
	if notes.Default.Exists() {
		s.Default = notes.Default
	}
	if part.Deprecated {
		s.add(clause{keyword: "deprecated", text: "true"})
	}
	encoding := part.ContentEncoding
	s.Encoded = s.Encoded || s.Format == "byte" || s.Format == "base64" || strings.HasPrefix(encoding, "base64")
	s.Binary = !s.Encoded && (s.Format == "binary" || encoding == "binary" || s.MediaType != "" && !IsText(s.MediaType))
}

// IsText reports whether a media type's content is text.
func IsText(mediaType string) bool {
	name, parameters, _ := strings.Cut(strings.ToLower(mediaType), ";")
	name = strings.TrimSpace(name)
	return strings.HasPrefix(name, "text/") || strings.Contains(parameters, "charset=") ||
		slices.ContainsFunc(textEndings, func(ending string) bool { return strings.HasSuffix(name, ending) })
}

var textEndings = []string{
	"json", "jsonl", "jsonlines", "json-seq", "/xml", "+xml", "yaml", "toml", "csv", "graphql", "sql", "javascript",
	"jwt", "urlencoded", "sparql-query", "sparql-update", "/sdp", "/text",
}

// mergeScalar takes what constrains a value. Where two parts cannot both hold, the later one wins.
func (s *Shape) mergeScalar(part *openapi3.Schema) {
	if types := typesOf(part); types != 0 {
		both := s.Types & types
		if s.Types&(Integer|Number) != 0 && types&(Integer|Number) != 0 && both&Number == 0 {
			both |= Integer
		}
		s.Types = cmp.Or(both, types)
	}
	notes := spec.NotesOf(part)
	if notes.Enum != nil {
		s.Enum = common(s.Enum, notes.Enum)
		if len(s.Enum) == 0 {
			s.Enum = slices.Clip(notes.Enum)
		}
	}
	if part.Pattern != "" {
		s.add(clause{keyword: "pattern", text: quoted(part.Pattern)})
	}
	if part.MultipleOf != nil {
		s.add(clause{keyword: "multipleOf", text: digits(*part.MultipleOf)})
	}
	bound := func(keyword string, number *float64, sign int) {
		if number != nil {
			s.tighten(keyword, cmp.Or(notes.Bounds[keyword], digits(*number)), sign)
		}
	}
	bound("minimum", part.Min, 1)
	bound("exclusiveMinimum", part.ExclusiveMin.Value, 1)
	bound("maximum", part.Max, -1)
	bound("exclusiveMaximum", part.ExclusiveMax.Value, -1)
}

// common returns the values of a that b has too.
func common(a, b []jsontree.Value) []jsontree.Value {
	if len(a) == 0 {
		return nil
	}
	spelled := make(map[string]bool, len(b))
	for _, v := range b {
		spelled[string(v.Append(nil))] = true
	}
	return slices.DeleteFunc(slices.Clone(a), func(v jsontree.Value) bool { // only a string has just one spelling
		return !spelled[string(v.Append(nil))] && (v.Kind == jsontree.String || !slices.ContainsFunc(b, v.Equal))
	})
}

func digits(f float64) string {
	const longest = 21
	if text := strconv.FormatFloat(f, 'f', -1, 64); len(text) <= longest {
		return text
	}
	return strconv.FormatFloat(f, 'g', -1, 64)
}

func typesOf(part *openapi3.Schema) (types Types) {
	for _, name := range part.Type.Slice() {
		types |= 1 << slices.Index(typeNames, name)
	}
	return types
}

// mergeNull allows null if every typed part does, or if one says so on behalf of the parts that it wraps.
func (s *Shape) mergeNull(p *parts, outermost *openapi3.Schema) {
	everyTyped, wrapped := true, p.nullable
	for _, part := range p.list {
		everyTyped = everyTyped && (part.Type == nil || part.Nullable)
		wrapped = wrapped || part.Nullable && part.Enum == nil && (part == outermost || part.Type == nil)
	}
	p.nullable = wrapped
	if s.Types != 0 && (everyTyped || wrapped) {
		s.Types |= Null
	}
	null := jsontree.Value{Kind: jsontree.Null}
	if wrapped && s.Enum != nil && !slices.ContainsFunc(s.Enum, null.Equal) {
		s.Enum = append(s.Enum, null)
	}
}

func (s *Shape) mergeCounts(part *openapi3.Schema) {
	span := func(noun string, least uint64, most *uint64) {
		if least > 0 {
			s.tighten("min"+noun, strconv.FormatUint(least, 10), 1)
		}
		if most != nil {
			s.tighten("max"+noun, strconv.FormatUint(*most, 10), -1)
		}
	}
	if !s.Binary { // its length is in bytes, and not that of the base64
		span("Length", part.MinLength, part.MaxLength)
	}
	span("Items", part.MinItems, part.MaxItems)
	span("Properties", part.MinProps, part.MaxProps)
	if part.UniqueItems {
		s.add(clause{keyword: "uniqueItems", text: "true"})
	}
	if len(part.DependentRequired) > 0 {
		var dependents jsontree.Value
		for _, name := range slices.Sorted(maps.Keys(part.DependentRequired)) {
			others := slices.Compact(slices.Sorted(slices.Values(part.DependentRequired[name])))
			dependents.Set(name, jsontree.Texts(others))
		}
		s.add(clause{keyword: "dependentRequired", text: dependents.String()})
	}
}

func (b *Builder) mergeConditions(s *Shape, part *openapi3.Schema) {
	if not := b.inPlace(part.Not); not != nil {
		s.add(clause{keyword: "not", shapes: []*Shape{not}})
	}
	if condition := b.inPlace(part.If); condition != nil {
		group := []clause{{keyword: "if", shapes: []*Shape{condition}}}
		if then := b.inPlace(part.Then); then != nil {
			group = append(group, clause{keyword: "then", shapes: []*Shape{then}})
		}
		if otherwise := b.inPlace(part.Else); otherwise != nil {
			group = append(group, clause{keyword: "else", shapes: []*Shape{otherwise}})
		}
		s.add(group...)
	}
	if dependents := byName("dependentSchemas", part.DependentSchemas, b.inPlace); dependents.shapes != nil {
		s.add(dependents)
	}
}

func byName(keyword string, schemas openapi3.Schemas, shape func(*openapi3.SchemaRef) *Shape) clause {
	c := clause{keyword: keyword}
	if len(schemas) == 0 {
		return c
	}
	for _, name := range slices.Sorted(maps.Keys(schemas)) {
		if s := shape(schemas[name]); s != nil {
			c.names = append(c.names, name)
			c.shapes = append(c.shapes, s)
		}
	}
	return c
}
