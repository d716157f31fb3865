// Package dsl reads skrun's HCL files into typed policies and test suites that remember where each
// value was written.
package dsl

import (
	"encoding/json"
	"net/netip"
	"reflect"
	"time"

	"github.com/hashicorp/hcl/v2"
	"github.com/zclconf/go-cty/cty"
)

// Policy is what a set of policy files declares. A program may edit it before compiling it.
type Policy struct {
	Readers  []*WebReader `block:"web_reader"`
	Imports  []*OpenAPI   `block:"openapi"`
	Servers  []*MCP       `block:"mcp"`
	Natives  []*Native    `block:"native"`
	Issuers  []*Issuer    `block:"issuer"`
	Profiles []*Profile   `block:"profile"`
	Known    []*Known     `block:"known"`
	Budgets  []*Budget    `block:"budget"`
	// Others holds tool blocks that no file can declare. Each needs a kind of its own in the runtime.
	Others []ToolBlock

	// Dir is the folder that holds the policy's files, or the first of Dirs if they are in several.
	Dir  string
	Dirs []string
	// Files reads the files that the policy names, and prints diagnostics with their source.
	Files *Files
	// Faulty is set if loading found errors. The blocks that could be read are still there, so that
	// compiling can report their faults too, but it gives no catalog.
	Faulty bool

	variables    []*variable
	environments []*environment
	syntax       *syntax
	// These say how it was loaded: the environment, each variable's value, and which came from outside.
	environment string
	values      map[string]cty.Value
	given       map[string]bool
}

// ToolBlock is a block that makes tools. Embedding Block makes a struct one.
type ToolBlock interface {
	// Shared returns what every kind of tool block has.
	Shared() *Block
}

// ToolBlocks lists the policy's tool blocks, kind by kind. It finds them by their type, so that none
// can be read from a file and then be passed over.
func (p *Policy) ToolBlocks() (all []ToolBlock) {
	fields := reflect.ValueOf(p).Elem()
	for _, f := range layoutOf(fields.Type()).blocks {
		for _, item := range fields.FieldByIndex(f.index).Seq2() {
			if block, ok := reflect.TypeAssert[ToolBlock](item); ok {
				all = append(all, block)
			}
		}
	}
	return append(all, p.Others...)
}

// Block holds what every kind of tool block has.
type Block struct {
	Source
	Name            string           `label:"name"`
	Description     string           `hcl:"description"`
	AllowedHosts    []Host           `hcl:"allowed_hosts"`
	AllowedNetworks []netip.Prefix   `hcl:"allowed_networks"`
	AllowHTTP       bool             `hcl:"allow_http"`
	RateLimit       Rate             `hcl:"rate_limit"`
	Proxy           string           `hcl:"proxy"` // empty, "env" or a URL
	CAFile          Path             `hcl:"ca_file"`
	ClientCert      Path             `hcl:"client_cert"`
	ClientKey       Secret           `hcl:"client_key,path"`
	UserAgent       string           `hcl:"user_agent"`
	Headers         map[string]Value `hcl:"headers,caller"`
	TraceHeaders    bool             `hcl:"trace_headers"`
	Auth            []*Auth          `block:"auth"`
	Limits
}

// Shared returns the block itself.
func (b *Block) Shared() *Block { return b }

// Limits bound one call. They convert to a tool.Limits.
type Limits struct {
	Timeout      time.Duration `hcl:"timeout,positive"`
	MaxBytes     int           `hcl:"max_bytes,positive"`
	MaxChars     int           `hcl:"max_chars,positive"`
	MaxRedirects int           `hcl:"max_redirects"`
	Retries      int           `hcl:"retries"`
}

const defaultMaxBytes = 5_000_000

func apiLimits() Limits {
	return Limits{Timeout: 30 * time.Second, MaxBytes: defaultMaxBytes, MaxChars: 50_000}
}

// Native is a native block: Go functions that an embedding program supplies.
type Native struct {
	Block
	Functions []*Function `block:"function"`
}

// NewNative returns a native block with the defaults.
func NewNative(name string) *Native { return &Native{Block: Block{Name: name, Limits: apiLimits()}} }

func (n *Native) setDefaults() { *n = *NewNative("") }

// Function declares one tool of a native block.
type Function struct {
	Source
	Name        string `label:"name"`
	Description string `hcl:"description"`
	ReadOnly    bool   `hcl:"read_only"`
	Approval    bool   `hcl:"approval"`
}

// Profile is what one kind of client sees.
type Profile struct {
	Source
	Name      string   `label:"name"`
	Tools     []string `hcl:"tools,required"`
	Token     Secret   `hcl:"token"`
	RateLimit Rate     `hcl:"rate_limit"`
	Discovery string   `hcl:"discovery" choices:"list,search"`
	Approval  string   `hcl:"approval" choices:"person,client"`
	// Issuer names the issuer block whose users have the profile, if their claims fit Match.
	Issuer string `hcl:"issuer"`
	// Match holds, for each claim, a value or a list of values. It is nil if it is not written.
	Match map[string]json.RawMessage `hcl:"match"`
	// Values are what caller() refers to, ahead of a token's claims.
	Values map[string]json.RawMessage `hcl:"values"`
	// CallerRateLimit holds for each caller, beside RateLimit, which all of them share.
	CallerRateLimit Rate `hcl:"caller_rate_limit"`
}

func (p *Profile) setDefaults() { p.Discovery, p.Approval = "list", "person" }

// Source says where a block was written. It is zero for a block that a program made.
type Source struct {
	// Range covers the block's type and labels.
	Range      hcl.Range
	attributes map[string]hcl.Range
}

// At is the range of an attribute's value, or the block's if the attribute was not written.
func (s Source) At(attribute string) hcl.Range {
	if at, ok := s.attributes[attribute]; ok {
		return at
	}
	return s.Range
}

// Has reports whether an attribute was written.
func (s Source) Has(attribute string) bool {
	_, ok := s.attributes[attribute]
	return ok
}

func (s *Source) source() *Source { return s }
