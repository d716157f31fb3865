package probe

import (
	"encoding/json"
	"slices"
	"strings"

	"github.com/skrun/skrun/runtime/internal/jsontree"
)

// UndeclaredKeys lists the keys, at any depth of some arguments, that their JSON Schema does not declare. The keys of
// an object that is a map, or of which the schema says nothing, are data and are not listed.
func UndeclaredKeys(schema, arguments json.RawMessage) []string {
	given, err := jsontree.Parse(arguments)
	if err != nil {
		return nil
	}
	root := jsontree.Read(schema)
	return undeclaredIn(root, []jsontree.Value{root}, given)
}

// undeclaredIn judges a value that any of several schemas may describe.
func undeclaredIn(root jsontree.Value, schemas []jsontree.Value, given jsontree.Value) (keys []string) {
	if given.Kind == jsontree.List {
		for _, item := range given.Items() {
			keys = append(keys, undeclaredIn(root, schemas, item)...)
		}
		return keys
	}
	branches := branchesOf(root, schemas)
	listsItsKeys := slices.ContainsFunc(branches, listsKeys) && !slices.ContainsFunc(branches, isMap)
	for _, member := range given.Members {
		var declared []jsontree.Value
		for _, branch := range branches {
			if property := branch.Get("properties").Get(member.Key); property.Exists() {
				declared = append(declared, property)
			} else if isMap(branch) {
				declared = append(declared, branch.Get("additionalProperties"))
			}
		}
		if declared == nil && listsItsKeys {
			keys = append(keys, member.Key)
		}
		keys = append(keys, undeclaredIn(root, declared, member.Value)...)
	}
	return keys
}

func listsKeys(schema jsontree.Value) bool {
	return schema.Get("properties").Exists() || schema.Get("additionalProperties").IsFalse()
}

func isMap(schema jsontree.Value) bool {
	others := schema.Get("additionalProperties")
	return others.Exists() && !others.IsFalse() || schema.Get("patternProperties").Exists()
}

// branchesOf adds to some schemas those that they refer to, are made of, or give their lists' items.
func branchesOf(root jsontree.Value, schemas []jsontree.Value) []jsontree.Value {
	all, followed := slices.Clone(schemas), map[string]bool{}
	for i := 0; i < len(all); i++ {
		schema := all[i]
		if ref := schema.Get("$ref").Text; ref != "" && !followed[ref] {
			followed[ref] = true
			all = append(all, resolve(root, ref))
		}
		for _, keyword := range []string{"allOf", "anyOf", "oneOf", "prefixItems"} {
			if list := schema.Get(keyword); list.Kind == jsontree.List {
				all = append(all, list.Items()...)
			}
		}
		for _, keyword := range []string{"items", "then", "else"} {
			if inner := schema.Get(keyword); inner.Exists() {
				all = append(all, inner)
			}
		}
	}
	return all
}

var pointerUnescapes = strings.NewReplacer("~1", "/", "~0", "~")

// resolve follows a reference such as "#/$defs/Order". The result is absent if it leads nowhere.
func resolve(root jsontree.Value, ref string) jsontree.Value {
	for _, key := range strings.Split(ref, "/")[1:] {
		root = root.Get(pointerUnescapes.Replace(key))
	}
	return root
}
