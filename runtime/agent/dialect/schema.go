package dialect

import (
	"cmp"
	"slices"
	"strings"

	"github.com/skrun/skrun/runtime/internal/jsontree"
)

// schema is a JSON Schema in its own order, which a model follows. The functions here return changed copies.
type schema = jsontree.Value

var anything = schema{Kind: jsontree.Object}

// withNote adds a sentence to a schema's description.
func withNote(s schema, note string) schema {
	return s.With("description", jsontree.Text(strings.TrimSpace(s.Get("description").Text+" "+note)))
}

// inDescription moves keywords into the description, where a model still reads them.
func inDescription(s schema, keywords ...string) schema {
	var notes []string
	for _, keyword := range keywords {
		if value := s.Get(keyword); value.Exists() {
			notes = append(notes, keyword+": "+cmp.Or(value.String(), `""`))
		}
	}
	if notes == nil {
		return s
	}
	return withNote(s.Without(keywords...), "("+strings.Join(notes, "; ")+")")
}

// withItems gives an array the items that providers insist on.
func withItems(s schema) schema {
	if strings.Contains(s.Get("type").String(), "array") && s.Get("items").Kind != jsontree.Object {
		return s.With("items", anything)
	}
	return s
}

// mapSubschemas replaces each schema directly inside this one.
func mapSubschemas(s schema, rewrite func(schema) schema) schema {
	s.Members = slices.Clone(s.Members)
	for i := range s.Members {
		keyword := &s.Members[i]
		keyword.Members = slices.Clone(keyword.Members)
		for inner := range jsontree.Subschemas(keyword) {
			*inner = rewrite(*inner)
		}
	}
	return s
}
