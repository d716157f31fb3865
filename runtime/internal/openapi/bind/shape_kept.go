package bind

import (
	"cmp"
	"maps"
	"slices"

	"github.com/skrun/skrun/runtime/internal/jsontree"
	"github.com/skrun/skrun/runtime/internal/openapi/schema"
)

// Under Options.KeepShape, the model's arguments look as the body does. Each of the body's own properties is an
// argument of the same name, and whatever lies deeper stays whole.

// topLevel makes a leaf of each property that the body declares, or that a rule gives it.
func (s *binder) topLevel() *node {
	shape := s.body.media[0].Shape
	root := &node{shape: shape, required: true, split: true}
	keys := slices.Concat(propertyNames(shape), declaredKeys(shape), shape.Required)
	for _, r := range s.body.rules {
		keys = append(keys, r.path[0].key)
	}
	seen := map[string]bool{}
	for _, key := range keys {
		if seen[key] {
			continue
		}
		seen[key] = true
		own := shape.Property(key)
		if choices := shape.Members(key); own == nil && choices != nil {
			own = schema.AnyOf(choices...)
		}
		own = cmp.Or(own, shape.Extra, new(schema.Shape))
		root.children = append(root.children,
			&node{key: key, path: []string{key}, shape: own, required: shape.Requires(key)})
	}
	if shape.FreeForm() && s.Operation.Arguments == nil {
		s.otherKeys = cmp.Or(shape.Extra, new(schema.Shape))
	}
	return root
}

func propertyNames(shape *schema.Shape) (names []string) {
	for _, p := range shape.Properties {
		names = append(names, p.Name)
	}
	return names
}

// fitsKeptShape reports whether a rule names a property, and not the whole body. It is an error to rename a
// property that lies inside an argument.
func (s *binder) fitsKeptShape(r *rule, path []step) bool {
	if len(path) > 1 && r.Name != "" {
		s.errorf(r.At("name"), "Invalid name",
			"%s lies inside another argument, which keeps its shape, so it cannot be renamed. Remove name.", r.WireName)
	}
	return len(path) > 0
}

// withOtherKeys adds to a free-form body the arguments that have no leaf. None may take a leaf's place.
func (d *requestBuilder) withOtherKeys(object jsontree.Value) jsontree.Value {
	for _, key := range slices.Sorted(maps.Keys(d.decoded)) {
		switch {
		case slices.ContainsFunc(d.arguments, func(a *argument) bool { return a.name == key }):
		case slices.ContainsFunc(d.body.root.children, func(leaf *node) bool { return leaf.key == key }):
			d.fault(key, "is not offered by the policy: remove it")
		default:
			object.Kind = jsontree.Object
			object.Members = append(object.Members, jsontree.Member{Key: key, Value: d.given(&argument{name: key})})
		}
	}
	return object
}
