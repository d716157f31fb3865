// Package extension holds the three seams of the pipeline: kinds of tool, credentials and rules. Each
// must say what it puts in the lock and how it is probed, or it does not compile. The pipeline does
// the rest for all of them: it checks arguments and URLs, applies rules, cuts, redacts and audits.
package extension

import (
	"cmp"
	"context"
	"encoding/json"

	"github.com/hashicorp/hcl/v2"

	"github.com/skrun/skrun/dsl"
	"github.com/skrun/skrun/runtime/allow"
	"github.com/skrun/skrun/runtime/egress"
	"github.com/skrun/skrun/runtime/internal/authority"
	"github.com/skrun/skrun/runtime/internal/check"
	"github.com/skrun/skrun/runtime/internal/jq"
	"github.com/skrun/skrun/runtime/internal/jsontree"
	"github.com/skrun/skrun/runtime/internal/shape"
	"github.com/skrun/skrun/runtime/tool"
)

// Kind is one compiled tool block. It is immutable: what its calls leave behind, it gets from egress.Kept.
type Kind interface {
	// Describe writes the block's facts, beyond those that every block has.
	authority.Describer
	// DescribeTool writes a tool's facts, beyond those that every tool has.
	DescribeTool(*Tool, *authority.Writer)
	// Traits tells the compiler how the block differs from the usual one.
	Traits() Traits
	// Tools lists the block's tools. The compiler fills in what they leave zero.
	Tools() []*Tool
	// Prepare sets the Request and the Values of an invocation whose arguments have passed their checks. It does
	// no I/O, and gives the same request for the same arguments.
	Prepare(*Invocation) (Run, *tool.Error)
	// Sample makes up a call that a tool allows. The probes of hosts, redirects, addresses, credentials,
	// rules and profiles are all derived from it.
	Sample(*Tool, Trial) (tool.Sample, error)
	// Probes lists the calls that the kind's own settings must stop.
	Probes(Trial) []tool.Probe
}

// URLBuilder is a Kind whose tools put their arguments into the URL. It lets "explain" judge a URL.
type URLBuilder interface {
	// Guesses lists sets of arguments that might give a URL. Each has an entry for every argument that goes
	// into the URL, which is the zero Value for one to leave out. The pipeline decides whether one is right.
	Guesses(*Tool, allow.URL) []map[string]jsontree.Value
}

// Run sends a prepared request. The context carries the call's deadline. The reply is whole: the
// pipeline filters, cuts and redacts it.
type Run func(context.Context, *egress.Session) shape.Reply

// Trial says whether a tool would take some arguments. It sends nothing.
type Trial func(t *tool.Tool, arguments json.RawMessage) *tool.Error

// Traits are the ways in which a block can differ from the usual one. The zero value is the strictest.
type Traits struct {
	// ServerURL is where the block's requests go, if it has one such place. It then needs no allowed_hosts.
	ServerURL string
	// HostsAdvice says what to write if the block allows no host.
	HostsAdvice string
	// NeedsNoHost lets the block allow no host at all.
	NeedsNoHost bool
	// Auth is set if the kind chooses each tool's credentials itself. It stands in for the block's
	// auth blocks, one for one, with what the kind knows filled in. Only then may they name a scheme.
	Auth []*dsl.Auth
	// Unprobed says why no call of the block can be made up. Test reports list it in the probes' place.
	Unprobed string
	// OtherNames lists the names of tools that the block's spec has, though the policy may leave them out or rename them.
	OtherNames []string
	// StandIn reads what a fixture needs to act as the block's server. It may be nil.
	StandIn func() (tool.StandIn, error)
}

// Tool is a tool with what only the pipeline needs to know of it.
type Tool struct {
	*tool.Tool
	// Own is the tool's own block in the policy, such as its operation block. It is zero if there is none.
	Own dsl.Source
	// Shared is the block that makes the tool. The compiler sets it.
	Shared dsl.Source
	// Check mends arguments in place and lists their faults. Nil checks them against InputSchema.
	Check func(arguments check.Arguments, text json.RawMessage) []string
	// RefusedAt is the line of the policy that arguments break, if they failed Check for that. It may be nil.
	RefusedAt func(arguments check.Arguments, text json.RawMessage) hcl.Range
	// Declares reports whether the spec or the policy knows the name of an argument, or of a member within one, that
	// InputSchema lacks. It is nil if there is no such name.
	Declares func(name string) bool
	// Filter is the tool's response_filter, or nil.
	Filter *jq.Program
	// HideFields are the tool's hide_fields. The compiler makes Hider of them.
	HideFields []string
	Hider      *shape.Hider
	// Values are the values of its requests that have dsl.ValueRules. Prepare must supply each.
	Values []*RuledValue
	// IsSource is set by the compiler if known values are learned from the tool. A reader then lists a page's links.
	IsSource bool
	// SchemaFromProgram keeps InputSchema out of the lock, since it is the work of skrun or of the
	// embedding program, and no policy or spec has a say in it.
	SchemaFromProgram bool
}

// Home is the line that makes the tool: its own block, or else the file that it comes from.
func (t *Tool) Home() hcl.Range { return cmp.Or(t.Own.Range, t.Shared.At("spec")) }

// At is the line that gives the tool a setting.
func (t *Tool) At(attribute string) hcl.Range {
	switch {
	case t.Own.Has(attribute):
		return t.Own.At(attribute)
	case t.Shared.Has(attribute):
		return t.Shared.At(attribute)
	}
	return t.Home()
}
