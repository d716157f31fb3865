package schema

import (
	"slices"

	"github.com/skrun/skrun/runtime/internal/jsontree"
)

// MergePatch returns s as it applies to a JSON merge patch (RFC 7396), where null removes a member of any object
// that is not inside a list, whatever the schema says.
func (b *Builder) MergePatch(s *Shape) *Shape { return b.removable(s).WithoutNull() }

func (b *Builder) removable(s *Shape) *Shape {
	if s == nil || b.patches[s] != nil {
		return b.patches[s]
	}
	c := s.Clone()
	b.patches[s] = c
	c.recursive = s.recursive
	if s.base != nil {
		c.base = b.removable(s.base)
	}
	if c.Types != 0 {
		c.Types |= Null
	}
	if null := (jsontree.Value{Kind: jsontree.Null}); c.Enum != nil && !slices.ContainsFunc(c.Enum, null.Equal) {
		c.Enum = append(slices.Clip(c.Enum), null)
	}
	c.Extra = b.removable(s.Extra)
	for i, p := range s.Properties {
		c.Properties[i].Shape = b.removable(p.Shape)
	}
	c.clauses = nil
	for _, cl := range s.clauses {
		if cl.isUnion() || cl.keyword == "allOf" || cl.keyword == "patternProperties" {
			cl.shapes = slices.Clone(cl.shapes)
			for i, inner := range cl.shapes {
				cl.shapes[i] = b.removable(inner)
			}
		}
		if cl.keyword == "oneOf" {
			cl.keyword = "anyOf" // null fits every alternative
		}
		c.add(cl)
	}
	return c
}
