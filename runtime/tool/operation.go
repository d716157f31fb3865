package tool

import (
	"context"
	"encoding/json"
	"net/http"
)

// Operation describes the API operation behind an imported tool.
type Operation struct {
	API    API
	ID     string // the operationId, or the one derived from the method and path
	Method string
	Path   string
	Tags   []string
	// Settings is the label of the policy's operation block for it, if it has one.
	Settings string
	// Query is what the spec wrote after a "?" in the path. Every request carries it.
	Query string
	// Security lists the spec's alternatives; each maps the schemes that it needs to their scopes.
	Security []map[string][]string
	// Servers lists each base URL that a call can go to, without a final slash. The first is the default.
	Servers []string
	// MediaTypes lists the types that the body can be sent as. The first is the default.
	MediaTypes []string
	// Accept is the Accept header of its requests, if they have one.
	Accept string
	// Parameters lists the arguments, and the values that the policy fixes or constrains.
	Parameters []Parameter
	// Groups returns what is checked of the body's objects once they are assembled, which no
	// argument's schema may say: a JSON Schema for each one's dotted path.
	Groups func() map[string]json.RawMessage
	// Payloads returns, for each media type, the JSON Schema of an object that holds the body as "payload".
	// It is empty unless the types differ in what they take, which the arguments' schema cannot say.
	Payloads func() map[string]json.RawMessage
	// StrictPath is set if the model gives a path value, and none may hold ".." between slashes.
	StrictPath bool
	// Reserved lists the keys that the model may not add to a query, a cookie or a body, without case
	// or punctuation. It is nil if no argument lets the model choose a key there.
	Reserved []string
	// Shadowed lists the operations, as "METHOD /path", that the path's values may not spell.
	Shadowed        []string
	ResponseFilter  string
	ResponseHeaders []string
}

// API names the spec that an operation comes from.
type API struct{ Title, Version string }

// Parameter is one value of a request.
type Parameter struct {
	In   string // path, query, header, cookie, body or server
	Name string // on the wire; in a body, the dotted path, which is empty for the whole body
	// Argument is the name that the model gives it by. It is empty if the model has no say.
	Argument string
	// Within is the path to the value inside Argument, where that argument is an object that stays whole.
	Within []string
	// Style says how the value is written on the wire. It is empty for its location's default.
	Style string
	// Slashes is set for a path value that keeps its slashes. Style says so too.
	Slashes  bool
	Required bool
	Rule     Rule
}

// Rule is what the policy, as opposed to the spec, demands of a parameter. Empty fields demand nothing.
type Rule struct {
	Value    json.RawMessage
	Default  json.RawMessage
	Required bool
	// Optional is set if the policy says in so many words that the value may be left out.
	Optional bool
	Enum     []json.RawMessage
	Pattern  string
	Minimum  json.Number
	Maximum  json.Number
	// ValueCaller and EnumCaller name the caller's values that stand in place of Value and Enum.
	ValueCaller, EnumCaller string
	// CallerSchema is set beside either. It returns the JSON Schema of an object whose member "it" is such a value.
	CallerSchema func() json.RawMessage
	// Asks is set if a value that fails Enum, Pattern, Minimum or Maximum goes to a person.
	Asks bool
	// Examples suit the rules that no schema states. Probes try them.
	Examples []string
}

// ResponseReader lets a program read an API's reply itself, as a stream. It returns the result's
// body as JSON, or nil to decline, which it must do before reading any of the stream.
type ResponseReader func(ctx context.Context, operation *Operation, response *http.Response) (json.RawMessage, error)
