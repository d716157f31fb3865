// Package tool is the vocabulary that every part of skrun shares: what a tool is, who calls it, and
// what a call returns.
package tool

import (
	"encoding/json"
	"net/http"
	"time"
)

// Kind is the type of block that declares a tool.
type Kind string

// The kinds of tool.
const (
	WebReader Kind = "web_reader"
	OpenAPI   Kind = "openapi"
	MCP       Kind = "mcp"
	Native    Kind = "native"
)

// Tool describes one thing that a model can call. It is immutable once compiled. Its JSON form is
// what clients are shown; the other fields say what the policy lets it do.
type Tool struct {
	Name        string `json:"name"`
	Description string `json:"description"`
	// InputSchema is compact, self-contained JSON Schema 2020-12 with a plain object at its root.
	InputSchema json.RawMessage `json:"inputSchema"`
	Annotations Annotations     `json:"annotations"`
	Method      string          `json:"method,omitempty"` // an import's only
	Path        string          `json:"path,omitempty"`   // an import's only: the template, with the fixed values

	Kind   Kind   `json:"-"`
	Block  string `json:"-"`
	Limits Limits `json:"-"`
	// CheckedSchema writes what arguments are checked against, where that is too large to show in full
	// as InputSchema. Otherwise it is nil.
	CheckedSchema func() json.RawMessage `json:"-"`
	// RateLimit is the tool's own, which holds beside its block's.
	RateLimit Rate `json:"-"`
	// Reads is set if a call changes nothing, and so may be repeated. Any other tool writes.
	Reads bool `json:"-"`
	// Approval is set if a person must agree to each request. ApprovalStated is set if the tool's own
	// block says so, or says not.
	Approval       bool `json:"-"`
	ApprovalStated bool `json:"-"`
	// MayAsk is set if a person must agree to some requests, or all.
	MayAsk bool `json:"-"`
	// Undescribed is set if nobody wrote a description, so that skrun made one up.
	Undescribed bool `json:"-"`
	// CallerValues lists, sorted, the names that the tool's parameters and its block's headers give to caller().
	CallerValues []string `json:"-"`
	// URLArgument names the argument in which the model gives the request's whole URL, if there is one.
	URLArgument string `json:"-"`
	// Auth holds the positions, among the block's auth blocks, of those that the tool sends.
	Auth []int `json:"-"`
	// Operation is nil unless the tool is an import's or an MCP server's.
	Operation *Operation `json:"-"`
}

// Annotations are MCP's hints about a tool's effects.
type Annotations struct {
	ReadOnly    bool `json:"readOnlyHint"`
	Destructive bool `json:"destructiveHint"`
	Idempotent  bool `json:"idempotentHint"`
	OpenWorld   bool `json:"openWorldHint"`
}

// Limits bound one call.
type Limits struct {
	Timeout      time.Duration
	MaxBytes     int
	MaxChars     int
	MaxRedirects int
	Retries      int
}

// Rate is a number of calls in any period of a given length. The zero Rate is no limit.
type Rate struct {
	Calls int
	Per   time.Duration
}

// IsRead reports whether a method is taken for a read where nothing else says. Of a tool, ask Reads.
func IsRead(method string) bool { return method == http.MethodGet || method == http.MethodHead }

// Request is what a call will send, before the gate adds credentials. The same arguments always
// give the same Request, so that an approval can be tied to it.
type Request struct {
	Method string
	URL    string
	Header http.Header
	Body   []byte
}

// FunctionCall is the Method of a Request that is no HTTP request, but a function's arguments. It has no URL.
const FunctionCall = "CALL"
