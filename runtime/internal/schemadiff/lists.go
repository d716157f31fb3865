package schemadiff

import (
	"fmt"
	"slices"

	"github.com/skrun/skrun/runtime/internal/jsontree"
)

// list compares a keyword that holds a list of schemas.
func (c *Comparison) list(at place, keyword string, before, after Schema) {
	old, next := before.Members, after.Members
	switch {
	case !before.Exists() || !after.Exists(), keyword == "prefixItems" && len(old) != len(next):
		c.note(at, Wider, keyword, "%s", transition(keyword, before, after))
		return
	case keyword == "prefixItems":
		for i := range old {
			c.compare(at.below("[]"), old[i].Value, next[i].Value)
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
			c.note(at, added, keyword, "%s gains %s", keyword, c.New.spelling(next[i].Value))
		} else {
			c.compare(at, old[partner].Value, next[i].Value)
		}
	}
	for i := range old {
		if !slices.Contains(partners, i) {
			c.note(at, removed, keyword, "%s loses %s", keyword, c.Old.spelling(old[i].Value))
		}
	}
}

// pair gives each new alternative the position of the old one that it seems to have been, or -1.
// A poor guess costs only precision, as each pair is then compared in full.
func (c *Comparison) pair(old, next []jsontree.Member) []int {
	partners, taken := slices.Repeat([]int{-1}, len(next)), make([]bool, len(old))
	match := func(oldKey, newKey func(Schema) string) {
		waiting := map[string][]int{}
		for i := range old {
			if !taken[i] {
				key := oldKey(old[i].Value)
				waiting[key] = append(waiting[key], i)
			}
		}
		for i := range next {
			if partners[i] >= 0 {
				continue
			}
			if key := newKey(next[i].Value); len(waiting[key]) > 0 {
				partners[i], waiting[key] = waiting[key][0], waiting[key][1:]
				taken[partners[i]] = true
			}
		}
	}
	match(c.Old.spelling, c.New.spelling)
	match(c.Old.outline, c.New.outline)
	if len(old) == len(next) {
		anything := func(Schema) string { return "" }
		match(anything, anything)
	}
	return partners
}

func (d Document) spelling(s Schema) string { return spell(d.Resolve(s)) }

// outline is what usually tells alternatives apart: their types, and their properties that have one value.
func (d Document) outline(s Schema) string {
	s = d.Resolve(s)
	return fmt.Sprint(typesOf(s), d.tags(s))
}

// tags returns the value of each required property that can have only one.
func (d Document) tags(s Schema) map[string]string {
	tags, properties := map[string]string{}, Properties(s)
	for _, name := range Required(s) {
		if values := spellItems(d.Resolve(properties[name]).Get("enum")); len(values) == 1 {
			tags[name] = values[0]
		}
	}
	return tags
}

// disjoint reports whether it is plain that no value fits two of the alternatives.
func (d Document) disjoint(alternatives []jsontree.Member) bool {
	types, tags := make([][]string, len(alternatives)), make([]map[string]string, len(alternatives))
	for i, alternative := range alternatives {
		s := d.Resolve(alternative.Value)
		types[i], tags[i] = typesOf(s), d.tags(s)
		for j := range i {
			shared := missing(types[i], missing(types[i], types[j]))
			if shared != nil && (!slices.Equal(shared, []string{"object"}) || !conflict(tags[i], tags[j])) {
				return false
			}
		}
	}
	return true
}

func conflict(a, b map[string]string) bool {
	for name, value := range a {
		if b[name] != "" && b[name] != value {
			return true
		}
	}
	return false
}
