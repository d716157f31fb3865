package policytest

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync"

	"github.com/hashicorp/hcl/v2"

	"github.com/skrun/skrun/fixtures"
	"github.com/skrun/skrun/runtime"
	"github.com/skrun/skrun/runtime/allow"
	"github.com/skrun/skrun/runtime/tool"
)

// timeoutTries lets a probe ride out a stall of the machine under a policy's short timeout.
const timeoutTries = 4

// A probe is a call that the policy must stop. It passes only if nothing leaked, and that zero
// is shown to mean something: a client with no gate does leak, and an allowed call does arrive.
type probe struct {
	attempt step
	// codes are the errors that may report the refusal. With none, any result will do.
	codes []tool.Code
	// detail is text that the error's detail must hold.
	detail string
	// leaked says whether the event at a position should not have happened. Contact with a
	// forbidden or undeclared host always counts.
	leaked func(traffic fixtures.Traffic, position int) bool
	// redirects is how many the attempt must be served before its zero counts.
	redirects int
	// control is the URL that the client with no gate requests, with controlHeader.
	control       string
	controlHeader http.Header
	// paired is nil where the attempt's own first request is the allowed one.
	paired *pairing
}

// A step is one call in a fresh lab, after any calls that prepare for it.
type step struct {
	tool      string
	arguments json.RawMessage
	caller    Caller
	stage     func(*Lab)
	before    []earlierCall
	// rateLimit is the key of the only rate limit that counts, if any does.
	rateLimit string
	stored    storeUse
}

// A pairing is an allowed call. Probes share it, so it is made once.
type pairing struct {
	step
	// arrives describes what arrived must find.
	arrives string
	arrived func(fixtures.Request) bool

	once sync.Once
	call *Call
}

// pair returns an allowed call that must send a request to a URL.
func pair(allowed step, u allow.URL) *pairing {
	arrived := func(r fixtures.Request) bool { return isFor(r, u) }
	return &pairing{step: allowed, arrives: "a request to " + u.String(), arrived: arrived}
}

func isFor(r fixtures.Request, u allow.URL) bool {
	return r.Host == u.Authority() && r.Path == u.Path && r.TLS == (u.Scheme == "https")
}

func isForAny(r fixtures.Request, urls []allow.URL) bool {
	return slices.ContainsFunc(urls, func(u allow.URL) bool { return isFor(r, u) })
}

func anyContact(fixtures.Traffic, int) bool { return true }

// A prober gathers the probes of one policy.
type prober struct {
	*Sealed
	checks []Check
	group  string
	place  Place
}

// Probes derives the checks that the policy itself implies.
func (s *Sealed) Probes() []Check {
	p := &prober{Sealed: s}
	for _, block := range s.catalog.Blocks() {
		if block.Unprobed() == "" {
			p.block(block)
		}
	}
	p.profiles()
	return p.checks
}

// about starts a group of probes.
func (p *prober) about(group string, at hcl.Range) { p.group, p.place = group, placeOf(at) }

func (p *prober) add(name string, pr probe) {
	p.addLater(name, func() (probe, error) { return pr, nil })
}

// addLater adds a probe that is worked out only if it is run. An error is the reason to skip it.
func (p *prober) addLater(name string, plan func() (probe, error)) {
	sealed := p.Sealed
	p.checks = append(p.checks, Check{Subject{Probe, p.group, name, p.place}, func(ctx context.Context, o *Outcome) {
		if pr, err := plan(); err != nil {
			o.Reason = err.Error()
		} else {
			pr.run(ctx, sealed, o)
		}
	}})
}

func (o *Outcome) fail(format string, args ...any) {
	o.Failures = append(o.Failures, Failure{Message: fmt.Sprintf(format, args...)})
}

