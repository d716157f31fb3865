package probe

import (
	"cmp"
	"encoding/json"
	"slices"

	"github.com/getkin/kin-openapi/openapi3"

	"github.com/skrun/skrun/runtime/internal/jsontree"
	"github.com/skrun/skrun/runtime/internal/sample"
	"github.com/skrun/skrun/runtime/tool"
)

// CallerValues makes up a value for each name that a tool gives to caller(). It is always the same one.
func CallerValues(t *tool.Tool) map[string]json.RawMessage {
	values := map[string]json.RawMessage{}
	for _, name := range t.CallerValues {
		values[name] = json.RawMessage(`"skrun-caller"`) // which suits a header
	}
	if t.Operation == nil {
		return values
	}
	mostDemands := map[string]int{}
	for _, p := range t.Operation.Parameters {
		name := cmp.Or(p.Rule.ValueCaller, p.Rule.EnumCaller)
		if name == "" {
			continue
		}
		// Where a name is used twice, the value that suits the longer demands is likelier to suit both.
		schema := p.Rule.CallerSchema()
		demands := len(schema) + len(p.Rule.Pattern) + len(p.Rule.Minimum) + len(p.Rule.Maximum)
		if demands > mostDemands[name] {
			values[name], mostDemands[name] = callerValueFor(p.Rule, schema), demands
		}
	}
	return values
}

func callerValueFor(rule tool.Rule, schema json.RawMessage) json.RawMessage {
	if len(rule.Enum) > 0 {
		return rule.Enum[0]
	}
	root := new(openapi3.Schema)
	_ = json.Unmarshal(schema, root) // what it cannot hold makes a poorer sample, which a trial finds out
	shape := root.Properties["it"]
	if items := sample.Flatten(root, shape).Items; items != nil { // One item stands for a list.
		shape = items
	}
	value, _ := jsontree.Marshal(sample.Smallest(root, constrained(shape, rule), 0)) // it is plain data
	return value
}

// WithCallerValues returns a copy of a tool whose rules hold a caller's values as if the policy had written them.
// An enum that is already filled in stays.
func WithCallerValues(t *tool.Tool, valueOf func(name string) json.RawMessage) *tool.Tool {
	own, operation := *t, *t.Operation
	own.Operation, operation.Parameters = &operation, slices.Clone(operation.Parameters)
	for i := range operation.Parameters {
		rule := &operation.Parameters[i].Rule
		if rule.ValueCaller != "" && rule.Value == nil {
			rule.Value = valueOf(rule.ValueCaller)
		}
		if rule.EnumCaller == "" || rule.Enum != nil || valueOf(rule.EnumCaller) == nil {
			continue
		}
		for _, choice := range jsontree.Read(valueOf(rule.EnumCaller)).Items() {
			rule.Enum = append(rule.Enum, choice.JSON())
		}
	}
	return &own
}

// asSampleCaller returns a copy of a tool whose rules hold the made-up values that CallerValues gives.
func asSampleCaller(t *tool.Tool) *tool.Tool {
	if len(t.CallerValues) == 0 || t.Operation == nil {
		return t
	}
	values := CallerValues(t)
	return WithCallerValues(t, func(name string) json.RawMessage { return values[name] })
}
