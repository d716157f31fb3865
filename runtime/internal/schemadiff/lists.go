package schemadiff

import (
	"bytes"
	"encoding/json"
	"slices"
)

// list compares a keyword that holds a list of schemas.
func (c *Comparison) list(at place, keyword string, before, after json.RawMessage) {
	old, next := decode[[]json.RawMessage](before), decode[[]json.RawMessage](after)
	switch {
	case before == nil || after == nil, keyword == "prefixItems" && len(old) != len(next):
		c.note(at, Wider, keyword, "%s", transition(keyword, before, after))
		return
	case keyword == "prefixItems":
		for i := range old {
			c.descend(at.below("[]"), old[i], next[i])
		}
		return
	}
	added, removed := Wider, Narrower
	if keyword == "allOf" {
		removed = Wider // and an added part may declare new properties
	}
	// A value that fits two alternatives of a oneOf is refused, so narrowing one can let it through.
	at.exact = at.exact || keyword == "oneOf" && !c.Old.disjoint(old)
	partners := c.pair(old, next)
	for i, partner := range partners {
		if partner < 0 {
			c.note(at, added, keyword, "%s gains %s", keyword, encode(c.New.Resolve(Parse(next[i]))))
		} else {
			c.descend(at, old[partner], next[i])
		}
	}
	for i := range old {
		if !slices.Contains(partners, i) {
			c.note(at, removed, keyword, "%s loses %s", keyword, encode(c.Old.Resolve(Parse(old[i]))))
		}
	}
}

// pair gives each new alternative the position of the old one that it seems to have been, or -1.
// A poor guess costs only precision, as each pair is then compared in full.
func (c *Comparison) pair(old, next []json.RawMessage) []int {
	partners, taken := slices.Repeat([]int{-1}, len(next)), make([]bool, len(old))
	match := func(oldKey, newKey func(json.RawMessage) string) {
		waiting := map[string][]int{}
		for i := range old {
			if !taken[i] {
				key := oldKey(old[i])
				waiting[key] = append(waiting[key], i)
			}
		}
		for i := range next {
			if partners[i] >= 0 {
				continue
			}
			if key := newKey(next[i]); len(waiting[key]) > 0 {
				partners[i], waiting[key] = waiting[key][0], waiting[key][1:]
				taken[partners[i]] = true
			}
		}
	}
	match(c.Old.spelling, c.New.spelling)
	match(c.Old.outline, c.New.outline)
	if len(old) == len(next) {
		anything := func(json.RawMessage) string { return "" }
		match(anything, anything)
	}
	return partners
}

func (d Document) spelling(text json.RawMessage) string {
	return string(encode(d.Resolve(Parse(text))))
}

// outline is what usually tells alternatives apart: their types, and their properties that have one value.
func (d Document) outline(text json.RawMessage) string {
	s := d.Resolve(Parse(text))
	return string(encode([]any{s.Types(), d.tags(s)}))
}

// tags returns the value of each required property that can have only one.
func (d Document) tags(s Schema) map[string]json.RawMessage {
	tags, properties := map[string]json.RawMessage{}, s.Properties()
	for _, name := range s.Required() {
		if values := decode[[]json.RawMessage](d.Resolve(Parse(properties[name]))["enum"]); len(values) == 1 {
			tags[name] = values[0]
		}
	}
	return tags
}

// disjoint reports whether it is plain that no value fits two of the alternatives.
func (d Document) disjoint(alternatives []json.RawMessage) bool {
	types, tags := make([][]string, len(alternatives)), make([]map[string]json.RawMessage, len(alternatives))
	for i, text := range alternatives {
		s := d.Resolve(Parse(text))
		types[i], tags[i] = s.Types(), d.tags(s)
		for j := range i {
			shared := missing(types[i], missing(types[i], types[j]))
			if shared != nil && (!slices.Equal(shared, []string{"object"}) || !conflict(tags[i], tags[j])) {
				return false
			}
		}
	}
	return true
}

func conflict(a, b map[string]json.RawMessage) bool {
	for name, value := range a {
		if b[name] != nil && !bytes.Equal(value, b[name]) {
			return true
		}
	}
	return false
}
