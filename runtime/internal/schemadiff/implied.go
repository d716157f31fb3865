package schemadiff

import (
	"encoding/json"
	"math/big"
	"slices"
)

// needless reports whether a schema's other keywords refuse all that a bound or a pattern would.
func (s Schema) needless(keyword string, value json.RawMessage) bool {
	if value == nil {
		return false
	}
	isText := func(v json.RawMessage) bool { return v[0] == '"' }
	isNumber := func(v json.RawMessage) bool { return v[0] == '-' || '0' <= v[0] && v[0] <= '9' }
	// A policy's rule refuses a value of a type that it cannot judge, so only choices of that type prove anything.
	holdsForEnum := func(judged func(json.RawMessage) bool) bool {
		choices := decode[[]json.RawMessage](s["enum"])
		return choices != nil && !slices.ContainsFunc(choices, func(choice json.RawMessage) bool {
			return !judged(choice) || !Document{}.Allows(Schema{keyword: value}, choice)
		})
	}
	switch keyword {
	case "maximum":
		return isAtLeast(value, s["exclusiveMaximum"]) || holdsForEnum(isNumber)
	case "minimum":
		return isAtLeast(s["exclusiveMinimum"], value) || holdsForEnum(isNumber)
	case "exclusiveMaximum":
		return isAbove(value, s["maximum"]) || holdsForEnum(isNumber)
	case "exclusiveMinimum":
		return isAbove(s["minimum"], value) || holdsForEnum(isNumber)
	case "pattern", "minLength", "maxLength":
		return holdsForEnum(isText)
	}
	return false
}

// isAbove reports whether both are numbers, and a is certainly the greater.
func isAbove(a, b json.RawMessage) bool {
	const precision = 4096
	x, _, errA := big.ParseFloat(string(a), 10, precision, big.ToNearestEven)
	y, _, errB := big.ParseFloat(string(b), 10, precision, big.ToNearestEven)
	return errA == nil && errB == nil && x.Cmp(y) > 0
}

func isAtLeast(a, b json.RawMessage) bool { return string(a) == string(b) || isAbove(a, b) }

// asChoice rewrites next as the only alternative of a union, if old is that union and nothing else.
func asChoice(old, next Schema) Schema {
	keywords := slices.DeleteFunc(union(old, nil), func(keyword string) bool { return !constrains(keyword) })
	if len(keywords) != 1 || keywords[0] != "anyOf" && keywords[0] != "oneOf" || next[keywords[0]] != nil {
		return next
	}
	outer, inner := Schema{}, Schema{}
	for keyword, value := range next {
		if constrains(keyword) {
			inner[keyword] = value
		} else {
			outer[keyword] = value
		}
	}
	outer[keywords[0]] = encode([]Schema{inner})
	return outer
}
