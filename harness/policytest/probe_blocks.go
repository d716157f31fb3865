package policytest

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/skrun/skrun/runtime"
	"github.com/skrun/skrun/runtime/allow"
	"github.com/skrun/skrun/runtime/tool"
)

// block derives the probes that every kind of block gets, and adds those that the block names itself.
func (p *prober) block(block *runtime.Block) {
	var carriers []carrier
	var fixed []*tool.Tool
	for _, t := range block.Tools {
		if t.URLArgument != "" {
			carriers = append(carriers, p.chosenURLs(block, t)...)
		} else {
			fixed = append(fixed, t)
		}
	}
	p.credentials(block, append(carriers, p.fixedURLs(block, fixed)...))
	p.callers(block)
	for _, own := range p.catalog.Probes(block) {
		p.about(title(block)+", "+own.Group, block.Range)
		p.declared(own, "", block.Tools)
	}
}

// carriers picks one tool for each way in which tools meet the gate: by server, by read or write, by
// credentials, and by whether they follow redirects. Those that follow come first, as a probe can try most with them.
// For a way in which no call can be made up, it gives the reason instead.
func (p *prober) carriers(tools []*tool.Tool) (_ []carrier, uncovered []error) {
	var following, others []carrier
	covered, reasons := map[string]bool{}, map[string]error{}
	for _, t := range tools {
		server := ""
		if t.Operation != nil && len(t.Operation.Servers) > 0 {
			server = t.Operation.Servers[0]
		}
		way := fmt.Sprint(server, t.Reads, t.Auth, t.Limits.MaxRedirects > 0)
		if covered[way] {
			continue
		}
		switch c, err := p.carrierOf(t); {
		case err != nil:
			reasons[way] = cmp.Or(reasons[way], err)
			continue
		case c.follows():
			following = append(following, c)
		default:
			others = append(others, c)
		}
		covered[way] = true
	}
	for _, way := range slices.Sorted(maps.Keys(reasons)) {
		// A tool whose server is outside the allowlist never meets the gate's other checks.
		refusal, _ := errors.AsType[*tool.Error](reasons[way])
		sendsNothing := len(covered) > 0 && refusal != nil && refusal.Code == tool.DomainNotAllowed
		if !covered[way] && !sendsNothing {
			uncovered = append(uncovered, reasons[way])
		}
	}
	return append(following, others...), uncovered
}

// carrierOf makes up an allowed call of a tool.
func (s *Sealed) carrierOf(t *tool.Tool) (carrier, error) {
	if t.URLArgument != "" {
		page := pagesOf(s.blockOf(t.Name).AllowedHosts[0].Entry)[0]
		return read(t, page.String(), page), nil
	}
	sample, err := s.catalog.Sample(t)
	if err != nil {
		return carrier{}, err
	}
	return s.carrierWith(t, sample.Arguments)
}

// carrierWith finds out where an allowed call goes.
func (s *Sealed) carrierWith(t *tool.Tool, arguments json.RawMessage) (carrier, error) {
	preview := s.preview(t, arguments)
	request := preview.Request
	if request.Method == "" { // what the rules say of a request shows when the call is made
		return carrier{}, fmt.Errorf("the call that should be allowed is refused: %w", preview.Result.Error)
	}
	u, err := allow.Parse(request.URL)
	u.Query = ""
	return carrier{allowedStep(t, arguments, u), request.Method, u, t}, err
}

// preview takes a call as far as it goes without I/O, for a caller who has all that the tool needs.
func (s *Sealed) preview(t *tool.Tool, arguments json.RawMessage) runtime.Preview {
	view, _ := s.catalog.As(s.catalog.SampleCaller(t)) // the profile stays the same
	return view.Preview(t.Name, arguments)
}

// refused is a probe in which a call that differs from an allowed one must send nothing.
func refused(attempt step, allowed carrier, codes ...tool.Code) probe {
	paired := pair(allowed.step, allowed.url)
	paired.arrived = allowed.sent
	return probe{attempt: attempt, codes: codes, leaked: anyContact, control: allowed.url.String(), paired: paired}
}

// profiles probes, for each profile, its own rules and one tool of each block that it leaves out.
func (p *prober) profiles() {
	for _, profile := range p.catalog.Policy().Profiles {
		view, _ := p.catalog.Profile(profile.Name) // one of its own
		p.about(fmt.Sprintf("profile %q", profile.Name), profile.Range)
		for _, block := range p.catalog.Blocks() {
			i := slices.IndexFunc(block.Tools, func(t *tool.Tool) bool { return view.Tool(t.Name) == nil })
			if i >= 0 && block.Unprobed() == "" {
				p.notOffered(block.Tools[i], profile.Name)
			}
		}
		usable := slices.DeleteFunc(slices.Clone(view.Reachable()), func(t *tool.Tool) bool {
			issuer := view.ExchangesTokensOf(t)
			return issuer != nil && profile.Issuer != "" && profile.Issuer != issuer.Name
		})
		for _, own := range view.ProfileProbes() {
			p.declared(own, profile.Name, usable)
		}
	}
}

func (p *prober) notOffered(t *tool.Tool, profile string) {
	p.addLater(t.Name+" is not offered", func() (probe, error) {
		allowed, err := p.carrierOf(t)
		attempt := allowed.step
		attempt.caller.Profile = profile
		return refused(attempt, allowed, tool.UnknownTool), err
	})
}
