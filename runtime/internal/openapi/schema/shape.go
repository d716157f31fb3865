// Package schema turns kin-openapi's schemas into what a request must look like, and writes that as JSON Schema.
package schema

import (
	"iter"
	"slices"

	"github.com/skrun/skrun/runtime/internal/jsontree"
)

// Types is a set of JSON Schema types. The empty set allows any value.
type Types uint8

// The types.
const (
	String Types = 1 << iota
	Integer
	Number
	Boolean
	Array
	Object
	Null
)

var typeNames = []string{"string", "integer", "number", "boolean", "array", "object", "null"}

// Shape is a schema as a request sees it: allOf is merged, and read-only properties are left out.
// Shapes are shared and may form cycles, so one is changed only as a Clone.
type Shape struct {
	Types       Types
	Description string
	Enum        []jsontree.Value
	Default     jsontree.Value
	Format      string
	Binary      bool   // the value is bytes, given in base64
	Encoded     bool   // the value is base64 on the wire too
	MediaType   string // of a string's content
	XMLName     string
	Delimiter   string // between the items of a Swagger 2.0 list that lies inside another

	Items      *Shape
	Properties []Property
	Required   []string
	Closed     bool   // no other properties are allowed
	Extra      *Shape // other properties are declared, and this is their shape

	name     string
	title    string
	readOnly bool
	whole    bool // it had a union or a discriminator, though no clause may be left of it
	// unevaluated is set if Closed or Extra stands for unevaluatedProperties.
	unevaluated bool
	recursive   bool
	size        int // roughly how many bytes it takes when written out in full
	clauses     []clause
	// base is the shape that this one equals but for its description.
	base *Shape
}

// Property is one declared member of an object.
type Property struct {
	Name  string
	Shape *Shape
}

// clause is any other keyword. It holds JSON text, one shape, a list of shapes, or shapes by name.
type clause struct {
	keyword string
	text    string
	shapes  []*Shape
	list    bool
	names   []string
}

func (c clause) isUnion() bool { return c.keyword == "anyOf" || c.keyword == "oneOf" }

func (s *Shape) identity() *Shape {
	if s.base != nil {
		return s.base
	}
	return s
}

// children yields each shape directly inside s.
func (s *Shape) children() iter.Seq[*Shape] {
	return func(yield func(*Shape) bool) {
		for _, child := range [...]*Shape{s.Items, s.Extra} {
			if child != nil && !yield(child) {
				return
			}
		}
		for _, p := range s.Properties {
			if !yield(p.Shape) {
				return
			}
		}
		for _, c := range s.clauses {
			for _, child := range c.shapes {
				if !yield(child) {
					return
				}
			}
		}
	}
}

// Property returns the shape of a property that s itself declares, or nil.
func (s *Shape) Property(name string) *Shape {
	for _, p := range s.Properties {
		if p.Name == name {
			return p.Shape
		}
	}
	return nil
}

// Requires reports whether s lists a property as required.
func (s *Shape) Requires(name string) bool { return slices.Contains(s.Required, name) }

// Alternatives returns s and the members of its unions, at any depth.
func (s *Shape) Alternatives() []*Shape {
	all := []*Shape{s}
	for i := 0; i < len(all); i++ {
		for _, c := range all[i].clauses {
			if !c.isUnion() && c.keyword != "allOf" {
				continue
			}
			for _, variant := range c.shapes {
				if !slices.Contains(all, variant) {
					all = append(all, variant)
				}
			}
		}
	}
	return all
}

// Members returns the shapes that any alternative of s gives a property, looking through lists.
func (s *Shape) Members(name string) []*Shape {
	var found []*Shape
	for _, holder := range s.Holders() {
		if p := holder.Property(name); p != nil && !slices.Contains(found, p) {
			found = append(found, p)
		}
	}
	return found
}

// Holders returns the alternatives of s and those of its items, at any depth of lists.
func (s *Shape) Holders() []*Shape {
	all := s.Alternatives()
	for i := 0; i < len(all); i++ {
		if items := all[i].Items; items != nil && !slices.Contains(all, items) {
			all = append(all, items.Alternatives()...)
		}
	}
	return all
}

// Kinds returns the types that s or its alternatives name or imply, without null.
func (s *Shape) Kinds() Types {
	if kinds := s.Types &^ Null; kinds != 0 {
		return kinds
	}
	var kinds Types
	for _, a := range s.Alternatives() {
		kinds |= a.Types
		switch {
		case a.Types != 0:
		case a.Properties != nil || a.Extra != nil:
			kinds |= Object
		case a.Items != nil:
			kinds |= Array
		}
	}
	return kinds &^ Null
}

// IsBinary reports whether a string given for s, or for an item of it, stands for bytes.
func (s *Shape) IsBinary() bool {
	binary := false
	for _, holder := range s.Holders() {
		if holder.Types&String != 0 && !holder.Binary {
			return false
		}
		binary = binary || holder.Binary
	}
	return binary
}

// TakesEmptyObject reports whether s is an object that declares nothing about its properties, or any value at all.
func (s *Shape) TakesEmptyObject() bool {
	return (s.Types&^Null == Object || s.Types == 0) && len(s.Properties) == 0 && len(s.Required) == 0 &&
		s.Items == nil && s.Extra == nil && s.Enum == nil && !s.BindsProperties()
}

// Splits reports whether s is an object that loses nothing when its properties are given one by one.
func (s *Shape) Splits() bool {
	return (s.Types&^Null == Object || s.Types == 0) && (s.Properties != nil || s.Closed) &&
		!s.whole && !s.recursive && s.Extra == nil && s.Enum == nil && s.clause("patternProperties") == nil
}

// BindsProperties reports whether s has rules about its properties as a group, beyond which are required.
func (s *Shape) BindsProperties() bool {
	return slices.ContainsFunc(s.clauses, func(c clause) bool { return c.keyword != "deprecated" })
}

func (s *Shape) clause(keyword string) *clause {
	for i := range s.clauses {
		if s.clauses[i].keyword == keyword {
			return &s.clauses[i]
		}
	}
	return nil
}

// add adds clauses that belong together. If s has one of their keywords already, they go under allOf.
func (s *Shape) add(group ...clause) {
	if !slices.ContainsFunc(group, func(c clause) bool { return s.clause(c.keyword) != nil }) {
		s.clauses = append(s.clauses, group...)
		return
	}
	if c := group[0]; c.text != "" && s.clause(c.keyword).text == c.text {
		return
	}
	extra := &Shape{clauses: group}
	if all := s.clause("allOf"); all != nil {
		all.shapes = append(slices.Clip(all.shapes), extra)
	} else {
		s.clauses = append(s.clauses, clause{keyword: "allOf", shapes: []*Shape{extra}, list: true})
	}
}

// tighten sets a bound, unless s has a tighter one. The sign is 1 for a lower bound and -1 for an upper.
func (s *Shape) tighten(keyword, number string, sign int) {
	old := s.clause(keyword)
	if old == nil {
		s.clauses = append(s.clauses, clause{keyword: keyword, text: number})
	} else if order, ok := jsontree.Compare(number, old.text); ok && order == sign {
		old.text = number
	}
}

// FreeForm reports whether s is an object whose keys are the caller's to choose.
func (s *Shape) FreeForm() bool {
	return s.Extra != nil || s.clause("patternProperties") != nil ||
		s.Properties == nil && !s.Closed && !s.whole && s.Items == nil && (s.Types == 0 || s.Types&Object != 0)
}
