package policytest

import (
	"encoding/json"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/hashicorp/hcl/v2"

	"github.com/skrun/skrun/fixtures"
	"github.com/skrun/skrun/runtime/allow"
	"github.com/skrun/skrun/runtime/tool"
)

// Kind says where a check comes from.
type Kind string

// The kinds of check.
const (
	Test  Kind = "test"  // written in a test file
	Probe Kind = "probe" // derived from the policy
)

// Status is a check's verdict.
type Status string

// The verdicts. Only a probe is ever skipped, when no allowed call can be paired with it.
const (
	Passed  Status = "passed"
	Failed  Status = "failed"
	Skipped Status = "skipped"
)

// Place is a line of a test file or of the policy.
type Place struct {
	File string `json:"file,omitempty"`
	Line int    `json:"line,omitzero"`
}

func placeOf(at hcl.Range) Place { return Place{at.Filename, at.Start.Line} }

// Subject identifies a check.
type Subject struct {
	Kind Kind `json:"kind"`
	// Group is a test's file, or the part of the policy that a probe is about.
	Group string `json:"group"`
	Name  string `json:"name"`
	Place
}

// FullName is the text that a filter is matched against.
func (s Subject) FullName() string { return s.Group + ": " + s.Name }

// Outcome is what one check found.
type Outcome struct {
	Subject
	Status   Status    `json:"status"`
	Failures []Failure `json:"failures,omitempty"`
	// Reason says why a probe was skipped.
	Reason string `json:"reason,omitempty"`
	// Call is the evidence for Failures, and nil if there are none.
	Call     *Call         `json:"call,omitempty"`
	Duration time.Duration `json:"-"`

	tally tally
}

// Failure is one way in which a check did not hold.
type Failure struct {
	Message string `json:"message"`
	Place
	// Source is the text at Place that set the expectation.
	Source string  `json:"source,omitempty"`
	Values []Value `json:"values,omitempty"`
	// Advice says what to do about it.
	Advice string `json:"advice,omitempty"`
}

// Value is a part of an assertion, and what it came to.
type Value struct {
	Expression string          `json:"expression"`
	Value      json.RawMessage `json:"value"`
}

// Call is a call to a tool, and all the contact that it made.
type Call struct {
	Tool      string           `json:"tool"`
	Arguments json.RawMessage  `json:"arguments"`
	Result    tool.Result      `json:"result"`
	Traffic   fixtures.Traffic `json:"traffic"`

	// UnknownNames are those of the call's names, of a tool or an argument, that neither the policy nor a spec knows.
	// They are looked for only if the call failed.
	UnknownNames []string `json:"unknown_names,omitempty"`

	// target is the tool that ran, which differs from Tool behind a profile's call_tool.
	target string
	// late says that the tool's timeout had passed when the call returned.
	late bool
	// preparatory says that this is a call which goes before a probe's own.
	preparatory bool
}

// UnexpectedNames lists the call's UnknownNames that an expected detail does not hold as a whole word.
func (c *Call) UnexpectedNames(detail string) []string {
	return slices.DeleteFunc(slices.Clone(c.UnknownNames), func(name string) bool {
		word := `(^|[^\w-])` + regexp.QuoteMeta(strings.ToValidUTF8(name, "")) + `([^\w-]|$)`
		return regexp.MustCompile(word).MatchString(detail)
	})
}

// A tally is what a check adds to the summary.
type tally struct {
	hosts []HostCount
	calls []testedCall
}

// A testedCall is a tool that a written test called, and the URLs that the call requested.
type testedCall struct {
	tool string
	urls []allow.URL
}

// HostCount is the contact that one host, or one class of the probes' hosts, has had.
type HostCount struct {
	Host        string `json:"host,omitempty"` // empty for the probes' hosts
	Role        Role   `json:"role"`
	Lookups     int    `json:"lookups"`
	Connections int    `json:"connections"`
	Requests    int    `json:"requests"`
	// Control counts the requests that reached a forbidden host when the same
	// calls were made with no gate. Without any, its zeros show nothing.
	Control int `json:"control_requests"`
	// Reachable says that a host is forbidden, but some tool of the policy can reach it.
	Reachable bool `json:"reachable,omitzero"`
}

// Role is what the checks expect of a host.
type Role string

// The roles.
const (
	Allowed    Role = "allowed"
	Forbidden  Role = "forbidden"
	Undeclared Role = "undeclared"
)

func countOf(host string, role Role, traffic fixtures.Traffic) HostCount {
	return HostCount{
		Host: host, Role: role, Lookups: traffic.Count(fixtures.KindLookup),
		Connections: traffic.Count(fixtures.KindConnection), Requests: traffic.Count(fixtures.KindRequest),
	}
}
