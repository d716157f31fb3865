// Package schemadiff says how one JSON Schema differs from another in what it lets a model send.
// Whatever it cannot prove to be narrower, it calls wider.
package schemadiff

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/skrun/skrun/runtime/internal/jsontree"
)

// Effect is what a difference does to the set of allowed values.
type Effect string

// The effects.
const (
	Wider    Effect = "wider"
	Narrower Effect = "narrower"
	Wording  Effect = "wording"
)

// Finding is one difference.
type Finding struct {
	Effect Effect
	// Path leads to the value, as in "items[].price". It is empty for the arguments as a whole.
	Path    string
	Keyword string
	// Text says what happened, as in "maximum goes from 80 to 90".
	Text string
	// Before and After hold prose that changed.
	Before, After string
}

// Comparison gathers the differences between parts of two documents. A definition that is used in
// several places is reported at the first.
type Comparison struct {
	Old, New Document
	Findings []Finding
	met      map[visit]bool
}

type visit struct {
	old, new string
	exact    bool
}

// place is where a comparison has got to.
type place struct {
	path string
	// exact is set under keywords such as not and oneOf, where refusing more inside can allow more outside.
	exact bool
}

func (p place) below(step string) place {
	p.path = strings.TrimPrefix(p.path+step, ".")
	return p
}

// Compare adds the differences between two schemas, of the value at a path.
func (c *Comparison) Compare(path string, old, next Schema) {
	c.compare(place{path: path}, old, next)
}

// CompareRoots adds the differences between the documents, but for some properties of each.
func (c *Comparison) CompareRoots(exceptOld, exceptNew map[string]bool) {
	c.compare(place{}, withoutProperties(c.Old.Root, exceptOld), withoutProperties(c.New.Root, exceptNew))
}

func (c *Comparison) note(at place, effect Effect, keyword, format string, args ...any) {
	text := fmt.Sprintf(format, args...)
	if at.exact && effect == Narrower {
		effect, text = Wider, text+", under a condition where that may allow more"
	}
	c.Findings = append(c.Findings, Finding{Effect: effect, Path: at.path, Keyword: keyword, Text: text})
}

func (c *Comparison) compare(at place, old, next Schema) {
	old, next = asObject(old), asObject(next)
	if old.Get("$ref").Exists() || next.Get("$ref").Exists() {
		pair := visit{spell(old), spell(next), at.exact}
		if c.met[pair] {
			return
		}
		if c.met == nil {
			c.met = map[visit]bool{}
		}
		c.met[pair] = true
		old, next = c.Old.Resolve(old), c.New.Resolve(next)
	}
	next = asChoice(old, next)
	// What one keyword starts to describe, these two stop refusing.
	at.exact = at.exact || old.Get("unevaluatedItems").Exists() || old.Get("unevaluatedProperties").Exists()
	for _, keyword := range keysOfBoth(byKey(old), byKey(next)) {
		c.keyword(at, keyword, old, next)
	}
}

func keysOfBoth(a, b map[string]Schema) []string {
	keys := slices.AppendSeq(slices.Collect(maps.Keys(a)), maps.Keys(b))
	slices.Sort(keys)
	return slices.Compact(keys)
}

// annotations are shown to the model and not enforced. A spec's default is not sent.
var annotations = []string{"title", "description", "default", "examples", "deprecated", "format", "$comment"}

func isAnnotation(keyword jsontree.Member) bool { return slices.Contains(annotations, keyword.Key) }
func isConstraint(keyword jsontree.Member) bool { return !isAnnotation(keyword) }

func (c *Comparison) keyword(at place, keyword string, old, next Schema) {
	before, after := old.Get(keyword), next.Get(keyword)
	switch keyword {
	case "properties":
		c.properties(at, old, next)
	case "additionalProperties":
		c.otherProperties(at, before, after)
	case "items":
		if at.exact && before.Exists() != after.Exists() {
			c.note(at, Wider, keyword, "%s", transition(keyword, before, after))
			return
		}
		c.compare(at.below("[]"), before, after)
	case "anyOf", "oneOf", "allOf", "prefixItems":
		c.list(at, keyword, before, after)
	case "patternProperties", "dependentSchemas":
		c.conditionals(at, keyword, before, after)
	case "not", "if", "then", "else", "contains", "propertyNames", "unevaluatedItems", "unevaluatedProperties",
		"contentSchema":
		if before.Exists() && after.Exists() {
			c.compare(place{at.path, true}, before, after)
		} else {
			c.note(at, Wider, keyword, "%s", transition(keyword, before, after))
		}
	default:
		if !before.Equal(after) {
			c.scalar(at, keyword, old, next)
		}
	}
}

