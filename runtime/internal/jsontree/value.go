package jsontree

import (
	"cmp"
	"math/big"
	"slices"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/skrun/skrun/runtime/tool"
)

// Kind is a JSON type.
type Kind uint8

// The kinds of value. The zero Value is Absent.
const (
	Absent Kind = iota
	Null
	Bool
	Number
	String
	List
	Object
)

func (k Kind) String() string {
	return [...]string{"nothing", "null", "a boolean", "a number", "a string", "a list", "an object"}[k]
}

// Value is one JSON value. Values share their members, so only their owner may call Set.
type Value struct {
	Kind    Kind
	Text    string   // a string's content, or the JSON spelling of a number or a boolean
	Members []Member // an object's members, or a list's items with no keys
}

// Member is a member of an object or an item of a list.
type Member struct {
	Key string
	Value
}

// Text returns a string value.
func Text(s string) Value { return Value{Kind: String, Text: s} }

// NewList returns a list of the items.
func NewList(items ...Value) Value {
	list := Value{Kind: List, Members: make([]Member, len(items))}
	for i, item := range items {
		list.Members[i].Value = item
	}
	return list
}

// Texts returns a list of strings.
func Texts(texts []string) Value {
	list := Value{Kind: List}
	for _, text := range texts {
		list.Members = append(list.Members, Member{Value: Text(text)})
	}
	return list
}

// Texts returns the text of each item of a list.
func (v Value) Texts() (texts []string) {
	for _, item := range v.Members {
		texts = append(texts, item.Text)
	}
	return texts
}

// Exists reports whether v is any value at all, null included.
func (v Value) Exists() bool { return v.Kind != Absent }

// IsFalse reports whether v is the boolean false.
func (v Value) IsFalse() bool { return v.Kind == Bool && v.Text == "false" }

// IsScalar reports whether v is a string, a number or a boolean.
func (v Value) IsScalar() bool { return v.Kind == String || v.Kind == Number || v.Kind == Bool }

// IsEmpty reports whether v is absent, null, or a list or object with nothing in it but empty values.
// Outside JSON such a value leaves no trace on the wire.
func (v Value) IsEmpty() bool {
	return !v.IsScalar() && !slices.ContainsFunc(v.Members, func(m Member) bool { return !m.IsEmpty() })
}

// Get returns the member with that key, or an absent value.
func (v Value) Get(key string) Value {
	if v.Kind == Object {
		for i := range v.Members {
			if v.Members[i].Key == key {
				return v.Members[i].Value
			}
		}
	}
	return Value{}
}

// Set adds or replaces a member, and makes an absent value an object.
func (v *Value) Set(key string, to Value) {
	v.Kind = Object
	for i := range v.Members {
		if v.Members[i].Key == key {
			v.Members[i].Value = to
			return
		}
	}
	v.Members = append(v.Members, Member{key, to})
}

// With is Set on a copy of v.
func (v Value) With(key string, to Value) Value {
	v.Members = slices.Clone(v.Members)
	v.Set(key, to)
	return v
}

// Without returns a copy of an object without the members that have these keys.
func (v Value) Without(keys ...string) Value {
	return v.Filter(func(m Member) bool { return !slices.Contains(keys, m.Key) })
}

// Filter returns a copy of v with only the members that keep accepts.
func (v Value) Filter(keep func(Member) bool) Value {
	v.Members = slices.DeleteFunc(slices.Clone(v.Members), func(m Member) bool { return !keep(m) })
	return v
}

// Map returns a copy of v in which change has replaced each member.
func (v Value) Map(change func(Value) Value) Value {
	v.Members = slices.Clone(v.Members)
	for i, m := range v.Members {
		v.Members[i].Value = change(m.Value)
	}
	return v
}

// Equal compares as JSON Schema does: numbers by value, and objects in any order.
func (v Value) Equal(w Value) bool {
	if v.Kind != w.Kind || len(v.Members) != len(w.Members) {
		return false
	}
	for i, m := range v.Members {
		other := w.Members[i].Value
		if v.Kind == Object {
			other = w.Get(m.Key)
		}
		if !m.Equal(other) {
			return false
		}
	}
	if v.Kind == Number && v.Text != w.Text {
		order, ok := Compare(v.Text, w.Text)
		return ok && order == 0
	}
	return v.Text == w.Text
}

// Distinct returns the values without repeats, in their order. It leaves its argument as it is.
func Distinct(values []Value) []Value {
	seen := make(map[string]bool, len(values))
	return slices.DeleteFunc(slices.Clone(values), func(v Value) bool {
		key := v.Text
		if v.Kind != String {
			text := jsontext.Value(v.Append(nil))
			_ = text.Format(jsontext.ReorderRawObjects(true)) // if it fails, the order of keys counts
			key = "\xff" + string(text)                       // no string has that byte
		}
		if whole, fraction, _ := strings.Cut(key, "."); v.Kind == Number && strings.Trim(fraction, "0") == "" {
			key = whole
		}
		repeated := seen[key]
		seen[key] = true
		return repeated
	})
}

// IsNumber reports whether s is a number as JSON spells it.
func IsNumber(s string) bool {
	isDigit := func(c byte) bool { return '0' <= c && c <= '9' }
	return s != "" && (s[0] == '-' || isDigit(s[0])) && isDigit(s[len(s)-1]) && jsontext.Value(s).IsValid()
}

// Compare orders two JSON numbers exactly. It fails for other text, and for a number so long
// or with an exponent so large that working it out would be costly.
func Compare(a, b string) (order int, ok bool) {
	x, notX := strconv.ParseInt(a, 10, 64)
	y, notY := strconv.ParseInt(b, 10, 64)
	if notX == nil && notY == nil {
		return cmp.Compare(x, y), IsNumber(a) && IsNumber(b)
	}
	if x, y := decimal(a), decimal(b); x != nil && y != nil {
		return x.Cmp(y), true
	}
	return 0, false
}

func decimal(s string) *big.Rat {
	const most = 1000
	if len(s) > most || !IsNumber(s) {
		return nil
	}
	if i := strings.IndexAny(s, "eE"); i >= 0 {
		if exponent, err := strconv.Atoi(s[i+1:]); err != nil || exponent > most || exponent < -most {
			return nil
		}
	}
	n, _ := new(big.Rat).SetString(s)
	return n
}

// String returns a scalar's text, and the JSON text of anything else.
func (v Value) String() string {
	if v.IsScalar() {
		return v.Text
	}
	return string(v.Append(nil))
}

// JSON returns v as compact JSON, or nil if it is absent.
func (v Value) JSON() []byte {
	if v.Kind == Absent {
		return nil
	}
	return v.Append(nil)
}

// Append appends v as compact JSON.
func (v Value) Append(b []byte) []byte {
	switch v.Kind {
	case Absent, Null:
		return append(b, "null"...)
	case String:
		return tool.AppendString(b, v.Text)
	case Bool, Number:
		return append(b, v.Text...)
	}
	brackets := "[]"
	if v.Kind == Object {
		brackets = "{}"
	}
	b = append(b, brackets[0])
	for i, m := range v.Members {
		if i > 0 {
			b = append(b, ',')
		}
		if v.Kind == Object {
			b = append(tool.AppendString(b, m.Key), ':')
		}
		b = m.Append(b)
	}
	return append(b, brackets[1])
}

// Items returns the items of a list, or else the value alone.
func (v Value) Items() (items []Value) {
	if v.Kind != List {
		return []Value{v}
	}
	for _, item := range v.Members {
		items = append(items, item.Value)
	}
	return items
}
