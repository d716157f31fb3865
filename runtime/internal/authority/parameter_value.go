package authority

import (
	"encoding/json"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2"

	"github.com/skrun/skrun/runtime/internal/canonical"
	"github.com/skrun/skrun/runtime/tool"
)

// Parameter says who gives one value of a request, and under which of the policy's rules. Its label
// is the location and the name on the wire.
type Parameter struct {
	Argument string   `json:"argument"`
	Within   []string `json:"within"`
	Style    string   `json:"style"`

	Value    json.RawMessage `json:"value"`
	Default  json.RawMessage `json:"default"`
	Required bool            `json:"required"`
	// Constraints is the rule's enum, pattern and bounds, as a JSON Schema.
	Constraints json.RawMessage `json:"constraints"`
	// ValueCaller and EnumCaller name the caller's values that fix it, and that it must be one of.
	ValueCaller string `json:"value_from_caller"`
	EnumCaller  string `json:"enum_from_caller"`
}

// WriteParameter records one value of a tool's requests.
func WriteParameter(w *Writer, p *tool.Parameter, at hcl.Range) {
	Parameters.Write(w, strings.TrimSuffix(p.In+" "+p.Name, " "), Parameter{
		Argument: p.Argument, Within: p.Within, Style: p.Style,
		Value: p.Rule.Value, Default: p.Rule.Default, Required: p.Rule.Required, Constraints: constraintsOf(p.Rule),
		ValueCaller: p.Rule.ValueCaller, EnumCaller: p.Rule.EnumCaller,
	}, at)
}

func constraintsOf(rule tool.Rule) []byte {
	if rule.Enum == nil && rule.Pattern == "" && rule.Minimum == "" && rule.Maximum == "" {
		return nil
	}
	schema, _ := json.Marshal(struct { // the rule's JSON and numbers were checked when compiled
		Enum    []json.RawMessage `json:"enum,omitzero"`
		Pattern string            `json:"pattern,omitzero"`
		Minimum json.Number       `json:"minimum,omitzero"`
		Maximum json.Number       `json:"maximum,omitzero"`
	}{rule.Enum, rule.Pattern, rule.Minimum, rule.Maximum})
	return schema
}

// appendJSON writes the fields that are not empty, in the order of their names.
func (p Parameter) appendJSON(out []byte) []byte {
	out = append(out, '{')
	if p.Argument != "" {
		out = tool.AppendString(appendName(out, "argument"), p.Argument)
	}
	if p.Constraints != nil {
		out = canonical.Schema(appendName(out, "constraints"), p.Constraints)
	}
	if p.Default != nil {
		out = canonical.Value(appendName(out, "default"), p.Default)
	}
	if p.EnumCaller != "" {
		out = tool.AppendString(appendName(out, "enum_from_caller"), p.EnumCaller)
	}
	if p.Required {
		out = append(appendName(out, "required"), "true"...)
	}
	if p.Style != "" {
		out = tool.AppendString(appendName(out, "style"), p.Style)
	}
	if p.Value != nil {
		out = canonical.Value(appendName(out, "value"), p.Value)
	}
	if p.ValueCaller != "" {
		out = tool.AppendString(appendName(out, "value_from_caller"), p.ValueCaller)
	}
	if len(p.Within) > 0 {
		within, _ := json.Marshal(p.Within) // strings cannot fail
		out = canonical.Value(appendName(out, "within"), within)
	}
	return append(out, '}')
}

// appendName starts the next member of an open object.
func appendName(object []byte, name string) []byte {
	if object[len(object)-1] != '{' {
		object = append(object, ',')
	}
	return append(tool.AppendString(object, name), ':')
}

// comparedFields are those of a Parameter that argumentDiff judges.
var comparedFields = []string{
	"argument", "within", "style", "value", "default", "required", "constraints",
	"value_from_caller", "enum_from_caller",
}

// uncomparedFields returns what a parameter's fact holds beyond them.
func uncomparedFields(fact *Fact) map[string]string {
	fields := map[string]string{}
	for name, value := range decode[map[string]json.RawMessage](fact.Value) {
		if !slices.Contains(comparedFields, name) {
			fields[name] = string(value)
		}
	}
	return fields
}
