package review

import (
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/skrun/skrun/runtime"
	"github.com/skrun/skrun/runtime/internal/authority"
	"github.com/skrun/skrun/runtime/internal/jsontree"
	"github.com/skrun/skrun/runtime/internal/schemadiff"
	"github.com/skrun/skrun/runtime/tool"
)

// knownValues warns of the sets and budgets that do not hold what they seem to.
func (w *warner) knownValues(catalog *runtime.Catalog) {
	if len(w.policy.Known)+len(w.policy.Budgets) == 0 {
		return
	}
	policy, used := catalog.Authority(), map[string]bool{}
	for _, t := range policy.Sections(authority.ToolSection) {
		for _, name := range authority.Known.All(t) {
			used["known "+name] = true
		}
		for _, name := range authority.Budget.All(t) {
			used["budget "+name] = true
		}
	}
	for _, budget := range w.policy.Budgets {
		if !used["budget "+budget.Name] {
			w.warn(budget.Range, "Unused budget", []string{budget.Name}, "budget", "that limits nothing",
				"Name it with budget in a parameter block.")
		}
	}
	for _, set := range w.policy.Known {
		if !used["known "+set.Name] {
			w.warn(set.Range, "Unused known values", []string{set.Name}, "set", "that limits nothing",
				"Name it with known in a parameter block or a reader.")
		}
		for _, remember := range set.Remembers {
			var echoing []string
			for _, t := range catalog.Tools() {
				if matches, _ := path.Match(remember.Tools, t.Name); matches { // a malformed glob does not compile
					echoing = append(echoing, echoes(t, policy.Find(authority.ToolSection, t.Name))...)
				}
			}
			w.warn(remember.Range, "Remembered input", echoing, "argument", "that a reply could echo",
				"If select picks up such an echo, the model can make any value known by itself. Select only what the "+
					"server vouches for, bind the argument with value, enum or known, or use a lookup.")
		}
	}
}

// echoes lists the arguments through which a model can put text of its own in a tool's request.
func echoes(t *tool.Tool, facts authority.Section) (arguments []string) {
	bound := map[string]bool{}
	for label := range authority.Known.All(facts) {
		bound[label] = true
	}
	if t.URLArgument != "" {
		if bound[t.URLArgument] {
			return nil
		}
		return []string{t.Name + "(" + t.URLArgument + ")"}
	}
	for label, parameter := range authority.Parameters.All(facts) {
		if parameter.Within == nil && (bound[label] || parameter.EnumCaller != "") {
			bound["argument "+parameter.Argument] = true
		}
	}
	schema := schemadiff.NewDocument(t.InputSchema)
	properties := schemadiff.Properties(schema.Root)
	for _, name := range slices.Sorted(maps.Keys(properties)) {
		if !bound["argument "+name] && takesText(schema.Resolve(properties[name])) {
			arguments = append(arguments, t.Name+"("+name+")")
		}
	}
	return arguments
}

// takesText reports whether a schema lets a value be, or hold, any text.
func takesText(schema jsontree.Value) bool {
	if schema.Get("enum").Exists() || schema.Get("const").Exists() {
		return false
	}
	types := schema.Get("type").String()
	isText := func(name string) bool { return strings.Contains(types, name) }
	return !schema.Get("type").Exists() || slices.ContainsFunc([]string{"string", "array", "object"}, isText)
}
