package dsl

import (
	"encoding/json"
	"time"
)

// MCP is an mcp block: the tools of an MCP server, as a reviewed file lists them.
type MCP struct {
	Block
	ServerURL     string          `hcl:"server_url,required"`
	Spec          Path            `hcl:"spec,required"`
	Include       []string        `hcl:"include"` // nil for all; an empty list selects nothing
	Exclude       []string        `hcl:"exclude"`
	ReadOnly      bool            `hcl:"read_only"`
	Approval      string          `hcl:"approval" choices:"none,writes,all"`
	MaxNameLength int             `hcl:"max_name_length,positive"`
	HideFields    []string        `hcl:"hide_fields"`
	Tools         []*MCPTool      `block:"tool"`
	Parameters    []*MCPParameter `block:"parameter"`
}

// NewMCP returns an mcp block with the defaults.
func NewMCP(name string) *MCP {
	defaults := NewOpenAPI(name)
	return &MCP{Block: defaults.Block, Approval: defaults.Approval, MaxNameLength: defaults.MaxNameLength}
}

func (m *MCP) setDefaults() { *m = *NewMCP("") }

// MCPTool adjusts one tool of a server. Each field means what it does in an Operation.
type MCPTool struct {
	Source
	ID             string          `label:"name,repeats"`
	Name           string          `hcl:"name"`
	Description    string          `hcl:"description"`
	Approval       *bool           `hcl:"approval"`
	Effect         string          `hcl:"effect" choices:"read,write"` // empty to go by readOnlyHint
	ResponseFilter string          `hcl:"response_filter"`
	HideFields     []string        `hcl:"hide_fields"`
	Arguments      []string        `hcl:"arguments"`
	Timeout        *time.Duration  `hcl:"timeout,positive"`
	MaxBytes       *int            `hcl:"max_bytes,positive"`
	MaxChars       *int            `hcl:"max_chars,positive"`
	MaxRedirects   *int            `hcl:"max_redirects"`
	Retries        *int            `hcl:"retries"`
	RateLimit      Rate            `hcl:"rate_limit"`
	Parameters     []*MCPParameter `block:"parameter"`
}

// MCPParameter renames, fixes or constrains one value of a tool's arguments. Each field means what it
// does in a Parameter.
type MCPParameter struct {
	Source
	Path        string            `label:"path"` // dotted
	Name        string            `hcl:"name"`
	Description string            `hcl:"description"`
	Value       json.RawMessage   `hcl:"value" caller:"ValueCaller"`
	Default     json.RawMessage   `hcl:"default"`
	Required    *bool             `hcl:"required"`
	Enum        []json.RawMessage `hcl:"enum" caller:"EnumCaller"`
	Pattern     string            `hcl:"pattern"`
	Minimum     json.Number       `hcl:"minimum"`
	Maximum     json.Number       `hcl:"maximum"`
	Optional    bool              `hcl:"optional"`

	ValueCaller, EnumCaller CallerRef
	ValueRules
}

// AsImport states the block in an import's terms: a tool is an operation whose body is its arguments.
func (m *MCP) AsImport() *OpenAPI {
	o := NewOpenAPI(m.Name)
	o.Block, o.ServerURL, o.Spec = m.Block, m.ServerURL, m.Spec
	o.Include, o.Exclude, o.ReadOnly, o.Approval = m.Include, m.Exclude, m.ReadOnly, m.Approval
	o.MaxNameLength, o.HideFields, o.ResponseHeaders = m.MaxNameLength, m.HideFields, nil
	o.Parameters = inBody(m.Parameters)
	for _, t := range m.Tools {
		o.Operations = append(o.Operations, &Operation{
			Source: t.Source, ID: t.ID, Name: t.Name, Description: t.Description,
			Approval: t.Approval, Effect: t.Effect, ResponseFilter: t.ResponseFilter, HideFields: t.HideFields,
			Arguments: t.Arguments, Parameters: inBody(t.Parameters), RateLimit: t.RateLimit,
			Timeout: t.Timeout, MaxBytes: t.MaxBytes, MaxChars: t.MaxChars,
			MaxRedirects: t.MaxRedirects, Retries: t.Retries,
		})
	}
	return o
}

func inBody(parameters []*MCPParameter) (converted []*Parameter) {
	for _, p := range parameters {
		converted = append(converted, &Parameter{
			Source: p.Source, In: "body", WireName: p.Path, Name: p.Name, Description: p.Description,
			Value: p.Value, Default: p.Default, Required: p.Required, Optional: p.Optional,
			Enum: p.Enum, Pattern: p.Pattern, Minimum: p.Minimum, Maximum: p.Maximum,
			ValueCaller: p.ValueCaller, EnumCaller: p.EnumCaller, ValueRules: p.ValueRules,
		})
	}
	return converted
}
