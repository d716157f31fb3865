package probe

import (
	"encoding/json"
	"fmt"
	"iter"
	"slices"
	"strings"

	"github.com/getkin/kin-openapi/openapi3"

	"github.com/skrun/skrun/runtime/internal/extension"
	"github.com/skrun/skrun/runtime/internal/sample"
	"github.com/skrun/skrun/runtime/tool"
)

// Unlisted probes each value that a tool's arguments attribute leaves out. Values yields the place where a model
// would give it, and a function that writes the schema of an object whose member "it" is such a value.
func Unlisted(t *tool.Tool, values iter.Seq2[[]string, func() json.RawMessage], try extension.Trial) []tool.Probe {
	var probes []tool.Probe
	d := newDrafter(t, try)
	for path, holder := range values {
		name := fmt.Sprintf("%s: %q is left out of arguments, but passed in", t.Name, strings.Join(path, "."))
		probes = append(probes, tool.Probe{
			Group: group, Name: name, Tool: t, Codes: []tool.Code{tool.InvalidArguments},
			Calls: func() (tool.ProbeCalls, error) { return d.passing(path, holder()) },
		})
	}
	return probes
}

// passing adds a value that suits the spec, so that only the policy can be what refuses it.
func (d *drafter) passing(path []string, holder json.RawMessage) (tool.ProbeCalls, error) {
	var focus *tool.Parameter
	holdsIt := func(p tool.Parameter) bool { return len(path) > 1 && p.Argument == path[0] && p.Within == nil }
	if i := slices.IndexFunc(d.tool.Operation.Parameters, holdsIt); i >= 0 {
		focus = &d.tool.Operation.Parameters[i]
	}
	allowed, err := d.draft(focus)
	if err != nil {
		return tool.ProbeCalls{}, err
	}
	schema := new(openapi3.Schema)
	_ = json.Unmarshal(holder, schema) // what it cannot hold makes a poorer value
	value := sample.Smallest(schema, schema.Properties["it"], 0)
	if value == nil {
		value = madeUpText
	}
	calls := allowed.with(path, value)
	calls.Detail = path[len(path)-1] + " is "
	return calls, nil
}

// LastPathValue pairs an allowed call with one whose last path value is another. It is not ok if the model cannot
// give that value anyway, and so would be refused with some other detail.
func LastPathValue(t *tool.Tool, value, detail string, try extension.Trial) (calls tool.ProbeCalls, ok bool) {
	template := strings.TrimRight(t.Operation.Path, "/")
	i := slices.IndexFunc(t.Operation.Parameters, func(p tool.Parameter) bool {
		return p.In == "path" && p.Argument != "" && strings.HasSuffix(template, "{"+p.Name+"}")
	})
	if i < 0 {
		return calls, false
	}
	last := &t.Operation.Parameters[i]
	allowed, err := newDrafter(t, try).draft(last)
	if err != nil {
		return calls, false
	}
	calls = allowed.with(pathTo(last), value)
	calls.Detail = detail
	refusal := try(t, calls.Refused)
	return calls, refusal == nil || strings.Contains(refusal.Detail, detail)
}
