package jsontree

import "iter"

// Subschemas yields the schemas that a keyword of a JSON Schema holds, which may be changed in place.
func Subschemas(keyword *Member) iter.Seq[*Value] {
	return func(yield func(*Value) bool) {
		switch keyword.Key {
		case "items", "contains", "unevaluatedItems", "additionalProperties", "propertyNames", "unevaluatedProperties",
			"not", "if", "then", "else", "contentSchema":
			yield(&keyword.Value)
		case "allOf", "anyOf", "oneOf", "prefixItems", "properties", "patternProperties", "dependentSchemas", "$defs":
			for i := range keyword.Members {
				if !yield(&keyword.Members[i].Value) {
					return
				}
			}
		}
	}
}
