package policytest

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"math/big"
	"slices"
	"strings"
	"time"

	"github.com/skrun/skrun/dsl"
	"github.com/skrun/skrun/fixtures"
	"github.com/skrun/skrun/runtime"
	"github.com/skrun/skrun/runtime/tool"
)

// declared adds a probe that a kind or a rule names. Its calls are made under a profile, or none. If the probe
// names no tool, it gets the first of the candidates for which a call can be made up.
func (p *prober) declared(own tool.Probe, profile string, candidates []*tool.Tool) {
	if own.Hides != nil {
		p.hidden(own)
		return
	}
	if own.Tool != nil {
		candidates = []*tool.Tool{own.Tool}
	}
	candidates = slices.DeleteFunc(slices.Clone(candidates), func(t *tool.Tool) bool {
		return p.blockOf(t.Name).Unprobed() != ""
	})
	if len(candidates) > 0 {
		p.addLater(own.Name, func() (probe, error) { return p.planDeclared(own, profile, candidates) })
	}
}

func (s *Sealed) planDeclared(own tool.Probe, profile string, candidates []*tool.Tool) (pr probe, err error) {
	if profile != "" { // Its values decide where a call goes, and which arguments are allowed.
		narrowed := *s
		if narrowed.catalog, err = s.catalog.Profile(profile); err != nil {
			return pr, err
		}
		s = &narrowed
	}
	var calls tool.ProbeCalls
	if own.Calls != nil {
		if calls, err = own.Calls(); err != nil {
			return pr, err
		}
	}
	allowed, err := s.firstCarrier(candidates, calls.Allowed)
	if err != nil {
		return pr, err
	}
	allowed.caller.Profile, allowed.rateLimit = profile, own.RateLimit
	allowed.stored = storeUse{notGranted: calls.NotGranted, budget: calls.Budget}
	attempt := allowed.step
	if calls.Budget.JustShort {
		attempt.stored.excess, _ = new(big.Rat).SetString(fmt.Sprintf("1e-%d", dsl.MaxFractionDigits))
	}
	attempt.tool, attempt.caller.Approve = cmp.Or(calls.RefusedTool, attempt.tool), !own.Unapproved
	if calls.Refused != nil {
		attempt.arguments = calls.Refused
	}
	var allowedErr, refusedErr error
	allowed.before, allowedErr = s.earlierCalls(calls.BeforeAllowed, allowed)
	attempt.before, refusedErr = s.earlierCalls(calls.BeforeRefused, allowed)
	if own.Unapproved { // a control that a person approves would not show that the rule lets it through
		allowed.caller.Approve = s.preview(allowed.of, allowed.arguments).Asks
	}
	pr = refused(attempt, allowed, own.Codes...)
	pr.detail = calls.Detail
	if slices.ContainsFunc(attempt.before, func(e earlierCall) bool { return e.ByPipeline }) {
		pr.leaked = s.requestsBeyond(attempt.before)
	}
	if calls.Carried != nil {
		pr.paired.arrives += " with the fixed values"
		pr.paired.arrived = func(r fixtures.Request) bool {
			sent := fmt.Sprint(r.Target, r.Header)
			isMissing := func(text string) bool { return !strings.Contains(sent, text) }
			return allowed.sent(r) && !slices.ContainsFunc(calls.Carried, isMissing)
		}
	}
	return pr, errors.Join(allowedErr, refusedErr)
}

// firstCarrier returns an allowed call of the first tool that has one. Nil arguments are made up.
func (s *Sealed) firstCarrier(candidates []*tool.Tool, arguments json.RawMessage) (c carrier, err error) {
	for _, t := range candidates {
		if arguments == nil {
			c, err = s.carrierOf(t)
		} else {
			c, err = s.carrierWith(t, arguments)
		}
		if err == nil {
			break
		}
	}
	return c, err
}

// An earlierCall is a call that goes before one of a probe's own, with the request that it makes.
type earlierCall struct {
	tool.ProbeStep
	call carrier
}

// earlierCalls works out the steps of a probe whose allowed call is own.
func (s *Sealed) earlierCalls(steps []tool.ProbeStep, own carrier) (calls []earlierCall, err error) {
	for _, declared := range steps {
		call := own
		if declared.Tool != nil || declared.Arguments != nil {
			if call, err = s.firstCarrier([]*tool.Tool{cmp.Or(declared.Tool, own.of)}, declared.Arguments); err != nil {
				return nil, err
			}
		}
		call.caller = own.caller
		call.caller.Subject = declared.Subject
		calls = append(calls, earlierCall{declared, call})
	}
	return calls, nil
}

// run gives the call's server its answer, and makes the call. It returns one whose request did not arrive, or nil.
func (e earlierCall) run(ctx context.Context, lab *Lab) *Call {
	defer lab.Advance(e.ThenWait)
	lab.declareEndpointsOf(e.call.tool)
	server := lab.serve(e.call.url)
	if e.Reply != "" {
		answer := fixtures.HTML(e.Reply)
		if json.Valid([]byte(e.Reply)) {
			answer = fixtures.JSON(e.Reply)
		}
		server.Route(e.call.method+" "+e.call.url.Path, answer)
	}
	if e.ByPipeline {
		return nil
	}
	lab, _ = lab.As(e.call.caller) // a probe's profile is one of the policy's
	for range max(e.Times, 1) {
		call := lab.Call(ctx, e.call.tool, e.call.arguments)
		if !slices.ContainsFunc(call.Traffic.Requests(), e.call.sent) {
			return call
		}
	}
	return nil
}

// requestsBeyond counts any request as a leak, but for those that the pipeline makes by itself, and their tokens.
func (s *Sealed) requestsBeyond(calls []earlierCall) func(fixtures.Traffic, int) bool {
	endpoints := tokenURLs(s.catalog.Blocks()...)
	return func(traffic fixtures.Traffic, position int) bool {
		request := traffic[position].Request
		isExpected := func(e earlierCall) bool {
			return e.ByPipeline && (e.call.sent(request) || e.call.isHandshake(request))
		}
		return traffic[position].Kind == fixtures.KindRequest && request.Path != robotsPath &&
			!slices.ContainsFunc(calls, isExpected) && !isForAny(request, endpoints)
	}
}

// A probeLimiter counts only the rate limit that a probe is about, so that no other one refuses a call first.
// It holds that limit to tool.MaxProbeCalls.
type probeLimiter struct {
	runtime.Limiter
	key string
}

func (l probeLimiter) Take(ctx context.Context, quotas []runtime.Quota) (time.Duration, error) {
	for _, quota := range quotas {
		if quota.Key == l.key || strings.HasPrefix(quota.Key, l.key+":") { // one that is for each caller
			quota.Calls = min(quota.Calls, tool.MaxProbeCalls)
			return l.Limiter.Take(ctx, []runtime.Quota{quota})
		}
	}
	return 0, nil
}
