package openapi_test

import (
	"encoding/json"
	"maps"
	"math"
	"math/rand/v2"
	"regexp/syntax"
	"slices"
	"strconv"
	"strings"
)

// sampler makes values for a tool's schema. They are likely to fit, and the tool's own check says whether they do.
type sampler struct {
	*rand.Rand
	defs object
	// generous is the depth down to which optional properties are given too.
	generous int
}

var samplesByFormat = map[string]string{
	"date": "2027-01-02", "date-time": "2027-01-02T03:04:05Z", "uuid": "123e4567-e89b-42d3-a456-426614174000",
	"email": "a@example.com", "uri": "https://example.com/a", "ipv4": "192.0.2.1", "ipv6": "2001:db8::1",
}

func numberAt(schema object, keyword string, otherwise float64) float64 {
	if n, ok := schema[keyword].(json.Number); ok {
		otherwise, _ = n.Float64()
	}
	return otherwise
}

// flat folds a schema's reference, and one choice from each of its unions, into the schema.
func (s sampler) flat(declared any) object {
	schema, _ := declared.(object)
	out := maps.Clone(schema)
	var parts []any
	if target, ok := schema["$ref"].(string); ok {
		parts = append(parts, s.defs[strings.TrimPrefix(target, "#/$defs/")])
	}
	for _, keyword := range []string{"anyOf", "oneOf"} {
		if union, ok := schema[keyword].([]any); ok {
			parts = append(parts, union[s.IntN(len(union))])
		}
	}
	all, _ := schema["allOf"].([]any)
	for _, part := range append(parts, all...) {
		for keyword, v := range s.flat(part) {
			switch old := out[keyword]; {
			case keyword == "properties" && old != nil:
				merged := maps.Clone(old.(object))
				for name, property := range v.(object) {
					if merged[name] != nil {
						property = object{"allOf": []any{merged[name], property}}
					}
					merged[name] = property
				}
				v = merged
			case keyword == "required" && old != nil:
				v = slices.Concat(old.([]any), v.([]any))
			}
			out[keyword] = v
		}
	}
	return out
}

func (s sampler) value(declared any, depth int) any {
	const deepest = 24
	schema := s.flat(declared)
	if choices, ok := schema["enum"].([]any); ok {
		for range 8 {
			if choice := choices[s.IntN(len(choices))]; choice != nil && choice != "" {
				return choice
			}
		}
	}
	kind := schema["type"]
	if several, ok := kind.([]any); ok {
		kind = several[0]
	}
	switch {
	case depth > deepest || kind == "null":
		return nil
	case kind == "object" ||
		kind == nil && (schema["properties"] != nil || schema["required"] != nil || schema["additionalProperties"] != nil):
		return s.object(schema, depth)
	case kind == "array" || kind == nil && schema["items"] != nil:
		return s.list(schema, depth)
	case kind == "boolean":
		return s.IntN(2) == 0
	case kind == "integer" || kind == "number":
		least := max(numberAt(schema, "minimum", math.Inf(-1)),
			math.Floor(numberAt(schema, "exclusiveMinimum", math.Inf(-1)))+1)
		most := min(numberAt(schema, "maximum", math.Inf(1)), numberAt(schema, "exclusiveMaximum", math.Inf(1))-0.5)
		step := numberAt(schema, "multipleOf", 1)
		return json.Number(strconv.FormatFloat(min(math.Ceil(max(least, float64(1+s.IntN(9)))/step)*step, most), 'f', -1, 64))
	}
	return s.text(schema)
}

func (s sampler) object(schema object, depth int) object {
	out := object{}
	properties, _ := schema["properties"].(object)
	required, _ := schema["required"].([]any)
	for _, name := range required {
		out[name.(string)] = s.value(properties[name.(string)], depth+1)
	}
	least, most := int(numberAt(schema, "minProperties", 0)), int(numberAt(schema, "maxProperties", math.MaxInt32))
	for _, name := range slices.Sorted(maps.Keys(properties)) {
		if _, given := out[name]; !given && len(out) < most && (depth < s.generous || len(out) < least) {
			out[name] = s.value(properties[name], depth+1)
		}
	}
	if extra := schema["additionalProperties"]; properties == nil && extra != false && (depth <= s.generous || least > 0) {
		out["k"] = s.value(extra, depth+1)
	}
	return out
}

func (s sampler) list(schema object, depth int) []any {
	out, length := []any{}, int(numberAt(schema, "minItems", 0))
	if depth <= s.generous+1 {
		length = max(length, min(1, int(numberAt(schema, "maxItems", 1))))
	}
	tuple, _ := schema["prefixItems"].([]any)
	for i := range max(length, len(tuple)) {
		item := schema["items"]
		if i < len(tuple) {
			item = tuple[i]
		}
		out = append(out, s.value(item, depth+1))
	}
	return out
}

func (s sampler) text(schema object) string {
	least, most := int(numberAt(schema, "minLength", 0)), int(numberAt(schema, "maxLength", math.MaxInt32))
	format, _ := schema["format"].(string)
	pattern, _ := schema["pattern"].(string)
	if parsed, err := syntax.Parse(pattern, syntax.Perl); pattern != "" && err == nil {
		return s.matching(parsed, max(least/(1+s.IntN(3)), 1))
	}
	if schema["contentEncoding"] != nil {
		return "aGVsbG8="
	}
	if sample, ok := samplesByFormat[format]; ok {
		return sample
	}
	text := "a" + strconv.Itoa(s.IntN(1000)) + " é&" + strings.Repeat("x", least)
	return string([]rune(text)[:max(min(len([]rune(text)), most), 0)])
}

// matching returns text that matches an expression, with each open repetition taken about n times.
func (s sampler) matching(re *syntax.Regexp, n int) string {
	switch re.Op {
	case syntax.OpLiteral:
		return string(re.Rune)
	case syntax.OpAnyChar, syntax.OpAnyCharNotNL:
		return "a"
	case syntax.OpCharClass:
		for _, c := range "a1A" {
			for i := 0; i < len(re.Rune); i += 2 {
				if re.Rune[i] <= c && c <= re.Rune[i+1] {
					return string(c)
				}
			}
		}
		return string(re.Rune[:min(len(re.Rune), 1)])
	case syntax.OpAlternate:
		return s.matching(re.Sub[s.IntN(len(re.Sub))], n)
	case syntax.OpStar, syntax.OpPlus:
		return strings.Repeat(s.matching(re.Sub[0], 1), n)
	case syntax.OpRepeat:
		return strings.Repeat(s.matching(re.Sub[0], 1), max(re.Min, min(n, re.Max)))
	}
	var text strings.Builder
	for _, sub := range re.Sub {
		text.WriteString(s.matching(sub, n))
	}
	return text.String()
}
