package schemadiff

import (
	"cmp"
	"encoding/json"
	"maps"
	"slices"
	"strings"

	"github.com/skrun/skrun/runtime/internal/canonical"
	"github.com/skrun/skrun/runtime/internal/check"
)

// Schema is one level of a JSON Schema: each keyword's value, in canonical JSON. The nil Schema allows anything.
type Schema map[string]json.RawMessage

// Parse reads a schema. "false" is read as a schema with an empty enum, which means the same.
func Parse(text json.RawMessage) Schema {
	if string(text) == "false" {
		return Schema{"enum": json.RawMessage("[]")}
	}
	return decode[Schema](text)
}

// decode reads a keyword's value. One that is absent, or of another type, is the zero value.
func decode[T any](text json.RawMessage) (value T) {
	_ = json.Unmarshal(text, &value)
	return value
}

// Properties returns the text of each property's schema.
func (s Schema) Properties() map[string]json.RawMessage {
	return decode[map[string]json.RawMessage](s["properties"])
}

// Required lists the properties that must be given.
func (s Schema) Required() []string { return decode[[]string](s["required"]) }

// without returns s as if it had never declared some properties.
func (s Schema) without(names map[string]bool) Schema {
	properties := s.Properties()
	maps.DeleteFunc(properties, func(name string, _ json.RawMessage) bool { return names[name] })
	rest := Schema{}
	maps.Copy(rest, s)
	rest["properties"] = encode(properties)
	rest["required"] = encode(slices.DeleteFunc(s.Required(), func(name string) bool { return names[name] }))
	return rest
}

func encode(value any) json.RawMessage {
	text, _ := json.Marshal(value) // made of strings and of JSON that has been read
	return new(canonical.Writer).Value(nil, text)
}

var everyType = []string{"array", "boolean", "integer", "null", "number", "object", "string"}

// Types lists the types that s allows. Where it has "number", it has "integer" too.
func (s Schema) Types() []string {
	types := decode[[]string](s["type"])
	if one := decode[string](s["type"]); one != "" {
		types = []string{one}
	}
	switch {
	case types == nil:
		return everyType
	case slices.Contains(types, "number"):
		return append(types, "integer")
	}
	return types
}

// Document is a self-contained schema.
type Document struct {
	Root Schema
	defs map[string]json.RawMessage
}

// NewDocument reads a tool's schema.
func NewDocument(text json.RawMessage) Document {
	root := Parse(text)
	defs := decode[map[string]json.RawMessage](root["$defs"])
	delete(root, "$defs")
	return Document{Root: root, defs: defs}
}

// Resolve puts what a reference leads to in its place. A reference with more than wording beside it
// becomes an allOf.
func (d Document) Resolve(s Schema) Schema {
	name, _ := strings.CutPrefix(decode[string](s["$ref"]), canonical.DefinitionPrefix)
	target, known := d.defs[name]
	if !known {
		return s
	}
	resolved, beside := Schema{}, maps.Clone(s)
	delete(beside, "$ref")
	maps.Copy(resolved, Parse(target))
	if _, chained := resolved["$ref"]; chained || slices.ContainsFunc(slices.Collect(maps.Keys(beside)), constrains) {
		return Schema{"allOf": encode([]Schema{Parse(target), beside})}
	}
	maps.Copy(resolved, beside)
	return resolved
}

// Description is what a part of the document says of itself.
func (d Document) Description(text json.RawMessage) string {
	s := Parse(text)
	return cmp.Or(decode[string](s["description"]), decode[string](d.Resolve(s)["description"]))
}

// Accepts reports whether the property at a path is known to allow a value.
func (d Document) Accepts(path []string, value json.RawMessage) bool {
	s := d.Root
	for _, name := range path {
		property, declared := d.Resolve(s).Properties()[name]
		if !declared {
			return false
		}
		s = Parse(property)
	}
	return d.Allows(s, value)
}

// Allows reports whether a part of the document allows a value.
func (d Document) Allows(s Schema, value json.RawMessage) bool {
	if len(s) == 0 {
		return true
	}
	wrapper := Schema{"properties": encode(map[string]Schema{"value": s}), "required": encode([]string{"value"})}
	if d.defs != nil {
		wrapper["$defs"] = encode(d.defs)
	}
	_, refusal := check.New(encode(wrapper)).Parse(encode(Schema{"value": value}))
	return refusal == nil
}