// scalar compares a keyword that holds no schema, and has changed.
func (c *Comparison) scalar(at place, keyword string, old, next Schema) {
	before, after := old.Get(keyword), next.Get(keyword)
	narrower := false
	switch keyword {
	case "description", "title":
		text := "its " + keyword + " changes"
		c.Findings = append(c.Findings, Finding{Wording, at.path, keyword, text, before.Text, after.Text})
		return
	case "required":
		c.required(at, Required(old), Required(next))
		return
	case "enum":
		if before.Exists() && after.Exists() {
			c.enum(at, spellItems(before), spellItems(after))
			return
		}
		narrower = !before.Exists()
	case "type":
		narrower = len(missing(typesOf(next), typesOf(old))) == 0
	case "minimum", "exclusiveMinimum", "minLength", "minItems", "minProperties":
		narrower = !before.Exists() || isAbove(after, before)
	case "maximum", "exclusiveMaximum", "maxLength", "maxItems", "maxProperties":
		narrower = !before.Exists() || isAbove(before, after)
	case "pattern", "const", "multipleOf", "dependentRequired":
		narrower = !before.Exists()
	case "uniqueItems":
		narrower = before.Text != "true"
	}
	if !narrower && implies(next, keyword, before) {
		c.note(at, Narrower, keyword, "%s, as a tighter rule covers it", transition(keyword, before, after))
		return
	}
	effect := Wider
	if slices.Contains(annotations, keyword) {
		effect = Wording
	} else if narrower {
		effect = Narrower
	}
	c.note(at, effect, keyword, "%s", transition(keyword, before, after))
}

// transition says how a value changed.
func transition(name string, before, after Schema) string {
	switch {
	case !before.Exists():
		return fmt.Sprintf("%s is now %s", name, after.JSON())
	case !after.Exists():
		return fmt.Sprintf("%s is no longer %s", name, before.JSON())
	}
	return fmt.Sprintf("%s goes from %s to %s", name, before.JSON(), after.JSON())
}

// missing lists the items that another list lacks.
func missing(items, from []string) (lacking []string) {
	has := make(map[string]bool, len(from))
	for _, item := range from {
		has[item] = true
	}
	for _, item := range items {
		if !has[item] {
			lacking = append(lacking, item)
		}
	}
	return lacking
}

func spellItems(list jsontree.Value) (items []string) {
	for _, item := range list.Members {
		items = append(items, spell(item.Value))
	}
	return items
}

func (c *Comparison) enum(at place, old, next []string) {
	if added := missing(next, old); added != nil {
		c.note(at, Wider, "enum", "may now be %s", strings.Join(added, ", "))
	}
	if removed := missing(old, next); removed != nil {
		c.note(at, Narrower, "enum", "may no longer be %s", strings.Join(removed, ", "))
	}
}

// Requirement adds the finding, if any, for whether the value at a path must be given.
func (c *Comparison) Requirement(path string, was, is bool) {
	c.requirement(place{path: path}, was, is)
}

func (c *Comparison) requirement(at place, was, is bool) {
	if was && !is {
		c.note(at, Wider, "required", "is no longer required")
	} else if is && !was {
		c.note(at, Narrower, "required", "is now required")
	}
}

func (c *Comparison) required(at place, old, next []string) {
	for _, name := range missing(old, next) {
		c.requirement(at.below("."+name), true, false)
	}
	for _, name := range missing(next, old) {
		c.requirement(at.below("."+name), false, true)
	}
}

// properties calls a new property wider even in an open object: the model is now told to send it.
func (c *Comparison) properties(at place, old, next Schema) {
	before, after := Properties(old), Properties(next)
	closed := next.Get("additionalProperties").IsFalse() && !next.Get("patternProperties").Exists()
	for _, name := range keysOfBoth(before, after) {
		switch at := at.below("." + name); {
		case !before[name].Exists():
			c.note(at, Wider, "properties", "is new")
			c.Findings[len(c.Findings)-1].After = c.New.Description(after[name])
		case after[name].Exists():
			c.compare(at, before[name], after[name])
		case closed:
			c.note(at, Narrower, "properties", "is gone")
		default:
			c.note(at, Wider, "properties", "is no longer described, and can still be sent")
		}
	}
}

func (c *Comparison) otherProperties(at place, before, after Schema) {
	switch was, is := before.IsFalse(), after.IsFalse(); {
	case was && !is:
		c.note(at, Wider, "additionalProperties", "may now have properties that are not declared")
	case is && !was:
		c.note(at, Narrower, "additionalProperties", "may no longer have properties that are not declared")
	default:
		c.compare(at.below(".*"), before, after)
	}
}

// conditionals compares schemas that apply by name or by pattern.
func (c *Comparison) conditionals(at place, keyword string, before, after Schema) {
	old, next := byKey(before), byKey(after)
	for _, name := range keysOfBoth(old, next) {
		if old[name].Exists() && next[name].Exists() {
			c.compare(at, old[name], next[name])
		} else {
			c.note(at, Wider, keyword, "%s", transition(fmt.Sprintf("%s for %q", keyword, name), old[name], next[name]))
		}
	}
}