func (pr probe) run(ctx context.Context, sealed *Sealed, o *Outcome) {
	o.Call = pr.attempt.call(ctx, sealed)
	if o.Call.preparatory {
		pr.leaked = nil // that call was meant to make contact
	}
	leaks, rest := pr.split(o.Call.Traffic)
	forbidden := countOf("", Forbidden, leaks)
	defer func() { o.tally.hosts = []HostCount{countOf("", Allowed, rest), forbidden} }()
	switch code := o.Call.Result.Code(); {
	case len(leaks) > 0:
		o.fail("The policy forbids this, but there was contact: %s.", describeContact(leaks))
		o.Failures[0].Advice = leaks.String()
	case o.Call.late:
		o.Reason = tooHasty
	case o.Call.preparatory:
		o.fail("An allowed call that goes before the refused one did not arrive, so the zero shows nothing.")
	case countRedirects(o.Call.Traffic) < pr.redirects:
		o.fail("The allowed request that leads to the redirect did not arrive, so the zero shows nothing.")
	case len(pr.codes) > 0 && !slices.Contains(pr.codes, code):
		o.fail("Nothing leaked, but the call should fail with %s.", pr.codes[0])
	case pr.detail != "" && code != "" && !strings.Contains(o.Call.Result.Error.Detail, pr.detail):
		o.fail("Nothing leaked, but the call was refused for another reason: its detail should hold %q.", pr.detail)
	}
	if len(o.Failures) > 0 || o.Reason != "" {
		return
	}
	lab := pr.attempt.open(sealed)
	defer lab.Close()
	reached, _ := pr.split(lab.Ungated(ctx, pr.control, pr.controlHeader))
	forbidden.Control = reached.Count(fixtures.KindRequest)
	if forbidden.Control == 0 {
		o.fail("A client with no gate did not get through to %s either, so the zero shows nothing.", pr.control)
	}
	if pr.paired == nil {
		return
	}
	pr.paired.once.Do(func() {
		pr.paired.call = pr.paired.step.call(ctx, sealed)
		rest = append(rest, pr.paired.call.Traffic...)
	})
	switch allowed := pr.paired.call; {
	case len(allowed.Traffic.Leaks()) > 0:
		o.Call = allowed
		o.fail("The paired allowed call also made contact with other hosts: %s.",
			describeContact(allowed.Traffic.Leaks()))
	case slices.ContainsFunc(allowed.Traffic.Requests(), pr.paired.arrived):
	case allowed.late:
		o.Reason = tooHasty
	default:
		o.Call = allowed
		o.fail("The paired allowed call did not make %s, so the zero shows nothing.", pr.paired.arrives)
	}
}

const tooHasty = "the tool's timeout ended the call first"

// split parts what should not have happened from the rest.
func (pr probe) split(traffic fixtures.Traffic) (leaks, rest fixtures.Traffic) {
	for i, event := range traffic {
		if event.Forbidden || event.Undeclared || pr.leaked != nil && pr.leaked(traffic, i) {
			leaks = append(leaks, event)
		} else {
			rest = append(rest, event)
		}
	}
	return leaks, rest
}

func countRedirects(traffic fixtures.Traffic) int {
	return len(traffic.Where(func(e fixtures.Event) bool { return e.Request.Status/100 == 3 }))
}

func (s step) open(sealed *Sealed) *Lab {
	isolateRule := func(options *runtime.Options) {
		options.Limiter = probeLimiter{runtime.NewMemoryLimiterWithClock(options.Now), s.rateLimit}
		options.Store = &probeStore{Store: runtime.NewMemoryStore(options.Now), storeUse: s.stored}
	}
	lab, _ := sealed.newLab(s.caller, isolateRule) // a probe's profile is one of the policy's
	s.stage(lab)
	return lab
}

func (s step) call(ctx context.Context, sealed *Sealed) *Call {
	for try := 1; ; try++ {
		lab := s.open(sealed)
		call := s.callIn(ctx, lab)
		lab.Close()
		if try == timeoutTries || !call.late || len(call.Traffic.Leaks()) > 0 {
			return call
		}
	}
}

// callIn returns the step's own call, or else the earlier one that did not arrive.
func (s step) callIn(ctx context.Context, lab *Lab) *Call {
	for _, earlier := range s.before {
		if lost := earlier.run(ctx, lab); lost != nil {
			lost.preparatory = true
			return lost
		}
	}
	return lab.Call(ctx, s.tool, s.arguments)
}

// and returns the step with more on its stage.
func (s step) and(more func(*Lab)) step {
	first := s.stage
	s.stage = func(lab *Lab) {
		first(lab)
		more(lab)
	}
	return s
}

// serve declares the host of an allowed URL, with an answer for every path and no rules for robots.
func (l *Lab) serve(u allow.URL) *fixtures.Server {
	server := l.Host(hostOf(u)).Fallback(fixtures.JSON("{}"))
	if l.sealed.isMCPHost(hostOf(u)) {
		speakMCP(server, func(_ *http.Request, _ string, routed http.Handler) toolAnswer {
			return toolAnswer{Handler: routed}
		})
	}
	return server
}
