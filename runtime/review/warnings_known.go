package review

import (
	"maps"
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
				if matchesGlob(remember.Tools, t.Name) {
					echoing = append(echoing, echoes(t, policy.Find(authority.ToolSection, t.Name))...)
				}
			}
			w.warn(remember.Range, "Remembered input", echoing, "argument", "that a reply could echo",
				"If select picks up such an echo, the model can make any value known by itself. Select only what the "+
					"server vouches for, bind the argument with value, enum or known, or use a lookup.")
		}
	}
}

// echoes lists the arguments through which a model can put a value of its own in a tool's request.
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
		if !bound["argument "+name] && takesAny(schema.Resolve(properties[name]), echoedTypes(t, name)) {
			arguments = append(arguments, t.Name+"("+name+")")
		}
	}
	return arguments
}

// echoedTypes lists the types in which an argument could come back as a member. A number in a path or a body
// is often an id. Elsewhere it mostly counts or pages.
func echoedTypes(t *tool.Tool, argument string) []string {
	types := []string{"string", "array", "object"}
	mayBeID := func(p tool.Parameter) bool { return p.Argument == argument && (p.In == "path" || p.In == "body") }
	if t.Operation != nil && slices.ContainsFunc(t.Operation.Parameters, mayBeID) {
		return append(types, "integer", "number")
	}
	return types
}

// takesAny reports whether a schema lets the model choose freely among the values of one of some types.
func takesAny(schema jsontree.Value, types []string) bool {
	if schema.Get("enum").Exists() || schema.Get("const").Exists() {
		return false
	}
	allowed := schema.Get("type").String()
	isAllowed := func(name string) bool { return strings.Contains(allowed, name) }
	return !schema.Get("type").Exists() || slices.ContainsFunc(types, isAllowed)
}
