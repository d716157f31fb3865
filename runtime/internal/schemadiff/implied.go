package schemadiff

import (
	"slices"

	"github.com/skrun/skrun/runtime/internal/jsontree"
)

// implies reports whether a schema's other keywords refuse all that a bound or a pattern would.
func implies(s Schema, keyword string, value jsontree.Value) bool {
	if !value.Exists() {
		return false
	}
	// A policy's rule refuses a value of a type that it cannot judge, so only choices of that type prove anything.
	holdsForEnum := func(judged jsontree.Kind) bool {
		choices := s.Get("enum")
		return choices.Exists() && !slices.ContainsFunc(choices.Members, func(choice jsontree.Member) bool {
			return choice.Kind != judged || !Document{}.Allows(Schema{}.With(keyword, value), choice.JSON())
		})
	}
	switch keyword {
	case "maximum":
		return isAtLeast(value, s.Get("exclusiveMaximum")) || holdsForEnum(jsontree.Number)
	case "minimum":
		return isAtLeast(s.Get("exclusiveMinimum"), value) || holdsForEnum(jsontree.Number)
	case "exclusiveMaximum":
		return isAbove(value, s.Get("maximum")) || holdsForEnum(jsontree.Number)
	case "exclusiveMinimum":
		return isAbove(s.Get("minimum"), value) || holdsForEnum(jsontree.Number)
	case "pattern", "minLength", "maxLength":
		return holdsForEnum(jsontree.String)
	}
	return false
}

// isAbove reports whether both are numbers, and a is certainly the greater.
func isAbove(a, b jsontree.Value) bool {
	order, ok := jsontree.Compare(a.Text, b.Text)
	return ok && order > 0
}

func isAtLeast(a, b jsontree.Value) bool { return a.Equal(b) || isAbove(a, b) }

// asChoice rewrites next as the only alternative of a union, if old is that union and nothing else.
func asChoice(old, next Schema) Schema {
	constraints := old.Filter(isConstraint).Members
	if len(constraints) != 1 {
		return next
	}
	keyword := constraints[0].Key
	if keyword != "anyOf" && keyword != "oneOf" || next.Get(keyword).Exists() {
		return next
	}
	return next.Filter(isAnnotation).With(keyword, jsontree.NewList(next.Filter(isConstraint)))
}
