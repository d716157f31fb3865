package dsl

import (
	"encoding/json"
	"time"
)

// OpenAPI is an openapi block.
type OpenAPI struct {
	Block
	Spec               Path              `hcl:"spec,required"`
	SpecURL            string            `hcl:"spec_url"`
	Overlay            []Path            `hcl:"overlay,oneOrList"`
	ServerURL          string            `hcl:"server_url"`
	ServerVariables    map[string]string `hcl:"server_variables"`
	ServerArguments    []string          `hcl:"server_arguments"`
	Include            []string          `hcl:"include"` // nil for all; an empty list selects nothing
	Exclude            []string          `hcl:"exclude"`
	ReadOnly           bool              `hcl:"read_only"`
	Approval           string            `hcl:"approval" choices:"none,writes,all"`
	DynamicPayload     bool              `hcl:"dynamic_payload"`
	PayloadNamespacing bool              `hcl:"payload_namespacing"`
	NamespaceSeparator string            `hcl:"namespace_separator"`
	MaxNameLength      int               `hcl:"max_name_length,positive"`
	ResponseHeaders    []string          `hcl:"response_headers"`
	HideFields         []string          `hcl:"hide_fields"`
	PDF                bool              `hcl:"pdf"`
	Operations         []*Operation      `block:"operation"`
	Parameters         []*Parameter      `block:"parameter"`
}

// NewOpenAPI returns an openapi block with the defaults.
func NewOpenAPI(name string) *OpenAPI {
	return &OpenAPI{
		Block:              Block{Name: name, Limits: apiLimits()},
		Approval:           "none",
		DynamicPayload:     true,
		NamespaceSeparator: ".",
		MaxNameLength:      64,
		ResponseHeaders:    []string{"Link", "Location", "Retry-After"},
	}
}

func (o *OpenAPI) setDefaults() { *o = *NewOpenAPI("") }

// Operation adjusts one operation of an import. A nil field leaves the block's setting in force.
type Operation struct {
	Source
	ID                 string         `label:"id,repeats"` // if each block for the operation has a Name
	Name               string         `hcl:"name"`
	Description        string         `hcl:"description"`
	Approval           *bool          `hcl:"approval"`
	Effect             string         `hcl:"effect" choices:"read,write"` // empty to go by the method
	ResponseFilter     string         `hcl:"response_filter"`
	HideFields         []string       `hcl:"hide_fields"` // replaces the block's
	Arguments          []string       `hcl:"arguments"`   // nil for all; an empty list offers none
	DynamicPayload     *bool          `hcl:"dynamic_payload"`
	PayloadNamespacing *bool          `hcl:"payload_namespacing"`
	Timeout            *time.Duration `hcl:"timeout,positive"`
	MaxBytes           *int           `hcl:"max_bytes,positive"`
	MaxChars           *int           `hcl:"max_chars,positive"`
	MaxRedirects       *int           `hcl:"max_redirects"`
	Retries            *int           `hcl:"retries"`
	RateLimit          Rate           `hcl:"rate_limit"` // holds beside the block's
	Parameters         []*Parameter   `block:"parameter"`
}

// Limits returns the block's limits with the operation's own in their place.
func (o *Operation) Limits(block Limits) Limits {
	override(&block.Timeout, o.Timeout)
	override(&block.MaxBytes, o.MaxBytes)
	override(&block.MaxChars, o.MaxChars)
	override(&block.MaxRedirects, o.MaxRedirects)
	override(&block.Retries, o.Retries)
	return block
}

func override[T any](setting, with *T) {
	if with != nil {
		*setting = *with
	}
}

// Parameter renames, fixes or constrains one value of a request.
type Parameter struct {
	Source
	In          string            `label:"location" choices:"path,query,header,cookie,body"`
	WireName    string            `label:"name"` // in a body, a dotted path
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
	Slashes     *bool             `hcl:"slashes"` // nil leaves it to the spec
	// ValueCaller and EnumCaller stand in place of Value and Enum, where the policy writes caller().
	ValueCaller, EnumCaller CallerRef
	ValueRules
}
