package tool

import (
	"crypto/sha256"
	"encoding/json"
	"math/big"
	"net/http"
	"time"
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
	// Tool is nil if any tool of the block or the profile will do.
	Tool *Tool
	// Codes are the errors that may report the refusal.
	Codes []Code
	// Unapproved leaves the refused call with nobody to approve it.
	Unapproved bool
	// RateLimit is the key of the rate limit that the probe is about. No other counts its calls.
	RateLimit string
	// Hides makes this a probe of what the model is shown, with one call, which is the tool's Sample.
	Hides *ProbeReply
	// Calls makes up the calls, and runs only if the probe does. Its error is the reason to skip the
	// probe. If it is nil, both calls are the tool's Sample.
	Calls func() (ProbeCalls, error)
}

// MaxProbeCalls is the most calls that a probe repeats. Under a probe, a larger rate limit counts as this many.
const MaxProbeCalls = 50

// ProbeCalls are a probe's calls. The allowed one and the refused one each have a fresh catalog.
type ProbeCalls struct {
	// Allowed holds arguments, and is nil for the tool's Sample. Refused is nil for the same as Allowed.
	Allowed, Refused json.RawMessage
	// RefusedTool is the name that the refused call asks for, if that is not the tool's.
	RefusedTool string
	// Detail is text that the refusal's detail must hold, which shows that no other setting caused it.
	Detail string
	// Carried lists texts that the allowed call's URL or headers must hold.
	Carried []string
	// BeforeAllowed and BeforeRefused happen first, in order, in that call's catalog.
	BeforeAllowed, BeforeRefused []ProbeStep
	// NotGranted holds the digests of the values that are known only if they are learned. In a probe, all others are.
	NotGranted [][sha256.Size]byte
	// Budget is the only one that has a limit in the probe.
	Budget ProbeBudget
}

// ProbeBudget is a budget that starts with just enough room for one of a probe's calls.
type ProbeBudget struct {
	Name  string
	Limit *big.Rat
	// JustShort leaves the refused call less room than that, by the least that can be counted.
	JustShort bool
}

// ProbeReply is the JSON body of an error, which holds a text that the model must not get and one that it must.
type ProbeReply struct{ Body, Hidden, Shown string }

// ProbeStep is an allowed call that goes before one of a probe's own. A person approves it, and its request
// must arrive.
type ProbeStep struct {
	// Tool is nil for the probe's, and Arguments for the tool's Sample. With neither, this is the allowed call.
	Tool      *Tool
	Arguments json.RawMessage
	// Subject makes the call as another caller of the same profile. The probe's own calls have none.
	Subject string
	// Reply is what the server answers from now on: JSON, or else HTML. Empty is an empty JSON object.
	Reply string
	// Times is how often the call is made, if more than once.
	Times int
	// ByPipeline says that the pipeline makes this call itself, when it needs to. The step only sets up the
	// reply, and the request is no leak.
	ByPipeline bool
	// ThenWait moves the catalog's clock on afterwards.
	ThenWait time.Duration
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
