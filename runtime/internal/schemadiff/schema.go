package schemadiff

import (
	"cmp"
	"encoding/json"
	"slices"
	"strings"

	"github.com/skrun/skrun/runtime/internal/canonical"
	"github.com/skrun/skrun/runtime/internal/check"
	"github.com/skrun/skrun/runtime/internal/jsontree"
)

// Schema is a JSON Schema, or a keyword's value, in canonical JSON. An absent schema allows anything.
type Schema = jsontree.Value

// asObject spells the schemas true and false as the objects that mean the same.
func asObject(s Schema) Schema {
	switch {
	case s.Kind == jsontree.Object:
		return s
	case s.IsFalse():
		return Schema{}.With("enum", jsontree.NewList())
	}
	return Schema{Kind: jsontree.Object}
}

// Properties returns the schema of each property.
func Properties(s Schema) map[string]Schema { return byKey(s.Get("properties")) }

// Required lists the properties that must be given.
func Required(s Schema) []string { return s.Get("required").Texts() }

func byKey(object jsontree.Value) map[string]Schema {
	members := make(map[string]Schema, len(object.Members))
	for _, m := range object.Members {
		members[m.Key] = m.Value
	}
	return members
}

// withoutProperties returns s as if it had never declared some properties.
func withoutProperties(s Schema, names map[string]bool) Schema {
	properties := s.Get("properties").Filter(func(property jsontree.Member) bool { return !names[property.Key] })
	required := s.Get("required").Filter(func(name jsontree.Member) bool { return !names[name.Text] })
	return s.With("properties", properties).With("required", required)
}

// spell returns canonical JSON, in which equal values are equal texts.
func spell(v jsontree.Value) string { return string(canonical.Sorted(v).JSON()) }

var everyType = []string{"array", "boolean", "integer", "null", "number", "object", "string"}

// typesOf lists the types that s allows. Where it has "number", it has "integer" too.
func typesOf(s Schema) []string {
	declared := s.Get("type")
	types := declared.Texts()
	if declared.Kind == jsontree.String {
		types = []string{declared.Text}
	}
	switch {
	case !declared.Exists():
		return everyType
	case slices.Contains(types, "number"):
		return append(types, "integer")
	}
	return types
}

// Document is a self-contained schema.
type Document struct {
	Root Schema
	defs jsontree.Value
}

// NewDocument reads a tool's schema.
func NewDocument(text json.RawMessage) Document {
	root := asObject(jsontree.Read(text))
	return Document{Root: root.Without("$defs"), defs: root.Get("$defs")}
}

// Resolve puts what a reference leads to in its place. A reference with more than wording beside it
// becomes an allOf.
func (d Document) Resolve(s Schema) Schema {
	name, local := strings.CutPrefix(s.Get("$ref").Text, canonical.DefinitionPrefix)
	if !local || !d.defs.Get(name).Exists() {
		return asObject(s)
	}
	resolved, beside := asObject(d.defs.Get(name)), s.Without("$ref")
	if resolved.Get("$ref").Exists() || slices.ContainsFunc(beside.Members, isConstraint) {
		return Schema{}.With("allOf", jsontree.NewList(resolved, beside))
	}
	for _, m := range beside.Members {
		resolved = resolved.With(m.Key, m.Value)
	}
	return resolved
}

// Description is what a part of the document says of itself.
func (d Document) Description(s Schema) string {
	return cmp.Or(s.Get("description").Text, d.Resolve(s).Get("description").Text)
}

// Accepts reports whether the property at a path is known to allow a value.
func (d Document) Accepts(path []string, value json.RawMessage) bool {
	s := d.Root
	for _, name := range path {
		if s = d.Resolve(s).Get("properties").Get(name); !s.Exists() {
			return false
		}
	}
	return d.Allows(s, value)
}

// Allows reports whether a part of the document allows a value.
func (d Document) Allows(s Schema, value json.RawMessage) bool {
	if s = asObject(s); len(s.Members) == 0 {
		return true
	}
	wrapper := Schema{}.With("properties", Schema{}.With("value", s)).With("required", jsontree.Texts([]string{"value"}))
	if d.defs.Exists() {
		wrapper.Set("$defs", d.defs)
	}
	_, refusal := check.New(wrapper.JSON()).Parse(Schema{}.With("value", jsontree.Read(value)).JSON())
	return refusal == nil
}
