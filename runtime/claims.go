package runtime

import (
	"encoding/json"
	"maps"
	"slices"

	"github.com/skrun/skrun/runtime/internal/credential"
	"github.com/skrun/skrun/runtime/internal/extension"
	"github.com/skrun/skrun/runtime/internal/probe"
	"github.com/skrun/skrun/runtime/internal/signin"
	"github.com/skrun/skrun/runtime/tool"
)

// CallerWith returns the caller who would have some claims under this view's profile. The claims are trusted
// as given. The issuer is the profile's or, with no profile, the one that iss names or else the policy's first.
func (c *Catalog) CallerWith(claims Claims) Caller {
	caller := Caller{Profile: c.ProfileName(), Claims: claims, Subject: signin.Subject("sub", claims)}
	var issuer *Issuer
	switch {
	case c.profile != nil:
		issuer = c.issuerNamed(c.profile.Issuer)
	case len(c.issuers) > 0:
		named := slices.IndexFunc(c.issuers, func(issuer *Issuer) bool { return claims["iss"] == issuer.URL })
		issuer = c.issuers[max(named, 0)]
	}
	if issuer != nil {
		caller.Issuer, caller.Subject = issuer.URL, signin.Subject(issuer.SubjectClaim, claims)
	}
	return caller
}

// SampleCaller makes up a caller, with no token, who has each value that a tool needs. So that the tool's
// lookups can run, the caller has those of the policy's other tools too.
func (c *Catalog) SampleCaller(t *tool.Tool) Caller {
	caller := Caller{Profile: c.ProfileName(), Claims: c.sampleClaims()}
	if len(t.CallerValues) > 0 {
		caller.Claims = maps.Clone(caller.Claims)
		for name, value := range probe.CallerValues(t) {
			caller.Claims[name] = value
		}
	}
	issuer := c.ExchangesTokensOf(t)
	if issuer == nil && len(c.issuers) > 0 {
		issuer = c.issuers[0]
	}
	if issuer != nil {
		caller.Issuer = issuer.URL
	}
	return caller
}

// ExchangesTokensOf returns the issuer with which a tool's callers must have signed in, or nil.
func (c *Catalog) ExchangesTokensOf(t *tool.Tool) *Issuer {
	for _, i := range t.Auth {
		auth := c.tools[t.Name].block.Credentials[i].Auth
		switch {
		case auth.Kind != credential.TokenExchange.Name:
		case auth.Issuer == "":
			return c.issuers[0]
		default:
			return c.issuerNamed(auth.Issuer)
		}
	}
	return nil
}

// makeUpClaims gives each name that caller() refers to a value that suits the first tool to use it.
func (p *compiled) makeUpClaims() Claims {
	claims := Claims{}
	for _, t := range p.all.list {
		if !slices.ContainsFunc(t.CallerValues, func(name string) bool { return claims[name] == nil }) {
			continue
		}
		for name, value := range probe.CallerValues(t) {
			if claims[name] == nil {
				claims[name] = value
			}
		}
	}
	return claims
}

// forProbes returns the view in which a tool's calls are made up.
func (c *Catalog) forProbes(t *tool.Tool) *Catalog {
	if len(t.CallerValues) == 0 {
		return c
	}
	view := *c
	view.caller = c.SampleCaller(t)
	return &view
}

// withOwnChoices returns a tool whose enums that refer to the caller hold the values of this view's caller, so
// that a call can be made up from them.
func (c *Catalog) withOwnChoices(t *extension.Tool) *extension.Tool {
	if len(t.CallerValues) == 0 || t.Operation == nil {
		return t
	}
	own := *t
	own.Tool = probe.WithCallerValues(t.Tool, func(name string) json.RawMessage {
		if value := callerValue(c.profile, c.caller.Claims, name); value.Exists() {
			return value.JSON()
		}
		return nil
	})
	return &own
}

// allNamedClaims lists, sorted, each claim that the policy names anywhere.
func (p *compiled) allNamedClaims() (names []string) {
	for _, t := range p.all.list {
		names = append(names, t.CallerValues...)
	}
	for _, profile := range p.policy.Profiles {
		names = slices.AppendSeq(names, maps.Keys(profile.Match))
	}
	for _, issuer := range p.issuers {
		names = append(names, issuer.SubjectClaim)
	}
	slices.Sort(names)
	return slices.Compact(names)
}
