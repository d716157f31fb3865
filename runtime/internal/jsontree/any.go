package jsontree

import (
	"encoding/json"
	"maps"
	"slices"
	"strconv"
)

// The schema validator, jq and kin-openapi insist on maps and slices of any. This file is the only way there and back.

// FromAny is the reverse of Any. A map has no order, so an object's members come in the order that they have in like,
// which is the same value as it was written, or else in the order of their keys.
func FromAny(decoded any, like Value) Value {
	switch decoded := decoded.(type) {
	case string:
		return Text(decoded)
	case json.Number:
		return Value{Kind: Number, Text: string(decoded)}
	case bool:
		return Value{Kind: Bool, Text: strconv.FormatBool(decoded)}
	case []any:
		list := Value{Kind: List, Members: make([]Member, len(decoded))}
		like = Unquoted(like)
		for i, item := range decoded {
			var model Value
			if i < len(like.Members) {
				model = like.Members[i].Value
			}
			list.Members[i].Value = FromAny(item, model)
		}
		return list
	case map[string]any:
		return objectFrom(decoded, Unquoted(like))
	}
	return Value{Kind: Null}
}

// Unquoted reads a list or an object that was written inside a string. Another string becomes absent.
func Unquoted(v Value) Value {
	if v.Kind == String {
		v, _ = Parse([]byte(v.Text))
	}
	return v
}

func objectFrom(decoded map[string]any, like Value) Value {
	object := Value{Kind: Object, Members: make([]Member, 0, len(decoded))}
	if like.Kind == Object {
		for _, m := range like.Members {
			if member, kept := decoded[m.Key]; kept {
				object.Members = append(object.Members, Member{m.Key, FromAny(member, m.Value)})
			}
		}
	}
	if len(object.Members) < len(decoded) {
		object.Members = object.Members[:0]
		for _, key := range slices.Sorted(maps.Keys(decoded)) {
			object.Members = append(object.Members, Member{key, FromAny(decoded[key], Value{})})
		}
	}
	return object
}

// Any returns v as nil, a bool, a string, a json.Number, a []any or a map[string]any.
func (v Value) Any() any {
	return v.AnyWith(func(digits string) any { return json.Number(digits) })
}

// AnyWith is Any with another form for numbers.
func (v Value) AnyWith(number func(digits string) any) any {
	switch v.Kind {
	case String:
		return v.Text
	case Number:
		return number(v.Text)
	case Bool:
		return v.Text == "true"
	case List:
		list := make([]any, len(v.Members))
		for i, m := range v.Members {
			list[i] = m.AnyWith(number)
		}
		return list
	case Object:
		object := make(map[string]any, len(v.Members))
		for _, m := range v.Members {
			object[m.Key] = m.AnyWith(number)
		}
		return object
	}
	return nil
}
