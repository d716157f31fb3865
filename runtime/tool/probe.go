package tool

import (
	"encoding/json"
	"net/http"
)

// Sample is a call that a tool allows. Probes change what lies behind its request.
type Sample struct {
	// Arguments are not used if the tool has a URLArgument, which is then all that a call needs.
	Arguments json.RawMessage
	// FollowsRefresh is set if a page's meta refresh can lead the tool on.
	FollowsRefresh bool
	// ReadsRobots is set if the tool first requests robots.txt.
	ReadsRobots bool
}

// Probe is a call that a setting must stop with nothing sent, paired with one that it must let through.
type Probe struct {
	// Group and Name say what is tried, as in "parameters" and `api-pay: body "amount" above its maximum`.
	Group, Name string
	Tool        *Tool
	// Codes are the errors that may report the refusal.
	Codes []Code
	// Unapproved leaves the refused call with nobody to approve it.
	Unapproved bool
	// Calls makes up the two calls, and runs only if the probe does. Its error is the reason to skip the
	// probe. If it is nil, both are the tool's Sample.
	Calls func() (ProbeCalls, error)
}

// ProbeCalls are the arguments of a probe's calls.
type ProbeCalls struct {
	Allowed, Refused json.RawMessage
	// Carried lists texts that the allowed call's URL or headers must hold.
	Carried []string
}

// StandIns are the made-up values that replace secrets under test.
type StandIns struct {
	// Secret is the value of a secret, by the name of its variable or file.
	Secret func(name string) string
	// Token is what every token endpoint issues.
	Token string
	// Callback is what the callback attaches. It is empty if that is the program's own.
	Callback string
}

// StandIn acts as a block's server under test. It lists how a request breaks the server's contract, and
// gives an answer that keeps to it. The answer is nil if the request is for none of the block's tools.
type StandIn func(*http.Request) (answer http.Handler, faults []string)
