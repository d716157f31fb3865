package schema

import (
	"slices"

	"github.com/skrun/skrun/runtime/internal/jsontree"
	"github.com/skrun/skrun/runtime/tool"
)

// Clone returns a copy of s whose own fields and lists may be changed.
func (s *Shape) Clone() *Shape {
	c := *s
	c.base, c.recursive = nil, false
	c.whole = s.whole || s.recursive
	c.Properties, c.Required, c.clauses = slices.Clone(s.Properties), slices.Clone(s.Required), slices.Clone(s.clauses)
	return &c
}

// Described returns s with another description, or s itself if that is empty.
func (s *Shape) Described(description string) *Shape {
	if description == "" || description == s.Description {
		return s
	}
	c := *s
	c.Description, c.base = description, s.identity()
	return &c
}

// AnyOf returns a shape that allows what any of the shapes does.
func AnyOf(shapes ...*Shape) *Shape {
	if len(shapes) == 1 {
		return shapes[0]
	}
	return &Shape{whole: true, clauses: []clause{{keyword: "anyOf", shapes: shapes, list: true}}}
}

// WithoutNull returns s as it applies outside JSON, where there is no null.
func (s *Shape) WithoutNull() *Shape {
	if s.Types&Null == 0 || s.Types == Null {
		return s
	}
	c := s.Clone()
	c.Types &^= Null
	c.Enum = slices.DeleteFunc(slices.Clone(c.Enum), func(v jsontree.Value) bool { return v.Kind == jsontree.Null })
	return c
}

// EditHolders returns a copy of s in which edit has changed each object that a path leads to.
// The path passes through lists and unions.
func (s *Shape) EditHolders(path []string, edit func(holder *Shape)) *Shape {
	return s.editHolders(path, edit, map[*Shape]*Shape{})
}

func (s *Shape) editHolders(path []string, edit func(*Shape), done map[*Shape]*Shape) *Shape {
	if c := done[s]; c != nil {
		return c
	}
	c := s.Clone()
	done[s], c.recursive = c, s.recursive // a list may be its own item
	if c.Items != nil {
		c.Items = c.Items.editHolders(path, edit, done)
	}
	for i, cl := range c.clauses {
		if cl.isUnion() || cl.keyword == "allOf" {
			c.clauses[i].shapes = make([]*Shape, len(cl.shapes))
			for j, variant := range cl.shapes {
				c.clauses[i].shapes[j] = variant.editHolders(path, edit, done)
			}
		}
	}
	if len(path) == 0 {
		edit(c)
	} else {
		c.EditProperty(path[0], func(p *Shape) *Shape { return p.EditHolders(path[1:], edit) })
	}
	return c
}

// EditProperty replaces the shape of a property, if s declares it.
func (s *Shape) EditProperty(name string, edit func(*Shape) *Shape) {
	for i, p := range s.Properties {
		if p.Name == name {
			s.Properties[i].Shape = edit(p.Shape)
		}
	}
}

// Remove takes a property away.
func (s *Shape) Remove(name string) {
	s.Properties = slices.DeleteFunc(s.Properties, func(p Property) bool { return p.Name == name })
	s.Require(name, false)
}

// Require makes a property required or optional.
func (s *Shape) Require(name string, required bool) {
	s.Required = slices.DeleteFunc(s.Required, func(other string) bool { return other == name })
	if required {
		s.Required = append(s.Required, name)
	} else if c := s.clause("oneOf"); c != nil && s.clause("anyOf") == nil {
		c.keyword = "anyOf" // the property may have been what told the alternatives apart
	}
}

// Constraints narrow a scalar. Empty fields demand nothing.
type Constraints struct {
	Enum             []jsontree.Value
	Pattern          string
	Minimum, Maximum string
}

// Constrained returns s narrowed by the constraints. Those of a list apply to its items.
func (s *Shape) Constrained(by Constraints) *Shape {
	c := s.Clone()
	if c.Kinds()&Array != 0 {
		if c.Items != nil && c.Items.Kinds()&Array == 0 {
			c.Items = c.Items.Constrained(by)
		}
		return c
	}
	if !slices.ContainsFunc(by.Enum, func(v jsontree.Value) bool { return v.Kind == jsontree.Null }) && c.Types != Null {
		c.Types &^= Null
	}
	c.Default = jsontree.Value{}
	if by.Enum != nil {
		c.Enum = jsontree.Distinct(by.Enum)
	}
	if by.Pattern != "" {
		c.add(clause{keyword: "pattern", text: quoted(by.Pattern)})
	}
	if by.Minimum != "" {
		c.tighten("minimum", by.Minimum, 1)
	}
	if by.Maximum != "" {
		c.tighten("maximum", by.Maximum, -1)
	}
	return c
}

func quoted(text string) string { return string(tool.AppendString(nil, text)) }
