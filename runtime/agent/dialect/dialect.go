// Package dialect writes tools in the form that a model provider's API takes. A dialect changes
// only what the model is shown: calls are still checked against each tool's whole schema.
package dialect

import (
	"encoding/json"
	"fmt"
	"regexp"
	"slices"

	"github.com/skrun/skrun/dsl"
	"github.com/skrun/skrun/runtime/internal/jsontree"
	"github.com/skrun/skrun/runtime/tool"
)

// Dialect is one provider's form and limits. A zero limit is none.
type Dialect struct {
	name           string
	toolName       *regexp.Regexp
	argumentName   *regexp.Regexp
	maxTools       int
	maxDescription int
	// schema rewrites an input schema, and reports whether some of its structure had to be left out.
	schema func(schema) (_ schema, shortened bool)
	// list puts the declarations in the provider's envelope.
	list func([]declaration) any
}

type declaration struct {
	Name        string `json:"name"`
	Description string `json:"description"`
	// The schema goes under one of these names.
	Parameters  json.RawMessage `json:"parameters,omitempty"`
	InputSchema json.RawMessage `json:"input_schema,omitempty"`
	JSONSchema  json.RawMessage `json:"parametersJsonSchema,omitempty"`
}

var plainName = regexp.MustCompile(`^[a-zA-Z0-9_-]{1,64}$`)

// The providers. docs/agents.md lists each limit with its source.
var (
	// OpenAI is Chat Completions without strict mode, which would make every argument required.
	OpenAI = &Dialect{
		name: "openai", toolName: plainName, maxTools: 128, maxDescription: 1024, schema: openAISchema,
		list: func(declarations []declaration) any {
			type entry struct {
				Type     string      `json:"type"`
				Function declaration `json:"function"`
			}
			entries := make([]entry, len(declarations))
			for i, d := range declarations {
				entries[i] = entry{"function", d}
			}
			return entries
		},
	}
	// Anthropic is the Messages API.
	Anthropic = &Dialect{
		name: "anthropic", toolName: plainName, argumentName: regexp.MustCompile(`^[a-zA-Z0-9_.-]{1,64}$`),
		schema: func(s schema) (schema, bool) { return s, false },
		list: func(declarations []declaration) any {
			for i, d := range declarations {
				declarations[i] = declaration{Name: d.Name, Description: d.Description, InputSchema: d.Parameters}
			}
			return declarations
		},
	}
	// Gemini is generateContent. Its older parameters field has no free-form objects and no dots or
	// hyphens in names, so schemas go in parametersJsonSchema.
	Gemini = &Dialect{
		name: "gemini", toolName: regexp.MustCompile(`^[a-zA-Z_][a-zA-Z0-9_.-]{0,63}$`), maxTools: 512, schema: geminiSchema,
		list: func(declarations []declaration) any {
			for i, d := range declarations {
				declarations[i] = declaration{Name: d.Name, Description: d.Description, JSONSchema: d.Parameters}
			}
			return []map[string][]declaration{{"functionDeclarations": declarations}}
		},
	}

	all = []*Dialect{OpenAI, Anthropic, Gemini}
)

// Names lists what Named accepts.
func Names() (names []string) {
	for _, d := range all {
		names = append(names, d.name)
	}
	return names
}

// Named returns the dialect of a provider.
func Named(name string) (*Dialect, error) {
	if i := slices.Index(Names(), name); i >= 0 {
		return all[i], nil
	}
	return nil, fmt.Errorf("there is no format %q.%s", name, dsl.Suggest(name, Names()))
}

// Tools returns the value of a request's tools field. No tool is left out and nothing is renamed, so
// a model's call can go to the catalog as it is. Each warning names a limit that could not be met.
func (d *Dialect) Tools(tools []*tool.Tool) (list json.RawMessage, warnings []string) {
	if d.maxTools > 0 && len(tools) > d.maxTools {
		const warning = `%s takes at most %d tools, and there are %d; use --tools, or a profile with discovery = "search"`
		warnings = append(warnings, fmt.Sprintf(warning, d.name, d.maxTools, len(tools)))
	}
	declarations := make([]declaration, len(tools))
	for i, t := range tools {
		var faults []string
		declarations[i], faults = d.declare(t)
		for _, fault := range faults {
			warnings = append(warnings, t.Name+": "+fault)
		}
	}
	list, _ = jsontree.Marshal(d.list(declarations)) // every part is valid JSON
	return list, warnings
}

func (d *Dialect) declare(t *tool.Tool) (_ declaration, faults []string) {
	fault := func(format string, args ...any) { faults = append(faults, fmt.Sprintf(format, args...)) }
	if !d.toolName.MatchString(t.Name) {
		fault("%s needs a tool's name to match %s; lower max_name_length, or give the operation a name",
			d.name, d.toolName)
	}
	// No provider takes these keywords at the root.
	root := jsontree.Read(t.InputSchema).Without("anyOf", "oneOf", "allOf", "not", "enum")
	if !root.Get("properties").Exists() {
		root.Set("properties", anything)
	}
	for _, argument := range root.Get("properties").Members {
		if d.argumentName != nil && !d.argumentName.MatchString(argument.Key) {
			fault("%s needs the argument %q to match %s; rename it", d.name, argument.Key, d.argumentName)
		}
	}
	root, shortened := d.schema(root)
	if shortened {
		fault("its schema is too large or deep for %s, so the innermost parts are shown by type alone", d.name)
	}
	description := t.Description
	if _, over := tool.CutChars(description, d.maxDescription); over && d.maxDescription > 0 {
		description, _ = tool.CutChars(description, d.maxDescription-1)
		description += "…"
	}
	return declaration{Name: t.Name, Description: description, Parameters: root.JSON()}, faults
}
